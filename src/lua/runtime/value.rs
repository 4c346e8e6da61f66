//! The runtime's values as Lua sees them: types, coercions, keys and raw equality.

use std::cmp::Ordering;
use std::fmt::Write;

use smallvec::SmallVec;
use tuber::nodes::Kinds;
use tuber::{Context, Error, Kind, Value};

use super::Outcome;
use super::fault::{Blame, bad_operation};
use crate::lua::text::number::{self, Number};

pub(crate) const NUMBERS: Kinds = Kinds::INTEGER.union(Kinds::FLOAT);

/// The kinds whose values equal only themselves.
pub(crate) const BY_IDENTITY: Kinds =
    Kinds::NULL.union(Kinds::BOOL).union(Kinds::FUNCTION).union(Kinds::COROUTINE);

/// The most values that a builtin gives, as in PUC Lua.
pub(crate) const MAX_RESULTS: usize = 999_900;

/// Hash functions take so many bytes at a time. A list of that length needs no memory but the stack.
pub(crate) const MAX_RESULTS_ON_STACK: usize = 64;

pub(crate) fn not_nil() -> Kinds {
    Kinds::ANY - Kinds::NULL
}

/// The name of the value's type, and all the kinds that have it.
pub(crate) fn type_of(value: Value<'_>) -> (&'static str, Kinds) {
    match value.kind() {
        Kind::Null => ("nil", Kinds::NULL),
        Kind::Bool => ("boolean", Kinds::BOOL),
        Kind::Int | Kind::BigInt | Kind::Float => ("number", NUMBERS),
        Kind::String => ("string", Kinds::STRING),
        Kind::Function => ("function", Kinds::FUNCTION),
        Kind::Object => ("table", Kinds::OBJECT),
        Kind::Coroutine => ("thread", Kinds::COROUTINE),
        _ => ("userdata", Kinds::FOREIGN | Kinds::UNDEFINED_FUNCTION | Kinds::TUPLE),
    }
}

#[inline]
pub(crate) fn is_nil(value: Value<'_>) -> bool {
    value.is(Value::NULL)
}

#[inline]
pub(crate) fn is_table(value: Value<'_>) -> bool {
    value.kind() == Kind::Object
}

#[inline]
pub(crate) fn is_function(value: Value<'_>) -> bool {
    value.kind() == Kind::Function
}

/// Whether it is a string, or a number, which stands for one.
#[inline]
pub(crate) fn is_text(value: Value<'_>) -> bool {
    NUMBERS.union(Kinds::STRING).contains(value.kind())
}

/// An integer beyond 64 bits, which only a host can give, counts as a float.
#[inline]
pub(crate) fn as_number(value: Value<'_>) -> Option<Number> {
    value.as_int().map(Number::Int).or_else(|| value.to_float().map(Number::Float))
}

#[inline]
pub(crate) fn from_number<'a>(cx: &Context<'a>, number: Number) -> Value<'a> {
    match number {
        Number::Int(n) => cx.int(n),
        Number::Float(x) => cx.float(x),
    }
}

/// A number, or the one that a string spells.
#[inline]
pub(crate) fn to_number<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Option<Number>, Error> {
    if let Some(number) = as_number(value) {
        return Ok(Some(number));
    }
    let Some(text) = cx.bytes(value)? else { return Ok(None) };
    cx.charge_work(4 * text.len())?;
    Ok(number::parse(text))
}

pub(crate) fn to_integer<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Option<i64>, Error> {
    Ok(to_number(cx, value)?.and_then(Number::to_int))
}

/// A string, or that of a number.
#[inline]
pub(crate) fn to_string<'a>(
    cx: &Context<'a>,
    value: Value<'a>,
) -> Result<Option<Value<'a>>, Error> {
    if value.kind() == Kind::String {
        return Ok(Some(value));
    }
    let Some(number) = as_number(value) else { return Ok(None) };
    let mut digits = SmallVec::<[u8; 32]>::new();
    number::write(&mut digits, number);
    cx.byte_string(&digits).map(Some)
}

/// The bytes of a string, or of a number's.
#[inline]
pub(crate) fn to_bytes<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Option<&'a [u8]>, Error> {
    to_string(cx, value)?.map_or(Ok(None), |string| cx.bytes(string))
}

/// A float with an integer's value is the same key as that integer.
#[inline]
pub(crate) fn as_key<'a>(cx: &Context<'a>, key: Value<'a>) -> Value<'a> {
    key.as_float().and_then(|x| Number::Float(x).to_int()).map_or(key, |n| cx.int(n))
}

#[inline]
pub(crate) fn key_to_store<'a>(cx: &Context<'a>, key: Value<'a>) -> Outcome<'a> {
    match key.as_float() {
        Some(x) if x.is_nan() => Err(bad_operation("table index is NaN", Blame::Nothing)),
        None if is_nil(key) => Err(bad_operation("table index is nil", Blame::Nothing)),
        _ => Ok(as_key(cx, key)),
    }
}

#[inline(always)]
pub(crate) fn raw_get<'a>(cx: &Context<'a>, table: Value<'a>, key: Value<'a>) -> Outcome<'a> {
    Ok(cx.try_get(table, as_key(cx, key))?.unwrap_or(Value::NULL))
}

#[inline(always)]
pub(crate) fn element<'a>(cx: &Context<'a>, table: Value<'a>, index: i64) -> Value<'a> {
    cx.get(table, cx.int(index)).unwrap_or(Value::NULL)
}

pub(crate) fn raw_equal<'a>(cx: &Context<'a>, a: Value<'a>, b: Value<'a>) -> Result<bool, Error> {
    match (a.byte_count(), b.byte_count()) {
        (Some(first), Some(second)) if first != second => Ok(false),
        (None, None) if as_number(a).is_none() => Ok(a.is_alias_of(b)),
        _ => Ok(order(cx, a, b)? == Some(Some(Ordering::Equal))),
    }
}

/// The order of two numbers or two strings, which for a NaN is `Some(None)`.
pub(crate) fn order<'a>(
    cx: &Context<'a>,
    a: Value<'a>,
    b: Value<'a>,
) -> Result<Option<Option<Ordering>>, Error> {
    let (Some(first), Some(second)) = (cx.bytes(a)?, cx.bytes(b)?) else {
        return Ok(as_number(a).zip(as_number(b)).map(|(a, b)| a.compare(b)));
    };
    cx.charge_work(first.len().min(second.len()) / 8)?;
    // Most strings differ at once, which needs no call of `memcmp`.
    Ok(Some(Some(first.first().cmp(&second.first()).then_with(|| first.cmp(second)))))
}

/// What stands for the value's address in messages. `None` for a value that has no identity.
pub(crate) fn address<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Option<String>, Error> {
    // Short strings are copied and shared freely, so equal ones get one address.
    let number = match cx.bytes(value)?.filter(|bytes| bytes.len() <= 40) {
        Some(bytes) => Some(1 << 40 | u64::from(crc32fast::hash(bytes))),
        None if as_number(value).is_some() => None,
        None => cx.identity(value).map(|identity| 0x1000_0000 + 16 * identity),
    };
    Ok(number.map(|number| {
        // `format!` would grow its string several times, and programs make keys of addresses.
        let mut text = String::with_capacity(18);
        _ = write!(text, "{number:#014x}");
        text
    }))
}

/// What `debug.upvalueid` gives: a light userdata.
pub(crate) struct UpvalueId;

/// The data of the userdata that `io` makes.
pub(crate) struct FileHandle(pub(crate) Box<dyn std::any::Any + Send>);
