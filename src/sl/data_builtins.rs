//! The builtins for objects and strings that rules need, and that the reference does not have.
//!
//! Strings are measured and indexed in characters, from zero.

use std::ops::ControlFlow;

use tuber::Error;
use tuber::nodes::{Context, Kind, Kinds, Operation, Root, Specialization, Steps, Term, Value};

use super::builtin::{keyed, reading};
use super::errors::type_error;
use super::operations::{CACHE_LIMIT, build};
use super::text::{excerpt, key, property, text};

pub(super) fn objects() -> Vec<Root> {
    let remove = keyed("remove", |steps, operands| {
        steps.writing(operands, |cx, operands @ [object, name]| match object.kind() {
            Kind::Object => Ok(cx.remove(object, key(cx, name)?)?.unwrap_or(Value::NULL)),
            _ if object.is_view() => {
                Ok(cx.remove_host_entry(object, key(cx, name)?)?.unwrap_or(Value::NULL))
            }
            _ => Err(type_error(cx, "remove", &operands, None)),
        })
    });

    let has = keyed("has", |steps, operands| steps.reading(operands, has));
    vec![has, reading("keys", keys), length(), remove]
}

pub(super) fn strings() -> Vec<Root> {
    vec![
        reading("substring", substring),
        reading("indexOf", index_of),
        reading("parseInt", |cx, [digits]| {
            let text =
                cx.try_text(digits)?.ok_or_else(|| type_error(cx, "parseInt", &[digits], None))?;
            Ok(cx.parse_integer(text)?.unwrap_or(Value::NULL))
        }),
    ]
}

/// What is no object has no properties, so a rule can ask of a value that may be null.
fn has<'a>(cx: &Context<'a>, [object, name]: [Value<'a>; 2]) -> Result<Value<'a>, Error> {
    let is_present = match cx.host_member_names(object)? {
        Some(names) => {
            let name = text(cx, name)?;
            names.iter().any(|it| *it == name)
        }
        None if object.is_view() => cx.host_entry(object, key(cx, name)?)?.is_some(),
        None => property(cx, object, name)?.is_some(),
    };

    Ok(is_present.into())
}

/// An array of strings: those that spell integers in ascending order, then the rest oldest first.
fn keys<'a>(cx: &Context<'a>, [object]: [Value<'a>; 1]) -> Result<Value<'a>, Error> {
    let (mut keys, mut scratch) = (Vec::new(), cx.charge_bytes(0)?);
    let mut add = |key: Value<'a>| {
        if keys.len() == keys.capacity() {
            let more = (keys.len() / 4).max(16);
            cx.charge_more(&mut scratch, more * size_of::<Value<'_>>())?;
            keys.reserve_exact(more);
        }
        keys.push(if key.kind() == Kind::String { key } else { cx.string(&text(cx, key)?)? });
        Ok(())
    };
    match cx.host_member_names(object)? {
        Some(names) => names.iter().try_for_each(|name| add(cx.string(name)?))?,
        None if object.is_view() => {
            cx.for_each_host_key(object, |key| add(key).map(ControlFlow::Continue))?
        }
        None if object.kind() == Kind::Object => cx.for_each_entry(object, |key, _| add(key))?,
        None => return Err(type_error(cx, "keys", &[object], None)),
    }
    cx.try_new_array(&keys)
}

/// In characters, or -1.
fn index_of<'a>(
    cx: &Context<'a>,
    operands @ [whole, part]: [Value<'a>; 2],
) -> Result<Value<'a>, Error> {
    /// The search takes up to about this long for each byte, where the texts nearly match everywhere.
    const BYTE_NANOSECONDS: usize = 4;
    /// So much is searched between two looks at the limits, unless the part is longer.
    const PIECE_BYTES: usize = 16 << 10;
    let texts = cx.try_text(whole)?.zip(cx.try_text(part)?);
    let (mut rest, part) = texts.ok_or_else(|| type_error(cx, "indexOf", &operands, None))?;
    let mut passed = 0;
    while rest.len() >= part.len() {
        // A match that starts in this piece may end in the next.
        let piece = &rest[..rest.ceil_char_boundary(PIECE_BYTES.max(part.len()))];
        let searched = &rest[..rest.ceil_char_boundary(piece.len() + part.len())];
        cx.burn_fuel(searched.len() / 16)?;
        cx.charge_work(searched.len().saturating_mul(BYTE_NANOSECONDS))?;
        if let Some(found) = searched.find(part) {
            return Ok(cx.int((passed + searched[..found].chars().count()) as i64));
        }
        passed += piece.chars().count();
        rest = &rest[piece.len()..];
    }
    Ok(cx.int(-1))
}

/// The characters of a string, the elements of an array, or the properties of anything else.
fn length() -> Root {
    let of = |name, kinds, measure: fn(&mut Steps, Term) -> Term| {
        Specialization::new(name, move |steps| {
            let [value] = steps.expect_operands([kinds]);
            measure(steps, value)
        })
    };
    let others = Kinds::ANY.without(Kinds::STRING | Kinds::OBJECT);
    let operation = Operation::builder("length", 1)
        .with(of("string", Kinds::STRING, Steps::character_count))
        .with(of("object", Kinds::OBJECT, Steps::length))
        .with(Specialization::cached("host list", CACHE_LIMIT, |miss| {
            let list = miss.operand(0);
            miss.host_length(list)
        }))
        .with(of("other", others, |steps, value| steps.reading([value], count_members)));
    Root::builtin(&build(operation)).expect("its arity is fixed")
}

fn count_members<'a>(cx: &Context<'a>, [value]: [Value<'a>; 1]) -> Result<Value<'a>, Error> {
    let count = cx.host_length(value)?.or(cx.host_member_names(value)?.map(|names| names.len()));
    count.map(|count| cx.int(count as i64)).ok_or_else(|| type_error(cx, "length", &[value], None))
}

/// From `start` up to `end`, or to the string's end if `end` is null.
fn substring<'a>(cx: &Context<'a>, operands: [Value<'a>; 3]) -> Result<Value<'a>, Error> {
    let [whole, start, end] = operands;
    let is_integer = |value: Value<'a>| matches!(value.kind(), Kind::Int | Kind::BigInt);
    let is_open = end.kind() == Kind::Null;
    let length =
        cx.character_count(whole)?.filter(|_| is_integer(start) && (is_open || is_integer(end)));
    let length = length.ok_or_else(|| type_error(cx, "substring", &operands, None))?;
    let index = |index: Value<'a>| usize::try_from(index.as_int()?).ok();
    let range = index(start).zip(if is_open { Some(length) } else { index(end) });
    let part = range.map(|(start, end)| cx.substring(whole, start..end)).transpose()?;
    part.flatten().ok_or_else(|| {
        let (start, end) =
            (excerpt(cx, start), if is_open { "the end".into() } else { excerpt(cx, end) });
        Error::guest(format!("substring: no range from {start} to {end} in {length} characters"))
    })
}
