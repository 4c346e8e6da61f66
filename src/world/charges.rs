//! Checks work and memory against the limits before they are spent.

use std::time::Duration;

use super::World;
use crate::diagnostics::{Error, Limit};
use crate::heap::{Request, Reservation, Shortage};

/// Less work than this, about a millisecond's, is begun whenever the time is not up yet.
const LONG_WORK: usize = 1_000_000;
/// Less memory than this is taken without a look at the ceiling, unless a collection is due.
const LARGE_BYTES: usize = 4 << 10;

impl World {
    /// Fails if the guest was interrupted, is out of time, or has outgrown the ceiling on memory. A
    /// step that loops calls this in each turn, since it has no safepoint.
    #[inline]
    pub(crate) fn poll(&mut self) -> Result<(), Error> {
        if self.heap.control.has_requests() { self.check_limits(0, 0) } else { Ok(()) }
    }

    /// To be called before `work` that cannot be stopped, in nanoseconds, which allocates `bytes`.
    #[inline]
    pub(crate) fn charge(&mut self, work: usize, bytes: usize) -> Result<(), Error> {
        if work >= LONG_WORK || bytes >= LARGE_BYTES || self.heap.control.has_requests() {
            return self.check_limits(work, bytes);
        }
        Ok(())
    }

    #[cold]
    fn check_limits(&mut self, work: usize, bytes: usize) -> Result<(), Error> {
        self.check_time()?;
        if work >= LONG_WORK {
            self.watch.check_time_for(Duration::from_nanos(work as u64))?;
        }
        self.heap.note_look(work, 0);
        self.heap.afford(bytes).map_err(|shortage| self.out_of_memory(shortage))
    }

    /// Adds `bytes` of Rust's memory to a reservation, if the limits allow.
    pub(crate) fn reserve(&mut self, held: &mut Reservation, bytes: usize) -> Result<(), Error> {
        let total = held.bytes().saturating_add(bytes);
        if total > self.heap.max_bytes() {
            return Err(self.out_of_memory(Shortage::Limit));
        }
        self.check_limits(0, bytes)?;
        held.resize(total);
        self.heap.note_growth();
        Ok(())
    }

    /// Fails if the guest was interrupted or is out of time.
    #[inline]
    pub(crate) fn check_time(&mut self) -> Result<(), Error> {
        if self.heap.control.is_requested(Request::Interrupt) { self.watch.poll() } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn out_of_memory(&self, shortage: Shortage) -> Error {
        match shortage {
            Shortage::System => Error::limit(Limit::Heap, "The system refuses more memory"),
            Shortage::Limit => {
                let megabytes = self.heap.max_bytes() as f64 / f64::from(1 << 20);
                Error::limit(Limit::Heap, format_args!("Heap limit of {megabytes} MB reached"))
            }
        }
    }
}
