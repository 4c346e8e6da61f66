//! Lets a guest point at the host's data for as long as that data stays.

use std::fmt;
use std::ops::Deref;

use crate::diagnostics::Error;
use crate::engine::host::{HostType, class};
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
    pub(super) fn lend<T: HostType>(&self, data: &'h T) -> Result<Value<'a>, Error> {
        let Some(lease) = self.lease else {
            let name = std::any::type_name::<T>();
            return Err(Error::usage(format!(
                "Cannot lend a `{name}` out of a value that is dropped"
            )));
        };
        Ok(Value::new(self.heap().lend(lease, data, class::<T>())))
    }
}

/// Gives the guest `owner`, as the value that `borrow` finds in it.
pub(super) fn give<'a, O: Send + 'static, T: HostType>(
    context: &Context<'a>,
    owner: O,
    borrow: fn(&O) -> &T,
) -> Result<Value<'a>, Error> {
    let bytes = size_of::<T>().saturating_add(borrow(&owner).heap_bytes());
    context.world().charge(0, bytes)?;
    Ok(Value::new(context.heap().take_over(owner, bytes, borrow, class::<T>())))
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
