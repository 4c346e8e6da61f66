//! The hash table for an object's integer keys that are negative or beyond its dense elements.
//!
//! The table is an ordinary vector, so the collector and the write barrier need not know of it,
//! and machine code probes it inline. Each key sits just before its value, and a vacant slot has
//! the hole for both. There is a power of two of slots, at most half of them in use, and probing
//! is linear from a hash that is seeded for each engine. A key that is cleared stays, with the hole
//! for its value, and counts until the table is rebuilt. A huge table is not rebuilt: see `sparse_growth`.
//!
//! A table has an allowance: how many keys it can take before the heap must decide anything. Its
//! other counts include those keys in advance, so adding one only lowers the allowance. That is
//! short enough for machine code to do, and for a loop to wait for several cache misses at a time.

use std::sync::atomic::Ordering::Relaxed;

use super::sparse_growth::KEYS_PER_STEP;
use super::vector::NO_SPARSE_ELEMENTS;
use crate::heap::{Control, Heap, VectorRef, Word, dense_index, layout};

/// The hash shifts by this after each of its multiplications.
pub(crate) const SPARSE_HASH_SHIFT: u32 = 30;
const MIN_SLOTS: usize = 8;
/// A rebuilt table keeps space for up to this many of the keys that were cleared. A short queue would otherwise be
/// rebuilt every few turns.
const MAX_SLACK: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::heap) struct SparseRef(pub(in crate::heap) VectorRef);

impl SparseRef {
    pub(in crate::heap) fn empty() -> Self {
        Self(NO_SPARSE_ELEMENTS.vector())
    }

    pub(in crate::heap) fn len(self) -> usize {
        self.0.count(layout::SPARSE_LENGTH) - self.allowance()
    }

    /// How many keys were added since the dense elements last grew, removed ones included.
    pub(in crate::heap) fn additions(self) -> usize {
        self.0.count(layout::SPARSE_ADDITIONS) - self.allowance()
    }

    #[inline]
    fn allowance(self) -> usize {
        self.0.count(layout::SPARSE_ALLOWANCE)
    }

    /// Whether the next addition should count the elements, to see if they could be dense. That
    /// takes time, so an object that has been refused is asked less and less often.
    pub(in crate::heap) fn is_count_due(self) -> bool {
        additions_before_count(self.additions()) == 0
    }

    pub(super) fn set_counts(self, length: usize, additions: usize) {
        let has_space = length > 0 && !self.is_in_pass();
        let space = if has_space { (self.slots() / 2).saturating_sub(length) } else { 0 };
        self.set_counts_with_space(length, additions, space);
    }

    fn set_counts_with_space(self, length: usize, additions: usize, space: usize) {
        let allowance = space.min(additions_before_count(additions));
        self.0.set_count(layout::SPARSE_LENGTH, length + allowance);
        self.0.set_count(layout::SPARSE_ADDITIONS, additions + allowance);
        self.0.set_count(layout::SPARSE_ALLOWANCE, allowance);
    }

    pub(super) fn slots(self) -> usize {
        self.0.capacity() / 2
    }

    /// Whether it can take another key.
    fn has_room(self) -> bool {
        (self.len() + 1) * 2 <= self.slots() && !self.is_in_pass()
    }

    pub(super) fn is_too_empty(self) -> bool {
        self.len() * 16 < self.slots() && self.slots() > MIN_SLOTS
    }

    /// In no particular order.
    pub(in crate::heap) fn iter(self) -> impl Iterator<Item = (i64, Word)> {
        let pairs = self.0.elements().as_chunks().0.iter();
        pairs.filter_map(|&[key, value]| Some((key.as_int()?, value.present()?)))
    }

    /// The key and the value in one slot.
    #[inline]
    pub(in crate::heap) fn entry_at(self, slot: usize) -> Option<[Word; 2]> {
        self.0.elements().as_chunks().0.get(slot).copied()
    }
}

fn slots_for(length: usize) -> usize {
    (length * 3).next_power_of_two().max(MIN_SLOTS)
}

fn additions_before_count(additions: usize) -> usize {
    (additions + 1).next_power_of_two() - (additions + 1)
}

/// Spreads evenly spaced keys as well as random ones, whatever their stride and the seed.
///
/// The seed is not the multiplier, since some multipliers mix badly. With two multiplications
/// rather than three, keys that differ only in their high bits still cluster.
#[inline(always)]
fn hash(key: Word, seed: u64) -> u64 {
    let multiply = |bits: u64| bits.wrapping_mul(Control::SPARSE_MULTIPLIER as u64);
    let fold = |bits: u64| bits ^ bits >> SPARSE_HASH_SHIFT;
    multiply(fold(multiply(fold(multiply(key.bits() ^ seed))))) >> SPARSE_HASH_SHIFT
}

/// Where a table has a key, or else the vacant slot where that would go. Good until the table's
/// keys change.
#[derive(Clone, Copy)]
pub(in crate::heap) struct KeySlot {
    table: SparseRef,
    key: Word,
    /// Of the key. It and the next are within the table.
    index: usize,
    is_taken: bool,
}

