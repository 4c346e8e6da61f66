//! What running Lua code needs besides its operations: values, metatables, errors and the stack.

// A module imports only from those above it.
pub(crate) mod event;

pub(crate) mod parts;
pub(crate) mod state;

pub(crate) mod fault;

pub(crate) mod buffer;

pub(crate) mod value;

pub(crate) mod literals;

pub(crate) mod meta;

pub(crate) mod arguments;

pub(crate) mod prototype;

pub(crate) mod builtin;

pub(crate) mod levels;

pub(crate) mod traceback;

pub(crate) mod intercept;

pub(crate) mod hooks;

use tuber::{Error, Value};

/// A value, or a list of them.
pub(crate) type Outcome<'a> = Result<Value<'a>, Error>;
