//! Tuples, and lists: a list is a tuple, or any other value standing for itself alone.

use crate::heap::{CellRef, Heap, ShapeId, Word, flag, layout};

/// All engines share it. It is always marked, so no collector writes to it.
static EMPTY: Aligned =
    Aligned([CellRef::header(ShapeId::TUPLE, 0, 0) | CellRef::header_flags(flag::MARKED), 0]);

#[repr(C, align(8))]
struct Aligned([u64; layout::TUPLE_VALUES]);

impl Word {
    #[inline]
    pub(crate) fn empty_tuple() -> Self {
        // SAFETY: it is laid out as a tuple, and nothing is ever stored in one.
        unsafe { CellRef::at((&raw const EMPTY).expose_provenance()) }.word()
    }

    /// The slice is good until the next safepoint.
    #[inline]
    pub(crate) fn as_tuple<'a>(self) -> Option<&'a [Word]> {
        let cell = self.as_cell_of(ShapeId::TUPLE)?;
        // SAFETY: a tuple has its length and that many values, which never change.
        unsafe {
            let length = (cell.get(layout::TUPLE_LENGTH).bits() >> 1) as usize;
            Some(std::slice::from_raw_parts(cell.place(layout::TUPLE_VALUES), length))
        }
    }

    /// The values of this list. Good until the next safepoint.
    #[inline]
    pub(crate) fn as_list(&self) -> &[Word] {
        self.as_tuple().unwrap_or(std::slice::from_ref(self))
    }

    /// One value of this list, or null if it has too few.
    #[inline]
    pub(crate) fn pick(self, index: usize) -> Word {
        self.as_list().get(index).copied().unwrap_or(Word::NULL)
    }
}

impl Heap {
    #[inline]
    pub(crate) fn tuple(&mut self, values: &[Word]) -> Word {
        self.joined_tuple(values, &[])
    }

    /// A tuple of a list's values after the first `skipped`.
    pub(crate) fn rest_of(&mut self, list: Word, skipped: usize) -> Word {
        if skipped == 0 && list.as_tuple().is_some() {
            return list;
        }
        self.count_work(list.as_list().len());
        self.tuple(list.as_list().get(skipped..).unwrap_or_default())
    }

    #[inline]
    pub(crate) fn joined_tuple(&mut self, first: &[Word], rest: &[Word]) -> Word {
        let value =
            |index: usize| first.get(index).copied().unwrap_or_else(|| rest[index - first.len()]);
        self.tuple_with(first.len() + rest.len(), |_, index| value(index))
    }

    /// `value` gives that at each index, and must not panic.
    #[inline]
    pub(crate) fn tuple_with(
        &mut self,
        length: usize,
        value: impl Fn(&Self, usize) -> Word,
    ) -> Word {
        if length == 0 {
            return Word::empty_tuple();
        }
        let header = CellRef::header(ShapeId::TUPLE, 0, 0);
        let cell = self.allocate(header, layout::TUPLE_VALUES + length);
        // SAFETY: the cell is new and was sized for these.
        unsafe {
            cell.initialize(layout::TUPLE_LENGTH, Word::from_doubled(length as i64 * 2));
            for index in 0..length {
                cell.initialize(layout::TUPLE_VALUES + index, value(self, index));
            }
        }
        cell.word()
    }
}
