//! Counts and finds the characters of strings, so that a loop over one takes linear time.
//!
//! Strings are UTF-8. What was learned of the last few long ones is kept under their addresses,
//! which stand for them until the next collection.

use std::ops::Range;

use super::SHORT_TEXT_BYTES;
use crate::diagnostics::Error;
use crate::heap::Word;
use crate::nodes::{Context, Value};

/// A shorter string is scanned each time.
const MIN_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Cursors {
    recent: [Cursor; 4],
    next: usize,
    collections: u64,
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    string: Word,
    characters: usize,
    /// The character that was last looked for, and where it starts.
    index: usize,
    offset: usize,
}

impl Cursor {
    /// How many characters finding both ends of this range passes over.
    fn distance(&self, text: &str, range: &Range<usize>) -> usize {
        let [start, end] = [range.start, range.end].map(|index| index.min(self.characters));
        let is_ascii = self.characters == text.len();
        if is_ascii { 0 } else { self.index.abs_diff(start) + start.abs_diff(end) }
    }
    fn seek(&mut self, text: &str, index: usize) -> Option<usize> {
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

impl<'a> Context<'a> {
    /// How many characters a string has. `None` for any other value.
    ///
    /// # Errors
    /// If counting them would reach a limit.
    pub fn character_count(&self, string: Value<'a>) -> Result<Option<usize>, Error> {
        let Some(pieces) = string.0.as_string() else { return Ok(None) };
        if pieces.flat_text().is_none() {
            self.charge_work(pieces.uncounted_bytes() / 2)?;
            return Ok(pieces.rope_characters());
        }
        self.with_cursor(string, |cursor, _| Some(cursor.characters))
    }

    /// These characters of a string. `None` if it is no string, or they are not all in it.
    ///
    /// # Errors
    /// If finding them would reach a limit.
    pub fn characters(
        &self,
        string: Value<'a>,
        range: Range<usize>,
    ) -> Result<Option<&'a str>, Error> {
        if string.0.as_string().is_some_and(|string| string.len() > SHORT_TEXT_BYTES) {
            let distance =
                self.with_cursor(string, |cursor, text| Some(cursor.distance(text, &range)))?;
            self.charge_work(2 * distance.unwrap_or(0))?;
        }

        self.with_cursor(string, |cursor, text| {
            text.get(cursor.seek(text, range.start)?..cursor.seek(text, range.end)?)
        })
    }

    fn with_cursor<R>(
        &self,
        string: Value<'a>,
        work: impl FnOnce(&mut Cursor, &'a str) -> Option<R>,
    ) -> Result<Option<R>, Error> {
        let Some(text) = self.try_text(string)? else { return Ok(None) };

        let fresh =
            || Cursor { string: string.0, characters: text.chars().count(), index: 0, offset: 0 };
        if text.len() < MIN_BYTES {
            return Ok(work(&mut fresh(), text));
        }
        let world = &mut *self.world();
        let collections = world.heap.collections;
        if world.cursors.collections != collections {
            world.cursors = Cursors { collections, ..Cursors::default() };
        }
        let slot = match world.cursors.recent.iter().position(|it| it.string == string.0) {
            Some(slot) => slot,
            None => {
                world.charge(text.len() / 4, 0)?;
                world.heap.count_work(text.len() / 8);
                let cursors = &mut world.cursors;
                cursors.next = (cursors.next + 1) % cursors.recent.len();
                cursors.recent[cursors.next] = fresh();
                cursors.next
            }
        };
        Ok(work(&mut world.cursors.recent[slot], text))
    }
}
