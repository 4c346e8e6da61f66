//! The basic functions.

use crate::lua::runtime::parts::Parts;
use std::cell::Cell;
use std::ops::ControlFlow;

use smallvec::SmallVec;
use tuber::nodes::{Kinds, Miss, Term};
use tuber::{Caller, Context, Error, Handle, Kind, Strand, Value};

use super::collector;
use super::intrinsics::index_at;
use super::module::{Entry, Intrinsic, Module, native, pure, reading};
use super::stream::{end_printed_line, write_standard_error};
use crate::lua::operations::cache::{self, kind_of, lacks};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, make, nothing, require};
use crate::lua::runtime::buffer::joined;
use crate::lua::runtime::builtin::{Builtin, CallSite, Native};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::{Blame, bad_operation, failure, raised};
use crate::lua::runtime::meta::{display, metamethod, metatable, set_metatable, type_error};
use crate::lua::runtime::prototype::NameKind;
use crate::lua::runtime::state::internal;
use crate::lua::runtime::traceback::traceback;
use crate::lua::runtime::value::{
    BY_IDENTITY, as_key, as_number, from_number, is_nil, is_table, key_to_store, not_nil,
    raw_equal, raw_get, to_number, to_string, type_of,
};
use crate::lua::text::number;

pub(super) const MODULE: Module = Module {
    name: "_G",
    part: Parts::BASE,
    prelude: include_str!("prelude/base.lua"),
    functions: &[FUNCTIONS, collector::FUNCTIONS],
    intrinsics: &[&[
        ("display", Intrinsic::Shortcut(to_text)),
        ("keys_of_view", reading(keys_of_view)),
        ("print_plain", reading(print_plain)),
        ("end_line", reading(|args| end_printed_line(args.cx, b"\n").map(|()| Value::NULL))),
        ("write_output", reading(write_output)),
        ("write_warning", reading(write_warning)),
        ("traceback", Intrinsic::Native(Native::Reentering(with_traceback))),
    ]],
    scripted: &[
        (
            "_G.tostring",
            Builtin { inline: Some(inline_to_text), shortcut: Some(to_text), ..Builtin::PLAIN },
        ),
        ("_G.pairs", Builtin { inline: Some(inline_pairs), ..Builtin::PLAIN }),
        ("_G.xpcall", Builtin { handler: Some(2), ..Builtin::PLAIN }),
        ("internals.call_traced", Builtin { handler: Some(1), ..Builtin::PLAIN }),
        (
            "internals.finalize",
            Builtin { callee_name: Some((NameKind::Metamethod, "__gc")), ..Builtin::HIDDEN },
        ),
        (
            "internals.call_hook",
            Builtin { callee_name: Some((NameKind::Hook, "?")), ..Builtin::HIDDEN },
        ),
        ("internals.call_negated", Builtin::HIDDEN),
        ("internals.concat_all", Builtin::HIDDEN),
    ],
};

const FUNCTIONS: &[Entry] = &[
    pure("assert", assert).inlined(inline_assert),
    native("error", Native::Acting(error)),
    pure("getmetatable", get_metatable).inlined(inline_get_metatable),
    pure("ipairs", ipairs).inlined(inline_ipairs),
    pure("next", next).inlined(inline_next),
    pure("rawequal", |args| Ok(raw_equal(args.cx, args.any(1)?, args.any(2)?)?.into()))
        .inlined(inline_raw_equal),
    pure("rawget", |args| raw_get(args.cx, args.table(1)?, args.any(2)?)).inlined(inline_raw_get),
    pure("rawlen", raw_length).inlined(inline_raw_length),
    native("rawset", Native::Writing(raw_set)).inlined(inline_raw_set),
    Entry {
        builtin: Builtin {
            inline: Some(inline_select),
            takes_list: true,
            pure: Some(select),
            ..Builtin::PLAIN
        },
        ..pure("select", select)
    },
    native("setmetatable", Native::Writing(set_own_metatable)).inlined(inline_set_metatable),
    pure("tonumber", tonumber).inlined(inline_tonumber),
    pure("type", |args| Ok(args.cx.name(type_of(args.any(1)?).0))).inlined(inline_type),
    native("warn", Native::Acting(warn)),
];

fn assert<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    match (args.any(1)?.is_truthy(), args.values) {
        (true, values) => args.cx.tuple(values),
        (false, &[_, message, ..]) => Err(raised(args.cx, message, 1)),
        (false, _) => Err(failure("assertion failed!")),
    }
}

fn inline_assert(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    miss.expect_true(*site.arguments.first()?);
    Some(site.results(miss, site.arguments))
}

fn error<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    Err(raised(args.cx, args.get(1), args.integer_or(2, 1)?.max(0) as usize))
}

