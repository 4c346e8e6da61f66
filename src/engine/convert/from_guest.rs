//! From guests' values to Rust's.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::Reader;
use crate::diagnostics::Error;
use crate::engine::HostType;
use crate::engine::host::{is_record, name_of_view, short_name};
use crate::heap::{Handle, Kind};
use crate::nodes::Value;

/// A Rust value that can be made from a guest's; the types are those of [`ToGuest`](super::ToGuest).
///
/// Nothing is coerced, except that any number is a float and anything is a `()`. A number must
/// fit its type. A `Vec` takes an array, or an object whose keys count up from the first index, and a set
/// takes those too. A collection also takes a view, which it copies. A [`HostType`] is cloned.
///
/// For a struct or an enum that a guest returns, [derive](macro@crate::FromGuest) it.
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

    /// Whether null converts, so that an argument may be left out.
    #[doc(hidden)]
    const TAKES_NULL: bool = false;

    /// Converts the list that a function has returned.
    #[doc(hidden)]
    #[inline]
    fn from_results<'a>(list: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        Self::from_guest(Value::new(list.0.pick(0)), reader)
    }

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
            Some(view) => &format!("a `{}`", name_of_view(view)),
            None => "foreign data",
        },
    };
    Error::conversion(format!("Expected {expected}, found {found}"))
}

#[cold]
pub(in crate::engine) fn unassignable<T>() -> Error {
    Error::conversion(format!("A guest cannot make a `{}`", short_name(std::any::type_name::<T>())))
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

impl FromGuest for () {
    const IS_SCALAR: bool = true;
    const TAKES_NULL: bool = true;

    #[inline]
    fn from_guest<'a>(_: Value<'a>, _: &Reader<'a>) -> Result<Self, Error> {
        Ok(())
    }
}

impl FromGuest for Handle {
    const TAKES_NULL: bool = true;

    #[inline]
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        Ok(reader.keep(value))
    }
}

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
convert!(Box<str>, Arc<str> => |value, reader| reader.copied_text(value).map(Self::from));
convert!(Cow<'_, str> => |value, reader| String::from_guest(value, reader).map(Self::Owned));
convert!(char => |value, reader| {
    let text = if value.byte_count() <= Some(4) { reader.try_text(value)? } else { None };
    text.and_then(|text| text.parse().ok()).ok_or_else(|| mismatch("a string of one character", value))
});
convert!(Duration => |value, _| {
    let whole = value.as_int().and_then(|seconds| seconds.try_into().ok()).map(Self::from_secs);
    let duration = whole.or_else(|| Self::try_from_secs_f64(value.as_float()?).ok());
    duration.ok_or_else(|| mismatch("a number of seconds, from zero", value))
});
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
        if !is_record::<T>(value) {
            return T::from_fields(value, reader);
        }
        let data = reader.borrow::<T>(value)?;
        reader.charge(size_of::<T>().saturating_add(data.heap_bytes())).map(|()| data.clone())
    }
}

impl<T: FromGuest> FromGuest for Option<T> {
    const TAKES_NULL: bool = true;

    #[inline]
    fn from_guest<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        if value.is(Value::NULL) { Ok(None) } else { T::from_guest(value, reader).map(Some) }
    }
}
