//! The hash index of a dictionary: open addressing over slots of 32 bits. Machine code probes it too.
//!
//! A slot holds a key's place, exclusive-ored with its hash. Undoing that with another hash almost never gives a
//! place that exists, so one comparison tests both the hash and the bounds.
//!
//! A search starts at an even slot. Machine code looks at two at a time with no branch between them, since it would
//! mispredict which has the key.
//!
//! A slot only says where a key may be: a look-up compares the key that is there now. So stale and repeated slots
//! do no harm.

use smallvec::{SmallVec, smallvec};

use crate::heap::string::key::{HASH_MARK, Key};

/// These two lack the mark that every hash has, so they never give a place.
const EMPTY: u32 = 0;
const REMOVED: u32 = 1;
/// A dictionary with up to this many places lies wholly in its cell, since most are small and soon die.
pub(super) const INLINE_PLACES: usize = 8;
/// An index outside the cell has four slots for each key up to this many, and any other two.
const MAX_ROOMY_CAPACITY: usize = 2048;
/// A larger index misses the processor's caches at each new key, so it [hashes by runs](Key::hash_by_runs). Machine
/// code leaves it to Rust. Debug builds take few keys, so that tests reach both ways.
const MAX_CACHED_CAPACITY: usize = if cfg!(debug_assertions) { 1 << 13 } else { 1 << 18 };
const SLOTS_PER_PAGE: usize = 4096 / size_of::<u32>();

/// At least one slot is always empty, which ends each search.
pub(super) struct KeyIndex {
    /// A power of two.
    slots: SmallVec<[u32; 2 * INLINE_PLACES]>,
    /// How many are not empty.
    used: usize,
    /// How many keys it is meant for. Beyond that, searches grow long.
    capacity: usize,
}

impl Default for KeyIndex {
    #[inline]
    fn default() -> Self {
        // A key that moves is entered anew before its old slot is freed.
        Self { slots: [EMPTY; _].into(), used: 0, capacity: INLINE_PLACES + 2 }
    }
}

impl KeyIndex {
    /// With room for half as many again.
    pub(super) fn for_keys(count: usize) -> Self {
        if count <= INLINE_PLACES {
            return Self::default();
        }
        let capacity = (count + count / 2 + 1).next_power_of_two();
        let slots = capacity * if capacity <= MAX_ROOMY_CAPACITY { 4 } else { 2 };
        Self { slots: smallvec![EMPTY; slots], used: 0, capacity }
    }

    pub(super) fn clear(&mut self) {
        self.slots.fill(EMPTY);
        self.used = 0;
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// How many more it is meant for.
    #[inline]
    pub(super) fn room(&self) -> usize {
        self.capacity.saturating_sub(self.used)
    }

    #[inline]
    pub(super) fn is_huge(&self) -> bool {
        self.capacity > MAX_CACHED_CAPACITY
    }

    #[inline(always)]
    pub(super) fn hash(&self, key: &Key) -> u32 {
        if self.is_huge() { key.hash_by_runs() } else { key.hash() }
    }

    /// For machine code: the address of the slots, and the mask that makes a number the position of a pair.
    #[inline]
    pub(super) fn exposed(&self) -> [usize; 2] {
        if self.is_huge() {
            return Self::exposed_without_keys();
        }
        [self.slots.as_ptr().expose_provenance(), self.slots.len() - 2]
    }

    #[inline]
    pub(super) fn exposed_without_keys() -> [usize; 2] {
        static PAIR: [u32; 2] = [EMPTY; 2];
        [PAIR.as_ptr().expose_provenance(), 0]
    }

    /// The position of the first slot on this hash's path that is empty or `is_wanted`.
    #[inline(always)]
    fn probe(&self, hash: u32, mut is_wanted: impl FnMut(u32) -> bool) -> usize {
        let (slots, mut position) = (&self.slots[..], hash as usize & !1);
        loop {
            position &= slots.len() - 1;
            if is_wanted(slots[position]) || slots[position] == EMPTY {
                return position;
            }
            position += 1;
        }
    }

    /// `has_key` is also asked about places that do not exist.
    #[inline(always)]
    pub(super) fn find(&self, hash: u32, has_key: impl Fn(usize) -> bool) -> Option<usize> {
        let slot = self.slots[self.probe(hash, |slot| has_key((slot ^ hash) as usize))];
        (slot != EMPTY).then_some((slot ^ hash) as usize)
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, hash: u32, place: usize) {
        assert!(place < HASH_MARK as usize && self.used + 1 < self.slots.len());
        let position = self.probe(hash, |slot| slot == REMOVED);
        self.used += usize::from(self.slots[position] == EMPTY);
        self.slots[position] = hash ^ place as u32;
    }

    /// It must have been inserted. If another key's slot is equal and comes first, that one goes: the other key then
    /// finds this one's, further along the same path.
    pub(super) fn remove(&mut self, hash: u32, place: usize) {
        let position = self.probe(hash, |slot| slot == hash ^ place as u32);
        let ends_path = self.slots[(position + 1) & (self.slots.len() - 1)] == EMPTY;
        assert!(self.slots[position] != EMPTY);
        self.slots[position] = if ends_path { EMPTY } else { REMOVED };
        self.used -= usize::from(ends_path);
    }

    /// Makes the system map one page of an index that has no keys yet. Returns whether there is such a page.
    pub(super) fn touch_page(&mut self, page: usize) -> bool {
        let first = self.slots.get_mut(page * SLOTS_PER_PAGE);
        first.map(|slot| *slot = std::hint::black_box(EMPTY)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_outlasts_the_removal_of_another_whose_slot_is_equal() {
        let keys = [(HASH_MARK | 4, 0), (HASH_MARK | 5, 1)];
        for [gone, kept] in [keys, [keys[1], keys[0]]] {
            let mut index = KeyIndex::for_keys(2);
            keys.iter().for_each(|&(hash, place)| index.insert(hash, place));
            index.remove(gone.0, gone.1);
            assert_eq!(index.find(kept.0, |place| place == kept.1), Some(kept.1));
        }
    }

    #[test]
    fn the_index_of_an_inline_table_stays_inline_and_has_room() {
        let index = KeyIndex::for_keys(INLINE_PLACES);
        assert!(!index.slots.spilled() && index.room() > INLINE_PLACES);
    }

    #[test]
    fn a_key_that_comes_and_goes_takes_one_slot() {
        let mut index = KeyIndex::for_keys(2);
        index.insert(HASH_MARK, 0);
        index.insert(HASH_MARK, 1);
        index.remove(HASH_MARK, 0);
        for place in 2..100 {
            index.insert(HASH_MARK, place);
            index.remove(HASH_MARK, place);
        }
        assert_eq!(index.used, 2);
    }
}
