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
        let innermost = self.activation_at(0);
        // The time until a function's entry was spent in its caller.
        let caller = innermost.filter(is_at_entry).and_then(|_| self.activation_at(1));
        let running = caller.or(innermost);

        if let Some(Activation { body, pc, storage, .. }) = running {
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
