//! What a Rust function can do to the node that called it.

use super::{CallTarget, Targets};
use crate::calls::Report;
use crate::vm::{Activation, Storage};

/// For a Rust function that a node has called. If no guest is running there is no such node, and
/// these do nothing.
impl Targets<'_> {
    fn activation(&mut self) -> Option<Activation> {
        self.machine().activation_at(0)
    }

    /// The target that the running node is in, which may be a clone.
    pub fn running(&mut self) -> Option<CallTarget> {
        let target = self.activation()?.body.target;
        Some(CallTarget::hold(self.machine(), target))
    }

    /// Reports by hand that the running node has become more polymorphic.
    pub fn report_polymorphism(&mut self) {
        if let Some(Activation { body, pc, .. }) = self.activation() {
            let report = Report::by_hand(body, Some(body.bytecode.origins[pc]));
            self.machine().split(|splitter| splitter.report(&report));
        }
    }

    /// As [`TargetView::report_loop_count`](super::TargetView::report_loop_count), for the running target.
    pub fn report_loop_count(&mut self, turns: u32) {
        if let Some(activation) = self.activation() {
            activation.body.target.add_turns(turns);
        }
    }

    /// If the running node is in machine code, throws that code away and returns true. The node's
    /// activation then continues in the interpreter.
    pub fn deoptimize(&mut self) -> bool {
        let Some(Activation { body, storage: Storage::Compiled { .. }, .. }) = self.activation()
        else {
            return false;
        };
        self.machine().invalidate(body.rewriting.renew(), "the language asked for it");
        true
    }
}
