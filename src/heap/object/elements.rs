//! An object's integer keys, and when they are dense rather than sparse.
//!
//! A key within the vector's capacity lives there, and any other in its sparse table.

use super::sparse::SparseRef;
use crate::heap::{Growth, Heap, ObjectRef, Payment, VectorRef, Word, dense_index};

/// Elements stay dense while at least one in so many is present.
const MAX_SPARSENESS: usize = 8;
/// A lower key is dense however few there are, unless a sparse table's allowance takes it first.
const LOW_KEYS: usize = 64;
pub(super) const MIN_CAPACITY: usize = 4;

/// Where an element's key was.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stored {
    /// Within the vector's capacity, present or not.
    Dense,
    Sparse,
    /// Absent, and taken from the sparse table's allowance.
    AddedSparse,
    Added,
}

impl Heap {
    /// The hole for an absent key.
    #[inline]
    pub(crate) fn element(&self, object: ObjectRef, key: i64) -> Word {
        let vector = object.vector();
        let dense = vector.elements().get(dense_index(key)).copied();
        dense.unwrap_or_else(|| self.sparse_element(vector, Word::from_doubled(key * 2)))
    }

    #[inline(always)]
    pub(crate) fn set_element(
        &mut self,
        object: ObjectRef,
        key: i64,
        value: Word,
        payment: Payment,
    ) -> Result<Stored, Growth> {
        if self.store_dense(object.vector(), dense_index(key), value) {
            Ok(Stored::Dense)
        } else if object.vector() == VectorRef::empty() && (0..MIN_CAPACITY as i64).contains(&key) {
            Ok(self.add_first_element(object, key, value))
        } else {
            self.set_beyond_capacity(object, key, value, payment)
        }
    }

    /// Gives an object these elements from key `first` on, and takes them to be its sequence.
    pub(crate) fn fill(
        &mut self,
        object: ObjectRef,
        first: usize,
        elements: impl ExactSizeIterator<Item = Word>,
    ) {
        if elements.len() == 0 {
            return;
        }
        self.count_work(elements.len());
        let end = first + elements.len();
        let vector = self.reserve_elements(object, end);
        let absent = if self.conventions.null_is_absent { Word::NULL } else { Word::HOLE };
        self.store_all_dense(
            vector,
            first,
            elements.map(|it| if it == absent { Word::HOLE } else { it }),
        );
        vector.set_end_hint(end);
    }

    /// Makes the keys below `end` dense.
    pub(crate) fn reserve_elements(&mut self, object: ObjectRef, end: usize) -> VectorRef {
        if end <= object.vector().capacity() {
            return object.vector();
        }
        let vector = self.resize_vector(object, end);
        object.note_growth();
        if vector.sparse() != SparseRef::empty() {
            self.make_dense(vector);
        }
        vector
    }

    #[inline(never)]
    fn add_first_element(&mut self, object: ObjectRef, key: i64, value: Word) -> Stored {
        self.sites.note_elements(object, MIN_CAPACITY);
        // Many objects are short tuples, which need no more than this.
        let vector = self.give_vector(object, MIN_CAPACITY);
        self.store_dense(vector, dense_index(key), value);
        Stored::Added
    }

    /// Stores only if that allocates nothing and adds no sparse key. Returns whether it did.
    #[inline]
    pub(crate) fn set_covered_element(&mut self, object: ObjectRef, key: i64, value: Word) -> bool {
        self.store_dense(object.vector(), dense_index(key), value)
            || self.replace_sparse(object.vector(), key, value).is_ok()
    }

    #[inline(always)]
    fn set_beyond_capacity(
        &mut self,
        object: ObjectRef,
        key: i64,
        value: Word,
        payment: Payment,
    ) -> Result<Stored, Growth> {
        let Err(slot) = self.replace_sparse(object.vector(), key, value) else {
            return Ok(Stored::Sparse);
        };
        if self.occupy_sparse(slot, value) {
            return Ok(Stored::AddedSparse);
        }
        self.add_element(object, key, value, payment).map(|()| Stored::Added)
    }

