//! When to collect, and how large the nursery is.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::load::Load;
use crate::heap::{Heap, Phase, Request};

/// Between short calls of the host nearly all is dead, so a larger nursery would only take memory.
const SMALL_NURSERY_BYTES: usize = 4 << 10;
/// The same in an engine that is busy, where the fixed cost of each collection would add up.
const BUSY_NURSERY_BYTES: usize = 32 << 10;
/// Above that size, it stops growing once it lasts for the first number of calls, and shrinks at the second.
const CALLS_PER_NURSERY: [u64; 2] = [4, 16];
/// In longer calls it doubles at each collection up to this size, which caches still hold.
const USUAL_NURSERY_BYTES: usize = 256 << 10;
/// It grows on to this size while much of it survives.
const MAX_NURSERY_BYTES: usize = 16 << 20;
/// What a young collection should spend on the cells that were stored in old ones, in bytes copied. Those
/// tend to live long, so a larger nursery would only make the pause longer.
const MAX_STORED_WORK: usize = 512 << 10;
/// The nursery also shrinks after this many collections in a row that nearly all of it has survived.
const MAX_FUTILE_COLLECTIONS: u64 = 2;
/// A store that keeps this much alive, on average, has extended a long chain.
const MIN_CHAIN_BYTES: usize = 1 << 10;
const MIN_OLD_BYTES: usize = 1 << 20;
/// With this many times the live data between two collections, marking is a small part of their cost.
const MAX_HEADROOM_FACTOR: usize = 4;
/// A smaller heap is collected in one pause, which is cheaper and short enough.
const MIN_INCREMENTAL_BYTES: usize = 4 << 20;
/// A cycle that lets the heap grow to this many times its size gives way to a full collection.
const MAX_GROWTH_IN_CYCLE: usize = 4;
/// About what a full collection costs besides marking the heap, in bytes copied.
const FULL_COLLECTION_OVERHEAD: usize = 64 << 10;
/// About what marking a target or a body costs, in the same unit.
const WORK_PER_CODE_RECORD: usize = 256;
/// Garbage that only trickles into old space is collected sooner, so that memory levels off early:
/// once there is this much of it, more in a busy engine, and this many young collections have paid for a full one.
const MIN_TRICKLED_BYTES: usize = 4 << 10;
/// Marking this much is cheap, so it allows no garbage of its own. Each further live byte allows one.
const CHEAP_LIVE_BYTES: usize = 64 << 10;
const COLLECTIONS_PER_EARLY_FULL: u64 = 16;
const STRESSED_COLLECTIONS_PER_FULL: u64 = 16;
/// Where a guest can see what dies, even short-lived garbage brings on a full collection: once there
/// has been this many times the live data of it, and at least this much.
const OBSERVED_GARBAGE_FACTOR: usize = 16;
const MIN_OBSERVED_GARBAGE_BYTES: usize = 8 << 20;

/// What a young collection has done, in bytes.
#[derive(Clone, Copy)]
pub(super) struct YoungWork {
    pub(super) promoted: usize,
    pub(super) roots: usize,
    /// Scanning the remembered set, and copying what only that has kept alive.
    pub(super) stored: usize,
    /// How many young cells the remembered set has pointed at.
    pub(super) stored_cells: usize,
}

