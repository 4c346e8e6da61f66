//! Lets a guest point at the host's data for as long as that data stays.

use std::fmt;
use std::ops::Deref;

use crate::diagnostics::Error;
use crate::engine::ToGuest;
use crate::engine::host::short_name;
use crate::heap::Lease;
use crate::nodes::{Context, Value};

/// The [`Context`] of a [`ToGuest`](super::ToGuest) conversion, through which a guest can borrow
/// what lives for `'h`. It cannot borrow anything that lives for less:
///
/// ```compile_fail,E0597
/// # use tuber::{Error, HostType, Lender, Members, ToGuest, nodes::Value};
/// # struct Event(i64);
/// # impl HostType for Event { fn describe(_: &mut Members<'_, Self>) {} }
/// struct Seed(i64);
///
/// impl ToGuest for Seed {
///     fn to_guest<'h, 'a>(&'h self, lender: &Lender<'h, 'a>) -> Result<Value<'a>, Error> {
///         let temporary = Event(self.0);
///         temporary.to_guest(lender)
///     }
/// }
/// ```
pub struct Lender<'h, 'a> {
    context: Context<'a>,
    lease: Option<Lease<'h>>,
}

impl<'h, 'a> Lender<'h, 'a> {
    /// Without a lease, it refuses to lend.
    #[inline]
    pub(in crate::engine) fn new(context: &Context<'a>, lease: Option<Lease<'h>>) -> Self {
        Self { context: context.alias(), lease }
    }

    #[inline]
    pub(in crate::engine) fn lease(&self) -> Option<Lease<'h>> {
        self.lease
    }

    /// The view of a record.
    ///
    /// # Errors
    /// If this lender has nothing to lend from.
    #[doc(hidden)]
    #[inline]
    pub fn lend_record<T: ToGuest + Sync>(&self, data: &'h T) -> Result<Value<'a>, Error> {
        self.lend(data).ok_or_else(|| cannot_lend(std::any::type_name::<T>()))
    }
}

#[cold]
fn cannot_lend(type_name: &str) -> Error {
    Error::usage(format!(
        "Cannot lend a `{}` out of a value that is dropped or borrowed mutably",
        short_name(type_name)
    ))
}

impl<'a> Deref for Lender<'_, 'a> {
    type Target = Context<'a>;

    #[inline]
    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}

impl fmt::Debug for Lender<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lender").finish_non_exhaustive()
    }
}
