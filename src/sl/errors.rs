//! SL's run-time error messages.

use tuber::nodes::{Context, Failure, Value, shortened_name};
use tuber::{Error, Location};

use super::text::{display, text};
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
        Some(Type::String) => format!("String \"{}\"", text(cx, value)),
        Some(Type::Function) => format!("Function {}", shortened_name(&text(cx, value))),
        it => format!("{} {}", it.map_or("Type", Type::name), display(cx, value)),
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

pub(super) fn undefined_property(key: &str) -> Error {
    Error::guest(format!("Undefined property: {key}"))
}

pub(super) fn undefined_function<'a>(cx: &Context<'a>, callee: Value<'a>) -> Error {
    Error::guest(format!("Undefined function: {}", shortened_name(&text(cx, callee))))
}
