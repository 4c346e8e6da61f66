//! Conversions between Rust's values and guests'.

mod boxes;
mod collections;
#[cfg(feature = "serde")]
mod deserialize;
#[cfg(feature = "serde")]
mod failure;
mod from_guest;
#[cfg(feature = "serde")]
mod guesses;
mod host_map;
#[cfg(feature = "serde")]
mod json;
mod lender;
mod nulls;
mod reader;
#[cfg(feature = "serde")]
mod serialize;
mod to_guest;
mod tuples;

pub use from_guest::FromGuest;
pub(super) use from_guest::{mismatch, unassignable};
pub use lender::Lender;
pub use reader::Reader;
pub use to_guest::ToGuest;
pub(super) use to_guest::assignable;

/// Converts a value through its `Serialize` or `Deserialize`, which copies it.
///
/// Structs and maps are objects, sequences and tuples are arrays, and `None` and `()` are null. A
/// unit variant is its name, and any other variant an object with its name as the one key.
///
/// The copy of a borrowed one, such as a field of a host type, is a read-only view, since a write to it would be lost.
///
/// In Lua a null is nil, and its table remembers it for the way back. So does an empty table that it is a
/// list or a map.
///
/// ```
/// use tuber::{Engine, Serde, Source, sl};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Cart { total: i64 }
///
/// let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("a.sl", "function halve(c) { c.total = c.total / 2; return c; }"))?)?;
/// let halve = engine.function::<(Serde<Cart>,), Serde<Cart>>("halve")?;
/// assert_eq!(halve.call(&mut engine, (Serde(Cart { total: 84 }),))?.0.total, 42);
/// # Ok::<(), tuber::Error>(())
/// ```
#[cfg(feature = "serde")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

/// Tells apart, for the compiler's inference, the ways in which a value crosses the boundary.
pub(super) mod passing {
    /// The value is moved or copied.
    #[derive(Debug)]
    pub enum ByValue {}
    /// The value is borrowed.
    #[derive(Debug)]
    pub enum ByReference {}
    /// The value is borrowed, and has lifetimes of its own.
    #[derive(Debug)]
    pub enum ByBorrowing {}
    /// The value is borrowed mutably.
    #[derive(Debug)]
    pub enum ByMutation {}
    /// The value is in a `Result`.
    #[derive(Debug)]
    pub struct Fallible<M>(M);
}
