//! Lets a guest point at the host's data for as long as that data stays.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use crate::diagnostics::Error;
use crate::engine::host::{HostType, class};
use crate::heap::{Tenure, View};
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
    tenure: Option<NonNull<Tenure>>,
    /// `'h` must not shrink.
    host: PhantomData<*mut &'h ()>,
}

impl<'h, 'a> Lender<'h, 'a> {
    /// # Safety
    /// All that is lent through it for `'h` must stay, borrowed, for as long as `tenure` lasts,
    /// and the lender must not outlive the reference to it.
    #[inline]
    pub(in crate::engine) unsafe fn new(context: &Context<'a>, tenure: Option<&Tenure>) -> Self {
        Self { context: context.alias(), tenure: tenure.map(NonNull::from), host: PhantomData }
    }

    /// One that refuses to lend.
    #[inline]
    pub(super) fn copying(context: &Context<'a>) -> Self {
        Self { context: context.alias(), tenure: None, host: PhantomData }
    }

    #[inline]
    pub(super) fn lend<T: HostType>(&self, data: &'h T) -> Result<Value<'a>, Error> {
        let Some(tenure) = self.tenure else {
            let name = std::any::type_name::<T>();
            return Err(Error::usage(format!(
                "Cannot lend a `{name}` out of a value that is dropped"
            )));
        };
        // SAFETY: by the contract of `new`.
        let (tenure, data) = (unsafe { tenure.as_ref() }.clone(), NonNull::from(data).cast());
        let view = View { class: class::<T>(), data, tenure, member: View::UNBOUND };
        Ok(Value::new(self.heap().view(view)))
    }
}

/// Gives the guest `owner`, as the value that `borrow` finds in it.
pub(super) fn give<'a, O: Send + 'static, T: HostType>(
    context: &Context<'a>,
    owner: O,
    borrow: fn(&O) -> &T,
) -> Result<Value<'a>, Error> {
    let bytes = size_of::<T>().saturating_add(borrow(&owner).heap_bytes());
    context.world().check_request(bytes)?;
    let (tenure, owner) = Tenure::own(owner, bytes);
    // SAFETY: the tenure keeps the owner in its place and never borrows it mutably, and only what
    // is borrowed from the owner is lent.
    unsafe { Lender::new(context, Some(&tenure)).lend(borrow(owner.as_ref())) }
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
