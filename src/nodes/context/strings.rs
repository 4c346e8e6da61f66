//! Makes, reads and joins strings, within the limits on their length.

use super::{Context, misuse};
use crate::diagnostics::{Error, Limit};
use crate::heap::{Heap, JoinError, MAX_STRING_BYTES};
use crate::nodes::Value;

/// A shorter string cannot overshoot the heap limit by much before a collection sees it.
const UNCHECKED_BYTES: usize = 1 << 16;

/// The length up to which no limit refuses a string.
pub(crate) fn longest_string(heap: &Heap) -> usize {
    heap.max_bytes().clamp(UNCHECKED_BYTES, MAX_STRING_BYTES)
}

#[cold]
fn too_long() -> Error {
    let what = format_args!("A string is longer than {MAX_STRING_BYTES} bytes");
    Error::limit(Limit::StringLength, what)
}

impl<'a> Context<'a> {
    /// A string.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    #[inline]
    pub fn string(&self, text: &str) -> Result<Value<'a>, Error> {
        self.check_length(text.len())?;
        Ok(Value::new(self.heap().string(text)))
    }

    /// A string for a property's name that the language knows, as opposed to one made from data.
    /// Such keys become part of shapes, where inline caches find them, as those in trees do.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    pub fn symbol(&self, text: &str) -> Result<Value<'a>, Error> {
        self.check_length(text.len())?;
        Ok(Value::new(self.heap().intern(text)))
    }

    /// A string's text.
    #[inline]
    pub fn text(&self, string: Value<'a>) -> Option<&'a str> {
        Some(self.heap().text(string.0.as_string()?))
    }

    /// Joins two values that are each a string or an integer, which stands for its decimal digits.
    /// Building a long string this way takes linear time.
    ///
    /// # Errors
    /// If a value is of another kind, or the result longer than a string or the heap may be.
    #[inline]
    pub fn concatenate(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>, Error> {
        self.concatenate_all([left, right])
    }

    /// The same for any number of values, with no strings made on the way to a short result.
    ///
    /// # Errors
    /// As for [`Context::concatenate`].
    #[inline(always)]
    pub fn concatenate_all<const N: usize>(
        &self,
        parts: [Value<'a>; N],
    ) -> Result<Value<'a>, Error> {
        let joined = self.heap().join(&parts.map(|part| part.0));
        let string = joined.map_err(|error| match error {
            JoinError::NoText(part) => misuse("a string or an integer", Value::new(part)),
            JoinError::TooLong => too_long(),
        })?;
        self.check_length(string.len())?;
        Ok(Value::new(string.word()))
    }

    #[inline(always)]
    pub(crate) fn check_length(&self, bytes: usize) -> Result<(), Error> {
        if bytes > MAX_STRING_BYTES {
            return Err(too_long());
        }
        if bytes > UNCHECKED_BYTES {
            self.world().check_request(bytes)?;
            self.world().check_time()?;
        }
        Ok(())
    }
}
