//! Walks an object's keys and values one place at a time, so that the caller can stop in between.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use crate::heap::{Heap, ObjectRef, Word};

/// Integer keys come in ascending order, and then the others in order of insertion. Good until the
/// next safepoint; if the object changes meanwhile, keys may be left out or repeated.
pub(crate) struct Entries {
    object: ObjectRef,
    sparse: Peekable<IntoIter<(i64, Word)>>,
    dense: Range<usize>,
    fields: IntoIter<(Word, Word)>,
    texts: Range<usize>,
}

impl Entries {
    /// The sparse keys are sorted here, in a copy.
    pub(crate) fn of(object: ObjectRef, heap: &Heap) -> Self {
        let mut sparse = Vec::with_capacity(Self::sorted_keys(object));
        sparse.extend(object.vector().sparse().iter());
        sparse.sort_unstable_by_key(|&(key, _)| key);
        heap.count_work(sparse.len());
        Self {
            object,
            sparse: sparse.into_iter().peekable(),
            dense: 0..object.vector().capacity(),
            fields: heap.fields(object).into_iter(),
            texts: 0..object.dictionary().map_or(0, |dictionary| dictionary.places()),
        }
    }

    /// How many keys [`Self::of`] copies and sorts.
    pub(crate) fn sorted_keys(object: ObjectRef) -> usize {
        object.vector().sparse().len()
    }

    /// Looks at the next place, which may be vacant. `None` after the last.
    pub(crate) fn next_place(&mut self, heap: &mut Heap) -> Option<Option<(Word, Word)>> {
        heap.count_work(1);
        let element = |key: i64, value: Word| Some((Word::from_doubled(key * 2), value.present()?));
        let is_dense_done = self.dense.is_empty();
        if let Some((key, value)) = self.sparse.next_if(|&(key, _)| key < 0 || is_dense_done) {
            return Some(element(key, value));
        }
        if let Some(index) = self.dense.next() {
            return Some(element(index as i64, self.object.vector().element(index)));
        }
        if let Some((key, value)) = self.fields.next() {
            let is_absent = value == Word::NULL && heap.conventions.null_is_absent;
            return Some((!is_absent).then_some((key, value)));
        }
        let index = self.texts.next()?;
        Some(self.object.dictionary()?.entry_at(heap, index))
    }
}
