//! Values as text: in strings, keys, output and messages.

use std::borrow::Cow;

use tuber::nodes::{Context, Failure, Kind, Value};
use tuber::{Error, Location};

use super::state::Type;

/// What `+` appends, and the key that a value stands for.
pub(super) fn text<'a>(cx: &Context<'a>, value: Value<'a>) -> Cow<'a, str> {
    if let Some(text) = cx.text(value) {
        return text.into();
    }
    let number = || value.integer_text().or_else(|| value.as_float().map(|it| format!("{it:?}")));
    match value.as_bool() {
        Some(true) => "true".into(),
        Some(false) => "false".into(),
        None if value.kind() == Kind::Null => "NULL".into(),
        None => {
            number().or_else(|| value.function_name()).map_or("[foreign object]".into(), Cow::from)
        }
    }
}

/// What `print` and `println` show.
pub(super) fn display<'a>(cx: &Context<'a>, value: Value<'a>) -> Cow<'a, str> {
    match (value.as_foreign::<Type>(), Type::of(value)) {
        (Some(&it), _) | (_, Some(it @ Type::Object)) => it.name().into(),
        _ => text(cx, value),
    }
}

pub(super) fn print_line<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<(), Error> {
    cx.write(&display(cx, value))?;
    cx.write("\n")
}

/// The runtime's key for a property. SL's keys are texts; those that spell an integer are kept
/// as that integer, so that objects serve as dense arrays.
#[inline]
pub(super) fn key<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    match cx.text(value) {
        Some(text) => Ok(cx.index_key(text).unwrap_or(value)),
        None if value.kind() == Kind::Int => Ok(value),
        None => key(cx, cx.string(&text(cx, value))?),
    }
}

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
    Error::guest(format!("Undefined function: {}", text(cx, callee)))
}
