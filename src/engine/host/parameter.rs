//! The parameters that a host function can have.
//!
//! Arguments are read in three rounds. The first converts, which may run the host's code. The second locks
//! what is taken as `&mut`. The third opens the references, so one into locked data is refused.

use super::class::{Form, at, at_mut};
use super::lists::{List, Storage};
use super::members::{Borrowing, HostType};
use super::open::Opened;
use super::write::Writing;
use crate::diagnostics::Error;
use crate::engine::FromGuest;
use crate::engine::convert::mismatch;
use crate::engine::convert::passing::{ByBorrowing, ByMutation, ByReference, ByValue};
use crate::heap::{Lease, Loan, Scalar, Word};
use crate::nodes::{Context, Value};

/// What a call that changes a value is taken to add to it, until a full collection measures that.
const WRITE_BYTES: usize = 64;

pub trait Parameter<M> {
    const WRITES: bool = false;

    /// Whether a missing argument will do.
    const IS_OPTIONAL: bool = false;
    type Converted;
    type Lock<'a>;
    type Value<'a>;

    fn convert<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Self::Converted, Error>;

    /// What [`lease_of`] takes for a result that borrows from this argument.
    #[inline]
    fn source(argument: Value<'_>) -> Option<Value<'_>> {
        Some(argument)
    }

    /// # Safety
    /// If it writes, so must the step, and no reference into the host's data may be in use.
    unsafe fn lock<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Self::Lock<'a>, Error>;

    /// # Safety
    /// The result must be gone before the lock is, and before anything else is locked or written.
    unsafe fn open<'a>(
        cx: &Context<'a>,
        value: Value<'a>,
        converted: Self::Converted,
        lock: &Self::Lock<'a>,
    ) -> Result<Self::Value<'a>, Error>;
}

/// The first parameter of a method of a `T`, and how it is passed.
pub trait Receiver<T> {}

impl<T> Receiver<T> for (&T, ByReference) {}
impl<T> Receiver<T> for (&T, ByBorrowing) {}
impl<T> Receiver<T> for (&mut T, ByMutation) {}

/// The lease for the references in a function's result. `None`, so that they are copied, if `source` is no view.
///
/// # Safety
/// They must be static, or borrow from `source`. If that is a view, the function must have got it as a `&`.
pub(super) unsafe fn lease_of<'a>(
    cx: &Context<'a>,
    source: Option<Value<'a>>,
) -> Result<Option<Lease<'a>>, Error> {
    let Some(source) = source else {
        // SAFETY: what is static stays for ever.
        return Ok(Some(unsafe { Lease::new(Loan::ENDLESS, Word::NULL) }));
    };
    source.0.as_view().map(|view| cx.lease_of(Opened::of(view).origin_of(Word::NULL))).transpose()
}

impl<T: FromGuest> Parameter<ByValue> for T {
    const IS_OPTIONAL: bool = T::TAKES_NULL;
    type Converted = T;
    type Lock<'a> = ();
    type Value<'a> = T;

    #[inline]
    fn convert<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<T, Error> {
        cx.convert(value)
    }

    #[inline]
    fn source(_: Value<'_>) -> Option<Value<'_>> {
        None
    }

    #[inline]
    unsafe fn lock<'a>(_: &Context<'a>, _: Value<'a>) -> Result<(), Error> {
        Ok(())
    }

    #[inline]
    unsafe fn open<'a>(_: &Context<'a>, _: Value<'a>, converted: T, (): &()) -> Result<T, Error> {
        Ok(converted)
    }
}

