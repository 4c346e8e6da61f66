//! An engine's global variables, and the libraries that define some of them on first use.

mod global;
mod table;

pub(crate) use global::Global;
pub(crate) use table::{Globals, Library};
