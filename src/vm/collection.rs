//! Runs the collector: decides what kind of work is due, and shows it the roots.
//!
//! All of this is for safepoints. Machine code may hold a value that it loaded from a weak object long
//! ago, so where it asks, `may_trace_roots` is false if there are such objects.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use super::Machine;
use super::interpreter::{Eviction, evict_cases};
use super::stack::clear_dead_registers;
use crate::calls::DoubtfulCaches;
use crate::heap::{CodeTracer, Heap, Pause, Phase, Request, STEP_WORK, Tracer};
use crate::world::Mark;

/// Whether a collection keeps what only inline caches, machine code and the memo hold. The first two are always weak
/// where a guest can see what dies.
#[derive(Clone, Copy, PartialEq)]
enum Caches {
    Strong,
    Weak,
}

impl Machine {
    /// Does the work that was asked for. Returns whether that was a full collection in one pause, which
    /// measures the live data. If the roots must be traced but may not be, [`Request::Collect`] stays.
    pub(crate) fn collect_if_due(&mut self, may_trace_roots: bool) -> bool {
        if self.world.heap.control.is_requested(Request::Collect) && !self.collect_briefly() {
            if may_trace_roots {
                self.collect_routinely();
            } else {
                self.world.heap.control.request(Request::Collect);
            }
            return may_trace_roots;
        }
        if self.world.heap.control.is_requested(Request::Step) {
            // Only stress asks for a step between cycles.
            if self.world.heap.prefers_cycle() {
                self.world.heap.begin_cycle();
            }
            if let Some(work) = self.world.heap.take_due_work() {
                self.step(work, may_trace_roots);
            }
        }
        false
    }

    /// Collects the nursery, and begins a cycle if one is due. Returns false if that is not enough.
    fn collect_briefly(&mut self) -> bool {
        let is_wanted = self.world.heap.wants_full_collection();
        if is_wanted && !self.world.heap.prefers_cycle() {
            return false;
        }
        self.collect_young();
        let heap = &mut self.world.heap;
        let is_due = is_wanted || heap.old_space_is_due();
        if heap.afford(0).is_err() || is_due && !heap.prefers_cycle() {
            return false;
        }
        if is_due {
            heap.begin_cycle();
        }
        true
    }

    /// Does a step of what would soon be due. Returns whether more is.
    pub(crate) fn collect_ahead(&mut self) -> bool {
        let heap = &mut self.world.heap;
        if heap.nursery_is_nearly_full() {
            self.collect_young();
        } else if heap.phase() != Phase::Idle
            || heap.old_space_is_nearly_due() && heap.can_begin_cycle()
        {
            self.advance_cycle(STEP_WORK);
        }
        let heap = &self.world.heap;
        heap.phase() != Phase::Idle || heap.old_space_is_nearly_due() && heap.can_begin_cycle()
    }

    /// Does about so much work of a cycle, which it begins if need be. Returns whether that has ended.
    pub(crate) fn advance_cycle(&mut self, work: usize) -> bool {
        if self.world.heap.can_begin_cycle() {
            self.world.heap.begin_cycle();
            self.world.heap.take_due_work();
        } else if self.world.heap.phase() == Phase::Idle {
            self.collect();
            return true;
        }
        self.step(work, true);
        self.world.heap.phase() == Phase::Idle
    }

    fn step(&mut self, work: usize, may_trace_roots: bool) {
        self.marked(Mark::COLLECTOR, |machine| machine.mark_or_sweep(work, may_trace_roots));
    }

    fn mark_or_sweep(&mut self, work: usize, may_trace_roots: bool) {
        let start = Instant::now();
        match self.world.heap.phase() {
            Phase::Idle => {}
            Phase::Marking => {
                let (is_drained, _) =
                    self.with_marker(Caches::Strong, |heap, code| heap.mark_step(code, work));
                self.world.heap.pauses.record(Pause::Marking, start);
                if is_drained && may_trace_roots {
                    self.try_to_end_marking(work);
                } else if is_drained {
                    self.world.heap.control.request(Request::Step);
                    self.world.heap.control.request(Request::Collect);
                }
            }
            Phase::Sweeping => {
                if self.world.heap.sweep_step(work) {
                    self.evict(false);
                }
                self.world.heap.pauses.record(Pause::Sweeping, start);
            }
        }
    }

    /// Marks from the roots. If they lead to little that is new, the final pause follows.
    fn try_to_end_marking(&mut self, work: usize) {
        let start = Instant::now();
        self.prepare_roots();
        self.empty_nursery();
        if self.with_marker(Caches::Strong, |heap, code| heap.mark_roots_step(code, work)).0 {
            self.mark_and_free(Caches::Strong);
            self.world.heap.pauses.record(Pause::FinalMarking, start);
        } else {
            self.world.heap.pauses.record(Pause::Marking, start);
        }
    }