pub(in crate::heap) struct Policy {
    next_full_at: usize,
    /// The count of collections at the latest full one.
    latest_full: u64,
    stress_interval: Option<u32>,
    allocations: u32,
    pub(in crate::heap) young_owned_bytes: usize,
    /// What `add_pressure` has added since the latest full collection.
    pub(in crate::heap) pressure_bytes: usize,
    /// Bytes that went to old space since the last collection, for want of space in the nursery.
    overflowed_bytes: usize,
    /// The part of those that is in huge cells. They cost no copying there, so they are no reason for a larger nursery.
    huge_bytes: usize,
    /// How many cells have overflowed. They come first in the remembered set.
    pub(in crate::heap) overflowed_cells: usize,
    /// The size that the nursery would have if pauses did not matter.
    wanted_nursery_bytes: usize,
    /// The number of the host's call in which the nursery was last emptied.
    emptied_in_call: u64,
    /// The address in the nursery beyond which it is collected when the call ends.
    pub(super) last_call_at: usize,
    load: Load,
    futile_collections: u64,
    /// What the latest young collection on its own copied. It fades while there is none.
    pub(in crate::heap) promoted_bytes: usize,
    /// What the latest full collection left.
    live_bytes: Option<usize>,
    /// What marking the code that it left costs, in bytes copied.
    code_work: usize,
    /// What has been allocated in the nursery since then.
    allocated_bytes: usize,
    /// Whether there have been weak objects or finalizers, by which a guest can see what dies.
    is_observed: bool,
    has_just_become_observed: bool,
    is_paused: bool,
    /// What young collections have freed during a pause, since the latest full one.
    freed_in_pause: usize,
}

impl Policy {
    pub(in crate::heap) fn new(max_bytes: usize, stress_interval: Option<u32>) -> Self {
        Self {
            next_full_at: MIN_OLD_BYTES.min(latest_full_at(max_bytes, max_bytes)),
            latest_full: 0,
            stress_interval,
            allocations: 0,
            young_owned_bytes: 0,
            pressure_bytes: 0,
            overflowed_bytes: 0,
            huge_bytes: 0,
            overflowed_cells: 0,
            wanted_nursery_bytes: 0,
            futile_collections: 0,
            emptied_in_call: 0,
            last_call_at: usize::MAX,
            load: Load::default(),
            promoted_bytes: 0,
            live_bytes: None,
            code_work: 0,
            allocated_bytes: 0,
            is_observed: false,
            has_just_become_observed: false,
            is_paused: false,
            freed_in_pause: 0,
        }
    }

    pub(in crate::heap) fn note_overflow(&mut self, bytes: usize) {
        self.overflowed_bytes += bytes;
        self.huge_bytes += if bytes >= USUAL_NURSERY_BYTES { bytes } else { 0 };
    }

    pub(in crate::heap) fn is_stressed(&self) -> bool {
        self.stress_interval.is_some()
    }

    pub(in crate::heap) fn stress_is_due(&mut self) -> bool {
        let Some(interval) = self.stress_interval else { return false };
        self.allocations = (self.allocations + 1) % interval;
        self.allocations == 0
    }
}

/// A full collection comes a little before `allowed` is reached, so that the nursery keeps some space.
fn latest_full_at(allowed: usize, limit: usize) -> usize {
    allowed - limit / 32
}

impl Heap {
    pub(super) fn restart_nursery(&mut self, work: YoungWork) {
        let call = self.control.call.load(Relaxed);
        let calls = call - std::mem::replace(&mut self.policy.emptied_in_call, call);
        let used = self.young_bytes();
        self.resize_nursery(work, calls);
        if calls > 1 && !self.policy.is_paused {
            let two_calls = (used / calls as usize * 2).min(self.nursery.size() / 2);
            self.policy.last_call_at = self.nursery.end - two_calls;
        }
    }

    /// Whether the nursery will hardly last for the host's next call. Between calls a collection finds no frames
    /// to scan, and no temporaries to promote.
    #[inline]
    pub(crate) fn is_due_between_calls(&self) -> bool {
        self.control.nursery_top.load(Relaxed) > self.policy.last_call_at
    }

