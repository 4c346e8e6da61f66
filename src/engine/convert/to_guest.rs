//! From Rust's values to guests'.

use std::sync::Arc;
use std::time::Duration;

use super::{FromGuest, Lender, Reader, unassignable};
use crate::diagnostics::Error;
use crate::engine::host::{Entries, Layout, find_by_key, find_text, give, give_shared};
use crate::engine::{HandleVisitor, HostType};
use crate::heap::{Handle, MAX_HOST_TEXT_BYTES, Word};
use crate::nodes::{Context, Value};

/// A Rust value that a guest can be given.
///
/// | Rust | Guest |
/// |---|---|
/// | integers, floats, `bool`, `str`, `String`, `char` | the same |
/// | `Duration` | its seconds, as a float |
/// | `()`, `None` | null |
/// | `Vec`, `VecDeque`, slices, arrays, tuples | a view if it is borrowed, and otherwise an array |
/// | maps and sets with string or integer keys | a view if it is borrowed, and otherwise an object |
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

    /// How to read it in place.
    #[doc(hidden)]
    const LAYOUT: Layout<Self> = Layout::OPAQUE;

    /// Makes one of what a guest assigns.
    #[doc(hidden)]
    fn from_assigned<'a>(_: Value<'a>, _: &Reader<'a>) -> Result<Self, Error>
    where
        Self: Sized,
    {
        Err(unassignable::<Self>())
    }

    /// Looks a guest's key up in a map with such keys.
    #[doc(hidden)]
    #[inline]
    fn look_up<'m, 'a, M: Entries<Key = Self>>(
        map: &'m M,
        key: Value<'a>,
        reader: &Reader<'a>,
    ) -> Result<Option<&'m M::Item>, Error>
    where
        Self: Sized,
    {
        find_by_key(map, key, reader)
    }

    /// About the memory that it owns besides its own size.
    #[doc(hidden)]
    #[inline]
    fn bytes_of(_: &Self) -> usize {
        0
    }

    #[doc(hidden)]
    #[inline]
    fn handles_of(_: &Self, _: &mut HandleVisitor<'_>) {}

    /// Converts it as what a function returns.
    #[doc(hidden)]
    #[inline]
    fn results_of<'a>(this: Self, context: &Context<'a>) -> Result<Value<'a>, Error>
    where
        Self: Sized,
    {
        this.into_guest(context)
    }
}

/// The `from_assigned` of a type that is a [`FromGuest`].
macro_rules! assignable {
    () => {
        fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
            Self::from_guest(value, reader)
        }
    };
}

pub(in crate::engine) use assignable;

/// Implements `to_guest` as an expression of the value and the context.
macro_rules! convert {
    ($layout:ident: $($type:ty),* => |$value:pat_param, $cx:pat_param| $body:expr) => {$(
        impl ToGuest for $type {
            const LAYOUT: Layout<Self> = Layout::<Self>::$layout;

            #[inline]
            #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
            fn to_guest<'h, 'a>(&'h self, $cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                let $value = self;
                $body
            }

            assignable!();
        }
    )*};
}

convert!(OPAQUE: () => |(), _| Ok(Value::NULL));
convert!(PLAIN: bool => |&value, _| Ok(value.into()));
convert!(PLAIN: f32, f64 => |&float, cx| Ok(cx.float(float.into())));
convert!(OPAQUE: char => |character, cx| text(cx, character.encode_utf8(&mut [0; 4])));
convert!(OPAQUE: Duration => |duration, cx| Ok(cx.float(duration.as_secs_f64())));
convert!(OPAQUE: i128, u128 => |&int, cx| cx.integer(int.into()));
convert!(PLAIN: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |&int, cx| {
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
    ($($type:ty: $layout:ident, $is_owned:literal $(, $assignable:ident)?;)*) => {$(
        impl ToGuest for $type {
            const LAYOUT: Layout<Self> = Layout::<Self>::$layout;

            #[inline]
            fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
                text(cx, self)
            }

            #[inline]
            fn look_up<'m, 'a, M: Entries<Key = Self>>(
                map: &'m M,
                key: Value<'a>,
                reader: &Reader<'a>,
            ) -> Result<Option<&'m M::Item>, Error> {
                find_text(map, key, reader)
            }

            #[inline]
            fn bytes_of(this: &Self) -> usize {
                if $is_owned { this.len() } else { 0 }
            }

            $($assignable!();)?
        }
    )*};
}

convert_text! {
    String: PLAIN, true, assignable;
    Box<str>: PLAIN, true, assignable;
    &str: PLAIN, false;
    Arc<str>: OPAQUE, true, assignable;
    std::borrow::Cow<'_, str>: OPAQUE, true, assignable;
}

#[inline]
fn text<'a>(cx: &Context<'a>, text: &str) -> Result<Value<'a>, Error> {
    if text.len() <= MAX_HOST_TEXT_BYTES {
        Ok(Value::new(cx.world().host_string(text)))
    } else {
        long_text(cx, text)
    }
}

#[inline(never)]
fn long_text<'a>(cx: &Context<'a>, text: &str) -> Result<Value<'a>, Error> {
    cx.string(text)
}

impl ToGuest for str {
    #[inline]
    fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        text(cx, self)
    }
}

impl ToGuest for Handle {
    fn to_guest<'h, 'a>(&'h self, cx: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        cx.value(self)
    }

    assignable!();

    fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
        (visitor.0)(this);
    }
}

impl<T: HostType> ToGuest for T {
    const LAYOUT: Layout<Self> = Layout::RECORD;

    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        lender.lend_record(self)
    }

    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        give(context, self)
    }

    fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        T::from_fields(value, reader)
    }

    #[inline]
    fn bytes_of(this: &Self) -> usize {
        this.heap_bytes()
    }

    #[inline]
    fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
        this.handles(visitor);
    }
}

/// It shows no handles, since others may share them.
impl<T: HostType> ToGuest for Arc<T> {
    const LAYOUT: Layout<Self> = Layout::SHARED;

    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        lender.lend_record::<T>(self)
    }

    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        give_shared(context, self)
    }

    fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        T::from_fields(value, reader).map(Self::new)
    }

    /// What others share is theirs to count.
    fn bytes_of(this: &Self) -> usize {
        if Self::strong_count(this) == 1 { size_of::<T>() + this.heap_bytes() } else { 0 }
    }
}

impl<T: ToGuest> ToGuest for Option<T> {
    const LAYOUT: Layout<Self> = Layout::OPTION;

    #[inline]
    fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
        self.as_ref().map_or(Ok(Value::NULL), |value| value.to_guest(lender))
    }

    #[inline]
    fn into_guest<'a>(self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        self.map_or(Ok(Value::NULL), |value| value.into_guest(context))
    }

    fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        (!value.is(Value::NULL)).then(|| T::from_assigned(value, reader)).transpose()
    }

    #[inline]
    fn bytes_of(this: &Self) -> usize {
        this.as_ref().map_or(0, T::bytes_of)
    }

    #[inline]
    fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
        if let Some(value) = this {
            T::handles_of(value, visitor);
        }
    }

    #[inline]
    fn results_of<'a>(this: Self, context: &Context<'a>) -> Result<Value<'a>, Error> {
        this.map_or(Ok(Value::NULL), |value| T::results_of(value, context))
    }
}