    pub(super) fn collect_young(&mut self) {
        let start = Instant::now();
        self.marked(Mark::COLLECTOR, Self::empty_nursery);
        self.world.heap.pauses.record(Pause::Young, start);
    }

    fn empty_nursery(&mut self) {
        let control = Arc::clone(&self.world.heap.control);
        // SAFETY: callers are at a safepoint, and these are all the places outside the heap.
        unsafe {
            self.world.heap.collect_young(|tracer| {
                self.stack.trace(tracer);
                self.registry.trace_young(tracer);
                self.backend.iter().for_each(|backend| backend.trace(&control, tracer));
            });
        }
    }

    /// As [`Self::collect`], but caches keep what they have unless the heap is near its limit.
    fn collect_routinely(&mut self) {
        let caches = if self.world.heap.can_begin_cycle() { Caches::Strong } else { Caches::Weak };
        self.collect_in_one_pause(self.is_running(), caches);
    }

    /// Collects both generations in one pause, and frees all that it can.
    pub(crate) fn collect(&mut self) {
        self.collect_fully(self.is_running());
    }

    /// `has_temporaries` tells that the values in frames may soon die.
    pub(super) fn collect_fully(&mut self, has_temporaries: bool) {
        self.collect_in_one_pause(has_temporaries, Caches::Weak);
    }

    fn collect_in_one_pause(&mut self, has_temporaries: bool, caches: Caches) {
        if caches == Caches::Weak {
            self.world.heap.memo.clear();
        }
        self.marked(Mark::COLLECTOR, |machine| machine.mark_and_sweep(has_temporaries, caches));
    }

    fn mark_and_sweep(&mut self, has_temporaries: bool, caches: Caches) {
        let start = Instant::now();
        if self.world.heap.phase() == Phase::Marking {
            self.registry.unmark();
        }
        self.world.heap.abandon_cycle();
        if self.world.heap.is_observed() {
            self.drop_compilations();
        }
        self.prepare_roots();
        self.mark_and_free(caches);
        if !has_temporaries && self.world.heap.tenured_bytes() > self.world.heap.max_bytes() {
            self.drop_charged_caches();
        }
        self.world.heap.finish_collection(has_temporaries);
        if self.world.heap.is_full() {
            let storing = self.registry.free_stores.renew();
            self.invalidate(storing, "the heap is almost at its limit");
        }
        self.world.heap.pauses.record(Pause::Full, start);
    }

    /// The inline caches of code that a guest has loaded grow between safepoints, and would outlast the call that
    /// they made fail.
    fn drop_charged_caches(&mut self) {
        let mut cases = Vec::new();
        for &body in self.registry.bodies.records().iter().filter(|body| body.is_charged()) {
            body.for_each_case(|case| cases.push((body, Rc::clone(case))));
        }
        evict_cases(cases, Eviction::Room);
    }

    fn prepare_roots(&mut self) {
        self.stack.shrink();
        self.registry.drop_released_roots();
        if self.world.heap.is_observed() {
            clear_dead_registers(&self.stack.frames, &mut self.stack.registers);
        }
    }

    /// Also returns the caches that `work` has not traced.
    fn with_marker<R>(
        &mut self,
        caches: Caches,
        work: impl FnOnce(&mut Heap, &mut dyn CodeTracer) -> R,
    ) -> (R, DoubtfulCaches) {
        let control = Arc::clone(&self.world.heap.control);
        let mut roots = |tracer: &mut Tracer<'_>| {
            self.stack.trace(tracer);
            self.stack.frames.iter().for_each(|frame| tracer.body(frame.body));
            self.compilations.iter().for_each(|compilation| compilation.trace(tracer));
            self.backend.iter().for_each(|backend| backend.trace(&control, tracer));
        };
        let are_weak = caches == Caches::Weak || self.world.heap.is_observed();
        let mut marker = self.registry.marker(&mut roots, are_weak);
        (work(&mut self.world.heap, &mut marker), marker.doubtful)
    }

    /// The pause that decides what is dead. In a cycle, the nursery must just have been emptied.
    fn mark_and_free(&mut self, caches: Caches) {
        // SAFETY: callers are at a safepoint. The marker adds all that marked code holds, and the caches that
        // it did not trace are dropped before any guest code runs. So nothing reaches the records that it
        // leaves unmarked.
        let dead_code = unsafe {
            let ((), dead) = self.with_marker(caches, |heap, code| heap.mark(code));
            evict_cases(dead.cases, Eviction::Death);
            if self.world.heap.phase() == Phase::Idle {
                self.empty_nursery();
            }
            self.world.heap.end_marking();
            self.registry.forget_unmarked();
            self.registry.bodies.sweep();
            self.registry.targets.sweep();
            dead.code
        };
        let records = self.registry.bodies.records().len() + self.registry.targets.records().len();
        self.world.heap.note_live_code(records);
        self.invalidate(dead_code, "a value that it held has died");
        self.invalidate_if_due();
        self.evict(true);
        self.world.heap.memo.age();
    }
}
