//! Counts and finds the characters of strings, so that a loop over one takes linear time.
//!
//! Strings are UTF-8. What was learned of the last few long ones is kept under their addresses,
//! which stand for them until the next collection.

use std::ops::Range;

use super::World;
use crate::diagnostics::Error;
use crate::heap::Word;

/// A shorter string is scanned each time.
const MIN_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Cursors {
    recent: [CharacterCursor; 4],
    next: usize,
    collections: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct CharacterCursor {
    string: Word,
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
        if is_ascii { 0 } else { self.index.abs_diff(start) + start.abs_diff(end) }
    }

    pub(crate) fn seek(&mut self, text: &str, index: usize) -> Option<usize> {
        if self.characters == text.len() || index > self.characters {
            return (index <= self.characters).then_some(index);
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
        let fresh =
            || CharacterCursor { string, characters: text.chars().count(), index: 0, offset: 0 };
        if text.len() < MIN_BYTES {
            return Ok(work(&mut fresh()));
        }
        let collections = self.heap.collections;
        if self.cursors.collections != collections {
            self.cursors = Cursors { collections, ..Cursors::default() };
        }
        let slot = match self.cursors.recent.iter().position(|cursor| cursor.string == string) {
            Some(slot) => slot,
            None => {
                self.charge(text.len() / 4, 0)?;
                self.heap.count_work(text.len() / 8);
                let cursors = &mut self.cursors;
                cursors.next = (cursors.next + 1) % cursors.recent.len();
                cursors.recent[cursors.next] = fresh();
                cursors.next
            }
        };
        Ok(work(&mut self.cursors.recent[slot]))
    }
}
