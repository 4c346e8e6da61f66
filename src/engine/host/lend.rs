//! Makes the first view of what the host lends: an argument, a result, or a field that is a reference.

use super::class::{Class, Form, Hop, Place, Reach, address_of, address_of_mut, class_of};
use super::lists::{Extent, List, span_of_slice, span_of_vector};
use super::members::HandleVisitor;
use super::open::Origin;
use crate::diagnostics::Error;
use crate::engine::convert::passing::{ByReference, ByValue};
use crate::engine::convert::unassignable;
use crate::engine::{Call, Engine};
use crate::engine::{Lender, Reader, ToGuest};
use crate::heap::{Kind, Lease, Owner, Word, lending};
use crate::nodes::Value;
use crate::vm::Machine;

/// The type of a field that a guest reads in place: a [`ToGuest`], or a reference to one, perhaps in an
/// `Option` or a `Vec`. The compiler infers `M`.
///
/// # Safety
/// The class must describe this type.
#[diagnostic::on_unimplemented(
    message = "a guest cannot read a field of type `{Self}`",
    note = "derive `HostType` or implement `ToGuest` for it, or mark the field `#[host(skip)]`"
)]
#[allow(missing_docs, reason = "these are as in `ToGuest`")]
pub unsafe trait Lend<M>: Sized {
    fn class() -> &'static Class;

    fn from_assigned<'a>(_: Value<'a>, _: &Reader<'a>) -> Result<Self, Error> {
        Err(unassignable::<Self>())
    }

    fn bytes_of(_: &Self) -> usize {
        0
    }

    fn handles_of(_: &Self, _: &mut HandleVisitor<'_>) {}
}

// SAFETY: that is the type's own class.
unsafe impl<T: ToGuest + Sync> Lend<ByValue> for T {
    #[inline]
    fn class() -> &'static Class {
        class_of::<T>()
    }

    fn from_assigned<'a>(value: Value<'a>, reader: &Reader<'a>) -> Result<Self, Error> {
        <T as ToGuest>::from_assigned(value, reader)
    }

    #[inline]
    fn bytes_of(this: &Self) -> usize {
        <T as ToGuest>::bytes_of(this)
    }

    #[inline]
    fn handles_of(this: &Self, visitor: &mut HandleVisitor<'_>) {
        <T as ToGuest>::handles_of(this, visitor);
    }
}

macro_rules! lend_references {
    ($($type:ty => $form:expr;)*) => {$(
        // SAFETY: each form is written for its type.
        unsafe impl<'r, T: ToGuest + Sync> Lend<ByReference> for $type {
            fn class() -> &'static Class {
                const { &Class::of_form::<Self>($form) }
            }
        }
    )*};
}

lend_references! {
    &'r T => Form::Pointer(class_of::<T>, Reach::read_only(Hop::Load));
    &'r [T] => Form::List(List::contiguous::<Self, T, ByValue>(Extent::Elsewhere(span_of_slice::<T>)));
    Vec<&'r T> => Form::List(List::contiguous::<Self, &T, ByReference>(Extent::Elsewhere(span_of_vector::<&T>)));
    Option<&'r T> => Form::Pointer(<&T as Lend<ByReference>>::class, Reach::read_only(Hop::call(Self::as_ref)));
    Option<&'r [T]> => Form::Pointer(<&[T] as Lend<ByReference>>::class, Reach::read_only(Hop::call(Self::as_ref)));
}

/// What the host can pass to a guest, as an argument or as a function's result.
pub trait Pass<M>: Sized {
    /// Whether it needs a lease.
    const LENDS: bool = true;

    fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h;

    /// As a function's results.
    #[inline]
    fn pass_results<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        self.pass(lender)
    }

    /// The class of what the guest gets a view of, if it does.
    fn viewed() -> Option<&'static Class>;
}

impl<T: ToGuest> Pass<ByValue> for T {
    const LENDS: bool = false;

    #[inline]
    fn pass<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        self.into_guest(lender)
    }

    #[inline]
    fn pass_results<'h, 'a>(self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
    where
        Self: 'h,
    {
        T::results_of(self, lender)
    }

    fn viewed() -> Option<&'static Class> {
        Some(class_of::<T>())
    }
}

macro_rules! pass_references {
    ($($type:ty, [$($bounds:tt)*], $class:expr, |$argument:ident, $lender:ident| $body:expr;)*) => {$(
        impl<T: $($bounds)*> Pass<ByReference> for $type {
            #[inline]
            fn pass<'h, 'a>(self, $lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error>
            where
                Self: 'h,
            {
                let $argument = self;
                $body
            }

            fn viewed() -> Option<&'static Class> {
                Some($class)
            }
        }
    )*};
}

