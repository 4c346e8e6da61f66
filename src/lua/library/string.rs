//! `string`: the functions that cut and build strings.

use crate::lua::runtime::parts::Parts;
use std::cell::OnceCell;
use std::ops::Range;

use tuber::nodes::{Arithmetic, Comparison, Kinds, Miss, Steps, Term};
use tuber::{Context, Handle, Kind, Value};

use super::module::{Entry, Intrinsic, Module, pure, reading};
use super::{formatting, matching, packing};
use crate::lua::arithmetic::Operator;
use crate::lua::dump;
use crate::lua::operations::cache::{MAX_SPREAD, kind_of};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, require};
use crate::lua::runtime::buffer::BYTES_PER_FUEL;
use crate::lua::runtime::builtin::{Builtin, CallSite, Native};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::{failure, undefined};
use crate::lua::runtime::state::{Shelf, shelf};
use crate::lua::runtime::value::{MAX_RESULTS, MAX_RESULTS_ON_STACK, from_number, to_number};

/// The longest string that `string.rep` makes, as in PUC Lua.
const MAX_REPEATED: usize = i32::MAX as usize;

pub(super) const MODULE: Module = Module {
    name: "string",
    part: Parts::STRING,
    prelude: include_str!("prelude/string.lua"),
    functions: &[FUNCTIONS, matching::FUNCTIONS, packing::FUNCTIONS],
    intrinsics: &[
        &[
            ("arithmetic", reading(arithmetic)),
            ("set_metatable_of_type", Intrinsic::Native(Native::Writing(shelve_metatable))),
        ],
        matching::INTRINSICS,
        formatting::INTRINSICS,
    ],
    scripted: &[
        ("string.format", Builtin { shortcut: Some(formatting::format), ..Builtin::PLAIN }),
        (
            "string.gsub",
            Builtin {
                inline: Some(matching::inline_substitute),
                shortcut: Some(matching::substitute_at_site),
                forbids_yields: true,
                ..Builtin::PLAIN
            },
        ),
    ],
};

const FUNCTIONS: &[Entry] = &[
    pure("byte", byte).inlined(inline_byte),
    pure("char", char).inlined(inline_char),
    pure("dump", dump),
    pure("len", |args| Ok(args.cx.int(args.string(1)?.byte_count().unwrap_or(0) as i64)))
        .inlined(inline_length),
    pure("lower", |args| changed(args, <[u8]>::make_ascii_lowercase)),
    pure("rep", repeat),
    pure("reverse", |args| changed(args, <[u8]>::reverse)),
    pure("sub", substring).inlined(inline_substring),
    pure("upper", |args| changed(args, <[u8]>::make_ascii_uppercase)),
];

/// The offset of the byte at a position from 1, or from the end if it is negative. It may be past the end.
#[inline]
pub(super) fn start_offset(position: i64, length: usize) -> usize {
    if position < 0 {
        length.saturating_sub(position.unsigned_abs() as usize)
    } else {
        (position as usize).saturating_sub(1)
    }
}

#[inline]
fn offsets(first: i64, last: i64, length: usize) -> Range<usize> {
    let end = if last < 0 {
        (length + 1).saturating_sub(last.unsigned_abs() as usize)
    } else {
        length.min(last as usize)
    };
    start_offset(first, length).min(end)..end
}

#[inline(always)]
fn part_of<'a>(cx: &Context<'a>, string: Value<'a>, first: i64, last: i64) -> Outcome<'a> {
    let part = offsets(first, last, string.byte_count().unwrap_or(0));
    if part.len() <= Steps::MAX_SHORT_PART {
        cx.note_read(string)?;
    }
    Ok(cx.slice(string, part)?.unwrap_or(Value::NULL))
}

fn substring<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    part_of(args.cx, args.string(1)?, args.integer(2)?, args.integer_or(3, -1)?)
}

fn byte<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (bytes, first) = (args.bytes(1)?, args.integer_or(2, 1)?);
    let part = offsets(first, args.integer_or(3, first)?, bytes.len());
    args.cx.note_read(args.get(1))?;
    match &bytes[part] {
        [only] => Ok(i32::from(*only).into()),
        bytes if bytes.len() >= MAX_RESULTS => Err(failure("string slice too long")),
        bytes => args.cx.tuple_of_bytes(bytes),
    }
}

/// A position in a string, from 1, with its present value.
type Position = (Term, i64);

/// What an argument stands for at present, if it is a small integer or a float that equals one.
fn small_integer_now(miss: &Miss<'_, '_>, argument: Term) -> Option<i64> {
    let value = miss.value(argument)?;
    let whole = |float: f64| Some(float as i32).filter(|&int| f64::from(int) == float);
    value.as_int().or_else(|| Some(whole(value.as_float()?)?.into()))
}

