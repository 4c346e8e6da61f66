//! Tells a host type's values from others, and opens them.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::members::{HostType, Members};
use crate::diagnostics::Error;
use crate::engine::convert::mismatch;
use crate::heap::{Borrowed, Class, ClassOf, Heap, View};
use crate::nodes::{Context, Value};

#[inline]
pub(in crate::engine) fn class<T: HostType>() -> ClassOf<T> {
    fn describe<T: HostType>(class: &'static Class, heap: &Heap) -> Box<dyn Any + Send> {
        Box::new(Arc::new(Members::<T>::of(ClassOf::new(class), heap)))
    }
    let class = const {
        &Class { id: TypeId::of::<T>(), name: std::any::type_name::<T>, describe: describe::<T> }
    };
    ClassOf::new(class)
}

impl<'a> Context<'a> {
    /// The host's data behind a value.
    ///
    /// # Errors
    /// If the value is no `T`, or was lent to a call that has returned.
    #[inline]
    pub fn borrow<T: HostType>(&self, value: Value<'a>) -> Result<&'a T, Error> {
        match value
            .0
            .as_view()
            .filter(|view| view.is(class::<T>()) && view.member() == View::UNBOUND)
        {
            Some(view) => Ok(self.open(view, class())?.get()),
            None => Err(not_a(std::any::type_name::<T>(), value)),
        }
    }

    /// For a view that is known to be of a `T`.
    #[inline]
    pub(super) fn open<T: HostType>(
        &self,
        view: &'a View,
        class: ClassOf<T>,
    ) -> Result<Borrowed<'a, T>, Error> {
        self.heap().open_view(view, class).ok_or_else(|| expired(view.class()))
    }
}

#[cold]
fn not_a(host_type: &str, found: Value<'_>) -> Error {
    mismatch(&format!("a `{host_type}`"), found)
}

#[cold]
pub(super) fn expired(class: &Class) -> Error {
    Error::guest(format!(
        "A borrowed `{}` is used after the call that it was lent to",
        (class.name)()
    ))
}
