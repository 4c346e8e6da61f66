//! Errors as they are raised. The [interceptor](super::intercept) adds their places and names, which
//! only the stack knows.

use std::fmt;

use tuber::{Context, Error, Value};

use crate::lua::arithmetic::Undefined;

/// What the message of an error still lacks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The place of a level of the stack, unless that is zero or the error is not a string.
    Raised { level: usize },
    /// The number of this argument, and the name of the builtin.
    Argument(usize),
    /// The place of the operation, then the variable to blame, and then `rest`.
    Operation { blame: Blame, rest: &'static str },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Blame {
    Nothing,
    Operand(u8),
    Callee,
}

/// An error of a builtin, at the place of its caller.
#[cold]
pub(crate) fn failure(message: impl Into<String>) -> Error {
    Error::guest(message).caused_by(Fault::Raised { level: 1 })
}

/// What `error(value, level)` raises.
pub(crate) fn raised<'a>(cx: &Context<'a>, value: Value<'a>, level: usize) -> Error {
    Error::guest("").caused_by(Fault::Raised { level }).throwing(cx.keep(value))
}

/// `position` counts from 1.
#[cold]
pub(crate) fn bad_argument(position: usize, reason: impl Into<String>) -> Error {
    Error::guest(reason).caused_by(Fault::Argument(position))
}

#[cold]
pub(crate) fn bad_operation(message: impl Into<String>, blame: Blame) -> Error {
    Error::guest(message).caused_by(Fault::Operation { blame, rest: "" })
}

#[cold]
pub(crate) fn undefined(why: Undefined) -> Error {
    match why {
        Undefined::DivisionByZero => bad_operation("attempt to divide by zero", Blame::Nothing),
        Undefined::ModuloByZero => bad_operation("attempt to perform 'n%0'", Blame::Nothing),
        Undefined::NoInteger(operand) => Error::guest("number").caused_by(Fault::Operation {
            blame: Blame::Operand(operand),
            rest: " has no integer representation",
        }),
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Lua error")
    }
}

impl std::error::Error for Fault {}