impl Heap {
    /// `lower::sparse` emits the same, for a capacity that is a power of two.
    #[inline(always)]
    fn probe(&self, table: SparseRef, key: Word) -> KeySlot {
        let hash = hash(key, self.control.sparse_seed.load(Relaxed));
        let (capacity, whole) = (table.0.capacity(), table.0.capacity().next_power_of_two());
        // Machine code keeps the index tagged, and so doubled.
        let mut index = (hash >> 1) as usize & (whole - 2);
        // While the table doubles, a key whose new slot is still to come has its old one.
        if index >= capacity {
            index -= whole / 2;
        }
        loop {
            // SAFETY: the index is even and below the capacity, which is even too.
            let found = unsafe { table.0.0.get(layout::VECTOR_ELEMENTS + index) };
            if found == key || found == Word::HOLE {
                return KeySlot { table, key, index, is_taken: found == key };
            }
            index = if index + 2 < capacity { index + 2 } else { 0 };
        }
    }

    /// The hole for an absent key.
    #[inline]
    pub(crate) fn sparse_element(&self, vector: VectorRef, key: Word) -> Word {
        let table = vector.sparse();
        table.0.element(self.probe(table, key).index + 1)
    }

    /// The index that a key's value has in a table, or would get.
    #[cfg(compiler)]
    pub(crate) fn sparse_index(&self, table: VectorRef, key: Word) -> usize {
        self.probe(SparseRef(table), key).index + 1
    }

    /// The slot that has this key.
    pub(in crate::heap) fn sparse_place(&self, vector: VectorRef, key: Word) -> Option<usize> {
        let slot = self.probe(vector.sparse(), key);
        slot.is_taken.then_some(slot.index / 2)
    }

    /// For an absent key, does nothing and gives the vacant slot.
    #[inline(always)]
    pub(in crate::heap) fn replace_sparse(
        &mut self,
        vector: VectorRef,
        key: i64,
        value: Word,
    ) -> Result<(), KeySlot> {
        let slot = self.probe(vector.sparse(), Word::from_doubled(key * 2));
        slot.is_taken.then(|| self.set_value(slot, value)).ok_or(slot)
    }

    /// Fills a vacant slot and returns true, if its table has an allowance. `build::elements` does
    /// the same.
    #[inline(always)]
    pub(in crate::heap) fn occupy_sparse(&mut self, slot: KeySlot, value: Word) -> bool {
        let Some(rest) = slot.table.allowance().checked_sub(1) else { return false };
        slot.table.0.set_count(layout::SPARSE_ALLOWANCE, rest);
        self.fill_slot(slot, value);
        true
    }

    /// How many bytes another key would take, and how many those would replace.
    pub(super) fn cost_of_sparse_key(&self, table: SparseRef) -> (usize, usize) {
        if table.has_room() {
            return (0, 0);
        }
        let rebuilding = (slots_for(table.len()) * 2 * size_of::<Word>(), table.0.bytes());
        self.bytes_of_step(table).map_or(rebuilding, |bytes| (bytes, 0))
    }

    /// For an absent key, and a vector that is not the shared one.
    pub(in crate::heap) fn add_sparse(&mut self, vector: VectorRef, key: Word, value: Word) {
        if !vector.sparse().has_room() && !self.step_sparse(vector.sparse()) {
            self.resize_sparse(vector);
        }
        let table = vector.sparse();
        let (length, additions) = (table.len() + 1, table.additions() + 1);
        if table.is_in_pass() {
            table.set_counts_with_space(length, additions, KEYS_PER_STEP);
        } else {
            table.set_counts(length, additions);
        }
        self.place_entry(table, key, value);
    }

    /// For an absent key that has been counted.
    #[inline(always)]
    pub(super) fn place_entry(&mut self, table: SparseRef, key: Word, value: Word) {
        self.fill_slot(self.probe(table, key), value);
    }

    #[inline(always)]
    fn fill_slot(&mut self, slot: KeySlot, value: Word) {
        // SAFETY: the slot is within the table, and an integer needs no barrier.
        unsafe { slot.table.0.0.initialize(layout::VECTOR_ELEMENTS + slot.index, slot.key) };
        self.set_value(slot, value);
    }

    #[inline(always)]
    fn set_value(&mut self, slot: KeySlot, value: Word) {
        // SAFETY: the slot is within the table.
        unsafe { self.store(slot.table.0.0, layout::VECTOR_ELEMENTS + slot.index + 1, value) };
    }

    pub(in crate::heap) fn remove_sparse(&mut self, vector: VectorRef, key: Word) {
        let slot = self.probe(vector.sparse(), key);
        let KeySlot { table, mut index, .. } = slot;
        if !slot.is_taken {
            return;
        }
        // The entries after it may have been pushed past it, so they are placed again.
        while let Some(moved) = table.0.element(index).present() {
            let value = table.0.element(index + 1);
            self.store_dense(table.0, index, Word::HOLE);
            self.store_dense(table.0, index + 1, Word::HOLE);
            if moved != key {
                self.place_entry(table, moved, value);
            }
            index = (index + 2) % table.0.capacity();
        }
        table.set_counts(table.len() - 1, table.additions());
        if table.is_too_empty() {
            self.resize_sparse(vector);
        }
    }

