//! The host's functions and types, as guests use them.

mod access;
mod choices;
mod function;
mod members;

pub use function::HostFunction;
pub(super) use members::class;
pub use members::{HostType, Members};
