//! Strings by their characters, not their bytes.

use std::ops::Range;

use super::Context;
use crate::diagnostics::Error;
use crate::nodes::Value;
use crate::world::{CharacterCursor, SHORT_TEXT_BYTES};

impl<'a> Context<'a> {
    /// How many characters a string has. `None` for any other value.
    ///
    /// # Errors
    /// If counting them would reach a limit.
    pub fn character_count(&self, string: Value<'a>) -> Result<Option<usize>, Error> {
        let Some(pieces) = string.0.as_string() else { return Ok(None) };
        if pieces.flat_bytes().is_none() {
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
        Ok(self.find_characters(string, range)?.and_then(|(text, bytes)| text.get(bytes)))
    }

    /// The same as a string. A long part is not copied.
    ///
    /// # Errors
    /// If finding or copying them would reach a limit.
    pub fn substring(
        &self,
        string: Value<'a>,
        range: Range<usize>,
    ) -> Result<Option<Value<'a>>, Error> {
        let count = range.len();
        let found =
            self.find_characters(string, range)?.filter(|(_, bytes)| bytes.start <= bytes.end);
        let (Some(whole), Some((text, bytes))) = (string.0.as_string(), found) else {
            return Ok(None);
        };
        let slice = self.heap().slice(whole, bytes.clone(), Some(count));
        slice.map_or_else(|| self.string(&text[bytes]), |slice| Ok(Value::new(slice))).map(Some)
    }

    /// The string's text, and the bytes of these characters.
    fn find_characters(
        &self,
        string: Value<'a>,
        range: Range<usize>,
    ) -> Result<Option<(&'a str, Range<usize>)>, Error> {
        if string.0.as_string().is_some_and(|string| string.len() > SHORT_TEXT_BYTES) {
            let distance =
                self.with_cursor(string, |cursor, text| Some(cursor.distance(text, &range)))?;
            self.charge_work(2 * distance.unwrap_or(0))?;
        }
        self.with_cursor(string, |cursor, text| {
            Some((text, cursor.seek(text, range.start)?..cursor.seek(text, range.end)?))
        })
    }

    fn with_cursor<R>(
        &self,
        string: Value<'a>,
        work: impl FnOnce(&mut CharacterCursor, &'a str) -> Option<R>,
    ) -> Result<Option<R>, Error> {
        let Some(text) = self.try_text(string)? else { return Ok(None) };
        self.world().with_cursor(string.0, text, |cursor| work(cursor, text))
    }
}
