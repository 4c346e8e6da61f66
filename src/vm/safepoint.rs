//! What happens where the guest may stop: collections, interruptions and samples.
//!
//! At a safepoint every value in use is in a frame's registers, a compiled frame's stack map, a
//! handle or the registry.

use std::sync::atomic::Ordering::Relaxed;

use super::Machine;
use crate::diagnostics::Error;
use crate::heap::Request;

impl Machine {
    /// Whether any guest frame is on the stack, or frozen below it.
    pub(crate) fn is_running(&self) -> bool {
        !self.stack.frames.is_empty()
            || self.world.heap.control.exit_sp.load(Relaxed) != 0
            || self.has_paused()
    }

    /// Serves the pending requests.
    #[inline]
    pub(crate) fn safepoint(&mut self) -> Result<(), Error> {
        if self.world.heap.control.has_requests() { self.serve_requests(true) } else { Ok(()) }
    }

    /// The same for a loop or an entry in machine code, which may hold a value that it loaded from a weak
    /// object long ago. Returns false if it must leave, for the interpreter to collect without that value.
    #[cfg(compiler)]
    pub(crate) fn safepoint_in_code(&mut self) -> Result<bool, Error> {
        let may_collect_fully = !self.world.heap.has_weak_objects();
        if self.world.heap.control.has_requests() {
            self.serve_requests(may_collect_fully)?;
        }
        Ok(may_collect_fully || !self.world.heap.control.is_requested(Request::Collect))
    }

    #[cold]
    fn serve_requests(&mut self, may_collect_fully: bool) -> Result<(), Error> {
        self.world.heap.control.settle();
        self.world.heap.note_safepoint();
        self.invalidate_if_due();

        self.sample_if_due();
        self.world.check_time()?;
        self.install_if_due();
        if let Some(interval) = self.policy.safepoint_stress {
            self.counters.safepoints += 1;
            if self.counters.safepoints.is_multiple_of(interval.get().into()) {
                self.world.heap.control.request(Request::Collect);
            }
            // A call that goes on meets a safepoint or two before it gets anywhere.
            if self.task.is_some()
                && self.counters.safepoints.is_multiple_of(u64::from(interval.get()) + 4)
            {
                self.world.heap.control.request(Request::Pause);
            }
        }
        let was_full = self.collect_if_due(may_collect_fully);
        // The collector's ticks belong to this stack too.
        self.sample_if_due();
        if was_full {
            self.world.heap.check_live_data().map_err(|shortage| self.shortage_error(shortage))?;
        }
        Ok(())
    }
}
