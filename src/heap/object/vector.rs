//! Vectors: an object's dense elements, with links to its overflow properties, its dictionary and
//! its sparse elements.
//!
//! A vector has a capacity but no length. Absent elements are holes, so appending within the
//! capacity is an ordinary store.

use std::ops::Range;

use super::sparse::SparseRef;
use crate::heap::gc::huge_pages::HUGE_PAGE_BYTES;
use crate::heap::{CellRef, Heap, ShapeId, Word, flag, layout};

/// A vector that outgrows this many elements gets address space to grow in, and then grows by a huge page.
const HUGE_CAPACITY: usize = 1 << 17;

/// A vector that all engines share. It is always marked, so no collector writes to it.
#[repr(C)]
pub(in crate::heap) struct Shared<const N: usize> {
    header: u64,
    capacity: Word,
    links: [Word; 2],
    sparse: TaggedPointer,
    elements: [Word; N],
}

/// A word that a constant can hold, whatever the width of a pointer.
#[repr(C, align(8))]
struct TaggedPointer {
    #[cfg(all(target_pointer_width = "32", target_endian = "big"))]
    high: u32,
    pointer: *const u8,
    #[cfg(all(target_pointer_width = "32", target_endian = "little"))]
    high: u32,
}

// SAFETY: nothing writes to it.
unsafe impl<const N: usize> Sync for Shared<N> {}

/// For the objects that have no vector of their own.
static EMPTY: Shared<0> =
    Shared::new(Word::NULL, (&raw const NO_SPARSE_ELEMENTS).cast::<u8>().wrapping_add(1));
/// A table with one vacant slot, whose counts are all zero.
pub(in crate::heap) static NO_SPARSE_ELEMENTS: Shared<2> =
    Shared::new(Word::small(0), std::ptr::null());

impl<const N: usize> Shared<N> {
    const fn new(link: Word, sparse: *const u8) -> Self {
        let marked = CellRef::header_flags(flag::MARKED);
        Self {
            header: CellRef::header(ShapeId::VECTOR, 0, 0) | marked,
            capacity: Word::small(N as i32),
            links: [link; 2],
            sparse: TaggedPointer {
                #[cfg(target_pointer_width = "32")]
                high: 0,
                pointer: sparse,
            },
            elements: [Word::HOLE; N],
        }
    }

