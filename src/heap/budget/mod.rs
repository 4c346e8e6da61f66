//! The heap limit: what counts toward it, and what may be allocated.
//!
//! There are two bounds.
//!
//! - The *limit* is on live data. Only a full collection can measure that, so one is asked for as
//!   soon as live data and garbage together pass the limit.
//! - The *ceiling*, nearly twice the limit, is on the engine's whole footprint. A Rust step cannot
//!   collect, so it may go beyond the limit until the safepoint after it, but never beyond this.
//!
//! A collection finds out too late that a store has kept too much. So once live data is near the
//! limit the heap is *full*, and `admission` judges each store before it is made.

pub(super) mod admission;
pub(super) mod meter;
pub(super) mod reservation;
pub(super) mod system;

use std::sync::atomic::Ordering::Relaxed;

use self::reservation::Reservation;
use super::{Heap, Request, flag};

/// Lets the ceiling of a small limit hold a nursery, whole chunks and machine code.
const CEILING_EXTRA_BYTES: usize = 4 << 20;
/// The system is not asked about a smaller footprint, nor again before it has grown by this much.
const SYSTEM_STEP_BYTES: usize = 2 << 20;
const MIN_MACHINE_CODE_BYTES: usize = 4 << 20;

/// Why memory was refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shortage {
    Limit,
    System,
}

pub(super) struct Budget {
    /// The host's limit.
    configured: usize,
    /// The limit in force, which is lower while the system has no more to give.
    pub(super) limit: usize,
    /// An empty reservation, which knows the sum of all others.
    pub(super) reserved: Reservation,
    machine_code_bytes: usize,
    /// The footprint up to which the system is known to have memory.
    granted: usize,
    pub(super) full: Option<Full>,
}

/// What is known of a full heap.
#[derive(Clone, Copy)]
pub(super) struct Full {
    /// The limit, with a margin for the temporary values of calls that add nothing.
    allowed: usize,
    /// Live data at the latest full collection. `None` if some may have died since.
    pub(super) live: Option<usize>,
}

impl Budget {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            configured: limit,
            limit,
            reserved: Reservation::first(),
            machine_code_bytes: 0,
            granted: SYSTEM_STEP_BYTES,
            full: None,
        }
    }

    /// The most live data that a running guest may have.
    pub(super) fn allowed(&self) -> usize {
        self.full.map_or(self.limit, |full| full.allowed)
    }

    /// Whether the system has less memory than the host's limit allows.
    pub(super) fn is_short(&self) -> bool {
        self.limit < self.configured
    }

    pub(super) fn shortage(&self) -> Shortage {
        if self.is_short() { Shortage::System } else { Shortage::Limit }
    }
}

impl Heap {
    /// The limit that the host set.
    pub(crate) fn max_bytes(&self) -> usize {
        self.budget.configured
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.budget.full.is_some()
    }

    /// What counts toward the limit outside the nursery. After a full collection all of it is alive.
    pub(crate) fn tenured_bytes(&self) -> usize {
        self.old.bytes
            + self.budget.reserved.total()
            + self.shapes.bytes()
            + self.symbols.bytes()
            + self.identities.bytes()
    }

    /// All that counts toward the limit, garbage included.
    pub(crate) fn used_bytes(&self) -> usize {
        self.tenured_bytes() + self.young_bytes() + self.policy.young_owned_bytes
    }

    /// The memory that the heap and the machine code occupy.
    pub(crate) fn occupied_bytes(&self) -> usize {
        self.tenured_bytes()
            + self.policy.young_owned_bytes
            + self.old.free_bytes()
            + self.nursery.size()
            + self.remembered.capacity() * size_of::<usize>()
            + self.budget.machine_code_bytes
    }

    /// The same, with space to copy the whole nursery to old space.
    fn footprint(&self) -> usize {
        self.occupied_bytes() + self.nursery.size()
    }

    /// Whether a step may take `bytes` more, under the ceiling and from the system.
    pub(crate) fn afford(&mut self, bytes: usize) -> Result<(), Shortage> {
        let limit = self.budget.limit;
        // An eighth of the limit is left for what the allocator wastes.
        let ceiling = (limit - limit / 16).saturating_mul(2).saturating_add(CEILING_EXTRA_BYTES);
        self.note_look(0, bytes);
        if bytes > limit || self.footprint().saturating_add(bytes) > ceiling {
            return Err(self.budget.shortage());
        }
        self.ask_system(bytes)
    }