/// The same, with steps that guard its kind and give the integer.
pub(super) fn small_integer(miss: &mut Miss<'_, '_>, argument: Term) -> Option<(Term, i64)> {
    let value = small_integer_now(miss, argument)?;
    if kind_of(miss, argument)? != Kind::Float {
        return Some((miss.expect(argument, Kinds::INT), value));
    }
    let float = miss.expect(argument, Kinds::FLOAT);
    Some((miss.float_to_int(float), value))
}

/// Guards that the argument is an integer, and that it counts from the end if it does now. Without one it is `default`.
fn position(
    miss: &mut Miss<'_, '_>,
    string: Term,
    argument: Option<&Term>,
    default: i32,
) -> Option<Position> {
    let (term, value) = match argument {
        Some(&term) => small_integer(miss, term)?,
        None => (miss.int(default), default.into()),
    };
    if value >= 0 {
        return Some((term, value));
    }
    let (zero, length) = (miss.int(0), miss.byte_count(string));
    let is_negative = miss.compare_ints(Comparison::Less, term, zero);
    miss.expect_true(is_negative);
    let before = miss.int_arithmetic(Arithmetic::Add, length, term);
    Some((
        offset_by(miss, before, 1),
        value.checked_add(miss.value(string)?.byte_count()? as i64 + 1)?,
    ))
}

fn inline_byte(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (&string, positions) =
        site.arguments.split_first().filter(|(_, positions)| positions.len() <= 2)?;
    let string = miss.expect(string, Kinds::STRING);
    let first = position(miss, string, positions.first(), 1)?;
    let last =
        positions.get(1).map_or(Some(first), |last| position(miss, string, Some(last), 0))?;
    let bytes = bytes_at(miss, string, [first, last])?;
    Some(site.results(miss, &bytes))
}

/// The bytes from one position to another, if they are few. Guards how many they are.
fn bytes_at(
    miss: &mut Miss<'_, '_>,
    string: Term,
    [first, last]: [Position; 2],
) -> Option<Vec<Term>> {
    let span = last.1.checked_sub(first.1).filter(|span| (0..MAX_SPREAD.into()).contains(span))?;
    if first.0 != last.0 {
        let expected = offset_by(miss, first.0, span);
        let is_expected = miss.same(expected, last.0);
        miss.expect_true(is_expected);
    }
    let byte = |offset| {
        let index = offset_by(miss, first.0, offset);
        miss.byte(string, index)
    };
    Some((-1..span).map(byte).collect())
}

pub(super) fn offset_by(steps: &mut Steps, int: Term, offset: i64) -> Term {
    if offset == 0 {
        return int;
    }
    let offset = steps.int(offset as i32);
    steps.int_arithmetic(Arithmetic::Add, int, offset)
}

/// The string of one byte, which is an element of a table of them all.
fn string_of(miss: &mut Miss<'_, '_>, byte: Term) -> Option<Term> {
    #[derive(Default)]
    struct Strings(OnceCell<Option<Handle>>);
    let cx = miss.context();
    let strings = cx.state::<Strings>().0.get_or_init(|| {
        let strings: Result<Vec<_>, _> =
            (0..=u8::MAX).map(|byte| cx.byte_string(&[byte])).collect();
        Some(cx.keep(cx.new_sequence(&strings.ok()?).ok()?))
    });
    let (strings, one) = (miss.constant(cx.value(strings.as_ref()?).ok()?), miss.int(1));
    let index = miss.int_arithmetic(Arithmetic::Add, byte, one);
    Some(miss.element(strings, index))
}