macro_rules! references {
    ($([$($generics:tt)*] $type:ty, $marker:ty, $value:ty, $is_optional:literal, |$cx:ident, $argument:ident| $open:expr;)*) => {$(
        impl<$($generics)*> Parameter<$marker> for $type {
            const IS_OPTIONAL: bool = $is_optional;
            type Converted = ();
            type Lock<'a> = ();
            type Value<'a> = $value;

            #[inline]
            fn convert<'a>(_: &Context<'a>, _: Value<'a>) -> Result<(), Error> {
                Ok(())
            }

            #[inline]
            unsafe fn lock<'a>(_: &Context<'a>, _: Value<'a>) -> Result<(), Error> {
                Ok(())
            }

            #[inline]
            unsafe fn open<'a>($cx: &Context<'a>, $argument: Value<'a>, (): (), (): &()) -> Result<Self::Value<'a>, Error> {
                $open
            }
        }
    )*};
}

references! {
    [] &str, ByReference, &'a str, false, |cx, value| text(cx, value);
    [] Option<&str>, ByReference, Option<&'a str>, true, |cx, value| {
        (!value.is(Value::NULL)).then(|| text(cx, value)).transpose()
    };
    [] &[u8], ByReference, &'a [u8], false, |cx, value| {
        // SAFETY: passed on to the caller.
        unsafe { bytes(cx, value) }
    };
    [T: HostType] &T, ByReference, &'a T, false, |cx, value| {
        // SAFETY: it is an open view of a `T`, and the caller vouches that nothing writes meanwhile.
        Ok(unsafe { at(cx.open_record::<T>(value)?.address) })
    };
    [T: Borrowing] &T, ByBorrowing, &'a T::At<'a>, false, |cx, value| {
        // SAFETY: as above. The type is covariant, and its true lifetimes last as long as the view does.
        Ok(unsafe { at(cx.open_record::<T::Static>(value)?.address) })
    };
}

#[inline]
fn text<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<&'a str, Error> {
    cx.try_text(value)?.ok_or_else(|| mismatch("a string", value))
}

/// Those of a string, or of a view of the host's bytes.
///
/// # Safety
/// Nothing may write to the host's data while the result is in use.
unsafe fn bytes<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<&'a [u8], Error> {
    let is_bytes = |whole: &Opened| match whole.class.form {
        Form::List(List {
            element: Some(element), storage: Storage::Contiguous { .. }, ..
        }) => {
            matches!(element().form, Form::Scalar(Scalar::Unsigned(1)))
        }
        _ => false,
    };
    match cx.open(value)?.filter(is_bytes) {
        // SAFETY: it is an open view of that many bytes.
        Some(whole) => Ok(unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance(whole.address),
                whole.length,
            )
        }),
        None => cx.bytes(value)?.ok_or_else(|| mismatch("a string or bytes", value)),
    }
}

impl<T: HostType> Parameter<ByMutation> for &mut T {
    const WRITES: bool = true;
    type Converted = ();
    type Lock<'a> = Writing<'a>;
    type Value<'a> = &'a mut T;

    #[inline]
    fn convert<'a>(_: &Context<'a>, _: Value<'a>) -> Result<(), Error> {
        Ok(())
    }

    /// Such a result keeps the exclusive borrow, as that of `Mutex::get_mut` does. A view of it would have to
    /// end at the next read.
    fn source(_: Value<'_>) -> Option<Value<'_>> {
        Some(Value::NULL)
    }

    unsafe fn lock<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Writing<'a>, Error> {
        let view = cx.open_record::<T>(value)?.view;
        // SAFETY: passed on to the caller.
        let writing = unsafe { cx.lock(view) }?;
        if writing.root.as_owner().is_some_and(|owner| owner.has_value()) {
            cx.heap().add_pressure(WRITE_BYTES);
        }
        Ok(writing)
    }

    #[inline]
    unsafe fn open<'a>(
        _: &Context<'a>,
        _: Value<'a>,
        (): (),
        writing: &Writing<'a>,
    ) -> Result<&'a mut T, Error> {
        // SAFETY: the place has the view's class, which is a `T`'s, and the lock keeps all else out.
        Ok(unsafe { at_mut(writing.place.address) })
    }
}
