//! Turns a function's syntax into a tree of nodes.
//!
//! A *list* node gives all the values of an expression such as a call: as a tuple, or as the value itself
//! if there is one. Only temporaries hold lists.

// A module imports only from those above it.
mod translator;

// Each adds its methods to `Translator`.
mod assignments;
mod blocks;
mod calls;
mod data;
mod expressions;
mod functions;
mod loops;
mod tables;

pub(crate) use functions::{chunk_entry, hooked_builtin, mark_builtin};
pub(crate) use translator::{Declared, Prelude, Unit};
