//! From Rust's values to guests'.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Lender;
use super::host_map::HostMap;
use super::lender::give;
use crate::diagnostics::Error;
use crate::engine::HostType;
use crate::heap::{Handle, Kind, Word};
use crate::nodes::{Context, Value};

/// A Rust value that a guest can be given.
///
/// | Rust | Guest |
/// |---|---|
/// | integers, floats, `bool`, `str`, `String` | the same |
/// | `()`, `None` | null |
/// | `Vec`, slices, arrays | an array, as a copy |
/// | `HashMap`, `BTreeMap` with string or integer keys | an object, as a copy |
/// | a [`HostType`], or an `Arc` of one | that very value |
/// | [`Handle`], [`Function`](crate::Function) | the value that it holds |
///
/// ```
/// use tuber::{Engine, Error, Lender, Source, ToGuest, Value, sl};
///
/// struct Range(i64, i64);
///
/// impl ToGuest for Range {
///     fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
///         cx.new_record(&[(cx.symbol("from")?, cx.int(self.0)), (cx.symbol("to")?, cx.int(self.1))])
///     }
/// }
///
/// let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("a.sl", "function size(r) { return r.to - r.from; }"))?)?;
/// assert_eq!(engine.function::<(Range,), i64>("size")?.call(&mut engine, (Range(3, 10),))?, 7);
/// # Ok::<(), tuber::Error>(())
/// ```
pub trait ToGuest {
    /// Converts a value that the host keeps. The [`HostType`]s in it are borrowed.
    ///
    /// # Errors
    /// If the value is beyond a limit of the engine.
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>;

    /// Converts a value that the host gives up. A type with [`HostType`]s in it must implement
    /// this too, since nothing can be borrowed from what is dropped.
    ///
    /// # Errors
    /// As above.
    #[inline]
    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error>
    where
        Self: Sized,
    {
        self.to_guest(&Lender::new(context, None))
    }

    /// The text, if this converts to a string. A guest can then compare it with no conversion.
    #[inline]
    fn as_text(&self) -> Option<&str> {
        None
    }
}

/// Implements `to_guest` as an expression of the value and the context.
macro_rules! convert {
    ($($type:ty),* => |$value:pat_param, $cx:pat_param| $body:expr) => {$(
        impl ToGuest for $type {
            #[inline]
            #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
            fn to_guest<'h, 'a>(&'h self, $cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let $value = self;
                $body
            }
        }
    )*};
}

convert!(() => |(), _| Ok(Value::NULL));
convert!(bool => |&value, _| Ok(value.into()));
convert!(f32, f64 => |&float, cx| Ok(cx.float(float.into())));
convert!(Handle => |handle, cx| cx.value(handle));
convert!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |&int, cx| {
    match i64::try_from(int).ok().and_then(Word::int) {
        Some(small) => Ok(Value::new(small)),
        None => large_integer(cx.alias(), int),
    }
});

/// Takes the context by value, so that its caller need not keep a whole lender in memory.
#[cold]
#[inline(never)]
fn large_integer<'a>(cx: Context<'a>, int: impl Into<dashu_int::IBig>) -> Result<Value<'a>, Error> {
    cx.integer(int.into())
}

macro_rules! convert_text {
    ($($type:ty),*) => {$(
        impl ToGuest for $type {
            #[inline]
            fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let short = cx.world().short_string(self);
                short.map_or_else(|| long_string(cx, self), |short| Ok(Value::new(short)))
            }

            #[inline]
            fn as_text(&self) -> Option<&str> {
                Some(self)
            }
        }
    )*};
}

convert_text!(str, &str, String, Box<str>, Arc<str>, std::borrow::Cow<'_, str>);

#[inline(never)]
fn long_string<'a>(cx: &Context<'a>, text: &str) -> Result<Value<'a>, Error> {
    cx.string(text)
}

impl<T: HostType> ToGuest for T {
    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        lender.lend(self)
    }

    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        give(context, self, |it| it)
    }
}

impl<T: HostType> ToGuest for Arc<T> {
    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        lender.lend::<T>(self)
    }

    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        give::<_, T>(context, self, |it| it)
    }
}

impl<T: ToGuest> ToGuest for Option<T> {
    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        self.as_ref().map_or(Ok(Value::NULL), |value| value.to_guest(lender))
    }

    #[inline]
    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        self.map_or(Ok(Value::NULL), |value| value.into_guest(context))
    }

    #[inline]
    fn as_text(&self) -> Option<&str> {
        self.as_ref()?.as_text()
    }
}

impl<T: ToGuest> ToGuest for [T] {
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        array(lender, self.iter().map(|element| element.to_guest(lender)))
    }
}

macro_rules! convert_sequence {
    ($($type:ty, [$($generics:tt)*]);*) => {$(
        impl<T: ToGuest, $($generics)*> ToGuest for $type {
            fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                self.as_slice().to_guest(lender)
            }

            fn into_guest<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                array(cx, self.into_iter().map(|element| element.into_guest(cx)))
            }
        }
    )*};
}

convert_sequence!(Vec<T>, []; [T; N], [const N: usize]);

fn array<'a>(
    cx: &Context<'a>,
    elements: impl ExactSizeIterator<Item = Result<Value<'a>, Error>>,
) -> Result<Value<'a>, Error> {
    cx.world().charge(0, elements.len().saturating_mul(size_of::<Word>()))?;
    cx.try_new_array(&elements.collect::<Result<Vec<_>, _>>()?)
}

macro_rules! convert_map {
    ($($type:ty, [$($generics:tt)*]);*) => {$(
        impl<K: ToGuest, V: ToGuest, $($generics)*> ToGuest for $type {
            fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                record(cx, self.iter().map(|(key, it)| Ok((key.to_guest(cx)?, it.to_guest(cx)?))))
            }

            fn into_guest<'a>(self, cx: &Context<'a>) -> Result<Value<'a>, Error> {
                let entry = |(key, it): (K, V)| Ok((key.into_guest(cx)?, it.into_guest(cx)?));
                record(cx, self.into_iter().map(entry))
            }
        }
    )*};
}

convert_map!(HashMap<K, V, S>, [S]; BTreeMap<K, V>, []);

pub(super) fn record<'a>(
    cx: &Context<'a>,
    entries: impl Iterator<Item = Result<(Value<'a>, Value<'a>), Error>>,
) -> Result<Value<'a>, Error> {
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    let had_text_key = entries.iter().any(|(name, _)| name.kind() == Kind::String);
    for (name, _) in &mut entries {
        *name = key(cx, *name)?;
    }
    if !had_text_key && !entries.is_empty() {
        HostMap::IntegerKeys.object(cx, &entries)
    } else if entries.is_empty() || entries.iter().any(|(name, _)| name.kind() == Kind::Int) {
        HostMap::TextKeys.object(cx, &entries)
    } else {
        cx.new_record(&entries)
    }
}

fn key<'a>(cx: &Context<'a>, key: Value<'a>) -> Result<Value<'a>, Error> {
    match key.kind() {
        Kind::Int => Ok(key),
        Kind::String => Ok(cx.try_text(key)?.and_then(|text| cx.index_key(text)).unwrap_or(key)),
        Kind::BigInt => cx.string(&cx.try_integer_text(key)?.unwrap_or_default()),
        _ => Err(super::mismatch("a string or an integer as a key", key)),
    }
}
