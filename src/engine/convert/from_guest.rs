//! From guests' values to Rust's.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::Reader;
use crate::diagnostics::Error;
use crate::engine::HostType;
use crate::heap::{Handle, Kind};
use crate::nodes::Value;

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
    /// Whether converting copies nothing that the limits must count.
    #[doc(hidden)]
    const IS_SCALAR: bool = false;

    /// Converts the value.
    ///
    /// # Errors
    /// [`ErrorKind::Conversion`](crate::ErrorKind::Conversion) if it has another type or is out of range.
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error>;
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
        Kind::Tuple => "a tuple",
        Kind::Coroutine => "a coroutine",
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
            const IS_SCALAR: bool = !std::mem::needs_drop::<Self>();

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
convert!(f64 => |value, _| {
    let float = value.to_float().ok_or_else(|| mismatch("a number", value))?;
    if float.is_infinite() && value.kind() != Kind::Float {
        return Err(mismatch("a number that fits `f64`", value));
    }
    Ok(float)
});
convert!(f32 => |value, _| {
    let narrow = match value.as_float() {
        Some(wide) if !wide.is_finite() => return Ok(wide as f32),
        Some(wide) => wide as f32,
        // By way of `f64`, an integer would be rounded twice.
        None => value.0.as_integer().ok_or_else(|| mismatch("a number", value))?.to_f32().value(),
    };
    if narrow.is_finite() { Ok(narrow) } else { Err(mismatch("a number that fits `f32`", value)) }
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
    let fitting = value.0.as_integer().and_then(|big| (&*big).try_into().ok());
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
        reader.nested(|| {
            reader.elements(value, size_of::<T>())?.into_iter().enumerate().map(element).collect()
        })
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
