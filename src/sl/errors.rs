//! SL's run-time error messages.

use tuber::nodes::{Context, Failure, Value};
use tuber::{Error, Location};

use super::text::{excerpt, label};
use super::types::Type;

/// `operation` does not apply to the operands. A builtin's error has no place in its message.
pub(super) fn type_error<'a>(
    cx: &Context<'a>,
    operation: &str,
    operands: &[Value<'a>],
    location: Option<&Location>,
) -> Error {
    let describe = |&value: &Value<'a>| match Type::of(value) {
        Some(Type::Null) => "NULL".to_owned(),
        Some(Type::String) => format!("String \"{}\"", excerpt(cx, value)),
        it => format!(
            "{} {}",
            it.map_or("Type", Type::name),
            label(value).map_or_else(|| excerpt(cx, value), str::to_owned)
        ),
    };
    let operands = operands.iter().map(describe).collect::<Vec<_>>().join(", ");
    let place = location.map(|location| format!(" at {location}")).unwrap_or_default();
    Error::guest(format!("Type error{place}: operation \"{operation}\" not defined for {operands}"))
}

pub(super) fn operator_error<'a>(
    cx: &Context<'a>,
    operator: &str,
    failure: &Failure<'_, 'a>,
) -> Error {
    type_error(cx, operator, failure.operands(), Some(failure.location()))
}

/// What `error(value)` fails with.
pub(super) fn raised<'a>(cx: &Context<'a>, value: Value<'a>) -> Error {
    /// Here the value is the whole message, so more of it is shown.
    const MAX_BYTES: usize = 2000;
    let message = label(value).map(str::to_owned).or_else(|| cx.excerpt(value, MAX_BYTES));
    Error::guest(message.unwrap_or_else(|| excerpt(cx, value))).throwing(cx.keep(value))
}

pub(super) fn undefined_property(key: &str) -> Error {
    Error::guest(format!("Undefined property: {key}"))
}

pub(super) fn undefined_function<'a>(cx: &Context<'a>, callee: Value<'a>) -> Error {
    Error::guest(format!("Undefined function: {}", excerpt(cx, callee)))
}