    /// Adds an absent element beyond the vector's capacity.
    #[inline(never)]
    fn add_element(
        &mut self,
        object: ObjectRef,
        key: i64,
        value: Word,
        payment: Payment,
    ) -> Result<(), Growth> {
        let (old, sparse_bytes) = (object.vector(), object.vector().sparse().0.bytes());
        let capacity = (!object.must_stay_packed())
            .then(|| self.huge_capacity(old, key).or_else(|| dense_capacity(old, key)));
        let Some(capacity) = capacity.flatten() else {
            let (bytes, replaced_bytes) = self.cost_of_sparse_key(old.sparse());
            payment.covers(bytes, replaced_bytes)?;
            let vector = self.own_vector(object);
            self.add_sparse(vector, Word::from_doubled(key * 2), value);
            return Ok(());
        };
        // The sparse keys that stay sparse get a new table, about as large as the old one at most.
        let kept_bytes = if self.grows_in_place(old, capacity) { old.bytes() } else { 0 };
        payment.covers(
            capacity * 8 - kept_bytes + sparse_bytes,
            old.bytes() - kept_bytes + sparse_bytes,
        )?;

        self.sites.note_elements(object, capacity);
        let vector = self.resize_vector(object, capacity);
        object.note_growth();
        if vector.sparse() != SparseRef::empty() {
            self.make_dense(vector);
        }
        self.store_dense(vector, dense_index(key), value);
        Ok(())
    }

    /// The next capacity of a huge vector that is filled in order. It need not double, since it is not copied
    /// once it has its own address space.
    #[inline]
    fn huge_capacity(&self, vector: VectorRef, key: i64) -> Option<usize> {
        let (capacity, elements) = (vector.next_huge_capacity(), vector.elements());
        let needed = (capacity - elements.len()) / MAX_SPARSENESS;
        let is_next = (vector.has_just_become_huge() || self.grows_in_place(vector, capacity))
            && dense_index(key) < capacity
            && vector.sparse().len() == 0
            && !elements[elements.len() - needed..].contains(&Word::HOLE);
        is_next.then_some(capacity)
    }

    /// As [`Self::remove_element`], but no other element moves.
    #[inline]
    pub(crate) fn clear_element(&mut self, object: ObjectRef, key: i64) -> Word {
        let cleared = self.element(object, key);
        self.set_covered_element(object, key, Word::HOLE);
        cleared
    }

    pub(crate) fn remove_element(&mut self, object: ObjectRef, key: i64) -> Word {
        let removed = self.element(object, key);
        if self.store_dense(object.vector(), dense_index(key), Word::HOLE) {
            object.note_hole();
        } else {
            self.remove_sparse(object.vector(), Word::from_doubled(key * 2));
        }
        removed
    }
}

/// The capacity to grow to for a key beyond the present one, unless that would be too sparse.
fn dense_capacity(vector: VectorRef, key: i64) -> Option<usize> {
    let (index, sparse) = (usize::try_from(key).ok()?, vector.sparse());
    let covering =
        |index: usize| (index + 1).max(vector.capacity() * 2).next_multiple_of(MIN_CAPACITY);
    if index < LOW_KEYS {
        return Some(covering(index));
    }
    // An array that is filled in order needs no more than a look at its end.
    let (needed, elements) = (index / MAX_SPARSENESS, vector.elements());
    let end = elements.len().checked_sub(needed).map(|start| &elements[start..]);
    if sparse.len() == 0 && end.is_some_and(|end| !end.contains(&Word::HOLE)) {
        return Some(covering(index));
    }
    if !sparse.is_count_due() {
        return None;
    }
    let reach = (vector.present_count() + sparse.len() + 1) * MAX_SPARSENESS;
    let keys = sparse.iter().filter_map(|(key, _)| usize::try_from(key).ok());
    (index < reach).then(|| covering(keys.filter(|&key| key < reach).fold(index, usize::max)))
}
