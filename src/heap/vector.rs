//! Vectors: an object's dense elements, with links to its overflow properties and dictionary.
//!
//! A vector has a capacity but no length. Absent elements are holes, so appending within the
//! capacity is an ordinary store.

use super::{CellRef, Heap, ShapeId, Word, flag, layout};

/// Shared by all objects that have no vector of their own. It is always marked, so no collector
/// writes to it.
static EMPTY: [u64; layout::VECTOR_ELEMENTS] = [
    CellRef::header(ShapeId::VECTOR, 0, 0) | (flag::MARKED as u64) << (8 * layout::FLAGS_BYTE),
    0,
    Word::NULL.bits(),
    Word::NULL.bits(),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct VectorRef(pub(super) CellRef);

impl Word {
    #[inline]
    pub(super) fn as_vector(self) -> Option<VectorRef> {
        self.as_cell_of(ShapeId::VECTOR).map(VectorRef)
    }
}

impl VectorRef {
    #[inline]
    pub(crate) fn empty() -> Self {
        // SAFETY: the static is laid out as a vector. It has no element to store to, and
        // `Heap::own_vector` replaces it before a link is set.
        Self(unsafe { CellRef::at(EMPTY.as_ptr().expose_provenance()) })
    }

    #[inline]
    pub(crate) fn word(self) -> Word {
        self.0.word()
    }

    #[inline]
    pub(super) fn capacity(self) -> usize {
        // SAFETY: every vector has this word.
        (unsafe { self.0.get(layout::VECTOR_CAPACITY) }.bits() >> 1) as usize
    }

    /// The slice is good until the next store or safepoint.
    #[inline]
    pub(super) fn elements<'a>(self) -> &'a [Word] {
        // SAFETY: a vector has `capacity` initialized elements.
        unsafe {
            std::slice::from_raw_parts(self.0.place(layout::VECTOR_ELEMENTS), self.capacity())
        }
    }

    /// How many elements are not holes. It takes a pass over the vector.
    pub(super) fn present_count(self) -> usize {
        self.elements().iter().filter(|&&element| element != Word::HOLE).count()
    }

    /// The hole for an index beyond the capacity.
    #[inline]
    pub(crate) fn element(self, index: usize) -> Word {
        self.elements().get(index).copied().unwrap_or(Word::HOLE)
    }

    #[inline]
    pub(super) fn overflow(self) -> Word {
        // SAFETY: every vector has this word.
        unsafe { self.0.get(layout::VECTOR_OVERFLOW) }
    }

    #[inline]
    pub(super) fn dictionary(self) -> Word {
        // SAFETY: every vector has this word.
        unsafe { self.0.get(layout::VECTOR_DICTIONARY) }
    }
}

impl Heap {
    /// A copy of `source` with at least its capacity.
    pub(super) fn grown_vector(&mut self, source: VectorRef, capacity: usize) -> VectorRef {
        let kept = source.capacity();
        assert!(capacity >= kept);
        let header = CellRef::header(ShapeId::VECTOR, 0, 0);
        let cell = self.allocate(header, layout::VECTOR_ELEMENTS + capacity);
        // SAFETY: the cell is new, was sized for `capacity` elements, and all are written.
        unsafe {
            cell.initialize(layout::VECTOR_CAPACITY, Word::from_doubled(capacity as i64 * 2));
            cell.initialize(layout::VECTOR_OVERFLOW, source.overflow());
            cell.initialize(layout::VECTOR_DICTIONARY, source.dictionary());
            let elements = cell.place::<Word>(layout::VECTOR_ELEMENTS);
            elements.copy_from_nonoverlapping(source.elements().as_ptr(), kept);
            (kept..capacity).for_each(|index| elements.add(index).write(Word::HOLE));
        }
        VectorRef(cell)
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

    /// Sets the overflow or dictionary link of a vector that is not the shared one.
    pub(super) fn set_link(&mut self, vector: VectorRef, link: usize, value: Word) {
        assert!(vector != VectorRef::empty());
        assert!(matches!(link, layout::VECTOR_OVERFLOW | layout::VECTOR_DICTIONARY));
        // SAFETY: just checked.
        unsafe { self.store(vector.0, link, value) }
    }
}