fn inline_substring(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (string, first, last) = match *site.arguments {
        [string, first] => (string, first, None),
        [string, first, last] => (string, first, Some(last)),
        _ => return None,
    };
    let string = miss.expect(string, Kinds::STRING);
    let size = miss.value(string)?.byte_count()?;
    let [start, end] =
        [Some(first), last].map(|it| it.map_or(Some(-1), |it| small_integer_now(miss, it)));
    let is_within = |position: i64| (1..=size as u64).contains(&position.unsigned_abs());
    let (start, end) = (start?, end?);
    // A call that is out of bounds gets the case for its span. The general case below would take all later calls too.
    let length = match end.checked_sub(start) {
        _ if is_within(start) && is_within(end) => offsets(start, end, size).len(),
        Some(span) if (start < 0) == (end < 0) => usize::try_from(span).map_or(0, |span| span + 1),
        _ => 0,
    };
    if (1..=Steps::MAX_SHORT_PART).contains(&length) {
        let ends @ [(first, _), (last, _)] =
            [position(miss, string, Some(&first), 0)?, position(miss, string, last.as_ref(), -1)?];
        if length == 1 {
            return bytes_at(miss, string, ends).and_then(|bytes| string_of(miss, bytes[0]));
        }
        let start = offset_by(miss, first, -1);
        let length = miss.int_arithmetic(Arithmetic::Subtract, last, start);
        return Some(miss.short_part(string, start, length));
    }
    let last = match last {
        Some(last) => small_integer(miss, last)?.0,
        None => miss.int(-1),
    };
    let inputs = [string, small_integer(miss, first)?.0, last];
    Some(miss.reading(inputs, |cx, [string, first, last]| {
        let [first, last] = [first, last].map(|position| position.as_int().unwrap_or(0));
        part_of(cx, string, first, last)
    }))
}

fn inline_char(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[code] = site.arguments else { return None };
    let (code, _) = small_integer(miss, code)?;
    string_of(miss, code)
}

fn inline_length(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let string = miss.expect(*site.arguments.first()?, Kinds::STRING);
    Some(miss.byte_count(string))
}

fn char<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let code = |position: usize| {
        let code = args.integer(position)?;
        require((0..=255).contains(&code), position, "value out of range").map(|()| code as u8)
    };
    let count = args.values.len();
    if count <= size_of::<u64>() {
        // Stored one by one, the bytes would keep their copy waiting.
        let word = (1..=count)
            .try_fold(0, |word, at| code(at).map(|it| word | u64::from(it) << (at * 8 - 8)))?;
        return args.cx.byte_string(&word.to_le_bytes()[..count]);
    }
    let mut bytes = smallvec::SmallVec::<[u8; MAX_RESULTS_ON_STACK]>::from_elem(0, count);
    for ((position, byte), value) in (1..).zip(bytes.as_mut_slice()).zip(args.values) {
        *byte = value
            .as_int()
            .and_then(|it| u8::try_from(it).ok())
            .map_or_else(|| code(position), Ok)?;
    }
    args.cx.byte_string(&bytes)
}

fn changed<'a>(args: Args<'_, 'a>, change: fn(&mut [u8])) -> Outcome<'a> {
    let bytes = args.bytes(1)?;
    args.cx.burn_fuel(bytes.len() / BYTES_PER_FUEL)?;
    args.cx.byte_string_with(bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        change(copy);
    })
}

fn repeat<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (text, count, separator) =
        (args.bytes(1)?, args.integer(2)?.max(0) as usize, args.bytes_or(3, b"")?);
    let total =
        (text.len() + separator.len()).checked_mul(count).filter(|&total| total <= MAX_REPEATED);
    let total =
        total.ok_or_else(|| failure("resulting string too large"))?.saturating_sub(separator.len());
    args.cx.burn_fuel(total / BYTES_PER_FUEL)?;
    args.cx.byte_string_with(total, |out| match (text, separator) {
        _ if total == 0 => {}
        ([byte], []) => out.fill(*byte),
        _ => {
            let mut filled = total.min(text.len() + separator.len());
            out[..text.len()].copy_from_slice(text);
            out[text.len()..filled].copy_from_slice(&separator[..filled - text.len()]);
            while filled < total {
                out.copy_within(..filled.min(total - filled), filled);
                filled *= 2;
            }
        }
    })
}

fn dump<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let root = args.function(1)?.root();
    let prototype = root
        .as_ref()
        .and_then(|root| root.data())
        .ok_or_else(|| failure("unable to dump given function"))?;
    dump::write(args.cx, prototype, args.get(2).is_truthy())
}

/// Takes an operator's name and two operands. Gives nil if one neither is a number nor spells one.
fn arithmetic<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let name = args.bytes(1)?;
    let operator =
        Operator::ALL.into_iter().find(|&operator| Event::from(operator).name().as_bytes() == name);
    let (Some(operator), Some(a), Some(b)) =
        (operator, to_number(args.cx, args.get(2))?, to_number(args.cx, args.get(3))?)
    else {
        return Ok(Value::NULL);
    };
    Ok(from_number(args.cx, operator.apply(a, b).map_err(undefined)?))
}

/// Takes the name of a type, and its metatable.
fn shelve_metatable<'a>(cx: &mut Context<'a>, values: &[Value<'a>]) -> Outcome<'a> {
    cx.set(shelf(cx, Shelf::Metatables), values[0], values[1]).map(|()| Value::NULL)
}
