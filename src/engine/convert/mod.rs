//! Conversions between Rust's values and guests'.

#[cfg(feature = "serde")]
mod deserialize;
mod from_guest;
mod lender;
#[cfg(feature = "serde")]
mod serialize;
mod to_guest;

pub(super) use from_guest::mismatch;
pub use from_guest::{FromGuest, Reader};
pub use lender::Lender;
pub use to_guest::ToGuest;

/// Converts a value through its `Serialize` or `Deserialize`, which copies it.
///
/// Structs and maps are objects, sequences and tuples are arrays, and `None` and `()` are null. A
/// unit variant is its name, and any other variant an object with its name as the one key.
#[cfg(feature = "serde")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

/// Tells apart, for the compiler's inference, the ways in which a value crosses the boundary.
pub(super) mod passing {
    /// The value is moved or copied.
    pub enum ByValue {}
    /// The value is borrowed.
    pub enum ByReference {}
}