    fn resize_sparse(&mut self, vector: VectorRef) {
        let table = vector.sparse();
        let length = table.iter().count();
        let slack = (table.len() - length).min(MAX_SLACK);
        self.rebuild_sparse(vector, [length, slack], table.additions(), |_| true);
    }

    /// Moves the entries that now lie within the vector's capacity there.
    pub(in crate::heap) fn make_dense(&mut self, vector: VectorRef) {
        let (table, mut kept) = (vector.sparse(), 0);
        for (key, value) in table.iter() {
            kept += usize::from(!self.store_dense(vector, dense_index(key), value));
        }
        if kept > 0 {
            self.rebuild_sparse(vector, [kept, 0], 0, |key| !vector.covers(key));
        } else {
            self.set_link(vector, layout::VECTOR_SPARSE, SparseRef::empty().0.word());
        }
    }

    /// Gives the vector a new table of the `length` entries that are kept, with space for `slack` more,
    /// and for half of all those again.
    fn rebuild_sparse(
        &mut self,
        vector: VectorRef,
        [length, slack]: [usize; 2],
        additions: usize,
        keeps: impl Fn(i64) -> bool,
    ) {
        let table = SparseRef(self.extensible_vector(slots_for(length + slack) * 2));
        table.set_counts(length, additions);
        for (key, value) in vector.sparse().iter().filter(|&(key, _)| keeps(key)) {
            self.place_entry(table, Word::from_doubled(key * 2), value);
        }
        self.set_link(vector, layout::VECTOR_SPARSE, table.0.word());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::heap::{AllocationSite, ShapeId};

    /// How many slots a lookup reads on average, in a table of these keys.
    fn mean_probe_length(seed: u64, keys: &[i64]) -> f64 {
        let mut heap = Heap::new(usize::MAX, None);
        heap.control.sparse_seed.store(seed, Relaxed);
        let table = SparseRef(heap.grown_vector(VectorRef::empty(), keys.len() * 4));
        let words = || keys.iter().map(|key| Word::from_doubled(key * 2));
        // While the table is empty, each probe ends where it starts.
        let starts: Vec<_> = words().map(|key| heap.probe(table, key).index).collect();
        let mut reads = 0;
        for (key, start) in words().zip(starts) {
            let slot = heap.probe(table, key);
            heap.fill_slot(slot, Word::NULL);
            reads += 1 + slot.index.wrapping_sub(start) % table.0.capacity() / 2;
        }
        reads as f64 / keys.len() as f64
    }

    #[test]
    fn regular_keys_do_not_cluster_under_any_seed() {
        let powers = (0..=53).map(|power| 1_i64 << power);
        let sums = (0..=22).map(|power| ((1 << 30) + 1) << power);
        let strides = powers.chain(sums).chain([3, 1000, -1, -1000, -1 << 32, (1 << 32) - 1]);
        let lines = strides.map(|stride| (0..512).map(|n| n * stride).collect::<Vec<_>>());
        let grids =
            [10, 16, 32, 48].map(|row| (0..512).map(|n| ((n / 32) << row) + n % 32).collect());
        let mut seed = 1_u64;
        for keys in lines.chain(grids) {
            for _ in 0..100 {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(2);
                // Random keys need 1.5 reads in a table that is half full.
                let reads = mean_probe_length(seed, &keys);
                assert!(reads < 2.25, "{reads} reads with seed {seed} for {:?}", &keys[..40]);
            }
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn elements_behave_as_a_map(
            stride in prop::sample::select(vec![1, 7, 1 << 20]),
            changes in prop::collection::vec((-40..120_i32, any::<Option<i32>>()), 0..600),
        ) {
            let (mut heap, mut model) = (Heap::new(usize::MAX, None), BTreeMap::new());
            let object = heap.object(ShapeId::PLAIN, AllocationSite::default());
            for (key, value) in changes {
                let key = i64::from(key) * stride;
                if let Some(value) = value.map(Word::small) {
                    heap.set_element(object, key, value, crate::heap::Payment::Made).unwrap();
                    model.insert(key, value);
                } else {
                    prop_assert_eq!(heap.remove_element(object, key).present(), model.remove(&key));
                }
                prop_assert_eq!(heap.entry_count(object), model.len());
                let border = heap.border(object.vector()) as i64;
                prop_assert!(!model.contains_key(&border));
                prop_assert!(border == 0 || model.contains_key(&(border - 1)));
                let table = object.vector().sparse();
                prop_assert!((table.len() + table.allowance()) * 2 <= table.slots());
            }
            for key in (-40..120).map(|key| key * stride) {
                prop_assert_eq!(heap.element(object, key).present(), model.get(&key).copied());
            }
        }
    }
}
