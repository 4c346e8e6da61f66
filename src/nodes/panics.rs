//! Keeps a user's panic from unwinding through the runtime.

use std::any::Any;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::diagnostics::{Error, ErrorKind};

/// Runs a user's code, and turns its panic into an error.
#[inline]
pub(crate) fn catch_panic<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(panic_error(payload)))
}

#[cold]
fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    let text = payload.downcast_ref::<&str>().copied().or_else(owned);
    let message = format!("A Rust function panicked: {}", text.unwrap_or("with no message"));
    if text.is_none() {
        // Dropping a payload of an unknown type could panic again.
        std::mem::forget(payload);
    }
    Error::new(ErrorKind::Panic, message)
}

/// A user's closure. Its last owner may be dropped anywhere in the runtime.
pub(super) struct Shared<F: ?Sized>(Option<Arc<F>>);

impl<F: ?Sized> Shared<F> {
    pub(super) fn new(closure: Arc<F>) -> Self {
        Self(Some(closure))
    }

    #[inline]
    pub(super) fn get(&self) -> &F {
        self.0.as_ref().expect("taken only when dropped")
    }
}

impl<F: ?Sized> Clone for Shared<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// By identity.
impl<F: ?Sized> PartialEq for Shared<F> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.get(), other.get())
    }
}

impl<F: ?Sized> Hash for Shared<F> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::from_ref(self.get()).addr().hash(state);
    }
}

impl<F: ?Sized> Drop for Shared<F> {
    fn drop(&mut self) {
        crate::arena::discard(self.0.take());
    }
}
