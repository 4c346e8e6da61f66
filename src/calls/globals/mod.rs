//! An engine's global variables, and the libraries that define some of them on first use.

mod global;
mod library;
mod table;

pub(crate) use global::Global;
pub(crate) use library::Library;
