//! The host's functions and types, as guests use them.

mod access;
mod choices;
mod class;
mod function;
mod members;

pub(super) use class::class;
pub use function::HostFunction;
pub use members::{HostType, Members};