    #[inline]
    pub(in crate::heap) fn vector(&'static self) -> VectorRef {
        const { assert!(size_of::<Self>() == (layout::VECTOR_ELEMENTS + N) * 8) };
        // SAFETY: it is laid out as a vector. Nothing is stored in it: `EMPTY` has no element and
        // is replaced before a link is set, and the table has no key and no allowance for one.
        VectorRef(unsafe { CellRef::at(std::ptr::from_ref(self).expose_provenance()) })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct VectorRef(pub(in crate::heap) CellRef);

impl Word {
    #[inline]
    pub(crate) fn as_vector(self) -> Option<VectorRef> {
        self.as_cell_of(ShapeId::VECTOR).map(VectorRef)
    }
}

impl VectorRef {
    #[inline]
    pub(crate) fn empty() -> Self {
        EMPTY.vector()
    }

    #[inline]
    fn is_shared(self) -> bool {
        self == Self::empty() || self == SparseRef::empty().0
    }

    #[inline]
    pub(crate) fn word(self) -> Word {
        self.0.word()
    }

    #[inline]
    pub(in crate::heap) fn capacity(self) -> usize {
        // SAFETY: every vector has this word.
        (unsafe { self.0.get(layout::VECTOR_CAPACITY) }.bits() >> 1) as usize
    }

    pub(super) fn has_just_become_huge(self) -> bool {
        (HUGE_CAPACITY..2 * HUGE_CAPACITY).contains(&self.capacity())
    }

    /// For a huge vector: the next capacity with which it ends just before a huge page does.
    pub(super) fn next_huge_capacity(self) -> usize {
        let head = layout::VECTOR_ELEMENTS.next_power_of_two();
        (self.capacity() + head + 1).next_multiple_of(HUGE_PAGE_BYTES / 8) - head
    }

    /// The size of its elements.
    pub(crate) fn bytes(self) -> usize {
        self.capacity() * size_of::<Word>()
    }

    /// The slice is good until the next store or safepoint.
    #[inline]
    pub(crate) fn elements<'a>(self) -> &'a [Word] {
        // SAFETY: a vector has `capacity` initialized elements.
        unsafe {
            std::slice::from_raw_parts(self.0.place(layout::VECTOR_ELEMENTS), self.capacity())
        }
    }

    /// Whether the key belongs among the dense elements.
    #[inline]
    pub(crate) fn covers(self, key: i64) -> bool {
        (key as u64) < self.capacity() as u64
    }

    /// How many elements are not holes. It takes a pass over the vector.
    pub(in crate::heap) fn present_count(self) -> usize {
        self.elements().iter().filter(|&&element| element != Word::HOLE).count()
    }

    /// The hole for an index beyond the capacity.
    #[inline]
    pub(crate) fn element(self, index: usize) -> Word {
        self.elements().get(index).copied().unwrap_or(Word::HOLE)
    }

    /// `None` unless the key is an integer within the capacity. Both are compared as they are tagged.
    #[inline(always)]
    pub(crate) fn element_at(self, key: Word) -> Option<Word> {
        // SAFETY: every vector has a capacity, and that many elements.
        unsafe {
            (key.is_int() && key.bits() < self.0.get(layout::VECTOR_CAPACITY).bits())
                .then_some(())?;
            Some(
                self.0
                    .place::<Word>(layout::VECTOR_ELEMENTS)
                    .byte_add(key.bits() as usize * 4)
                    .read(),
            )
        }
    }

    #[inline]
    pub(in crate::heap) fn overflow(self) -> Word {
        // SAFETY: every vector has this word.
        unsafe { self.0.get(layout::VECTOR_OVERFLOW) }
    }

    #[inline]
    pub(in crate::heap) fn dictionary(self) -> Word {
        // SAFETY: every vector has this word.
        unsafe { self.0.get(layout::VECTOR_DICTIONARY) }
    }

    #[inline]
    pub(in crate::heap) fn sparse(self) -> SparseRef {
        // SAFETY: every vector has this word. It points to a vector unless this is a table, which is
        // never an object's vector.
        SparseRef(Self(unsafe { self.0.get(layout::VECTOR_SPARSE).as_cell().unwrap_unchecked() }))
    }

    pub(crate) fn sparse_table(self) -> Word {
        self.sparse().0.word()
    }

    /// One of the counts that a table of sparse elements has.
    #[inline]
    pub(in crate::heap) fn count(self, place: usize) -> usize {
        assert!((layout::SPARSE_LENGTH..=layout::SPARSE_ALLOWANCE).contains(&place));
        // SAFETY: every vector has this word.
        (unsafe { self.0.get(place) }.bits() >> 1) as usize
    }

    #[inline]
    pub(in crate::heap) fn set_count(self, place: usize, count: usize) {
        assert!((layout::SPARSE_LENGTH..=layout::SPARSE_ALLOWANCE).contains(&place));
        assert!(!self.is_shared(), "a shared vector never changes");
        // SAFETY: every vector has this word, and an integer needs no barrier.
        unsafe { self.0.initialize(place, Word::from_doubled(count as i64 * 2)) }
    }
}

impl Heap {
    /// A copy of `source` with at least its capacity. Stores in it need the barrier.
    #[inline(always)]
    pub(in crate::heap) fn grown_vector(
        &mut self,
        source: VectorRef,
        capacity: usize,
    ) -> VectorRef {
        self.copy_vector(source, capacity, source.capacity() >= HUGE_CAPACITY)
    }

    /// One of only holes, which can grow in place if it is huge.
    pub(super) fn extensible_vector(&mut self, capacity: usize) -> VectorRef {
        self.copy_vector(VectorRef::empty(), capacity, capacity >= HUGE_CAPACITY)
    }

    #[inline(always)]
    fn copy_vector(&mut self, source: VectorRef, capacity: usize, is_huge: bool) -> VectorRef {
        let kept = if source == VectorRef::empty() { 0 } else { source.capacity() };
        assert!(capacity >= kept);
        let header = VectorRef::header_with_end(source.end_hint());
        let words = layout::VECTOR_ELEMENTS + capacity;
        let extensible = is_huge.then(|| self.allocate_extensible(header, words));
        let cell = extensible.flatten().unwrap_or_else(|| self.allocate(header, words));
        // SAFETY: the cell is new, was sized for `capacity` elements, and all are written.
        unsafe {
            cell.initialize(layout::VECTOR_OVERFLOW, source.overflow());
            cell.initialize(layout::VECTOR_DICTIONARY, source.dictionary());
            cell.initialize(layout::VECTOR_SPARSE, source.sparse().0.word());
            let elements = cell.place::<Word>(layout::VECTOR_ELEMENTS);
            if source != VectorRef::empty() {
                elements.copy_from_nonoverlapping(source.elements().as_ptr(), kept);
            }
            end_with_holes(cell, kept..capacity);
        }
        if cell.has(flag::CARDED) {
            cell.inherit_cards(source.0, layout::VECTOR_ELEMENTS + kept);
        }
        VectorRef(cell)
    }

    /// Grows a vector where it is, if nothing was allocated after it or it is huge. Returns whether it did.
    ///
    /// Machine code takes a capacity to be constant, so this is only for where it expects an object
    /// to get another vector.
    #[inline]
    pub(in crate::heap) fn extend_vector(&mut self, vector: VectorRef, capacity: usize) -> bool {
        let (cell, kept) = (vector.0, vector.capacity());
        assert!(capacity >= kept);
        // SAFETY: this is a vector's size. The new elements are written, and so is the capacity.
        unsafe {
            let (words, more) = (layout::VECTOR_ELEMENTS + kept, capacity - kept);
            let extends = self.extend_newest(cell, words, more)
                || kept >= HUGE_CAPACITY && self.extend_old(cell, words, more);
            if !extends {
                return false;
            }
            end_with_holes(cell, kept..capacity);
        }
        true
    }

    /// Whether it is huge, and can get this capacity with no copy.
    #[inline]
    pub(super) fn grows_in_place(&self, vector: VectorRef, capacity: usize) -> bool {
        vector.capacity() >= HUGE_CAPACITY
            && self.old.can_extend(vector.0, layout::VECTOR_ELEMENTS + capacity)
    }

    /// Stores an element and returns true, if the index is within the capacity.
    #[inline]
    pub(crate) fn store_dense(&mut self, vector: VectorRef, index: usize, value: Word) -> bool {
        let fits = index < vector.capacity();
        if fits {
            // SAFETY: just checked.
            unsafe { self.store(vector.0, layout::VECTOR_ELEMENTS + index, value) };
        }
        fits
    }

    /// Stores elements from the index `first` on, as far as the capacity goes.
    #[inline]
    pub(super) fn store_all_dense(
        &mut self,
        vector: VectorRef,
        first: usize,
        values: impl Iterator<Item = Word>,
    ) {
        let places = (first..vector.capacity()).zip(values);
        if vector.0.has(flag::NEEDS_BARRIER) {
            return places.for_each(|(index, value)| _ = self.store_dense(vector, index, value));
        }
        // SAFETY: the indices are within the capacity, and the cell needs no barrier.
        places.for_each(|(index, value)| unsafe {
            vector.0.initialize(layout::VECTOR_ELEMENTS + index, value)
        });
    }

    /// Sets a link of a vector that is not a shared one.
    pub(in crate::heap) fn set_link(&mut self, vector: VectorRef, link: usize, value: Word) {
        assert!(!vector.is_shared(), "a shared vector never changes");
        assert!((layout::VECTOR_OVERFLOW..layout::VECTOR_ELEMENTS).contains(&link));
        // SAFETY: just checked.
        unsafe { self.store(vector.0, link, value) }
    }
}

/// Makes these elements holes, and the vector's last.
///
/// # Safety
/// The cell must be a vector with space for just so many, whose earlier elements are written.
#[inline(always)]
unsafe fn end_with_holes(cell: CellRef, holes: Range<usize>) {
    // SAFETY: passed on to the caller.
    unsafe {
        cell.initialize(layout::VECTOR_CAPACITY, Word::from_doubled(holes.end as i64 * 2));
        let elements = cell.place::<Word>(layout::VECTOR_ELEMENTS);
        holes.for_each(|index| elements.add(index).write(Word::HOLE));
    }
}

/// A key as an index, which no vector has if it is negative or wider than a pointer.
#[inline(always)]
pub(crate) fn dense_index(key: i64) -> usize {
    usize::try_from(key as u64).unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_cell_grows_where_it_is_and_only_within_the_nursery() {
        let mut heap = Heap::new(usize::MAX, None);
        assert!(!heap.extend_vector(VectorRef::empty(), 4));
        let vector = heap.grown_vector(VectorRef::empty(), 1);
        heap.store_dense(vector, 0, Word::TRUE);
        assert!(!heap.extend_vector(vector, heap.nursery.size() / 8));
        assert!(heap.extend_vector(vector, 3));
        let next = heap.grown_vector(VectorRef::empty(), 1);
        assert!(!heap.extend_vector(vector, 4));
        assert_eq!(vector.elements(), [Word::TRUE, Word::HOLE, Word::HOLE]);
        assert_eq!(next.elements(), [Word::HOLE]);
    }
}
