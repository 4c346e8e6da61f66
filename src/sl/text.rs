//! Values as text: in strings, keys and output.

use std::borrow::Cow;

use tuber::Error;
use tuber::nodes::{Context, Kind, Value, shortened_name};

use super::types::Type;

/// How much of a value a message shows.
const EXCERPT_BYTES: usize = 250;

/// What `+` appends, and the key that a value stands for.
pub(super) fn text<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Cow<'a, str>, Error> {
    if let Some(text) = cx.try_text(value)? {
        return Ok(text.into());
    }
    Ok(cx.try_integer_text(value)?.map_or_else(|| text_of_other(value), Cow::from))
}

/// For a value that is neither a string nor an integer.
fn text_of_other(value: Value<'_>) -> Cow<'static, str> {
    match (value.as_bool(), value.as_float()) {
        (Some(true), _) => "true".into(),
        (Some(false), _) => "false".into(),
        (_, Some(float)) => format!("{float:?}").into(),
        _ if value.kind() == Kind::Null => "NULL".into(),
        _ => value.function_name().map_or("[foreign object]".into(), Cow::from),
    }
}

/// The same for a message, which shortens a long one.
pub(super) fn excerpt<'a>(cx: &Context<'a>, value: Value<'a>) -> String {
    cx.excerpt(value, EXCERPT_BYTES)
        .unwrap_or_else(|| shortened_name(&text_of_other(value)).into_owned())
}

/// What `print` and `println` show of an object or a type, in place of its text.
pub(super) fn label(value: Value<'_>) -> Option<&'static str> {
    let object = || Type::of(value).filter(|&it| it == Type::Object);
    value.as_foreign::<Type>().copied().or_else(object).map(Type::name)
}

/// What `print` and `println` show.
pub(super) fn display<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Cow<'a, str>, Error> {
    label(value).map_or_else(|| text(cx, value), |label| Ok(label.into()))
}

pub(super) fn print_line<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<(), Error> {
    cx.write(&display(cx, value)?)?;
    cx.write("\n")
}

/// The runtime's key for a property. SL's keys are texts; those that spell an integer are kept
/// as that integer, so that objects serve as dense arrays.
#[inline(always)]
pub(super) fn key<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    match cx.try_text(value)? {
        Some(text) => Ok(cx.index_key(text).unwrap_or(value)),
        None if value.kind() == Kind::Int => Ok(value),
        None => key_of_other(cx, value),
    }
}

#[cold]
#[inline(never)]
fn key_of_other<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Value<'a>, Error> {
    key(cx, cx.string(&text(cx, value)?)?)
}

/// The value of `object[name]`, if there is one.
#[inline(always)]
pub(super) fn property<'a>(
    cx: &Context<'a>,
    object: Value<'a>,
    name: Value<'a>,
) -> Result<Option<Value<'a>>, Error> {
    cx.try_get(object, key(cx, name)?)
}
