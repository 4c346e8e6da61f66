//! Bounds what a conversion copies, and how deep it goes.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use super::{FromGuest, mismatch};
use crate::diagnostics::{Error, ErrorKind};
use crate::heap::{Kind, Reservation};
use crate::nodes::{Context, Value};

/// Objects may form a cycle, and the host drops the result by recursion.
const MAX_DEPTH: usize = 128;
/// A copy is reserved in steps of at least this size.
const RESERVED_STEP_BYTES: usize = 4 << 10;
/// What the allocator adds to a small block.
const ALLOCATION_BYTES: usize = 16;

/// The [`Context`] of a [`FromGuest`] conversion.
///
/// A small guest value can stand for a huge Rust one, by holding the same part many times. So a
/// reader counts what is copied, and stops at the engine's limits on its heap and its time. A
/// value may also contain itself, so vectors and maps nest at most 128 deep.
pub struct Reader<'a> {
    context: Context<'a>,
    copied_bytes: Cell<usize>,
    /// Covers the copy but for its last few bytes, so that a small one needs none.
    reservation: RefCell<Option<Reservation>>,
    depth: Cell<usize>,
}

impl<'a> Context<'a> {
    /// Converts a guest's value. [`ToGuest::into_guest`](super::ToGuest::into_guest) is the reverse.
    ///
    /// # Errors
    /// As [`FromGuest::from_guest`].
    #[inline]
    pub fn convert<T: FromGuest>(&self, value: Value<'a>) -> Result<T, Error> {
        let reader = Reader {
            context: self.alias(),
            copied_bytes: Cell::new(0),
            reservation: RefCell::new(None),
            depth: Cell::new(0),
        };
        if T::IS_SCALAR {
            // It reserves nothing. With no destructor to run, the reader is optimized away.
            return T::from_guest(value, &ManuallyDrop::new(reader));
        }
        T::from_guest(value, &reader)
    }
}

impl<'a> Reader<'a> {
    /// To be called before `bytes` more are copied.
    pub(super) fn charge(&self, bytes: usize) -> Result<(), Error> {
        self.copied_bytes.update(|sum| sum.saturating_add(bytes));
        let (mut world, mut reservation) = (self.world(), self.reservation.borrow_mut());
        let reserved = reservation.as_ref().map_or(0, Reservation::bytes);
        let missing = self.copied_bytes.get().saturating_sub(reserved);
        if missing >= RESERVED_STEP_BYTES {
            let reservation = reservation.get_or_insert_with(|| world.heap.reservation());
            world.reserve(reservation, missing)?;
        }
        world.charge(bytes, 0)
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
        let text = self.try_text(value)?.ok_or_else(|| mismatch("a string", value))?;
        self.charge(text.len() + ALLOCATION_BYTES).map(|()| text)
    }

    /// An object's keys and values, each pair of which will take `entry_bytes` in the copy.
    pub(super) fn properties(
        &self,
        value: Value<'a>,
        entry_bytes: usize,
    ) -> Result<Vec<(Value<'a>, Value<'a>)>, Error> {
        if value.kind() != Kind::Object {
            return Err(mismatch("an object", value));
        }
        let mut entries = Vec::new();
        self.for_each_entry(value, |key, value| {
            self.charge(size_of_val(&(key, value)) + entry_bytes)?;
            entries.push((key, value));
            Ok(())
        })?;
        Ok(entries)
    }

    /// The elements of a list, each of which will take `element_bytes` in the copy.
    pub(super) fn elements(
        &self,
        value: Value<'a>,
        element_bytes: usize,
    ) -> Result<Vec<Value<'a>>, Error> {
        if value.kind() != Kind::Object {
            return Err(mismatch("an array", value));
        }
        let mut elements = Vec::new();
        self.for_each_entry(value, |key, element| {
            if key.as_int() != Some(i64::from(self.first_index()) + elements.len() as i64) {
                return Err(mismatch("an array", value));
            }
            self.charge(element_bytes.max(size_of_val(&element)))?;
            elements.push(element);
            Ok(())
        })?;
        Ok(elements)
    }

    /// The other form of a key: an integer for its digits, and the reverse. Other spellings, such
    /// as `07`, are other keys.
    pub(super) fn respell(&self, key: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        let Some(text) = self.try_text(key)? else {
            return self.try_integer_text(key)?.map(|text| self.string(&text)).transpose();
        };
        let is_canonical =
            matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
        if is_canonical { self.parse_integer(text) } else { Ok(None) }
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
        // A map leaves up to half of its places empty.
        let entry_bytes = 2 * size_of::<(K, V)>();
        self.nested(|| self.properties(value, entry_bytes)?.into_iter().map(entry).collect())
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
