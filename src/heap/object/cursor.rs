//! Traverses an object by a cursor: a small integer that names one of its places.
//!
//! The dense elements come first, and there a cursor is the key. Sparse elements, fields and the
//! dictionary follow. Setting or clearing a key that exists moves nothing. After any other change a
//! cursor is still safe to use, but keys may be left out or repeated.

use super::sparse::SparseRef;
use crate::heap::{Heap, ObjectRef, ShapeId, Slot, Word};

pub(crate) const INDEX_BITS: u32 = 48;
pub(crate) const SPARSE: i64 = 1 << INDEX_BITS;
pub(crate) const FIELDS: i64 = 2 << INDEX_BITS;
pub(crate) const DICTIONARY: i64 = 3 << INDEX_BITS;
/// How many vacant places one step looks at, so that its caller can check the limits in between.
const MAX_SCANNED: usize = 4096;

/// What a step of a traversal comes to.
pub(crate) enum Advance {
    Found(i64),
    /// The search must go on after this place.
    Paused(i64),
    Ended,
}

fn split(cursor: i64) -> (i64, usize) {
    (
        cursor >> INDEX_BITS << INDEX_BITS,
        usize::try_from(cursor & (SPARSE - 1)).unwrap_or(usize::MAX),
    )
}

impl Heap {
    /// Looks for the next key. A negative cursor is before the first.
    #[inline(always)]
    #[expect(unused_assignments, reason = "no part follows the last")]
    pub(crate) fn advance(&self, object: ObjectRef, cursor: i64) -> Advance {
        let (vector, mut next) = (object.vector(), cursor.saturating_add(1).max(0));
        let absent = if self.conventions.null_is_absent { Word::NULL } else { Word::HOLE };
        /// Looks through one part from `next` on, unless that has been passed.
        macro_rules! search {
            ($part:expr, $places:expr, $value:expr) => {
                if next < $part + SPARSE {
                    let (places, first) = ($places, split(next).1);
                    for index in first..places {
                        let value: Word = $value(index);
                        if value != Word::HOLE && value != absent {
                            return Advance::Found($part + index as i64);
                        }
                        if index - first == MAX_SCANNED {
                            return self.pause($part + index as i64);
                        }
                    }
                    next = $part + SPARSE;
                }
            };
        }
        let (dense, sparse) = (vector.elements(), vector.sparse().0.elements());
        search!(0, dense.len(), |index| dense[index]);
        if vector.sparse() == SparseRef::empty() {
            next = next.max(FIELDS);
        }
        search!(SPARSE, sparse.len() / 2, |index| sparse[index * 2 + 1]);
        if object.shape() != ShapeId::PLAIN {
            let (count, inline_count, class) = self.shapes.field_positions(object.shape());
            search!(FIELDS, count, |index: usize| match index.checked_sub(inline_count) {
                _ if index == class => Word::HOLE,
                None => object.field(Slot::Inline(index as u8)),
                Some(slot) => object.overflow().element(slot),
            });
        }
        if let Some(dictionary) = object.dictionary() {
            next = next.max(DICTIONARY);
            search!(DICTIONARY, dictionary.places(), |index| dictionary.value_at(index));
        }
        Advance::Ended
    }

    #[cold]
    fn pause(&self, last: i64) -> Advance {
        self.count_work(MAX_SCANNED);
        Advance::Paused(last)
    }

    /// The same as a word: the cursor, null at the end, or the hole if the search is long.
    #[inline]
    pub(crate) fn next_cursor(&self, object: ObjectRef, cursor: i64) -> Word {
        match self.advance(object, cursor) {
            Advance::Found(next) => Word::from_length(next as usize),
            Advance::Paused(_) => Word::HOLE,
            Advance::Ended => Word::NULL,
        }
    }

    /// The hole for a place that is vacant or does not exist.
    #[inline]
    pub(crate) fn value_at(&self, object: ObjectRef, cursor: i64) -> Word {
        self.value_in(object, split(cursor)).unwrap_or(Word::HOLE)
    }

    /// `None` beyond the last place of its part.
    #[inline(always)]
    fn value_in(&self, object: ObjectRef, (part, index): (i64, usize)) -> Option<Word> {
        let vector = object.vector();
        let value = match part {
            0 => *vector.elements().get(index)?,
            SPARSE => vector.sparse().entry_at(index)?[1],
            FIELDS => {
                let slot = self.shapes.slot_at(object.shape(), index)?;
                let is_class = self.shapes.class_slot(object.shape()) == Some(slot);
                if is_class { Word::HOLE } else { object.field(slot) }
            }
            DICTIONARY => object.dictionary().filter(|it| index < it.places())?.value_at(index),
            _ => return None,
        };
        Some(if value == Word::NULL && self.conventions.null_is_absent {
            Word::HOLE
        } else {
            value
        })
    }

    /// `None` for a place that has no key.
    #[inline]
    pub(crate) fn key_at(&mut self, object: ObjectRef, cursor: i64) -> Option<Word> {
        match split(cursor) {
            (0, _) => Word::int(cursor),
            (SPARSE, index) => object.vector().sparse().entry_at(index)?[0].present(),
            (FIELDS, index) => self.key_list(object.shape()).key(index),
            (DICTIONARY, index) => Some(object.dictionary()?.entry_at(self, index)?.0),
            _ => None,
        }
    }

    /// Whether it has at least one element from the first index on, and no key of another kind.
    pub(crate) fn has_only_sequence(&self, object: ObjectRef) -> bool {
        if object.shape() == ShapeId::PLAIN && object.dictionary().is_none() {
            return self.border(object.vector()) > 0;
        }
        let mut cursor = FIELDS - 1;
        loop {
            cursor = match self.advance(object, cursor) {
                Advance::Found(_) => return false,
                Advance::Ended => return self.border(object.vector()) > 0,
                Advance::Paused(last) => last,
            };
        }
    }

    /// The place of a key that is present, or was cleared since the last new key was added.
    pub(crate) fn cursor_of(&mut self, object: ObjectRef, key: Word) -> Option<i64> {
        if let Some(index) = key.as_int() {
            let vector = object.vector();
            if vector.covers(index) {
                return Some(index);
            }
            return Some(SPARSE + self.sparse_place(vector, key)? as i64);
        }
        if let Some(slot) = self.slot_of_any(object, key) {
            return Some(FIELDS + self.shapes.position_of(object.shape(), slot) as i64);
        }
        Some(DICTIONARY + object.dictionary()?.place_of(&self.key_for(key))? as i64)
    }
}
