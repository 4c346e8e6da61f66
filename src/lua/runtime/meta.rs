//! Metatables: finds metamethods, and follows chains of them as far as no guest code must run.

use std::borrow::Cow;

use smallvec::SmallVec;
use tuber::nodes::Weakness;
use tuber::{Context, Error, Kind, Value};

use super::Outcome;
use super::buffer::joined;
use super::event::Event;
use super::fault::{Blame, bad_operation};
use super::parts::Parts;
use super::state::{State, event_key, internal, metatable_of_type};
use super::value::{
    FileHandle, UpvalueId, address, as_key, is_function, is_nil, is_table, raw_get, to_string,
    type_of,
};

/// How many tables one access may go through.
const MAX_CHAIN: usize = 2000;

/// The name under which the value's metatable is shelved, unless it is a table.
pub(crate) fn metatable_owner(value: Value<'_>) -> &'static str {
    if value.as_foreign::<FileHandle>().is_some() { "FILE*" } else { type_of(value).0 }
}

#[inline]
pub(crate) fn metatable<'a>(cx: &Context<'a>, value: Value<'a>) -> Value<'a> {
    if is_table(value) || value.is_view() {
        cx.assigned_class(value)
    } else {
        metatable_of_type(cx, metatable_owner(value))
    }
}

#[inline]
pub(crate) fn metamethod<'a>(
    cx: &Context<'a>,
    value: Value<'a>,
    event: Event,
) -> Option<Value<'a>> {
    let metatable = metatable(cx, value);
    if is_nil(metatable) { None } else { cx.get(metatable, event_key(cx, event)) }
}

/// The metamethod of the first operand, or else of the second.
pub(crate) fn either_metamethod<'a>(
    cx: &Context<'a>,
    [a, b]: [Value<'a>; 2],
    event: Event,
) -> Option<Value<'a>> {
    metamethod(cx, a, event).or_else(|| metamethod(cx, b, event))
}

/// What stands in for a metamethod, if an operand is a string and `string` is not installed yet.
pub(crate) fn string_opener<'a>(cx: &Context<'a>, operands: &[Value<'a>]) -> Option<Value<'a>> {
    let has_string = operands.iter().any(|it| it.kind() == Kind::String);
    (has_string && !State::of(cx).installed().contains(Parts::STRING)).then(|| internal(cx, "late"))
}

/// As [`prepare_call`], for a helper of the operators, or for a metamethod of strings that is not installed yet.
pub(crate) fn prepare_internal_call<'a>(
    cx: &Context<'a>,
    name: &'static str,
    arguments: &[Value<'a>],
) -> Outcome<'a> {
    match internal(cx, name) {
        helper if is_nil(helper) => cx.tuple(&[
            internal(cx, "late"),
            cx.joined_tuple(&[Value::NULL, cx.name(name)], arguments)?,
        ]),
        helper => prepare_call(cx, helper, arguments),
    }
}

pub(crate) fn set_metatable<'a>(
    cx: &mut Context<'a>,
    table: Value<'a>,
    metatable: Value<'a>,
) -> Result<(), Error> {
    cx.set_class(table, metatable)?;
    if cx.get(metatable, event_key(cx, Event::Finalize)).is_some() {
        cx.finalize_when_dead(table);
    }

    Ok(())
}

pub(crate) fn allow_weak_tables(cx: &Context<'_>) -> Result<(), Error> {
    cx.allow_weak_objects(Event::Mode.key(), |mode| {
        let mode = &mode[..mode.len().min(40)];
        Weakness { keys: mode.contains(&b'k'), values: mode.contains(&b'v') }
    })
}

fn own_type_name<'a>(cx: &Context<'a>, value: Value<'a>) -> Option<Value<'a>> {
    let can_have_one = matches!(value.kind(), Kind::Object | Kind::Foreign);
    metamethod(cx, value, Event::Name).filter(|name| can_have_one && name.kind() == Kind::String)
}

/// The type as a message names it.
pub(crate) fn type_name<'a>(cx: &Context<'a>, value: Value<'a>) -> Cow<'static, str> {
    match own_type_name(cx, value).and_then(|name| cx.excerpt(name, 200)) {
        Some(name) => name.into(),
        None if value.as_foreign::<UpvalueId>().is_some() => "light userdata".into(),
        None => type_of(value).0.into(),
    }
}

