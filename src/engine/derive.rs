//! What the derives' output names. It is no part of the API.

use std::sync::{Mutex, RwLock};

pub use super::host::{Borrowing, Class, Entries, Layout, Lend};
use super::{HandleVisitor, ToGuest};

/// A field that guests do not see, which may hold memory and handles all the same. A method call on a
/// `&&Skipped` takes the first of the traits below that the field's type has.
#[derive(Debug)]
pub struct Skipped<'f, T>(pub &'f T);

/// For a type that converts, perhaps behind a lock.
pub trait Known {
    /// About the memory that it owns.
    fn bytes(&self) -> usize;
    /// Shows its handles.
    fn handles(&self, visitor: &mut HandleVisitor<'_>);
}

/// For any other.
pub trait Unknown {
    /// None that is known.
    fn bytes(&self) -> usize {
        0
    }
    /// Shows none.
    fn handles(&self, _: &mut HandleVisitor<'_>) {}
}

impl<T> Unknown for Skipped<'_, T> {}

impl<T: ToGuest> Known for &Skipped<'_, T> {
    fn bytes(&self) -> usize {
        T::bytes_of(self.0)
    }

    fn handles(&self, visitor: &mut HandleVisitor<'_>) {
        T::handles_of(self.0, visitor);
    }
}

macro_rules! locks {
    ($($lock:ident::$open:ident),*) => {$(
        /// One that is locked shows nothing, so its handles stay roots.
        impl<T: ToGuest> Known for &Skipped<'_, $lock<T>> {
            fn bytes(&self) -> usize {
                self.0.$open().map_or(0, |inner| T::bytes_of(&inner))
            }

            fn handles(&self, visitor: &mut HandleVisitor<'_>) {
                if let Ok(inner) = self.0.$open() {
                    T::handles_of(&inner, visitor);
                }
            }
        }
    )*};
}

locks!(Mutex::try_lock, RwLock::try_read);

#[cfg(all(doctest, feature = "derive"))]
#[doc = include_str!("refusals.md")]
struct Refusals;