    /// Sizes the nursery so that the work of a collection is a small part of it, unless that only makes
    /// the pauses longer.
    fn resize_nursery(&mut self, work: YoungWork, calls: u64) {
        let (size, used) = (self.nursery.size(), self.young_bytes());
        if cfg!(debug_assertions) || self.policy.is_stressed() {
            self.nursery.poison(used);
        }
        let overflowed = std::mem::take(&mut self.policy.overflowed_bytes);
        let huge = std::mem::take(&mut self.policy.huge_bytes);
        let demand = used + overflowed + std::mem::take(&mut self.policy.young_owned_bytes);
        self.policy.allocated_bytes += demand;
        let largest = MAX_NURSERY_BYTES.min(self.budget.limit / 8);
        if self.policy.is_paused && size < largest && self.ask_system(largest).is_ok() {
            return self.reset_nursery(largest & !7);
        }
        self.policy.load.note(demand, Instant::now);
        if !self.policy.load.is_busy && calls > 0 && size >= SMALL_NURSERY_BYTES {
            self.forget_nursery_size();
            let smaller = if calls > 2 { size / 2 } else { size };
            return self.reset_nursery(smaller.max(SMALL_NURSERY_BYTES).min(largest) & !7);
        }
        let has_short_calls = size >= BUSY_NURSERY_BYTES && calls >= CALLS_PER_NURSERY[0];
        // What short calls store is the state that they keep, which would survive any nursery.
        let lasting = if has_short_calls { work.stored.min(work.promoted) } else { 0 };
        let cost = work.promoted - lasting + work.roots + overflowed - huge;
        if size > BUSY_NURSERY_BYTES && calls >= CALLS_PER_NURSERY[1] && cost <= size / 64 {
            self.forget_nursery_size();
            return self.reset_nursery((size / 2).min(largest) & !7);
        }
        let was_filled = demand >= size || self.is_due_between_calls();
        // The last doubling takes as much memory as all the others, so it needs more of a reason.
        let bearable = if size * 2 < MAX_NURSERY_BYTES { size / 16 } else { size / 4 };
        let wants_more =
            was_filled && (size < USUAL_NURSERY_BYTES && !has_short_calls || cost > bearable);
        let wanted = self.policy.wanted_nursery_bytes.max(size);
        self.policy.wanted_nursery_bytes =
            if wants_more { largest.min(wanted + size) } else { wanted };
        let most = largest.min(self.nursery_bytes_for_short_pauses(work, used));
        if most < size.min(largest) {
            return self.reset_nursery(most & !7);
        }
        let grows = wants_more && size * 2 <= most && self.ask_system(size * 2).is_ok();
        self.reset_nursery(if grows { size * 2 } else { size });
    }

    /// The most that the nursery should have, after this collection of `used` bytes.
    fn nursery_bytes_for_short_pauses(&mut self, work: YoungWork, used: usize) -> usize {
        let (size, policy) = (self.nursery.size(), &mut self.policy);
        let is_futile = work.promoted > MAX_STORED_WORK.max(used - used / 8);
        policy.futile_collections = if is_futile { policy.futile_collections + 1 } else { 0 };
        // This may be a linked queue, which `copies_what_is_dead` can tell only with a large nursery.
        let may_be_queue = work.stored >= MAX_STORED_WORK / 4
            && work.stored / MIN_CHAIN_BYTES >= work.stored_cells
            && policy.live_bytes.unwrap_or(0) < MIN_INCREMENTAL_BYTES;
        if policy.is_paused || may_be_queue {
            return usize::MAX;
        }
        let most = if work.stored >= MAX_STORED_WORK {
            size / (work.stored / MAX_STORED_WORK + 1).next_power_of_two()
        } else if policy.futile_collections > MAX_FUTILE_COLLECTIONS {
            size / 2
        } else if is_futile || work.stored >= MAX_STORED_WORK / 3 {
            size
        } else {
            usize::MAX
        };
        most.max(USUAL_NURSERY_BYTES)
    }

    /// All that a full collection would look at.
    fn reclaimable_bytes(&self) -> usize {
        self.tenured_bytes() + self.policy.pressure_bytes
    }

    pub(crate) fn old_space_is_due(&self) -> bool {
        self.reclaimable_bytes() > self.policy.next_full_at
    }