#[cold]
pub(crate) fn type_error<'a>(
    cx: &Context<'a>,
    value: Value<'a>,
    action: &str,
    blame: Blame,
) -> Error {
    bad_operation(format!("attempt to {action} a {} value", type_name(cx, value)), blame)
}

/// What `tostring` gives, or `None` if that takes a metamethod.
#[inline]
pub(crate) fn display<'a>(cx: &Context<'a>, value: Value<'a>) -> Result<Option<Value<'a>>, Error> {
    if metamethod(cx, value, Event::ToString).is_some() {
        return Ok(None);
    }
    if let Some(string) = to_string(cx, value)? {
        return Ok(Some(string));
    }
    let Some(address) = address(cx, value)? else {
        let word = value.as_bool().map_or("nil", |it| if it { "true" } else { "false" });
        return Ok(Some(cx.name(word)));
    };
    let name = own_type_name(cx, value).map_or(Ok(None), |name| cx.bytes(name))?;
    joined(cx, &[name.unwrap_or(type_of(value).0.as_bytes()), b": ", address.as_bytes()]).map(Some)
}

/// Where a chain of `__index` or `__newindex` ends.
pub(crate) enum End<'a> {
    /// The value that was read, or the table or view to store in.
    Value(Value<'a>),
    /// A function, and the owner of the metatable that has it.
    Handler(Value<'a>, Value<'a>),
}

#[inline]
pub(crate) fn follow_index<'a>(
    cx: &Context<'a>,
    value: Value<'a>,
    key: Value<'a>,
) -> Result<End<'a>, Error> {
    follow(cx, value, key, Event::Index, |_, found| found)
}

pub(crate) fn follow_new_index<'a>(
    cx: &Context<'a>,
    value: Value<'a>,
    key: Value<'a>,
) -> Result<End<'a>, Error> {
    follow(cx, value, key, Event::NewIndex, |table, _| table)
}

#[inline(always)]
fn follow<'a>(
    cx: &Context<'a>,
    mut value: Value<'a>,
    key: Value<'a>,
    event: Event,
    conclude: fn(Value<'a>, Value<'a>) -> Value<'a>,
) -> Result<End<'a>, Error> {
    for links in 0..MAX_CHAIN {
        let found = raw_get(cx, value, key)?;
        let handler = if is_nil(found) { metamethod(cx, value, event) } else { None };
        match handler {
            None if is_table(value) => return Ok(End::Value(conclude(value, found))),
            None if value.is_view() && event == Event::Index => {
                return host_entry(cx, value, key).map(End::Value);
            }
            None if value.is_view() => return Ok(End::Value(value)),
            None if event == Event::Index
                && let Some(handler) = string_opener(cx, &[value]) =>
            {
                return Ok(End::Handler(handler, value));
            }
            None => {
                let blame = if links == 0 { Blame::Operand(0) } else { Blame::Nothing };
                return Err(type_error(cx, value, "index", blame));
            }
            Some(handler) if is_function(handler) => return Ok(End::Handler(handler, value)),
            Some(next) => value = next,
        }
        cx.charge_work(20)?;
    }
    Err(bad_operation(format!("'{}' chain too long; possible loop", event.key()), Blame::Nothing))
}

/// Reads through a view of the host's data.
#[inline]
pub(crate) fn host_entry<'a>(cx: &Context<'a>, view: Value<'a>, key: Value<'a>) -> Outcome<'a> {
    Ok(cx.host_entry(view, as_key(cx, key))?.unwrap_or(Value::NULL))
}

/// A tuple of the function that calling `callee` runs, and the tuple of its arguments.
pub(crate) fn prepare_call<'a>(
    cx: &Context<'a>,
    mut callee: Value<'a>,
    arguments: &[Value<'a>],
) -> Outcome<'a> {
    let mut callables = SmallVec::<[_; 2]>::new();
    while !is_function(callee) {
        callables.push(callee);
        callee = match metamethod(cx, callee, Event::Call) {
            _ if callables.len() > MAX_CHAIN => {
                return Err(bad_operation("'__call' chain too long", Blame::Nothing));
            }
            Some(handler) => handler,
            None if callee.kind() == Kind::Foreign => {
                callables.reverse();
                return prepare_internal_call(
                    cx,
                    "call_host",
                    cx.joined_tuple(&callables, arguments)?.as_list(),
                );
            }
            None => return Err(type_error(cx, callee, "call", Blame::Callee)),
        };
    }
    callables.reverse();
    cx.tuple(&[callee, cx.joined_tuple(&callables, arguments)?])
}
