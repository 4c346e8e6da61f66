//! Bounds what a conversion copies, and how deep it goes.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{ControlFlow, Deref};

use super::collections::{array, record};
use super::nulls::for_each_null;
use super::{FromGuest, mismatch};
use crate::diagnostics::{Error, ErrorKind};
use crate::engine::host::not_a;
use crate::heap::{Kind, Reservation, ShapeId, VectorRef};
use crate::nodes::{Context, Value};

/// Objects may form a cycle, and the host drops the result by recursion.
const MAX_DEPTH: usize = 128;
/// A copy is reserved in steps of at least this size.
const RESERVED_STEP_BYTES: usize = 4 << 10;
/// What the allocator adds to a small block.
const ALLOCATION_BYTES: usize = 16;
/// A guest chooses its keys, but not how long the host's messages are.
const MAX_SHOWN_BYTES: usize = 60;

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
    /// The depth that it began at.
    outermost: usize,
    is_too_deep: Cell<bool>,
}

impl<'a> Context<'a> {
    /// Converts a guest's value. [`ToGuest::into_guest`](super::ToGuest::into_guest) is the reverse.
    ///
    /// # Errors
    /// As [`FromGuest::from_guest`].
    #[inline]
    pub fn convert<T: FromGuest>(&self, value: Value<'a>) -> Result<T, Error> {
        self.convert_by(value, T::from_guest)
    }

    /// `convert` is one of `T`'s conversions.
    #[inline]
    pub(in crate::engine) fn convert_by<T: FromGuest>(
        &self,
        value: Value<'a>,
        convert: impl FnOnce(Value<'a>, &Reader<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if T::IS_SCALAR {
            // It reserves nothing. With no destructor to run, the reader is optimized away.
            return convert(value, &ManuallyDrop::new(Reader::new(self)));
        }
        convert(value, &Reader::new(self))
    }

    #[inline]
    pub(in crate::engine) fn with_reader<R>(&self, work: impl FnOnce(&Reader<'a>) -> R) -> R {
        work(&Reader::new(self))
    }
}

/// One of the conversions of a `T`.
type Convert<'a, T> = fn(Value<'a>, &Reader<'a>) -> Result<T, Error>;

impl<'a> Reader<'a> {
    #[inline]
    fn new(context: &Context<'a>) -> Self {
        Self {
            context: context.alias(),
            copied_bytes: Cell::new(0),
            reservation: RefCell::new(None),
            depth: Cell::new(0),
            outermost: 0,
            is_too_deep: Cell::new(false),
        }
    }

    /// For what goes into the host's data at this depth, so that many writes nest it no deeper than one could.
    pub(in crate::engine) fn at_depth(context: &Context<'a>, depth: usize) -> Self {
        Self { depth: Cell::new(depth), outermost: depth, ..Self::new(context) }
    }

    /// To be called before `bytes` more are copied.
    #[doc(hidden)]
    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<(), Error> {
        self.copied_bytes.update(|sum| sum.saturating_add(bytes));
        if self.copied_bytes.get() >= RESERVED_STEP_BYTES {
            self.reserve()?;
        }
        self.world().charge(bytes, 0)
    }