    /// Whether old space should be collected. During a cycle, that it cannot wait for its end.
    pub(crate) fn wants_full_collection(&self) -> bool {
        let is_worthwhile = self.has_trickled_garbage()
            || self.copies_what_is_dead()
            || self.has_observed_garbage()
            || self.policy.is_stressed()
                && (self.collections + 1).is_multiple_of(STRESSED_COLLECTIONS_PER_FULL);
        self.old_space_is_due()
            || is_worthwhile && !self.policy.is_paused && self.phase() == Phase::Idle
    }

    /// Whether a cycle could begin now. Near the limit only a full collection will do, since that alone
    /// measures the live data.
    pub(crate) fn can_begin_cycle(&self) -> bool {
        let limit = self.budget.limit;
        self.phase() == Phase::Idle
            && !self.is_full()
            && !self.budget.is_short()
            && self.reclaimable_bytes() < limit - limit / 8
    }

    /// Whether a cycle would serve better than one pause.
    pub(crate) fn prefers_cycle(&self) -> bool {
        let is_large =
            self.reclaimable_bytes() > MIN_INCREMENTAL_BYTES && !self.copies_what_is_dead();
        self.can_begin_cycle()
            && !self.policy.is_paused
            && (is_large || self.cycle.stress.is_some())
    }

    /// For a host with time to spare: whether old space is most of the way to its next collection.
    pub(crate) fn old_space_is_nearly_due(&self) -> bool {
        let (live, due) = (self.policy.live_bytes.unwrap_or(0), self.policy.next_full_at);
        !self.policy.is_paused && self.reclaimable_bytes() > due - due.saturating_sub(live) / 4
    }

    /// The same for the nursery.
    pub(crate) fn nursery_is_nearly_full(&self) -> bool {
        !self.policy.is_paused && self.young_bytes() > self.nursery.size() / 2
    }

    pub(super) fn is_paused(&self) -> bool {
        self.policy.is_paused
    }

    /// To be called when a cycle begins.
    pub(super) fn plan_cycle(&mut self) {
        let size = self.reclaimable_bytes().max(MIN_INCREMENTAL_BYTES).max(self.nursery.size());
        let latest = latest_full_at(self.budget.allowed(), self.budget.limit);
        let most = if self.is_paused() { latest } else { size.saturating_mul(MAX_GROWTH_IN_CYCLE) };
        self.policy.next_full_at = most.min(latest);
    }

    /// Has collections come at the same places in every run.
    pub(crate) fn make_repeatable(&mut self) {
        self.policy.load.is_repeatable = true;
    }

    /// Whether a guest can see what dies.
    pub(crate) fn is_observed(&self) -> bool {
        self.policy.is_observed
    }

    pub(super) fn note_observer(&mut self) {
        if !std::mem::replace(&mut self.policy.is_observed, true) {
            self.policy.has_just_become_observed = true;
            self.control.request(Request::Invalidate);
        }
    }

    /// It is true at one call only.
    pub(crate) fn has_just_become_observed(&mut self) -> bool {
        std::mem::take(&mut self.policy.has_just_become_observed)
    }

    /// While it is paused, the heap collects only when the largest nursery is full, and old space
    /// only near the limit.
    pub(crate) fn set_paused(&mut self, is_paused: bool) {
        self.policy.is_paused = is_paused;
        if !is_paused {
            self.policy.freed_in_pause = 0;
        }
        self.policy.next_full_at = self.next_full_at(self.policy.live_bytes.unwrap_or(0));
        if self.phase() != Phase::Idle {
            self.plan_cycle();
        }
        self.control.request(Request::Collect);
    }

    /// To be called after a young collection, with what was in use before it.
    pub(in crate::heap) fn note_freed(&mut self, used_before: usize) {
        if self.policy.is_paused {
            self.policy.freed_in_pause += used_before.saturating_sub(self.used_bytes());
        }
    }

    /// What would be in use if a pause had stopped every collection.
    pub(crate) fn apparent_bytes(&self) -> usize {
        self.used_bytes() + self.policy.freed_in_pause
    }

