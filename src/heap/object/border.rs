//! Finds where the sequence of an object's elements ends.
//!
//! Machine code fills and makes holes without telling anyone, so a vector cannot know that. It keeps
//! a hint in the spare bits of its header, which is checked at each use.

use crate::heap::{CellRef, Heap, ShapeId, VectorRef, Word, layout};

const HINT_SHIFT: usize = 8 * layout::ROOM_BYTE;
const MAX_HINT: usize = (1 << (64 - HINT_SHIFT)) - 1;

impl VectorRef {
    /// The header of a new vector whose sequence ends before `end`.
    pub(crate) fn header_with_end(end: usize) -> u64 {
        CellRef::header(ShapeId::VECTOR, 0, 0) | (end.min(MAX_HINT) as u64) << HINT_SHIFT
    }

    #[inline]
    pub(in crate::heap) fn end_hint(self) -> usize {
        (self.0.header_bits() >> HINT_SHIFT) as usize
    }

    #[inline]
    pub(in crate::heap) fn set_end_hint(self, end: usize) {
        // The shared vector has no capacity, and is never written.
        if self.capacity() > 0 {
            let rest = self.0.header_bits() & ((1 << HINT_SHIFT) - 1);
            // SAFETY: these bits say nothing of a vector's contents.
            unsafe { self.0.set_header(rest | (end.min(MAX_HINT) as u64) << HINT_SHIFT) }
        }
    }
}

impl Heap {
    /// A *border*: a count of elements from the first index on, such that the last of them is present
    /// and the next absent. Without holes that is the length. It is never far beyond what the
    /// object has space for.
    #[inline]
    pub(crate) fn border(&self, vector: VectorRef) -> usize {
        let (first, end) = (self.conventions.first_index, vector.end_hint());
        let is_hole = |index: usize| vector.elements().get(index).map(|&it| it == Word::HOLE);
        match (is_hole(end.wrapping_sub(1)), is_hole(end)) {
            (Some(false), Some(true)) if end >= first => end - first,
            (Some(false), Some(false)) if is_hole(end + 1) == Some(true) => {
                vector.set_end_hint(end + 1);
                end + 1 - first
            }
            (Some(false), None) if vector.sparse().len() == 0 && end >= first => end - first,
            (None | Some(true), Some(true)) if end <= first && is_hole(first) == Some(true) => 0,
            (None, None) if vector == VectorRef::empty() => 0,
            _ => self.search_border(vector, first) - first,
        }
    }

    /// Gallops away from the hint, and then bisects.
    #[inline(never)]
    fn search_border(&self, vector: VectorRef, first: usize) -> usize {
        let has_sparse = vector.sparse().len() > 0;
        let is_present = |index: usize| match vector.elements().get(index) {
            Some(&element) => element != Word::HOLE,
            None => {
                has_sparse
                    && self.sparse_element(vector, Word::from_doubled(index as i64 * 2))
                        != Word::HOLE
            }
        };
        // The element before `low` is present, unless that is the first index. The one at `high` is not.
        let hint = vector.end_hint().max(first);
        let (mut low, mut high, mut step) = (hint, hint, 1);
        while low > first && !is_present(low - 1) {
            (high, low, step) = (low - 1, low.saturating_sub(step).max(first), step * 2);
        }
        // The sparse table has too few keys to reach this unbroken.
        let most = vector.capacity().max(hint) + 2 * vector.sparse().len();
        while is_present(high) {
            (low, high, step) = (high + 1, high + step, step * 2);
            if low > most {
                // The keys lie just where the search looks, so it goes one by one.
                return (first..).find(|&index| !is_present(index)).unwrap_or(first);
            }
        }
        while low < high {
            let middle = low.midpoint(high);
            if is_present(middle) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        vector.set_end_hint(high);
        high
    }
}
