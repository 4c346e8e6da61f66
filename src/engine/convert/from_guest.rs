//! From guests' values to Rust's.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;

use crate::diagnostics::{Error, ErrorKind};
use crate::engine::HostType;
use crate::heap::{Handle, Kind};
use crate::nodes::{Context, Value};

/// Objects may form a cycle, and the host drops the result by recursion.
const MAX_DEPTH: usize = 128;

/// A Rust value that can be made from a guest's; the types are those of [`ToGuest`](super::ToGuest).
///
/// Nothing is coerced, except that any number is a float and anything is a `()`. A number must
/// fit its type. A `Vec` takes an array, or an object whose keys count up from zero. A
/// [`HostType`] is cloned.
///
/// ```
/// use tuber::{Engine, Error, ErrorKind, FromGuest, Reader, Value};
///
/// struct Percent(u8);
///
/// impl FromGuest for Percent {
///     fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
///         match u8::from_guest(value, reader)? {
///             share @ 0..=100 => Ok(Self(share)),
///             _ => Err(Error::new(ErrorKind::Conversion, "Expected at most 100")),
///         }
///     }
/// }
///
/// Engine::default().scope(|cx| {
///     assert!(matches!(cx.convert(cx.int(40)), Ok(Percent(40))));
///     assert!(cx.convert::<Percent>(cx.int(140)).is_err());
/// });
/// ```
pub trait FromGuest: Sized {
    /// Converts the value.
    ///
    /// # Errors
    /// [`ErrorKind::Conversion`] if it has another type or is out of range.
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error>;
}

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

    /// The other form of a key: an integer for its digits, and the reverse.
    pub(super) fn respell(&self, key: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        match self.text(key) {
            Some(text) => self.parse_integer(text),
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

    fn map<K: FromGuest, V: FromGuest, M: FromIterator<(K, V)>>(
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

#[cold]
pub(in crate::engine) fn mismatch(expected: &str, found: Value<'_>) -> Error {
    let found = match found.kind() {
        Kind::Null | Kind::Bool | Kind::Int | Kind::Float => &format!("{found:?}"),
        Kind::BigInt => "a large integer",
        Kind::String => "a string",
        Kind::Function => "a function",
        Kind::UndefinedFunction => "an undefined function",
        Kind::Object => "an object",
        Kind::Foreign => match found.0.as_view() {
            Some(view) => &format!("a `{}`", (view.class().name)()),
            None => "foreign data",
        },
    };
    Error::conversion(format!("Expected {expected}, found {found}"))
}

/// Implements `from_guest` as an expression of the value and the reader.
macro_rules! convert {
    ($($type:ty),* => |$value:pat_param, $reader:pat_param| $body:expr) => {$(
        impl FromGuest for $type {
            #[inline]
            #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
            fn from_guest<'a>($value: Value<'a>, $reader: &Reader<'a>) -> Result<Self, Error> {
                $body
            }
        }
    )*};
}

convert!(() => |_, _| Ok(()));
convert!(bool => |value, _| value.as_bool().ok_or_else(|| mismatch("a boolean", value)));
convert!(f64 => |value, _| value.to_float().ok_or_else(|| mismatch("a number", value)));
convert!(f32 => |value, reader| {
    let wide = f64::from_guest(value, reader)?;
    let fitting = Some(wide as f32).filter(|narrow| narrow.is_finite() == wide.is_finite());
    fitting.ok_or_else(|| mismatch("a number that fits `f32`", value))
});
convert!(String => |value, reader| reader.copied_text(value).map(str::to_owned));
convert!(Handle => |value, reader| Ok(reader.keep(value)));
convert!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |value, _| {
    match value.0.as_int().and_then(|int| int.try_into().ok()) {
        Some(int) => Ok(int),
        None => large_integer(value),
    }
});

#[cold]
#[inline(never)]
fn large_integer<T: for<'i> TryFrom<&'i dashu_int::IBig>>(value: Value<'_>) -> Result<T, Error> {
    let fitting = value.0.as_big_int().and_then(|big| big.try_into().ok());
    let expected = || format!("an integer that fits `{}`", std::any::type_name::<T>());
    fitting.ok_or_else(|| mismatch(&expected(), value))
}

impl<T: HostType + Clone> FromGuest for T {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        let data = reader.borrow::<T>(value)?;
        reader.charge(size_of::<T>().saturating_add(data.heap_bytes())).map(|()| data.clone())
    }
}

impl<T: FromGuest> FromGuest for Option<T> {
    #[inline]
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        if value.is(Value::NULL) { Ok(None) } else { T::from_guest(value, reader).map(Some) }
    }
}

impl<T: FromGuest> FromGuest for Vec<T> {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        let element = |(index, element)| {
            T::from_guest(element, reader).map_err(|it| it.within(format_args!("element {index}")))
        };
        reader.nested(|| reader.elements(value)?.into_iter().enumerate().map(element).collect())
    }
}

impl<K: FromGuest + Eq + Hash, V: FromGuest, S: BuildHasher + Default> FromGuest
    for HashMap<K, V, S>
{
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        reader.map(value)
    }
}

impl<K: FromGuest + Ord, V: FromGuest> FromGuest for BTreeMap<K, V> {
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        reader.map(value)
    }
}