    fn has_observed_garbage(&self) -> bool {
        let work = self.policy.live_bytes.unwrap_or(0) + self.policy.code_work;
        let due = work.saturating_mul(OBSERVED_GARBAGE_FACTOR);
        self.policy.is_observed && self.policy.allocated_bytes > due.max(MIN_OBSERVED_GARBAGE_BYTES)
    }

    /// How much old space may grow between two collections. It gets the memory that the nursery goes without.
    fn headroom(&self, live: usize) -> usize {
        let wanted = self.policy.wanted_nursery_bytes.max(self.nursery.size());
        let marked = live.max(self.policy.code_work).max(MIN_OLD_BYTES);
        (marked.max(wanted / 2) + (wanted - self.nursery.size())).min(marked * MAX_HEADROOM_FACTOR)
    }

    /// Free memory that a lazy sweep keeps, since it would soon be asked for again.
    pub(super) fn bytes_to_keep_free(&self) -> usize {
        self.headroom(self.policy.live_bytes.unwrap_or(0)).min(self.budget.limit / 8)
    }

    /// To be called when the nursery has been given back.
    pub(super) fn forget_nursery_size(&mut self) {
        self.policy.wanted_nursery_bytes = 0;
    }

    fn next_full_at(&self, live: usize) -> usize {
        let headroom = self.headroom(live);
        let latest = latest_full_at(self.budget.allowed(), self.budget.limit)
            .max(live)
            .min(self.budget.allowed());
        // A cycle needs space for what is allocated until it ends.
        let latest_cycle = self.budget.limit / 4 * 3;
        let has_space = latest_cycle > MIN_INCREMENTAL_BYTES && live < latest_cycle / 4 * 3;
        match (self.policy.is_paused, has_space) {
            (true, _) => latest,
            (false, true) => (live + headroom).min(latest_cycle),
            (false, false) => (live + headroom).min(latest),
        }
    }

    fn has_trickled_garbage(&self) -> bool {
        let live_bytes = self.policy.live_bytes.unwrap_or(0);
        let least =
            if self.policy.load.is_busy { MIN_TRICKLED_BYTES * 4 } else { MIN_TRICKLED_BYTES };
        let allowed = live_bytes.saturating_sub(CHEAP_LIVE_BYTES).max(least);
        let price =
            (1 + live_bytes / CHEAP_LIVE_BYTES).min(4) + self.policy.code_work / CHEAP_LIVE_BYTES;
        self.reclaimable_bytes() > live_bytes + allowed
            && self.collections
                >= self.policy.latest_full + COLLECTIONS_PER_EARLY_FULL * price as u64
    }

    /// Whether young collections copy much more than a full one would mark, as in a linked queue.
    fn copies_what_is_dead(&self) -> bool {
        let Policy { promoted_bytes, live_bytes, code_work, .. } = self.policy;
        live_bytes
            .is_some_and(|live| promoted_bytes / 4 > live + code_work + FULL_COLLECTION_OVERHEAD)
    }

    /// To be called with the count of targets and bodies that marking has left. They lie outside the heap, but each
    /// full collection marks them, so a program with much code gets fewer.
    pub(crate) fn note_live_code(&mut self, records: usize) {
        self.policy.code_work = records * WORK_PER_CODE_RECORD;
    }

    /// To be called when old space has been swept.
    pub(in crate::heap) fn plan_next_full_collection(&mut self) {
        // What was promoted during a lazy sweep is not known to be alive.
        let live = self.tenured_bytes() - self.old.bytes + self.old.surviving_bytes;
        self.policy.next_full_at = self.next_full_at(live);
        (self.policy.allocated_bytes, self.policy.freed_in_pause) = (0, 0);
        (self.policy.live_bytes, self.policy.pressure_bytes) = (Some(live), 0);

        self.policy.promoted_bytes -= self.policy.promoted_bytes / 32;
        self.policy.latest_full = self.collections;
        self.limit_nursery();
    }
}
