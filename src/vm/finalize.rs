//! Shows the language the values that have died, between two instructions of the interpreter.

use super::Machine;
use crate::diagnostics::Error;
use crate::heap::Request;
use crate::nodes::Caller;

impl Machine {
    #[inline]
    pub(super) fn finalize_if_due(&mut self) -> Result<(), Error> {
        let control = &self.world.heap.control;
        if control.has_requests() && control.is_requested(Request::Finalize) {
            self.finalize()
        } else {
            Ok(())
        }
    }

    /// A finalizer is never interrupted by another.
    #[cold]
    pub(crate) fn finalize(&mut self) -> Result<(), Error> {
        self.world.heap.control.take(Request::Finalize);
        if std::mem::replace(&mut self.is_finalizing, true) {
            return Ok(());
        }
        self.world.swap_fuel_with_finalizers();
        let outcome = self.run_finalizers();
        self.world.swap_fuel_with_finalizers();
        self.is_finalizing = false;
        if outcome.is_err() {
            self.world.heap.control.request(Request::Finalize);
        }
        outcome
    }

    fn run_finalizers(&mut self) -> Result<(), Error> {
        // Those that become due meanwhile wait, or one that lists its value again could run for ever.
        for _ in 0..self.world.heap.due_for_finalization() {
            self.world.poll()?;
            let dead = self.world.heap.next_to_finalize().map(|dead| self.world.heap.keep(dead));
            if let (Some(dead), Some(finalizer)) = (dead, self.finalizer.clone()) {
                self.with_callbacks(|machine| finalizer.call(&mut Caller { machine }, &[dead]))?;
            }
        }
        Ok(())
    }
}
