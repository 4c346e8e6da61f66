//! `table`. Most of it is in the prelude, where metamethods can run.

use crate::lua::runtime::parts::Parts;
use tuber::nodes::{Arithmetic, Kinds, Miss, Term};
use tuber::{Context, Error, Kind, Value};

use super::intrinsics::argument;
use super::module::{Intrinsic, Module, native, reading};
use crate::lua::operations::cache::MAX_SPREAD;
use crate::lua::operations::cache::{kind_of, lacks};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::Args;
use crate::lua::runtime::buffer::{BYTES_PER_FUEL, Buffer};
use crate::lua::runtime::builtin::{Builtin, CallSite, Native};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::meta::{metamethod, metatable};
use crate::lua::runtime::value::{MAX_RESULTS, element, is_nil, is_table, not_nil, to_integer};
use crate::lua::text::number::Number;

pub(super) const MODULE: Module = Module {
    name: "table",
    part: Parts::TABLE,
    prelude: include_str!("prelude/table.lua"),
    functions: &[&[native("pack", Native::Writing(pack))]],
    intrinsics: &[&[
        ("table_argument", reading(table_argument)),
        ("to_length", reading(to_length)),
        (
            "check_results",
            reading(|args| count_of(args.integer(1)?, args.integer(2)?).map(|_| Value::NULL)),
        ),
        ("is_host_list", reading(|args| Ok(args.cx.is_host_list(args.get(1)).into()))),
        (
            "swap_elements",
            Intrinsic::Native(Native::Writing(|cx, values| {
                cx.swap_host_elements(values[0], [values[1], values[2]]).map(|()| Value::NULL)
            })),
        ),
        (
            "remove_element",
            Intrinsic::Native(Native::Writing(|cx, values| {
                Ok(cx.remove_host_entry(values[0], values[1])?.unwrap_or(Value::NULL))
            })),
        ),
        ("concat", Intrinsic::Shortcut(concat)),
        ("unpack", Intrinsic::Shortcut(unpack)),
    ]],
    scripted: &[
        ("table.concat", Builtin { shortcut: Some(concat), ..Builtin::PLAIN }),
        ("table.insert", Builtin { inline: Some(inline_append), ..Builtin::PLAIN }),
        ("table.remove", Builtin { inline: Some(inline_pop), ..Builtin::PLAIN }),
        ("table.sort", Builtin { forbids_yields: true, ..Builtin::PLAIN }),
        (
            "table.unpack",
            Builtin { inline: Some(inline_unpack), shortcut: Some(unpack), ..Builtin::PLAIN },
        ),
    ],
};

/// Passes a list of the host's, and any value that has all the metamethods whose keys follow the list and the position.
fn table_argument<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    argument(args, |list, position| {
        let metatable = metatable(args.cx, list.get(position));
        let acts_as_one = args.cx.is_host_list(list.get(position))
            || args.from(3).iter().all(|&key| args.cx.get(metatable, key).is_some());
        if acts_as_one { Ok(list.get(position)) } else { list.table(position) }
    })
}

fn to_length<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    Ok(args.cx.int(
        to_integer(args.cx, args.get(1))?
            .ok_or_else(|| failure("object length is not an integer"))?,
    ))
}

fn pack<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    let table = cx.new_sequence(values)?;
    cx.set_named([table, cx.name("n"), cx.int(values.len() as i64)]).map(|()| table)
}

/// The first argument and its length, if that is a table whose elements take no metamethod to read.
fn plain_table<'a>(args: Args<'_, 'a>) -> Option<(Value<'a>, i64)> {
    let table = args.get(1);
    let lacks = |event| metamethod(args.cx, table, event).is_none();
    let is_plain = is_table(table)
        && (is_nil(args.cx.assigned_class(table)) || lacks(Event::Index) && lacks(Event::Length));
    Some((table, args.cx.border(table).filter(|_| is_plain)? as i64))
}

