//! Tells the listeners where the guest is running.

use std::time::Instant;

use super::{Activation, Machine, Storage};
use crate::calls::EventKind;

impl Machine {
    /// To be called at a safepoint, where the stack can be walked.
    pub(super) fn sample_if_due(&mut self) {
        let Some(time) = self.world.watch.sampling.as_mut().and_then(|it| it.take()) else {
            return;
        };
        let start = Instant::now();
        let running = match self.activations()[..] {
            // The time until a function's entry was spent in its caller.
            [callee, caller, ..] if is_at_entry(&callee) => Some(caller),
            [innermost, ..] => Some(innermost),
            [] => None,
        };
        if let Some(Activation { body, pc, storage }) = running {
            let is_compiled = matches!(storage, Storage::Compiled { .. });
            self.events.emit(&body.target, || {
                (EventKind::Sample { time, is_compiled }, Some(body.bytecode.location(pc)))
            });
        }
        self.world.watch.sampling.iter_mut().for_each(|it| it.restart(start.elapsed()));
    }
}

fn is_at_entry(activation: &Activation) -> bool {
    activation.pc == 0 && activation.body.bytecode.loops.iter().all(|it| it.header != 0)
}