pass_references! {
    &T, [ToGuest], class_of::<T>(), |value, lender| T::to_guest(value, lender);
    &[T], [ToGuest + Sync], <&[T]>::class(), |slice, lender| slice.to_guest(lender);
    Option<&T>, [ToGuest], class_of::<T>(), |value, lender| {
        value.map_or(Ok(Value::NULL), |value| T::to_guest(value, lender))
    };
    Option<&[T]>, [ToGuest + Sync], <&[T]>::class(), |slice, lender| {
        slice.map_or(Ok(Value::NULL), |slice| slice.to_guest(lender))
    };
}

/// Runs `work` with a lease that ends when this returns or unwinds.
#[inline(always)]
pub(in crate::engine) fn with_lease<'h, R>(
    machine: &mut Machine,
    work: impl FnOnce(&mut Machine, Lease<'h>) -> R,
) -> R {
    let loan = machine.world.heap.new_loan();
    // SAFETY: `'h` outlives this call, as any parameter does, and the loan does not.
    let lease = unsafe { Lease::new(loan, Word::NULL) };
    lending(
        machine,
        loan,
        #[inline(always)]
        |machine| work(machine, lease),
    )
}

/// A call whose start gets a lease that lasts whenever the call is running.
pub(in crate::engine) fn lending_call<'h, R>(
    engine: &'h mut Engine,
    start: impl FnOnce(&mut Machine, Lease<'h>) -> Word + Send + 'h,
    finish: fn(&mut Machine, Word) -> Result<R, Error>,
) -> Call<'h, R> {
    // SAFETY: the loan lasts only while the call is polled, which takes `'h` to be alive.
    Call::new(
        engine,
        |machine, loan| start(machine, unsafe { Lease::new(loan, Word::NULL) }),
        finish,
    )
}

impl<'h, 'a> Lender<'h, 'a> {
    /// A view of a list, a map or a record. `None` for anything else, and without a lease.
    #[inline]
    pub(in crate::engine) fn lend<T: ToGuest + Sync>(&self, data: &'h T) -> Option<Value<'a>> {
        let lease = self.lease().filter(|_| const { T::LAYOUT.0.has_views() })?;
        let place = Place { class: class_of::<T>(), address: address_of(data) };
        // SAFETY: the data is borrowed for as long as the lease asks, and that is its class's form.
        Some(unsafe { self.view_of_form(place, const { &T::LAYOUT.0 }, Origin::Shared(lease)) })
    }

    #[inline]
    pub(in crate::engine) fn lend_slice<T: ToGuest + Sync>(
        &self,
        slice: &'h [T],
    ) -> Option<Value<'a>> {
        let place = Place { class: <&[T]>::class(), address: address_of(&slice) };
        // SAFETY: as above. The view has the address of the elements, and not that of the reference.
        Some(unsafe { self.view_of(place, Origin::Shared(self.lease()?)) })
    }

    /// # Safety
    /// Whatever is lent through the result must stay for as long as this lender's lease asks.
    #[inline]
    pub(super) unsafe fn with_any_lifetime<'x>(&self) -> Lender<'x, 'a> {
        // SAFETY: passed on to the caller.
        Lender::new(self, self.lease().map(|lease| unsafe { Lease::new(lease.loan, lease.owner) }))
    }
}

/// A view through which the guest can write.
pub(in crate::engine) fn lend_mutably<'h, 'a, T: ToGuest + Send + Sync>(
    data: &'h mut T,
    lender: &Lender<'h, 'a>,
) -> Result<Value<'a>, Error> {
    let loan = lender.lease().expect("a call with such an argument lends").loan;
    let place = Place { class: class_of::<T>(), address: address_of_mut(data) };
    let owner =
        lender.heap().add_owner(Owner::of_lent(loan, [place.class.address(), place.address]));
    // SAFETY: the data is borrowed exclusively for as long as the loan lasts.
    let value = unsafe { lender.show(place, Origin::Path { parent: owner, step: Word::NULL }) }?;
    if value.kind() == Kind::Object {
        let name = super::short_name(std::any::type_name::<T>());
        return Err(Error::usage(format!(
            "A guest gets a copy of a `{name}`, so it cannot change one"
        )));
    }
    Ok(value)
}