    /// Rust ends the process when an allocation fails. So the system is asked first, and for enough
    /// that the collector and the error's report can still run afterwards.
    pub(crate) fn ask_system(&mut self, bytes: usize) -> Result<(), Shortage> {
        let footprint = self.footprint().saturating_add(bytes);
        // Other threads take memory too, so an earlier answer does not cover a large request.
        if footprint <= self.budget.granted && bytes < SYSTEM_STEP_BYTES / 4 {
            return Ok(());
        }
        let headroom = 4 * SYSTEM_STEP_BYTES + self.nursery.size() + self.footprint() / 4;
        if !system::has_memory(bytes.saturating_add(headroom)) {
            return Err(Shortage::System);
        }
        self.budget.granted = footprint.saturating_add(SYSTEM_STEP_BYTES);
        Ok(())
    }

    /// The verdict after a full collection: whether the guest may go on.
    pub(crate) fn check_live_data(&mut self) -> Result<(), Shortage> {
        if self.tenured_bytes() > self.budget.allowed() {
            return Err(self.budget.shortage());
        }
        self.afford(0)
    }

    /// A reservation of no bytes yet.
    pub(crate) fn reservation(&self) -> Reservation {
        self.budget.reserved.sibling()
    }

    /// To be called when memory outside the nursery has grown.
    pub(crate) fn note_growth(&mut self) {
        if self.old_space_is_due() {
            self.control.request(Request::Collect);
        }
        self.limit_nursery();
    }

    /// Ends the nursery where it would pass the limit, so that a collection comes no later, or where a
    /// step is due.
    pub(super) fn limit_nursery(&mut self) {
        let outside = self.tenured_bytes() + self.policy.young_owned_bytes;
        let usable = self.budget.allowed().saturating_sub(outside).min(self.nursery.size());
        let usable = usable.min(self.nursery_bytes_before_step());
        let end = if self.policy.is_stressed() { 0 } else { self.nursery.start + usable };
        self.control.nursery_end.store(end, Relaxed);
    }

    pub(crate) fn set_machine_code_bytes(&mut self, bytes: usize) {
        self.budget.machine_code_bytes = bytes;
    }

    /// Machine code has a budget of its own, so that compiling never makes a guest fail.
    pub(crate) fn has_memory_to_compile(&mut self) -> bool {
        let most = (self.budget.limit / 4).max(MIN_MACHINE_CODE_BYTES);
        !self.is_full() && self.budget.machine_code_bytes < most && self.ask_system(0).is_ok()
    }

    /// Decides after a full collection whether the heap is full. `has_temporaries` tells that a
    /// call is under way, whose values were counted but may die with it.
    pub(super) fn review_budget(&mut self, has_temporaries: bool) {
        let live = self.tenured_bytes();
        if !has_temporaries || self.budget.limit < self.budget.configured {
            self.follow_system(live);
        }
        let limit = self.budget.limit;
        // Temporaries that are over the limit must not become free to store.
        let is_settled = live <= limit || !has_temporaries;
        let allowed = live.max(limit).saturating_add(limit / 16);
        let live_after_call = Some(live).filter(|_| !has_temporaries);
        self.budget.full = match self.budget.full {
            Some(_) if live <= limit - limit / 8 => None,
            Some(full) => Some(Full { allowed: full.allowed.min(allowed), live: live_after_call }),
            None if live > limit - limit / 16 && is_settled => {
                Some(Full { allowed, live: live_after_call })
            }
            None => None,
        };
        if self.is_full() && is_settled {
            for cell in self.old.cells() {
                cell.change_flags(flag::COUNTED, 0);
            }
        }
    }

    /// While the system has no more memory, what is alive now is the limit.
    fn follow_system(&mut self, live: usize) {
        let was_short = self.budget.limit < self.budget.configured;
        if self.ask_system(if was_short { SYSTEM_STEP_BYTES } else { 0 }).is_ok() {
            self.budget.limit = self.budget.configured;
        } else if !was_short && live > SYSTEM_STEP_BYTES {
            self.budget.limit = live.min(self.budget.configured);
            // The margin comes out of the headroom that the system granted last.
            self.budget.granted = self.footprint() + live / 16;
        }
    }
}
