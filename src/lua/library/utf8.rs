//! `utf8`.

use crate::lua::runtime::parts::Parts;
use tuber::Value;

use super::module::{Module, pure};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, nothing, require};
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::state::internal;
use crate::lua::runtime::value::{MAX_RESULTS, to_integer};
use crate::lua::text::utf8::{decode, encode};

pub(super) const MODULE: Module = Module {
    name: "utf8",
    part: Parts::UTF8,
    prelude: include_str!("prelude/utf8.lua"),
    functions: &[&[
        pure("char", char),
        pure("codepoint", code_points),
        pure("codes", codes),
        pure("len", length),
        pure("offset", offset),
        pure("internals.next_code", |args| next_code(args, true)),
        pure("internals.next_lax_code", |args| next_code(args, false)),
    ]],
    intrinsics: &[],
    scripted: &[],
};

const INVALID: &str = "invalid UTF-8 code";

fn continues(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset).is_some_and(|byte| byte & 0xC0 == 0x80)
}

/// A position from 1. One before the start is 0.
fn absolute(position: i64, bytes: &[u8]) -> i64 {
    if position < 0 { (bytes.len() as i64 + 1).saturating_add(position).max(0) } else { position }
}

fn char<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let mut text = Buffer::default();
    for position in 1..=args.values.len() {
        let code = args.integer(position)?;
        require((0..1 << 31).contains(&code), position, "value out of range")?;
        encode(text.with_room(args.cx, 6)?, code as u32);
    }
    text.to_result(args.cx)
}

fn code_points<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let bytes = args.bytes(1)?;
    let first = absolute(args.integer_or(2, 1)?, bytes);
    let last = absolute(args.integer_or(3, first)?, bytes);
    require(first >= 1, 2, "out of bounds")?;
    require(last <= bytes.len() as i64, 3, "out of bounds")?;
    let most = (last - first + 1).max(0) as usize;
    if most >= MAX_RESULTS {
        return Err(failure("string slice too long"));
    }
    let _scratch = (most > 64).then(|| args.cx.charge_bytes(16 * most)).transpose()?;
    let (mut codes, mut offset) = (smallvec::SmallVec::<[_; 8]>::new(), first as usize - 1);
    while offset < last as usize {
        let (code, length) =
            decode(&bytes[offset..], !args.get(4).is_truthy()).ok_or_else(|| failure(INVALID))?;
        codes.push(args.cx.int(code.into()));
        offset += length;
    }
    args.cx.tuple(&codes)
}

fn length<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let bytes = args.bytes(1)?;
    let (first, last) =
        (absolute(args.integer_or(2, 1)?, bytes), absolute(args.integer_or(3, -1)?, bytes));
    require((1..=bytes.len() as i64 + 1).contains(&first), 2, "initial position out of bounds")?;
    require(last <= bytes.len() as i64, 3, "final position out of bounds")?;
    args.cx.burn_fuel((last - first).max(0) as usize / 4)?;
    args.cx.charge_work(2 * (last - first).max(0) as usize)?;
    let (mut offset, mut count) = (first as usize - 1, 0);
    while offset < last as usize {
        let Some((_, length)) = decode(&bytes[offset..], !args.get(4).is_truthy()) else {
            return args.cx.tuple(&[Value::NULL, args.cx.int(offset as i64 + 1)]);
        };
        (offset, count) = (offset + length, count + 1);
    }
    Ok(args.cx.int(count))
}

fn offset<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (bytes, count) = (args.bytes(1)?, args.integer(2)?);
    let position =
        absolute(args.integer_or(3, if count >= 0 { 1 } else { bytes.len() as i64 + 1 })?, bytes);
    require((1..=bytes.len() as i64 + 1).contains(&position), 3, "position out of bounds")?;
    let from = position as usize - 1;
    if count != 0 && continues(bytes, from) {
        return Err(failure("initial position is a continuation byte"));
    }
    let starts = |offset: &usize| *offset == 0 || !continues(bytes, *offset);
    let (found, bound) = match count {
        0 => ((0..=from).rfind(starts), 0),
        1.. => ((from..=bytes.len()).filter(starts).nth(count as usize - 1), bytes.len()),
        _ => ((0..from).rev().filter(starts).nth(count.unsigned_abs() as usize - 1), 0),
    };
    args.cx.charge_work(from.abs_diff(found.unwrap_or(bound)))?;
    Ok(found.map_or(Value::NULL, |offset| args.cx.int(offset as i64 + 1)))
}

fn codes<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    require(!continues(args.bytes(1)?, 0), 1, INVALID)?;
    let iterator =
        internal(args.cx, if args.get(2).is_truthy() { "next_lax_code" } else { "next_code" });
    args.cx.tuple(&[iterator, args.string(1)?, 0.into()])
}

fn next_code<'a>(args: Args<'_, 'a>, is_strict: bool) -> Outcome<'a> {
    let (bytes, from) = (args.bytes(1)?, to_integer(args.cx, args.get(2))?.unwrap_or(0) as usize);
    let offset = (from..bytes.len()).find(|&offset| !continues(bytes, offset));
    args.cx.charge_work(offset.unwrap_or(bytes.len()).saturating_sub(from))?;
    let Some(offset) = offset else { return nothing(args.cx) };
    let code = decode(&bytes[offset..], is_strict)
        .filter(|(_, length)| !continues(bytes, offset + length));
    args.cx.tuple(&[
        args.cx.int(offset as i64 + 1),
        args.cx.int(code.ok_or_else(|| failure(INVALID))?.0.into()),
    ])
}
