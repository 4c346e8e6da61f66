//! Counts and finds the characters of strings, so that a loop over one takes linear time.
//!
//! Strings are UTF-8. What was learned of the last few long ones is kept under their addresses,
//! which stand for them until the next collection.

use std::ops::Range;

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
    /// How many characters a string has.
    pub fn character_count(&self, string: Value<'a>) -> Option<usize> {
        let of_rope = string.0.as_string()?.rope_characters();
        of_rope.or_else(|| self.with_cursor(string, |cursor, _| Some(cursor.characters)))
    }

    /// These characters of a string. `None` if it is no string, or they are not all in it.
    pub fn characters(&self, string: Value<'a>, range: Range<usize>) -> Option<&'a str> {
        self.with_cursor(string, |cursor, text| {
            text.get(cursor.seek(text, range.start)?..cursor.seek(text, range.end)?)
        })
    }

    fn with_cursor<R>(
        &self,
        string: Value<'a>,
        work: impl FnOnce(&mut Cursor, &'a str) -> Option<R>,
    ) -> Option<R> {
        let text = self.text(string)?;
        let fresh =
            || Cursor { string: string.0, characters: text.chars().count(), index: 0, offset: 0 };
        if text.len() < MIN_BYTES {
            return work(&mut fresh(), text);
        }
        let world = &mut *self.world();
        let (collections, cursors) = (world.heap.collections, &mut world.cursors);
        if cursors.collections != collections {
            *cursors = Cursors { collections, ..Cursors::default() };
        }
        let slot =
            cursors.recent.iter().position(|it| it.string == string.0).unwrap_or_else(|| {
                cursors.next = (cursors.next + 1) % cursors.recent.len();
                cursors.recent[cursors.next] = fresh();
                cursors.next
            });
        work(&mut cursors.recent[slot], text)
    }
}
