//! Conversions between Rust's values and guests'.

#[cfg(feature = "serde")]
mod deserialize;
#[cfg(feature = "serde")]
mod failure;
mod from_guest;
#[cfg(feature = "serde")]
mod guesses;
mod host_map;
mod lender;
mod reader;
#[cfg(feature = "serde")]
mod serialize;
mod to_guest;

pub use from_guest::FromGuest;
pub(super) use from_guest::mismatch;
pub use lender::Lender;
pub use reader::Reader;
pub use to_guest::ToGuest;

/// Converts a value through its `Serialize` or `Deserialize`, which copies it.
///
/// Structs and maps are objects, sequences and tuples are arrays, and `None` and `()` are null. A
/// unit variant is its name, and any other variant an object with its name as the one key.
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
}
