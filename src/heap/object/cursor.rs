//! Traverses an object by a cursor: a small integer that names one of its places.
//!
//! The dense elements come first, and there a cursor is the key. Sparse elements, fields and the
//! dictionary follow. Setting or clearing a key that exists moves nothing. After any other change a
//! cursor is still safe to use, but keys may be left out or repeated.

use super::sparse::SparseRef;
use crate::heap::{Heap, ObjectRef, ShapeId, Word};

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
    pub(crate) fn advance(&self, object: ObjectRef, cursor: i64) -> Advance {
        let (vector, next) = (object.vector(), cursor.saturating_add(1).max(0));
        /// Looks through one part from `next` on, unless that has been passed.
        macro_rules! search {
            ($part:expr, $places:expr) => {
                if next < $part + SPARSE {
                    let (first, places) = (split(next.max($part)).1, $places);
                    let end = places.min(first + MAX_SCANNED);
                    for index in first..end {
                        if self.value_in(object, $part, index) != Some(Word::HOLE) {
                            return Advance::Found($part + index as i64);
                        }
                    }
                    if end < places {
                        self.count_work(MAX_SCANNED);
                        return Advance::Paused($part + end as i64 - 1);
                    }
                }
            };
        }
        search!(0, vector.capacity());
        if vector.sparse() != SparseRef::empty() {
            search!(SPARSE, vector.sparse().0.capacity() / 2);
        }
        if object.shape() != ShapeId::PLAIN {
            search!(FIELDS, usize::from(self.shapes.property_count(object.shape())));
        }
        if let Some(dictionary) = object.dictionary() {
            search!(DICTIONARY, dictionary.places());
        }
        Advance::Ended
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
        let (part, index) = split(cursor);
        self.value_in(object, part, index).unwrap_or(Word::HOLE)
    }

    /// `None` beyond the last place of its part.
    #[inline(always)]
    fn value_in(&self, object: ObjectRef, part: i64, index: usize) -> Option<Word> {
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
        if let Some(slot) = key.as_string().and_then(|key| self.slot_of(object, key)) {
            return Some(FIELDS + self.shapes.position_of(object.shape(), slot) as i64);
        }
        Some(DICTIONARY + object.dictionary()?.place_of(&self.key_for(key))? as i64)
    }
}