fn concat<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let Some((table, length)) = plain_table(args) else { return Ok(None) };
    let (cx, separator, first, last) =
        (args.cx, args.bytes_or(2, b"")?, args.integer_or(3, 1)?, args.integer_or(4, length)?);
    if let (Ok(start), Ok(end)) = (usize::try_from(first), usize::try_from(last.saturating_add(1)))
        && let Some(text) = cx.join_elements(table, start..end, separator)?
    {
        cx.burn_fuel(end - start + text.byte_count().unwrap_or(0) / BYTES_PER_FUEL)?;
        return Ok(Some(text));
    }
    let mut text = Buffer::default();
    for index in first..=last {
        let part = element(cx, table, index);
        // Not `as_number`, whose result the processor would wait to copy.
        match (cx.bytes(part)?, part.as_int()) {
            (Some(bytes), _) => text.push(cx, bytes)?,
            (_, Some(integer)) => text.push_number(cx, Number::Int(integer))?,
            _ => {
                let Some(float) = part.to_float() else { return Ok(None) };
                text.push_number(cx, Number::Float(float))?;
            }
        }
        if index < last && !separator.is_empty() {
            text.push(cx, separator)?;
        }
        cx.burn_fuel(1)?;
        cx.charge_work(10)?;
    }
    text.to_result(cx).map(Some)
}

fn count_of(first: i64, last: i64) -> Result<usize, Error> {
    let count = (i128::from(last) - i128::from(first) + 1).max(0);
    if count < MAX_RESULTS as i128 {
        Ok(count as usize)
    } else {
        Err(failure("too many results to unpack"))
    }
}

fn unpack<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let Some((table, length)) = plain_table(args) else { return Ok(None) };
    let (first, last) = (args.integer_or(2, 1)?, args.integer_or(3, length)?);
    let count = count_of(first, last)?;
    let keys =
        i32::try_from(first).ok().and_then(|first| Some(first..first.checked_add(count as i32)?));
    let Some(keys) = keys else { return Ok(None) };
    // A call site that takes a short list itself burns no fuel for that.
    args.cx.burn_fuel(count.saturating_sub(MAX_SPREAD.into()) / 4)?;
    args.cx.tuple_of_elements(table, keys).map(Some)
}

/// For a few elements from the first on, which are all there.
fn inline_unpack(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (&table, bounds) = site.arguments.split_first()?;
    let count = match *bounds {
        [] => {
            let length = miss.context().border(miss.value(table)?)? as i32;
            lacks(miss, table, Event::Length)?;
            let (border, expected) = (miss.border(table), miss.int(length));
            let is_expected = miss.same(border, expected);
            miss.expect_true(is_expected);
            length.into()
        }
        [first, last] if miss.value(first)?.as_int() == Some(1) => {
            miss.pin(first).and(miss.pin(last)).and(miss.value(last))?.as_int()?
        }
        _ => return None,
    };
    let (count, table) = (
        u16::try_from(count).ok().filter(|&count| count <= MAX_SPREAD)?,
        miss.expect(table, Kinds::OBJECT),
    );
    let element = |index: u16| {
        let index = miss.int(index.into());
        miss.element(table, index)
    };
    let values: Vec<_> = (1..=count).map(element).collect();
    Some(site.results(miss, &values))
}

/// Guards that the table needs no metamethod to change its end, and gives its length.
fn plain_length(miss: &mut Miss<'_, '_>, table: Term) -> Option<Term> {
    (kind_of(miss, table)? == Kind::Object).then_some(())?;
    lacks(miss, table, Event::Length)?;
    lacks(miss, table, Event::NewIndex)?;
    Some(miss.border(table))
}

fn inline_append(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[table, value] = site.arguments else { return None };
    let (length, one) = (plain_length(miss, table)?, miss.int(1));
    let (end, value) =
        (miss.int_arithmetic(Arithmetic::Add, length, one), miss.expect(value, not_nil()));
    miss.set_element(table, end, value);
    Some(site.results(miss, &[]))
}

fn inline_pop(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[table] = site.arguments else { return None };
    let length = plain_length(miss, table)?;
    let last = miss.element(table, length);
    miss.clear_element(table, length).map(|()| last)
}
