//! The state of an incremental collection, and its pace.
//!
//! A *cycle* marks old space and then sweeps it, in steps between which the guest runs. A step is
//! due whenever so many bytes have been allocated. No clock is read for that, so every stressed run of a
//! program stops marking at the same places.

use std::sync::atomic::Ordering::Relaxed;

use super::collect::Worklist;
use super::weak::WeakState;
use crate::heap::{Heap, Request};

/// A step is due after this much allocation.
const STEP_BYTES: usize = 64 << 10;
/// How many bytes are marked for each that is allocated. The heap grows by about a third meanwhile.
const MARKING_RATE: usize = 4;
/// Sweeping reads memory in order, so it covers this many times more than marking in the same time.
pub(super) const SWEEPING_SPEED: usize = 3;
/// Allocation beyond this between two steps counts for much less, or one large value would bring a long pause.
const MAX_FULLY_COUNTED_BYTES: usize = 2 * STEP_BYTES;
/// Marking for that little takes about as long as filling the large value did.
const EXCESS_DISCOUNT: usize = 16;
/// While marking, a young collection is due once the write barrier has listed this many words.
const MAX_DIRTY_WORDS: usize = 64 << 10;

/// In words to scan.
pub(crate) const STEP_WORK: usize = work_for(STEP_BYTES);

/// The work that allocating this many bytes pays for.
pub(crate) const fn work_for(bytes: usize) -> usize {
    bytes / 8 * MARKING_RATE
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Idle,
    Marking,
    Sweeping,
}

#[derive(Default)]
pub(in crate::heap) struct Cycle {
    pub(in crate::heap) phase: Phase,
    /// The marked cells and the code that wait to be scanned.
    pub(super) grey: Worklist,
    pub(super) weak: WeakState,
    pub(super) root_scans: u32,
    /// The words that the write barrier has listed since the latest young collection.
    dirty_words: usize,
    /// The words that young collections have made grey again. The next step does this much more, or
    /// stores could keep marking from ever ending.
    pub(super) rescan_work: usize,
    /// Allocated since the latest step, besides what the nursery has from `nursery_offset` on.
    allocated_bytes: usize,
    nursery_offset: usize,
    /// For tests: every allocation brings a step of this much work, and one cycle follows another.
    pub(super) stress: Option<u32>,
}

impl Heap {
    #[inline]
    pub(crate) fn phase(&self) -> Phase {
        self.cycle.phase
    }

    #[inline]
    pub(in crate::heap) fn is_marking(&self) -> bool {
        self.cycle.phase == Phase::Marking
    }

    pub(crate) fn stress_marking(&mut self, step_work: Option<u32>) {
        self.cycle.stress = step_work;
    }

    pub(super) fn enter_phase(&mut self, phase: Phase) {
        self.cycle.phase = phase;
        self.aim_barrier();
        self.restart_step();
    }

    fn restart_step(&mut self) {
        (self.cycle.allocated_bytes, self.cycle.nursery_offset) = (0, self.young_bytes());
        self.control.take(Request::Step);
        self.limit_nursery();
    }

    #[inline]
    pub(in crate::heap) fn young_bytes(&self) -> usize {
        self.control.nursery_top.load(Relaxed) - self.nursery.start
    }

    fn bytes_since_step(&self) -> usize {
        self.cycle.allocated_bytes + self.young_bytes() - self.cycle.nursery_offset
    }

    /// How much of the nursery can be filled before a step must be asked for.
    pub(in crate::heap) fn nursery_bytes_before_step(&self) -> usize {
        if self.cycle.stress.is_some() {
            0
        } else if self.phase() == Phase::Idle || self.control.is_requested(Request::Step) {
            usize::MAX
        } else {
            self.cycle.nursery_offset + STEP_BYTES.saturating_sub(self.cycle.allocated_bytes)
        }
    }

    /// Counts memory that is taken outside the nursery.
    #[inline]
    pub(super) fn count_allocation(&mut self, bytes: usize) {
        if self.phase() != Phase::Idle {
            self.cycle.allocated_bytes += bytes;
            self.request_step_if_due(0);
        }
    }

    /// The same for Rust's memory, which is often only reserved, and so takes no time to get.
    #[inline]
    pub(super) fn count_owned(&mut self, bytes: usize) {
        self.count_allocation(bytes.min(MAX_FULLY_COUNTED_BYTES));
    }

    /// To be called before `bytes` more are taken from the nursery.
    pub(super) fn request_step_if_due(&mut self, bytes: usize) {
        let is_due = self.cycle.stress.is_some()
            || self.phase() != Phase::Idle && self.bytes_since_step() + bytes >= STEP_BYTES;
        if is_due && !self.control.is_requested(Request::Step) {
            self.control.request(Request::Step);
            self.limit_nursery();
        }
    }

    /// Counts words that the next young collection and step must scan. While marking, a guest can add
    /// to those without allocating.
    #[inline]
    pub(in crate::heap) fn count_dirty(&mut self, words: usize) {
        if self.is_marking() {
            self.cycle.dirty_words += words;
            if self.cycle.dirty_words > MAX_DIRTY_WORDS {
                self.cycle.dirty_words = 0;
                self.control.request(Request::Collect);
            }
        }
    }

    /// To be called before the nursery is emptied.
    pub(super) fn carry_pace_over(&mut self) {
        if self.phase() != Phase::Idle {
            self.cycle.allocated_bytes = self.bytes_since_step();
        }
        (self.cycle.nursery_offset, self.cycle.dirty_words) = (0, 0);
        if self.cycle.rescan_work > STEP_WORK {
            self.control.request(Request::Step);
        }
    }

    /// Withdraws the request for a step, and returns the work that is due. `None` if collection is paused.
    pub(crate) fn take_due_work(&mut self) -> Option<usize> {
        let bytes = self.bytes_since_step().max(STEP_BYTES);
        let excess = bytes.saturating_sub(MAX_FULLY_COUNTED_BYTES);
        let bytes = bytes - excess + excess / EXCESS_DISCOUNT;
        self.restart_step();
        let work = self.cycle.stress.map_or(work_for(bytes), |work| work as usize);
        (!self.is_paused()).then_some(work)
    }
}