    #[cold]
    fn reserve(&self) -> Result<(), Error> {
        let (mut world, mut reservation) = (self.world(), self.reservation.borrow_mut());
        let reserved = reservation.as_ref().map_or(0, Reservation::bytes);
        let missing = self.copied_bytes.get().saturating_sub(reserved);
        if missing >= RESERVED_STEP_BYTES {
            let reservation = reservation.get_or_insert_with(|| world.heap.reservation());
            world.reserve(reservation, missing)?;
        }
        Ok(())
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
    #[inline]
    pub(super) fn nested<R, E: From<Error>>(
        &self,
        convert: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        let too_deep = || {
            Error::conversion(format!("The value is cyclic, or nested more than {MAX_DEPTH} deep"))
                .into()
        };
        let depth = self.depth.get();
        self.is_too_deep.set(depth >= MAX_DEPTH);
        if depth >= MAX_DEPTH {
            return Err(too_deep());
        }
        self.depth.set(depth + 1);
        let converted = crate::arena::with_stack(convert);
        self.depth.set(depth);
        // So long a path would tell nobody anything.
        converted.map_err(|error| {
            if depth == self.outermost && self.is_too_deep.get() { too_deep() } else { error }
        })
    }

    /// The text of a string that is about to be copied.
    #[inline]
    pub(super) fn copied_text(&self, value: Value<'a>) -> Result<&'a str, Error> {
        let text = self.try_text(value)?.ok_or_else(|| mismatch("a string", value))?;
        self.charge(text.len() + ALLOCATION_BYTES).map(|()| text)
    }

    /// The keys and values of an object or a view, each pair of which will take `entry_bytes` in the copy.
    pub(super) fn properties(
        &self,
        value: Value<'a>,
        entry_bytes: usize,
    ) -> Result<Vec<(Value<'a>, Value<'a>)>, Error> {
        let mut entries = Vec::new();
        let mut add = |key, value| {
            self.charge(size_of_val(&(key, value)) + entry_bytes)
                .map(|()| entries.push((key, value)))
        };
        if value.is_view() {
            self.for_each_host_key(value, |key| {
                add(key, self.host_entry(value, key)?.unwrap_or(Value::NULL))
                    .map(ControlFlow::Continue)
            })?;
        } else if value.kind() == Kind::Object {
            self.for_each_entry(value, &mut add)?;
            for_each_null(self, value, |key| add(key, Value::NULL))?;
        } else {
            return Err(mismatch("an object", value));
        }
        Ok(entries)
    }

    /// The elements of a list, each of which will take `element_bytes` in the copy.
    pub(super) fn elements(
        &self,
        value: Value<'a>,
        element_bytes: usize,
    ) -> Result<Vec<Value<'a>>, Error> {
        let keys = |length: usize| {
            self.charge(length.saturating_mul(element_bytes.max(size_of::<Value<'_>>())))?;
            Ok::<_, Error>((i64::from(self.first_index())..).take(length).map(|key| self.int(key)))
        };
        if let Some(length) = self.host_length(value)?.filter(|_| self.is_host_list(value)) {
            return keys(length)?
                .map(|key| Ok(self.host_entry(value, key)?.unwrap_or(Value::NULL)))
                .collect();
        }
        if value.kind() != Kind::Object {
            return Err(mismatch("an array", value));
        }
        if let Some(length) = self.plain_length(value) {
            return keys(length)?
                .map(|key| self.get(value, key).ok_or_else(|| mismatch("an array", value)))
                .collect();
        }
        let mut entries = self.properties(value, element_bytes)?;
        // The nulls that it remembers come last.
        entries.sort_by_key(|(key, _)| key.as_int());
        let is_list = entries
            .iter()
            .zip(i64::from(self.first_index())..)
            .all(|((key, _), wanted)| key.as_int() == Some(wanted));
        if is_list {
            Ok(entries.into_iter().map(|(_, element)| element).collect())
        } else {
            Err(mismatch("an array", value))
        }
    }

    #[inline]
    pub(super) fn list<T>(
        &self,
        value: Value<'a>,
        convert: Convert<'a, T>,
    ) -> Result<Vec<T>, Error> {
        self.nested(|| {
            let Some(length) = self.plain_length(value) else {
                let elements = self.elements(value, size_of::<T>())?.into_iter().enumerate();
                return elements
                    .map(|(index, element)| self.in_element(index, convert(element, self)))
                    .collect();
            };
            self.charge(length.saturating_mul(size_of::<T>().max(1)))?;
            let mut list = Vec::with_capacity(length);
            for (index, key) in (i64::from(self.first_index())..).take(length).enumerate() {
                let element =
                    self.get(value, self.int(key)).ok_or_else(|| mismatch("an array", value))?;
                list.push(self.in_element(index, convert(element, self))?);
            }
            Ok(list)
        })
    }

    /// The length of an object that has nothing but a sequence of elements, if that is quick to tell.
    #[inline]
    fn plain_length(&self, value: Value<'a>) -> Option<usize> {
        let object = value.0.as_object()?;
        if object.shape() == ShapeId::PLAIN && object.vector() == VectorRef::empty() {
            return Some(0);
        }
        let is_plain =
            self.assigned_class(value).is(Value::NULL) && self.heap().has_only_sequence(object);
        self.border(value).filter(|_| is_plain)
    }

    /// Adds to an error which element it is about. `index` counts from zero.
    #[inline]
    pub(super) fn in_element<T>(
        &self,
        index: usize,
        converted: Result<T, Error>,
    ) -> Result<T, Error> {
        converted.map_err(|error| {
            error.within(format_args!("element {}", index + self.first_index() as usize))
        })
    }

    /// A set is given as the keys whose values are true, or as a list.
    pub(super) fn set<K, S: FromIterator<K>>(
        &self,
        value: Value<'a>,
        convert: Convert<'a, K>,
    ) -> Result<S, Error> {
        let entries = self.properties(value, 2 * size_of::<K>())?;
        if self.is_host_list(value) || entries.iter().any(|(_, flag)| flag.as_bool().is_none()) {
            return Ok(self.list(value, convert)?.into_iter().collect());
        }
        let members = entries.into_iter().filter(|(_, flag)| flag.is_truthy());
        members
            .map(|(key, _)| {
                self.key(key, convert).map_err(|error| error.within(self.part_name(key)))
            })
            .collect()
    }

    /// Makes a record of an object or a view, in a derived conversion.
    #[doc(hidden)]
    pub fn record<T>(
        &self,
        value: Value<'a>,
        make: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        if value.kind() != Kind::Object && !value.is_view() {
            return Err(not_a::<T>(value));
        }
        self.nested(make)
    }

    /// Converts one of its fields.
    #[doc(hidden)]
    #[inline]
    pub fn field<T>(
        &self,
        record: Value<'a>,
        name: &'static str,
        convert: Convert<'a, T>,
    ) -> Result<T, Error> {
        let key = self.name(name);
        let value = match self.own_field(record, key) {
            Some(value) => Some(value),
            None if record.is_view() => self.host_entry(record, key)?,
            None => self.get(record, key),
        };
        convert(value.unwrap_or(Value::NULL), self)
            .map_err(|error| error.within(self.part_name(key)))
    }

    /// The usual case, with no call: the object's shape has the symbol, and the field a value.
    #[inline(always)]
    fn own_field(&self, record: Value<'a>, symbol: Value<'a>) -> Option<Value<'a>> {
        let object = record.0.as_object()?;
        let slot = self.heap().slot_of(object, symbol.0.as_string()?)?;
        object.field(slot).present().map(Value::new)
    }

    /// Which of an enum's variants a string names, or an object under its `tag`.
    #[doc(hidden)]
    pub fn variant(
        &self,
        value: Value<'a>,
        tag: &'static str,
        names: &[&str],
    ) -> Result<usize, Error> {
        let is_name = value.kind() == Kind::String;
        let name = if is_name {
            value
        } else {
            self.record(value, || self.field(value, tag, |name, _| Ok(name))).unwrap_or(value)
        };
        let text = self.bytes(name)?;
        names.iter().position(|known| Some(known.as_bytes()) == text).ok_or_else(|| {
            let expected = format!("one of `{}`", names.join("`, `"));
            let error = match self.excerpt(name, MAX_SHOWN_BYTES).filter(|_| text.is_some()) {
                Some(found) => Error::conversion(format!("Expected {expected}, found `{found}`")),
                None => mismatch(&expected, name),
            };
            if name.is(value) { error } else { error.within(format_args!("property `{tag}`")) }
        })
    }

    /// A value that does not depend on the host's data: a view is copied, with all that is in it.
    pub(in crate::engine) fn copy_of(&self, value: Value<'a>) -> Result<Value<'a>, Error> {
        if self.is_host_list(value) {
            array(
                self,
                self.list(value, |element, reader| reader.copy_of(element))?.into_iter().map(Ok),
            )
        } else if value.is_view() {
            let entries = self.properties(value, size_of::<[Value<'_>; 4]>())?.into_iter();
            self.nested(|| record(self, entries.map(|(key, part)| Ok((key, self.copy_of(part)?)))))
        } else {
            Ok(value)
        }
    }

    /// The other form of a key: an integer for its digits, and the reverse. Other spellings, such
    /// as `07`, are other keys.
    pub(in crate::engine) fn respell(&self, key: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        let Some(text) = self.try_text(key)? else {
            return self.try_integer_text(key)?.map(|text| self.string(&text)).transpose();
        };
        if Context::starts_canonically(text) { self.parse_integer(text) } else { Ok(None) }
    }

    /// Converts a key in either of its forms.
    pub(in crate::engine) fn key<K>(
        &self,
        key: Value<'a>,
        convert: Convert<'a, K>,
    ) -> Result<K, Error> {
        convert(key, self).or_else(|error| match self.respell(key)? {
            Some(other) if error.kind() == ErrorKind::Conversion => {
                convert(other, self).map_err(|_| error)
            }
            _ => Err(error),
        })
    }

    pub(super) fn map<K, V, M: FromIterator<(K, V)>>(
        &self,
        value: Value<'a>,
        convert_key: Convert<'a, K>,
        convert: Convert<'a, V>,
    ) -> Result<M, Error> {
        let entry = |(key, value)| {
            let entry = self.key(key, convert_key).and_then(|key| Ok((key, convert(value, self)?)));
            entry.map_err(|error| error.within(self.part_name(key)))
        };
        // A map leaves up to half of its places empty.
        let entry_bytes = 2 * size_of::<(K, V)>();
        self.nested(|| self.properties(value, entry_bytes)?.into_iter().map(entry).collect())
    }

    /// Names a property in a message.
    #[cold]
    pub(super) fn part_name(&self, key: Value<'a>) -> String {
        match self.text(key) {
            Some(name) => format!("property `{name:.MAX_SHOWN_BYTES$}`"),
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