fn get_metatable<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let value = args.any(1)?;
    Ok(metamethod(args.cx, value, Event::Metatable).unwrap_or_else(|| metatable(args.cx, value)))
}

fn inline_get_metatable(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let Some(metatable) = cache::metatable(miss, *site.arguments.first()?)? else {
        return Some(miss.null());
    };
    Some(cache::metafield(miss, metatable, Event::Metatable)?.unwrap_or(metatable))
}

fn set_own_metatable<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let (table, metatable) = (args.table(1)?, args.get(2));
    if values.len() < 2 || !is_nil(metatable) && !is_table(metatable) {
        return Err(args.mismatch(2, "nil or table"));
    }
    if metamethod(cx, table, Event::Metatable).is_some() {
        return Err(failure("cannot change a protected metatable"));
    }
    set_metatable(cx, table, metatable).map(|()| table)
}

fn inline_set_metatable(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[table, metatable] = site.arguments else { return None };
    (kind_of(miss, table)? == Kind::Object).then_some(())?;
    lacks(miss, table, Event::Metatable)?;
    for event in [Event::Finalize, Event::Mode] {
        cache::metafield(miss, metatable, event)?.is_none().then_some(())?;
    }
    miss.set_class(table, metatable).map(|()| table)
}

fn ipairs<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    args.cx.tuple(&[internal(args.cx, "next_element"), args.any(1)?, 0.into()])
}

fn inline_ipairs(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let results = [
        miss.constant(internal(miss.context(), "next_element")),
        *site.arguments.first()?,
        miss.int(0),
    ];
    Some(site.results(miss, &results))
}

fn inline_pairs(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let table = *site.arguments.first()?;
    lacks(miss, table, Event::Pairs)?;
    let results = [miss.constant(internal(miss.context(), "next")), table, miss.null()];
    Some(site.results(miss, &results))
}

fn next<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    if args.get(1).is_view() {
        return next_of_view(args.cx, args.get(1), args.get(2));
    }
    let (cx, table, key) = (args.cx, args.table(1)?, args.get(2));
    let cursor = if is_nil(key) { Some(-1) } else { cx.cursor_of(table, as_key(cx, key))? };
    let cursor = cursor.ok_or_else(|| bad_operation("invalid key to 'next'", Blame::Nothing))?;
    let entry = cx
        .advance(table, cursor)?
        .and_then(|next| cx.key_at(table, next).zip(cx.value_at(table, next)));
    entry.map_or(Ok(Value::NULL), |(key, value)| cx.tuple(&[key, value]))
}

/// A traversal's end is left to `next` itself. But with no key, that is how programs ask whether a table is empty.
fn inline_next(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let table = miss.expect(*site.arguments.first()?, Kinds::OBJECT);
    let key = site.arguments.get(1).copied().unwrap_or_else(|| miss.null());
    let is_first = site.arguments.len() == 1 || is_nil(miss.value(key)?);
    miss.expect(key, if is_first { Kinds::NULL } else { not_nil() });
    let cursor = if is_first {
        miss.int(-1)
    } else {
        let cursor = miss.trying([table, key], |cx, [table, key]| {
            Ok(cx.cursor_of(table, as_key(cx, key))?.map(|cursor| cx.int(cursor)))
        });
        miss.expect(cursor, Kinds::INT)
    };
    let next = miss.advance(table, cursor);
    if is_first && miss.context().advance(miss.value(table)?, -1).ok()?.is_none() {
        return Some(miss.expect(next, Kinds::NULL));
    }
    let next = miss.expect(next, Kinds::INT);
    let key = miss.key_at(table, next);
    if site.needs_one_result {
        return Some(key);
    }
    let value = miss.value_at(table, next);
    Some(miss.tuple(&[key, value]))
}

fn next_of_view<'a>(cx: &Context<'a>, view: Value<'a>, mut key: Value<'a>) -> Outcome<'a> {
    while let Some(next) = cx.host_key_after(view, as_key(cx, key))? {
        if let Some(value) = cx.host_entry(view, next)?.filter(|&value| !is_nil(value)) {
            return cx.tuple(&[next, value]);
        }
        key = next;
    }
    Ok(Value::NULL)
}

/// The keys of a view, unless `next` goes through it in linear time.
fn keys_of_view<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (cx, view) = (args.cx, args.get(1));
    if !view.is_view() || cx.is_host_list(view) {
        return Ok(Value::NULL);
    }
    let _scratch = cx.charge_bytes(
        cx.host_length(view)?.unwrap_or(0).saturating_mul(2 * size_of::<Value<'_>>()),
    )?;
    let mut keys = Vec::new();
    cx.for_each_host_key(view, |key| {
        keys.push(key);
        Ok(ControlFlow::Continue(()))
    })?;
    cx.burn_fuel(keys.len())?;
    cx.new_sequence(&keys)
}

