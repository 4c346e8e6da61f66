//! The builtins for objects and strings that rules need, and that the reference does not have.
//!
//! Strings are measured and indexed in characters, from zero.

use tuber::Error;
use tuber::nodes::{Context, Kind, Root, Value};

use super::builtin::{builtin, keyed, reading};
use super::errors::type_error;
use super::text::{key, text};

pub(super) fn objects() -> Vec<Root> {
    let remove = keyed("remove", |steps, operands| {
        steps.writing(operands, |cx, operands @ [object, name]| match object.kind() {
            Kind::Object => Ok(cx.remove(object, key(cx, name)?).unwrap_or(Value::NULL)),
            _ => Err(type_error(cx, "remove", &operands, None)),
        })
    });
    let length = builtin("length", |steps, operands| steps.writing(operands, length));
    let has = keyed("has", |steps, operands| steps.reading(operands, has));
    vec![has, reading("keys", keys), length, remove]
}

pub(super) fn strings() -> Vec<Root> {
    vec![
        reading("substring", substring),
        reading("indexOf", |cx, operands @ [whole, part]| {
            let texts = cx.text(whole).zip(cx.text(part));
            let (whole, part) = texts.ok_or_else(|| type_error(cx, "indexOf", &operands, None))?;
            Ok(cx.int(whole.find(part).map_or(-1, |at| whole[..at].chars().count() as i64)))
        }),
        reading("parseInt", |cx, [digits]| {
            let text =
                cx.text(digits).ok_or_else(|| type_error(cx, "parseInt", &[digits], None))?;
            Ok(cx.parse_integer(text)?.unwrap_or(Value::NULL))
        }),
    ]
}

/// What is no object has no properties, so a rule can ask of a value that may be null.
fn has<'a>(cx: &Context<'a>, [object, name]: [Value<'a>; 2]) -> Result<Value<'a>, Error> {
    let is_present = match cx.host_member_names(object)? {
        Some(names) => names.iter().any(|it| *it == text(cx, name)),
        None => cx.get(object, key(cx, name)?).is_some(),
    };
    Ok(is_present.into())
}

/// An array of strings: those that spell integers in ascending order, then the rest oldest first.
fn keys<'a>(cx: &Context<'a>, [object]: [Value<'a>; 1]) -> Result<Value<'a>, Error> {
    let as_string = |(key, _): (Value<'a>, _)| match key.kind() {
        Kind::String => Ok(key),
        _ => cx.string(&text(cx, key)),
    };
    let keys: Result<Vec<_>, _> = match (object.kind(), cx.host_member_names(object)?) {
        (Kind::Object, _) => cx.entries(object).into_iter().map(as_string).collect(),
        (_, Some(names)) => names.iter().map(|name| cx.string(name)).collect(),
        _ => Err(type_error(cx, "keys", &[object], None)),
    };
    Ok(cx.new_array(&keys?))
}

/// The characters of a string, the elements of an array, or the properties of anything else.
fn length<'a>(cx: &mut Context<'a>, [value]: [Value<'a>; 1]) -> Result<Value<'a>, Error> {
    let length = match value.kind() {
        Kind::String => cx.character_count(value),
        Kind::Object => cx.array_length(value).or_else(|| cx.entry_count(value)),
        _ => cx.host_member_names(value)?.map(|names| names.len()),
    };
    length.map(|it| cx.int(it as i64)).ok_or_else(|| type_error(cx, "length", &[value], None))
}

/// From `start` up to `end`, or to the string's end if `end` is null.
fn substring<'a>(cx: &Context<'a>, operands: [Value<'a>; 3]) -> Result<Value<'a>, Error> {
    let [whole, start, end] = operands;
    let is_integer = |value: Value<'a>| matches!(value.kind(), Kind::Int | Kind::BigInt);
    let is_open = end.kind() == Kind::Null;
    let length =
        cx.character_count(whole).filter(|_| is_integer(start) && (is_open || is_integer(end)));
    let length = length.ok_or_else(|| type_error(cx, "substring", &operands, None))?;
    let index = |index: Value<'a>| usize::try_from(index.as_int()?).ok();
    let range = index(start).zip(if is_open { Some(length) } else { index(end) });
    let part =
        range.and_then(|(start, end)| cx.characters(whole, start..end)).ok_or_else(|| {
            let (start, end) =
                (text(cx, start), if is_open { "the end".into() } else { text(cx, end) });
            Error::guest(format!(
                "substring: no range from {start} to {end} in {length} characters"
            ))
        })?;
    cx.string(part)
}
