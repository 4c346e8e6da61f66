//! Hands a value of the host's over to the heap.

use std::sync::Arc;

use super::class::{Place, address_of, class_of};
use super::members::{HandleVisitor, HostType};
use super::open::Origin;
use crate::diagnostics::Error;
use crate::engine::ToGuest;
use crate::heap::{Handle, Lease, Loan, Owned, Owner, Word};
use crate::nodes::{Context, Value};

#[repr(transparent)]
struct Sole<T>(T);

impl<T: ToGuest + Send> Owned for Sole<T> {
    fn bytes(&self) -> usize {
        size_of::<T>().saturating_add(T::bytes_of(&self.0))
    }

    fn trace(&self, visit: &mut dyn FnMut(&Handle)) {
        T::handles_of(&self.0, &mut HandleVisitor(visit));
    }

    fn sharing(&self) -> Option<(usize, usize)> {
        None
    }
}

impl<T: HostType> Owned for Arc<T> {
    fn bytes(&self) -> usize {
        size_of::<T>().saturating_add(self.heap_bytes())
    }

    fn trace(&self, visit: &mut dyn FnMut(&Handle)) {
        self.handles(&mut HandleVisitor(visit));
    }

    fn sharing(&self) -> Option<(usize, usize)> {
        Some((Self::as_ptr(self).addr(), Self::strong_count(self) + Self::weak_count(self)))
    }
}

/// The guest can write to it.
pub(in crate::engine) fn give<'a, T: HostType>(
    cx: &Context<'a>,
    value: T,
) -> Result<Value<'a>, Error> {
    let (place, owner) = hand_over(cx, value)?;
    // SAFETY: the owner has the value to itself, and the view keeps that alive.
    Ok(unsafe { cx.view_of(place, Origin::Path { parent: owner, step: Word::NULL }) })
}

/// For a copy of a list or a map that the host keeps, where a write would be lost.
#[cfg(feature = "serde")]
pub(in crate::engine) fn give_read_only<'a, T: ToGuest + Send + Sync + 'static>(
    cx: &Context<'a>,
    value: T,
) -> Result<Value<'a>, Error> {
    const { assert!(T::LAYOUT.0.has_views()) };
    let (place, owner) = hand_over(cx, value)?;
    // SAFETY: the value stays while the owner lives, and no view of it has a path to write by.
    Ok(unsafe { cx.view_of(place, Origin::Shared(Lease::new(Loan::ENDLESS, owner))) })
}

/// Returns where the value is now, and its owner's cell.
fn hand_over<T: ToGuest + Send + 'static>(
    cx: &Context<'_>,
    value: T,
) -> Result<(Place, Word), Error> {
    let (value, class) = (Sole(value), class_of::<T>());
    let bytes = value.bytes();
    cx.world().charge(0, bytes)?;
    let owner = Owner::of_given(value, bytes, |value| {
        [class.address(), value.as_ptr().expose_provenance()]
    });
    Ok((Place { class, address: owner.origin[1] }, cx.heap().add_owner(owner)))
}

pub(in crate::engine) fn give_shared<'a, T: HostType>(
    cx: &Context<'a>,
    value: Arc<T>,
) -> Result<Value<'a>, Error> {
    let (place, bytes) =
        (Place { class: class_of::<T>(), address: address_of::<T>(&value) }, value.bytes());
    cx.world().charge(0, bytes)?;
    let owner = cx.heap().add_owner(Owner::of_given(value, bytes, |_| [0; 2]));
    // SAFETY: the value stays, and cannot be borrowed mutably, while the owner lives.
    Ok(unsafe { cx.view_of(place, Origin::Shared(Lease::new(Loan::ENDLESS, owner))) })
}
