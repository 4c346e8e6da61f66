//! Lets a host or a language choose when the collector works.

use super::{Engine, Options};
use crate::diagnostics::Error;
use crate::heap::{Phase, work_for};
use crate::nodes::Caller;

impl Engine {
    /// Does one short step of the collector's pending work, so that later calls have less of it to do.
    /// Returns whether more is pending. A host calls this between events, for as long as it has time.
    ///
    /// Finalizers that become due run during the next call.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let mut engine = tuber::Engine::default();
    /// let next_event = Instant::now() + Duration::from_millis(2);
    /// while Instant::now() < next_event && engine.collect_step() {}
    /// ```
    pub fn collect_step(&mut self) -> bool {
        self.machine.collect_ahead()
    }
}

impl Caller<'_> {
    /// Does as much of an incremental collection as allocating `bytes` would bring on, and begins one if
    /// none is under way. Then runs the finalizers that are due. Returns whether the collection has ended.
    ///
    /// # Errors
    /// If a finalizer fails, or a limit is reached.
    pub fn advance_collection(&mut self, bytes: usize) -> Result<bool, Error> {
        let (machine, work) = (self.machine(), work_for(bytes).max(1));
        machine.world.poll()?;
        let was_sweeping = machine.world.heap.phase() == Phase::Sweeping;
        let mut has_ended = machine.advance_cycle(work);
        // A step stops at the end of marking, however much of its work is left.
        if !was_sweeping && machine.world.heap.phase() == Phase::Sweeping {
            has_ended = machine.advance_cycle(work);
        }
        machine.finalize().map(|()| has_ended)
    }
}

impl Options {
    /// For testing: runs one incremental collection after another, however small the heap is, with a step
    /// after every allocation that scans about `words` words. Zero turns this off.
    #[must_use]
    pub fn marking_stress(mut self, words: u32) -> Self {
        self.marking_stress = (words > 0).then_some(words);
        self
    }
}
