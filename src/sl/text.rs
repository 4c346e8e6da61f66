//! Values as text: in strings, keys and output.

use std::borrow::Cow;

use tuber::Error;
use tuber::nodes::{Context, Kind, Value};

use super::types::Type;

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
#[inline(always)]
pub(super) fn key<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    match cx.text(value) {
        Some(text) => Ok(cx.index_key(text).unwrap_or(value)),
        None if value.kind() == Kind::Int => Ok(value),
        None => key_of_other(cx, value),
    }
}

#[cold]
#[inline(never)]
fn key_of_other<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    key(cx, cx.string(&text(cx, value))?)
}
