//! Source text, places in it, and the error that points at them.

mod decode;
mod error;
mod report;
mod source;

pub(crate) use error::shortened;
pub use error::{Error, ErrorKind, Limit, StackEntry};
pub use source::{Location, Source, Span};