fn raw_length<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let length = args.cx.border(args.get(1)).or(args.get(1).byte_count());
    Ok(args.cx.int(length.ok_or_else(|| args.mismatch(1, "table or string"))? as i64))
}

fn inline_raw_length(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let table = miss.expect(*site.arguments.first()?, Kinds::OBJECT);
    Some(miss.border(table))
}

/// For a pair of which one equals only itself.
fn inline_raw_equal(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[a, b] = site.arguments else { return None };
    let kinds = BY_IDENTITY | Kinds::OBJECT;
    let unique =
        [a, b].into_iter().find(|&it| kind_of(miss, it).is_some_and(|it| kinds.contains(it)))?;
    miss.expect(unique, kinds);
    Some(miss.same(a, b))
}

fn raw_set<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let (table, key, value) = (args.table(1)?, args.any(2)?, args.any(3)?);
    if metamethod(cx, table, Event::NewIndex).is_some_and(forbids_raw_writes) {
        return Err(failure("attempt to change a shared module"));
    }
    cx.set(table, key_to_store(cx, key)?, value).map(|()| table)
}

fn forbids_raw_writes(handler: Value<'_>) -> bool {
    handler
        .root()
        .is_some_and(|root| root.data::<Builtin>().is_some_and(|it| it.forbids_raw_writes))
}

fn inline_raw_get(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[table, key] = site.arguments else { return None };
    if kind_of(miss, key)? == Kind::Int {
        return Some(cache::own_entry(miss, table, key)?.unwrap_or_else(|| miss.null()));
    }
    let [table, key] = cache::expect_table_and_key(miss, [table, key])?;
    Some(miss.property_or_null(table, key))
}

fn inline_raw_set(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[table, key, value] = site.arguments else { return None };
    (kind_of(miss, table)? == Kind::Object).then_some(())?;
    if let Some(handler) = cache::metamethod(miss, table, Event::NewIndex)? {
        miss.pin(handler).and_then(|it| miss.value(it)).filter(|&it| !forbids_raw_writes(it))?;
    }
    let value = miss.expect(value, not_nil());
    if kind_of(miss, key)? == Kind::Int {
        let index = miss.expect(key, Kinds::INT);
        miss.set_element(table, index, value);
    } else {
        let [table, key] = cache::expect_table_and_key(miss, [table, key])?;
        miss.set_property(table, key, value);
    }
    Some(table)
}

fn is_count_request<'a>(cx: &Context<'a>, selector: Value<'a>) -> Result<bool, Error> {
    Ok(cx.bytes(selector)?.is_some_and(|text| text.starts_with(b"#")))
}

fn select<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let values = args.from(2);
    if is_count_request(args.cx, args.get(1))? {
        return Ok(args.cx.int(values.len() as i64));
    }
    let selected = selected(values, args.integer(1)?);
    require(selected.is_some(), 1, "index out of range")?;
    args.cx.tuple(selected.unwrap_or_default())
}

fn selected<T>(values: &[T], position: i64) -> Option<&[T]> {
    let skipped = if position > 0 { position - 1 } else { values.len() as i64 + position };
    (position != 0 && skipped >= 0).then(|| &values[values.len().min(skipped as usize)..])
}

/// `select(n, ...)`, which does not copy the list.
fn inline_select(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (&[selector], Some(list)) = (site.arguments, site.rest) else { return None };
    let seen = miss.value(selector)?;
    if is_count_request(miss.context(), seen).ok()? {
        return miss.pin(selector).map(|_| miss.count(list));
    }
    let needs_one_result = site.needs_one_result;
    if seen.as_int()? > 0 && needs_one_result {
        let position = miss.expect(selector, Kinds::INT);
        let index = index_at(miss, position);
        return Some(miss.pick_at(list, index));
    }
    Some(miss.trying([selector, list], move |cx, [position, list]| {
        let Some(values) =
            position.as_int().and_then(|position| selected(list.as_list(), position))
        else {
            return Ok(None);
        };
        if needs_one_result {
            Ok(Some(values.first().copied().unwrap_or(Value::NULL)))
        } else {
            cx.tuple(values).map(Some)
        }
    }))
}

