//! What happens where the guest may stop: collections, interruptions and samples.
//!
//! At a safepoint every value in use is in a frame's registers, a compiled frame's stack map, a
//! handle or the registry.

use super::interpreter::drop_dead_cases;
use crate::heap::Tracer;
use std::sync::atomic::Ordering::Relaxed;

use super::Machine;
use super::stack::clear_dead_registers;
use crate::diagnostics::Error;
use crate::heap::Request;

impl Machine {
    /// Whether any guest frame is on the stack.
    pub(crate) fn is_running(&self) -> bool {
        !self.stack.frames.is_empty() || self.world.heap.control.exit_sp.load(Relaxed) != 0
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

        self.world.check_time()?;
        self.sample_if_due();
        if let Some(interval) = self.policy.safepoint_stress {
            self.counters.safepoints += 1;
            if self.counters.safepoints.is_multiple_of(interval.get().into()) {
                self.world.heap.control.request(Request::Collect);
            }
        }
        if self.collect_if_due(may_collect_fully) {
            self.world.heap.check_live_data().map_err(|shortage| self.shortage_error(shortage))?;
        }
        Ok(())
    }

    /// Collects if that was asked for. Returns whether old space was collected too. If that is due but
    /// not allowed, the request stays.
    pub(crate) fn collect_if_due(&mut self, may_collect_fully: bool) -> bool {
        if !self.world.heap.control.is_requested(Request::Collect) {
            return false;
        }
        if !self.world.heap.wants_full_collection() {
            self.collect_young();
            if !self.world.heap.old_space_is_due() && self.world.heap.afford(0).is_ok() {
                return false;
            }
        }
        if may_collect_fully {
            self.collect();
        } else {
            self.world.heap.control.request(Request::Collect);
        }
        may_collect_fully
    }

    pub(super) fn collect_young(&mut self) {
        let control = std::sync::Arc::clone(&self.world.heap.control);
        // SAFETY: callers are at a safepoint, and these are all the places outside the heap.
        unsafe {
            self.world.heap.collect_young(|tracer| {
                self.stack.trace(tracer);
                self.registry.trace_young(tracer);
                self.backend.iter().for_each(|backend| backend.trace(&control, tracer));
            });
        }
    }

    /// Collects both generations.
    pub(crate) fn collect(&mut self) {
        self.collect_fully(self.is_running());
    }

    /// `has_temporaries` tells that the values in frames may soon die.
    pub(super) fn collect_fully(&mut self, has_temporaries: bool) {
        self.stack.shrink();
        let control = std::sync::Arc::clone(&self.world.heap.control);
        let is_observed = self.world.heap.is_observed();
        if is_observed {
            clear_dead_registers(&self.stack.frames, &mut self.stack.registers);
        }
        let mut roots = |tracer: &mut Tracer<'_>| {
            self.stack.trace(tracer);
            self.stack.frames.iter().for_each(|frame| tracer.body(frame.body));
            self.backend.iter().for_each(|backend| backend.trace(&control, tracer));
        };
        let mut marker = self.registry.marker(&mut roots, is_observed);
        // SAFETY: as above. The marker adds all that marked code holds, and the caches that it did not trace
        // are dropped before any guest code runs. So nothing reaches the records that it leaves unmarked.
        let dead = unsafe {
            self.world.heap.mark(&mut marker);
            let dead = marker.doubtful;
            drop_dead_cases(dead.cases);
            self.collect_young();
            self.world.heap.sweep();
            self.registry.forget_unmarked();
            self.registry.bodies.sweep();
            self.registry.targets.sweep();
            dead.code
        };
        self.invalidate(dead, "a value that it held has died");
        self.invalidate_if_due();

        if let Some(backend) = &self.backend {
            backend.evict(&control);
            self.world.heap.set_machine_code_bytes(backend.memory_bytes());
        }
        self.world.heap.finish_collection(has_temporaries);
        if self.world.heap.is_full() {
            let storing = self.registry.free_stores.renew();
            self.invalidate(storing, "the heap is almost at its limit");
        }
    }
}
