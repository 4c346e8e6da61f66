//! The format of `string.dump`.
//!
//! A dump has a function's source and not its code, so there is nothing in it to verify: loading it is
//! parsing it. Programs compare dumps, so the source is [respelt](respell). All numbers are little-endian.
//!
//! | Bytes | Content |
//! |---|---|
//! | 31 | The header of PUC Lua 5.4, by which programs recognize a binary chunk |
//! | 5 | `tuber` |
//! | 1 | The version of this format, which is 1 |
//! | 1 | 1 if it is stripped, or else 0 |
//! | 1 | Its depth: 0 for a chunk, and else how many functions its text has around it, the chunk included |
//! | 4 | The line on which its text starts |
//! | 4 + n | The length and the bytes of its chunk's name |
//! | 4 + n | The same for its text |
//! | 4 | The CRC-32 of all the above |
//!
//! Each function around it declares some of its upvalues, and returns the next.

use tuber::{Context, Error, Source};

use crate::lua::runtime::Outcome;
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::prototype::Prototype;
use crate::lua::syntax::{MAX_GROWTH, respell};

/// The first byte of a binary chunk, which no source can start with.
pub(crate) const MARK: u8 = 0x1B;

const HEADER: &[u8; 31] =
    b"\x1BLua\x54\0\x19\x93\r\n\x1A\n\x04\x08\x08\x78\x56\0\0\0\0\0\0\0\0\0\0\0\x28\x77\x40";
const MAKER: &[u8] = b"tuber";
const VERSION: u8 = 1;

/// A function can have more upvalues than another can have locals.
const UPVALUES_PER_FUNCTION: usize = 128;
/// About what respelling takes.
const NANOSECONDS_PER_BYTE: usize = 30;

pub(crate) struct Dump<'d> {
    pub(crate) name: &'d [u8],
    pub(crate) text: &'d [u8],
    pub(crate) first_line: usize,
    pub(crate) is_stripped: bool,
    pub(crate) depth: u8,
}

pub(crate) fn write<'a>(cx: &Context<'a>, function: &Prototype, strips: bool) -> Outcome<'a> {
    let (chunk, definition, is_inner) =
        (&function.chunk, &function.definition, function.lines[0] > 0);
    let is_stripped = strips || chunk.is_stripped;
    let mut text = Buffer::default();
    if is_inner {
        text.push(cx, &definition.constants)?;

        for (index, name) in function.upvalues.iter().enumerate() {
            text.push(
                cx,
                if index % UPVALUES_PER_FUNCTION == 0 {
                    b"return function()local "
                } else {
                    b"local "
                },
            )?;
            text.push(cx, format!("{name};").as_bytes())?;
        }
        let (bracket, rest) = chunk.bytes()[definition.text.clone()].split_at(1);
        let is_bare = function.parameters == 1 && function.varargs.is_none();
        let receiver: &[u8] = if !definition.is_method {
            b""
        } else if is_bare {
            b"self"
        } else {
            b"self,"
        };
        [b"return function", bracket, receiver, rest]
            .iter()
            .try_for_each(|part| text.push(cx, part))?;
        function.upvalues.chunks(UPVALUES_PER_FUNCTION).try_for_each(|_| text.push(cx, b" end"))?;
    } else {
        text.push(cx, chunk.bytes())?;
    }
    let text = respelt(cx, text.bytes())?;
    let depth = if is_inner {
        1 + function.upvalues.len().div_ceil(UPVALUES_PER_FUNCTION) as u8
    } else {
        0
    };
    let start = if is_inner { definition.text.start } else { 0 };
    let first_line = chunk.source.location(tuber::Span::new(start, start)).line() as u32;
    let mut dump = Buffer::default();
    [HEADER, MAKER, &[VERSION, is_stripped.into(), depth], &first_line.to_le_bytes()]
        .iter()
        .try_for_each(|part| dump.push(cx, part))?;
    for field in [if is_stripped { b"=?" } else { &chunk.name[..] }, text.bytes()] {
        dump.push(cx, &(field.len() as u32).to_le_bytes())?;
        dump.push(cx, field)?;
    }
    dump.push(cx, &crc32fast::hash(dump.bytes()).to_le_bytes())?;
    dump.to_value(cx)
}

fn respelt(cx: &Context<'_>, text: &[u8]) -> Result<Buffer, Error> {
    cx.burn_fuel(text.len())?;
    // The lexer copies the strings that have escapes.
    let _scratch = cx.charge_bytes(2 * text.len())?;
    cx.charge_work(text.len() * NANOSECONDS_PER_BYTE)?;
    let mut buffer = Buffer::default();
    respell(text, buffer.with_room(cx, text.len() * MAX_GROWTH)?)
        .filter(|()| buffer.bytes().len() <= Source::MAX_BYTES)
        .map(|()| buffer)
        .ok_or_else(|| failure("unable to dump given function: it is too large"))
}

/// The error is the reason why the bytes are no dump.
pub(crate) fn read(bytes: &[u8]) -> Result<Dump<'_>, &'static str> {
    const TRUNCATED: &str = "truncated chunk";
    let mut rest = bytes;
    let mut take = |count: usize| rest.split_off(..count).ok_or(TRUNCATED);
    let mut expect =
        |wanted: &[u8], reason| if take(wanted.len())? == wanted { Ok(()) } else { Err(reason) };
    expect(&HEADER[..4], "not a binary chunk")?;
    expect(&HEADER[4..5], "version mismatch")?;
    expect(&HEADER[5..], "format mismatch")?;
    expect(MAKER, "it is the bytecode of another implementation; load its source")?;
    expect(&[VERSION], "it is from a later version of tuber")?;
    let (is_stripped, depth) = (take(1)?[0] != 0, take(1)?[0]);
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte));
    let first_line = number(take(4)?);
    let mut field = || take(4).map(number).and_then(&mut take);
    let (name, text) = (field()?, field()?);
    let checksum = number(take(4)?);
    let is_whole = checksum == crc32fast::hash(&bytes[..bytes.len() - rest.len() - 4]) as usize;
    if !is_whole || !(1..=Source::MAX_BYTES).contains(&first_line) {
        return Err("corrupted chunk");
    }
    Ok(Dump { name, text, first_line, is_stripped, depth })
}