fn tonumber<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let Some(base) = args.optional(2, Arguments::integer)? else {
        return Ok(to_number(args.cx, args.any(1)?)?
            .map_or(Value::NULL, |number| from_number(args.cx, number)));
    };
    let digits = args.cx.bytes(args.get(1))?.ok_or_else(|| args.mismatch(1, "string"))?;
    require((2..=36).contains(&base), 2, "base out of range")?;
    args.cx.charge_work(2 * digits.len())?;
    Ok(number::parse_in_base(digits, base as u32).map_or(Value::NULL, |n| args.cx.int(n)))
}

fn inline_tonumber(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[value] = site.arguments else { return None };
    if kind_of(miss, value)? != Kind::String {
        return Some(miss.expect(value, Kinds::INT64 | Kinds::FLOAT));
    }
    let text = miss.expect(value, Kinds::STRING);
    Some(miss.reading([text], |cx, [text]| {
        Ok(to_number(cx, text)?.map_or(Value::NULL, |number| from_number(cx, number)))
    }))
}

fn inline_type(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let value = *site.arguments.first()?;
    let (name, kinds) = type_of(miss.value(value)?);
    miss.expect(value, kinds);
    Some(miss.constant(miss.context().symbol(name).ok()?))
}

fn to_text<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    display(args.cx, args.any(1)?)
}

fn inline_to_text(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let value = *site.arguments.first()?;
    let plain = Kinds::STRING | Kinds::INT | Kinds::FLOAT | Kinds::BOOL | Kinds::NULL;
    let (seen, kind) = (miss.value(value)?, kind_of(miss, value).filter(|&it| plain.contains(it))?);
    let value = miss.expect(value, kind.into());
    lacks(miss, value, Event::ToString)?;
    let text = match kind {
        Kind::String => return Some(value),
        Kind::Bool | Kind::Null => {
            let word = display(miss.context(), seen).ok()??;
            return miss.pin(value).map(|_| miss.constant(word));
        }
        Kind::Int => miss.concatenate_all([value]),
        _ => miss.reading([value], |cx, [float]| Ok(to_string(cx, float)?.unwrap_or(float))),
    };
    Some(miss.expect(text, Kinds::STRING))
}

/// Prints a list as one piece, if that is short and has only plain strings and numbers. Returns whether it did.
fn print_plain<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    const MAX_BYTES: usize = 200;
    let (cx, mut line) = (args.cx, SmallVec::<[u8; 256]>::new());
    // All strings share a metatable, and so do all numbers.
    let mut is_plain = [None; 2];
    for (index, &value) in args.values.iter().flat_map(Value::as_list).enumerate() {
        line.extend((index > 0).then_some(b'\t'));
        let number = as_number(value);
        match (number, value.byte_count()) {
            (Some(number), _) => number::write(&mut line, number),
            (_, Some(..MAX_BYTES)) => line.extend_from_slice(cx.bytes(value)?.unwrap_or_default()),
            _ => return Ok(false.into()),
        }
        let lacks_metamethod = || metamethod(cx, value, Event::ToString).is_none();
        if line.len() > MAX_BYTES
            || !*is_plain[usize::from(number.is_some())].get_or_insert_with(lacks_metamethod)
        {
            return Ok(false.into());
        }
    }
    line.push(b'\n');
    end_printed_line(cx, &line).map(|()| true.into())
}

fn write_output<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    (1..=args.values.len()).try_for_each(|position| args.cx.write_bytes(args.bytes(position)?))?;
    Ok(Value::NULL)
}

/// Whether `warn` is on.
#[derive(Default)]
struct Warnings(Cell<bool>);

fn warn<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let is_on = &args.cx.state::<Warnings>().0;
    (1..=args.values.len().max(1)).try_for_each(|position| args.bytes(position).map(drop))?;
    match args.bytes(1)? {
        [b'@', control @ ..] if args.values.len() == 1 => {
            is_on.update(|was_on| control == b"on" || was_on && control != b"off")
        }
        _ => _ = write_warning(args)?,
    }
    nothing(args.cx)
}

fn write_warning<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    if args.cx.state::<Warnings>().0.get() {
        write_standard_error(args.cx, b"Lua warning: ")?;
        (1..=args.values.len())
            .try_for_each(|position| write_standard_error(args.cx, args.bytes(position)?))?;
        write_standard_error(args.cx, b"\n")?;
    }
    Ok(Value::NULL)
}

/// A message, and after it the stack.
fn with_traceback(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let stack = traceback(caller, Strand::Running, 0)?;
    make(caller, |cx| {
        joined(cx, &[Arguments::new(cx, cx.value(list)?.as_list()).bytes(1)?, b"\n", &stack])
    })
}

pub(super) fn call_host<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let (&callee, arguments) = values.split_first().unwrap_or((&Value::NULL, &[]));
    cx.call_host_method(callee, arguments)?
        .ok_or_else(|| type_error(cx, callee, "call", Blame::Callee))
}
