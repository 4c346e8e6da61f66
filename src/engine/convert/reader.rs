//! Bounds what a conversion copies, and how deep it goes.

use std::cell::Cell;
use std::fmt;
use std::ops::Deref;

use super::{FromGuest, mismatch};
use crate::diagnostics::{Error, ErrorKind};
use crate::heap::Kind;
use crate::nodes::{Context, Value};

/// Objects may form a cycle, and the host drops the result by recursion.
const MAX_DEPTH: usize = 128;

/// The [`Context`] of a [`FromGuest`] conversion.
///
/// A small guest value can stand for a huge Rust one, by holding the same part many times. So a
/// reader counts what is copied, and stops at the engine's limits on its heap and its time. A
/// value may also contain itself, so vectors and maps nest at most 128 deep.
pub struct Reader<'a> {
    context: Context<'a>,
    copied_bytes: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Context<'a> {
    /// Converts a guest's value. [`ToGuest::into_guest`](super::ToGuest::into_guest) is the reverse.
    ///
    /// # Errors
    /// As [`FromGuest::from_guest`].
    #[inline]
    pub fn convert<T: FromGuest>(&self, value: Value<'a>) -> Result<T, Error> {
        T::from_guest(
            value,
            &Reader { context: self.alias(), copied_bytes: Cell::new(0), depth: Cell::new(0) },
        )
    }
}

impl<'a> Reader<'a> {
    pub(super) fn charge(&self, bytes: usize) -> Result<(), Error> {
        self.copied_bytes.update(|sum| sum.saturating_add(bytes));
        self.world().check_request(self.copied_bytes.get())?;
        self.world().check_time()
    }

    /// Runs a conversion whose result is dropped if it fails, and so is no longer charged. Also
    /// returns how many bytes it copied.
    #[cfg(feature = "serde")]
    pub(super) fn attempt<R>(
        &self,
        convert: impl FnOnce() -> Result<R, Error>,
    ) -> (Result<R, Error>, usize) {
        let before = self.copied_bytes.get();
        let converted = convert();
        let copied = self.copied_bytes.get() - before;
        if converted.is_err() {
            self.copied_bytes.set(before);
        }
        (converted, copied)
    }

    /// Converts the parts of a value. The host's type may be recursive, and the guest's value too.
    pub(super) fn nested<R, E: From<Error>>(
        &self,
        convert: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            let message = format!("The value is cyclic, or nested more than {MAX_DEPTH} deep");
            return Err(Error::conversion(message).into());
        }
        self.depth.set(depth + 1);
        let converted = crate::arena::with_stack(convert);
        self.depth.set(depth);
        converted
    }

    /// The text of a string that is about to be copied.
    pub(super) fn copied_text(&self, value: Value<'a>) -> Result<&'a str, Error> {
        let text = self.text(value).ok_or_else(|| mismatch("a string", value))?;
        self.charge(text.len()).map(|()| text)
    }

    pub(super) fn properties(
        &self,
        value: Value<'a>,
    ) -> Result<Vec<(Value<'a>, Value<'a>)>, Error> {
        if value.kind() != Kind::Object {
            return Err(mismatch("an object", value));
        }
        let entries = self.entries(value);
        self.charge(entries.len() * size_of::<Value<'_>>()).map(|()| entries)
    }

    pub(super) fn elements(&self, value: Value<'a>) -> Result<Vec<Value<'a>>, Error> {
        let entries = (value.kind() == Kind::Object).then(|| self.properties(value)).transpose()?;
        let element =
            |(index, (key, it)): (i64, (Value<'a>, _))| (key.as_int() == Some(index)).then_some(it);
        let elements = entries.and_then(|entries| (0..).zip(entries).map(element).collect());
        elements.ok_or_else(|| mismatch("an array", value))
    }

    /// The other form of a key: an integer for its digits, and the reverse. Other spellings, such
    /// as `07`, are other keys.
    pub(super) fn respell(&self, key: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        match self.text(key) {
            Some(text) => Ok(self
                .parse_integer(text)?
                .filter(|it| it.integer_text().as_deref() == Some(text))),
            None => key.integer_text().map(|text| self.string(&text)).transpose(),
        }
    }

    fn key<K: FromGuest>(&self, key: Value<'a>) -> Result<K, Error> {
        K::from_guest(key, self).or_else(|error| match self.respell(key)? {
            Some(other) if error.kind() == ErrorKind::Conversion => {
                K::from_guest(other, self).map_err(|_| error)
            }
            _ => Err(error),
        })
    }

    pub(super) fn map<K: FromGuest, V: FromGuest, M: FromIterator<(K, V)>>(
        &self,
        value: Value<'a>,
    ) -> Result<M, Error> {
        let entry = |(key, value)| {
            let entry = self.key(key).and_then(|key| Ok((key, V::from_guest(value, self)?)));
            entry.map_err(|error| error.within(self.part(key)))
        };
        self.nested(|| self.properties(value)?.into_iter().map(entry).collect())
    }

    /// Names a property in a message.
    pub(super) fn part(&self, key: Value<'a>) -> String {
        /// A guest chooses its keys, but not how long the host's messages are.
        const MAX_CHARACTERS: usize = 60;
        match self.text(key) {
            Some(name) => format!("property `{name:.MAX_CHARACTERS$}`"),
            None => format!("element {key:?}"),
        }
    }
}

impl<'a> Deref for Reader<'a> {
    type Target = Context<'a>;

    #[inline]
    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
