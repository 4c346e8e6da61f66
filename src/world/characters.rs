//! Counts and finds the characters of strings, so that a loop over one takes linear time.
//!
//! Strings are UTF-8. What was learned of the long ones is kept under their addresses, which stand
//! for them until they are next collected.

use std::ops::Range;

use super::World;
use crate::arena::Map;
use crate::diagnostics::Error;
use crate::heap::{StringRef, Word};

/// A shorter string is scanned each time.
const MIN_BYTES: usize = 64;
/// The strings are forgotten when there are more than this.
const MAX_CURSORS: usize = 1024;

#[derive(Default)]
pub(crate) struct Cursors {
    known: Map<Word, CharacterCursor>,
    /// The counts of all collections and of full ones, when those were last valid.
    collections: (u64, u64),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct CharacterCursor {
    is_young: bool,
    pub(crate) characters: usize,
    /// The character that was last looked for, and where it starts.
    index: usize,
    offset: usize,
}

impl CharacterCursor {
    /// How many characters finding both ends of this range passes over.
    pub(crate) fn distance(&self, text: &str, range: &Range<usize>) -> usize {
        let [start, end] = [range.start, range.end].map(|index| index.min(self.characters));
        let is_ascii = self.characters == text.len();
        if is_ascii {
            0
        } else {
            self.index.abs_diff(start)
                + if end == self.characters { 0 } else { start.abs_diff(end) }
        }
    }

    pub(crate) fn seek(&mut self, text: &str, index: usize) -> Option<usize> {
        if self.characters == text.len() || index > self.characters {
            return (index <= self.characters).then_some(index);
        }
        if index == self.characters {
            return Some(text.len());
        }
        let (before, after) = text.split_at(self.offset);
        self.offset = match index.checked_sub(self.index) {
            Some(ahead) => {
                after.char_indices().nth(ahead).map_or(text.len(), |it| self.offset + it.0)
            }
            None => before.char_indices().nth_back(self.index - index - 1)?.0,
        };
        self.index = index;
        Some(self.offset)
    }
}

impl World {
    /// Runs `work` with the cursor of `string`, whose text this is.
    pub(crate) fn with_cursor<R>(
        &mut self,
        string: Word,
        text: &str,
        work: impl FnOnce(&mut CharacterCursor) -> R,
    ) -> Result<R, Error> {
        let (counted, is_young) =
            (string.as_string().and_then(StringRef::known_characters), self.heap.is_young(string));
        let fresh = || {
            let characters = counted.unwrap_or_else(|| text.chars().count());
            CharacterCursor { is_young, characters, index: 0, offset: 0 }
        };
        if text.len() < MIN_BYTES || counted == Some(text.len()) {
            return Ok(work(&mut fresh()));
        }
        let (cursors, now) =
            (&mut self.cursors, (self.heap.collections, self.heap.full_collections));
        if cursors.collections != now {
            let was_full = std::mem::replace(&mut cursors.collections, now).1 != now.1;
            cursors.known.retain(|_, cursor| !was_full && !cursor.is_young);
        }
        if let Some(cursor) = cursors.known.get_mut(&string) {
            return Ok(work(cursor));
        }
        if cursors.known.len() == MAX_CURSORS {
            cursors.known.clear();
        }
        if counted.is_none() {
            self.charge(text.len() / 4, 0)?;
            self.heap.count_work(text.len() / 8);
        }
        Ok(work(self.cursors.known.entry(string).or_insert_with(fresh)))
    }
}
