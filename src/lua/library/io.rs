//! `io`, and the methods of files.

use crate::lua::runtime::parts::Parts;
use std::io::{self, SeekFrom};

use smallvec::SmallVec;
use tuber::nodes::{Kinds, Miss, Term};
use tuber::{Context, Error, Value};

use super::files::{file_value, lock, shell};
use super::module::{Entry, Module, native, reading};
use super::stream::{
    Attempt, Buffering, Stream, attempt, error_text, file_results, process_results,
    write_standard_output,
};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, nothing, require, shown};
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::builtin::{CallSite, Native, Pure, with_array};
use crate::lua::runtime::fault::{bad_argument, failure};
use crate::lua::runtime::state::{Shelf, field, set_field, shelf};
use crate::lua::runtime::value::{address, as_number, from_number, is_nil, is_text};
use crate::lua::text::number;

const fn acting(name: &'static str, function: Pure) -> Entry {
    native(name, Native::Acting(function))
}

pub(super) const MODULE: Module = Module {
    name: "io",
    part: Parts::IO,
    prelude: include_str!("prelude/io.lua"),
    functions: &[&[
        acting("close", |args| {
            if args.values.is_empty() {
                close(&Arguments::new(args.cx, &[default(args.cx, OUTPUT)]))
            } else {
                close(args)
            }
        }),
        acting("flush", |args| flush(&Arguments::new(args.cx, &[open_default(args.cx, OUTPUT)?]))),
        native("input", Native::Writing(|cx, values| choose_default(cx, values, INPUT, b"r"))),
        acting("open", open),
        native("output", Native::Writing(|cx, values| choose_default(cx, values, OUTPUT, b"w"))),
        acting("popen", open_process),
        acting("read", |args| match lock(default(args.cx, INPUT)).as_deref_mut() {
            Some(Some(stream)) => read(stream, args, 1),
            _ => Err(default_is_closed(INPUT)),
        }),
        acting("tmpfile", |args| opened(args.cx, Stream::temporary(args.cx)?, None)),
        acting("type", |args| {
            lock(args.any(1)?).map_or(Ok(Value::NULL), |file| {
                args.cx.symbol(if file.is_some() { "file" } else { "closed file" })
            })
        }),
        acting("write", |args| {
            let file = default(args.cx, OUTPUT);
            match lock(file).as_deref_mut() {
                Some(Some(stream)) => write(stream, file, args, 1),
                _ => Err(default_is_closed(OUTPUT)),
            }
        })
        .inlined(inline_default_write),
        acting("internals.file_close", close),
        acting("internals.file_flush", flush),
        acting("internals.file_read", |args| with_stream(args, |stream| read(stream, args, 2))),
        acting("internals.file_seek", seek),
        acting("internals.file_setvbuf", set_buffering),
        acting("internals.file_write", |args| {
            with_stream(args, |stream| write(stream, args.get(1), args, 2))
        })
        .inlined(|miss, site| inline_write(miss, site, site.arguments)),
        acting("internals.file_discard", discard),
        acting("internals.file_tostring", describe),
    ]],
    intrinsics: &[&[
        ("standard_files", reading(standard_files)),
        ("open_file", reading(open_file)),
        ("open_to_read", reading(|args| open_or_fail(args.cx, args.bytes(1)?, b"r"))),
        ("read_item", reading(read_item)),
    ]],
    scripted: &[],
};

/// The registry's keys for the default files.
const INPUT: &str = "_IO_input";
const OUTPUT: &str = "_IO_output";

/// A longer numeral is not read.
const MAX_NUMERAL: usize = 200;

fn standard_files<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let cx = args.cx;
    let streams = [
        Stream::standard_input(cx)??,
        Stream::standard_output(cx, false)??,
        Stream::standard_output(cx, true)??,
    ];
    cx.tuple(&streams.map(|stream| file_value(cx, stream)))
}

fn default<'a>(cx: &Context<'a>, key: &'static str) -> Value<'a> {
    field(cx, shelf(cx, Shelf::Registry), key)
}

fn open_default<'a>(cx: &Context<'a>, key: &'static str) -> Outcome<'a> {
    let file = default(cx, key);
    let is_open = lock(file).is_some_and(|stream| stream.is_some());
    if is_open { Ok(file) } else { Err(default_is_closed(key)) }
}

fn default_is_closed(key: &str) -> Error {
    failure(format!("default {} file is closed", &key["_IO_".len()..]))
}

fn choose_default<'a>(
    cx: &mut Context<'a>,
    values: &[Value<'a>],
    key: &'static str,
    mode: &[u8],
) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let file = match args.get(1) {
        given if is_nil(given) => return Ok(default(cx, key)),
        given if is_text(given) => open_or_fail(cx, args.bytes(1)?, mode)?,
        _ => open_file(args)?,
    };
    set_field(cx, shelf(cx, Shelf::Registry), key, file).map(|()| file)
}

/// The first argument, which must be a file that is open.
fn open_file<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    with_stream(args, |_| Ok(args.get(1)))
}

fn with_stream<R>(
    args: Args<'_, '_>,
    work: impl FnOnce(&mut Stream) -> Result<R, Error>,
) -> Result<R, Error> {
    let mut file = lock(args.get(1)).ok_or_else(|| args.mismatch(1, "FILE*"))?;
    work(file.as_mut().ok_or_else(|| failure("attempt to use a closed file"))?)
}

fn opened<'a>(cx: &Context<'a>, stream: io::Result<Stream>, path: Option<&[u8]>) -> Outcome<'a> {
    file_results(cx, stream.map(|stream| file_value(cx, stream)), path)
}

fn open<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (path, mode) = (args.bytes(1)?, args.bytes_or(2, b"r")?);
    require(
        matches!(
            mode,
            [b'r' | b'w' | b'a']
                | [b'r' | b'w' | b'a', b'+' | b'b']
                | [b'r' | b'w' | b'a', b'+', b'b']
        ),
        2,
        "invalid mode",
    )?;
    opened(args.cx, Stream::open(args.cx, path, mode)?, Some(path))
}

fn open_or_fail<'a>(cx: &Context<'a>, path: &[u8], mode: &[u8]) -> Outcome<'a> {
    let stream = Stream::open(cx, path, mode)?.map_err(|error| {
        failure(format!("cannot open file '{}' ({})", shown(path), error_text(&error)))
    })?;
    Ok(file_value(cx, stream))
}

fn open_process<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (line, mode) = (args.bytes(1)?, args.bytes_or(2, b"r")?);
    require(matches!(mode, b"r" | b"w"), 2, "invalid mode")?;
    let stream = match shell(args.cx, line)? {
        Ok(command) => Stream::process(args.cx, command, mode == b"w")?,
        Err(error) => Err(error),
    };
    opened(args.cx, stream, Some(line))
}

fn close<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let stream =
        lock(open_file(args)?).and_then(|mut file| file.take_if(|stream| !stream.is_standard()));
    match stream.map(|mut stream| stream.finish()) {
        None => args.cx.tuple(&[Value::NULL, args.cx.symbol("cannot close standard file")?]),
        Some(Ok(Some(status))) => process_results(args.cx, Ok(status)),
        Some(outcome) => file_results(args.cx, outcome.map(|_| true.into()), None),
    }
}

/// `__gc` and `__close`.
fn discard<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    lock(args.get(1))
        .ok_or_else(|| args.mismatch(1, "FILE*"))?
        .take_if(|stream| !stream.is_standard());
    nothing(args.cx)
}

fn describe<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let is_open = lock(args.get(1)).ok_or_else(|| args.mismatch(1, "FILE*"))?.is_some();
    let address = address(args.cx, args.get(1))?.filter(|_| is_open);
    args.cx.string(&format!("file ({})", address.as_deref().unwrap_or("closed")))
}

fn flush<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    file_results(
        args.cx,
        with_stream(args, |stream| stream.flush(args.cx))?.map(|()| true.into()),
        None,
    )
}

fn seek<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let position = with_stream(args, |stream| {
        let (from, offset) =
            (args.choice(2, Some("cur"), &["set", "cur", "end"])?, args.integer_or(3, 0)?);
        Ok(stream.seek(match from {
            "set" => SeekFrom::Start(offset.cast_unsigned()),
            "cur" => SeekFrom::Current(offset),
            _ => SeekFrom::End(offset),
        }))
    })?;
    file_results(args.cx, position.map(|position| args.cx.int(position.cast_signed())), None)
}

fn set_buffering<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    with_stream(args, |stream| {
        let buffering = match args.choice(2, None, &["no", "line", "full"])? {
            "no" => Buffering::None,
            "line" => Buffering::Line,
            _ => Buffering::Full,
        };
        stream.set_buffering(args.cx, buffering);
        Ok(true.into())
    })
}

/// Writes the arguments from the `first` on.
fn write<'a>(
    stream: &mut Stream,
    file: Value<'a>,
    args: Args<'_, 'a>,
    first: usize,
) -> Outcome<'a> {
    for position in first..=args.values.len() {
        if let Err(error) = stream.write(args.cx, text_to_write(args, position)?)? {
            (position..=args.values.len()).try_for_each(|later| args.bytes(later).map(drop))?;
            return file_results(args.cx, Err(error), None);
        }
    }
    Ok(file)
}

#[inline(always)]
fn text_to_write<'a>(args: Args<'_, 'a>, position: usize) -> Result<&'a [u8], Error> {
    let text = args.bytes(position)?;
    // Unlike `tostring`, PUC Lua's `write` adds no `.0` to a whole float.
    Ok(args.get(position).as_float().and_then(|_| text.strip_suffix(b".0")).unwrap_or(text))
}

fn inline_default_write(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let cx = miss.context();
    let [registry, key] = [shelf(cx, Shelf::Registry), cx.name(OUTPUT)].map(|it| miss.constant(it));
    let file = miss.lasting_field(registry, key)?;
    inline_write(miss, site, &[&[file], site.arguments].concat())
}

/// For the writes in which no error can come that needs the builtin on the stack.
fn inline_write(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, inputs: &[Term]) -> Option<Term> {
    let (&file, texts) = inputs.split_first()?;
    let is_standard_output = lock(miss.value(file)?)?.as_ref()?.is_standard_output();
    for &text in texts {
        miss.expect(text, Kinds::STRING | Kinds::INT64 | Kinds::FLOAT);
    }
    let results = if is_standard_output {
        miss.pin(file)?;
        with_array!(inputs, |inputs| Some(miss.reading(inputs, print_all)))?
    } else {
        with_array!(inputs, |inputs| Some(miss.trying(inputs, buffer_all)))?
    };
    Some(if site.needs_one_result { miss.pick(results, 0) } else { results })
}

/// The first value is standard output, which is never closed.
#[inline]
fn print_all<'a, const N: usize>(cx: &Context<'a>, values: [Value<'a>; N]) -> Outcome<'a> {
    let args = &Arguments::new(cx, &values);
    for position in 2..N + 1 {
        write_standard_output(cx, text_to_write(args, position)?)?;
    }
    Ok(args.get(1))
}

/// Does nothing unless the first value is an open file whose buffer takes all the others.
#[inline]
fn buffer_all<'a, const N: usize>(
    cx: &Context<'a>,
    values: [Value<'a>; N],
) -> Result<Option<Value<'a>>, Error> {
    let (args, mut texts) = (&Arguments::new(cx, &values), [&[][..]; N]);
    for (text, position) in texts.iter_mut().zip(2..N + 1) {
        *text = text_to_write(args, position)?;
    }
    let (mut file, count) = (lock(args.get(1)), texts.iter().map(|text| text.len()).sum());
    let stream = file.as_deref_mut().and_then(Option::as_mut);
    Ok(stream.filter(|stream| stream.has_room_for(count)).map(|stream| {
        texts.iter().take(N.saturating_sub(1)).for_each(|text| stream.buffer(text));
        args.get(1)
    }))
}

fn read<'a>(stream: &mut Stream, args: Args<'_, 'a>, first: usize) -> Outcome<'a> {
    file_results(args.cx, read_all(stream, args, first)?, None)
}

/// Reads by the formats from the `first` argument on, until one finds nothing.
fn read_all<'a>(stream: &mut Stream, args: Args<'_, 'a>, first: usize) -> Attempt<Value<'a>> {
    let mut items = SmallVec::<[_; 4]>::new();
    for position in first..=args.values.len().max(first) {
        items.push(attempt!(read_one(stream, args, position)?));
        if items.last().copied().is_some_and(is_nil) {
            break;
        }
    }
    Ok(Ok(if let [only] = items[..] { only } else { args.cx.tuple(&items)? }))
}

fn read_one<'a>(stream: &mut Stream, args: Args<'_, 'a>, position: usize) -> Attempt<Value<'a>> {
    let (cx, mut text) = (args.cx, Buffer::default());
    let (letter, most) = if as_number(args.get(position)).is_some() {
        (b'c', args.integer(position)? as usize)
    } else {
        let format = if position > args.values.len() { b"l" } else { args.bytes(position)? };
        let letter = format
            .strip_prefix(b"*")
            .unwrap_or(format)
            .first()
            .filter(|letter| b"nlLa".contains(letter));
        (*letter.ok_or_else(|| bad_argument(position, "invalid format"))?, usize::MAX)
    };
    if letter == b'n' {
        return read_number(cx, stream);
    }
    if letter != b'a' {
        let ahead = attempt!(stream.peek(cx)?);
        if ahead.is_empty() {
            return Ok(Ok(Value::NULL));
        }
        // Most lines have been read ahead whole.
        if letter == b'l'
            && let Some(end) = memchr::memchr(b'\n', ahead)
        {
            let line = cx.byte_string(&ahead[..end])?;
            stream.consume(end + 1);
            return Ok(Ok(line));
        }
    }
    attempt!(stream.read_until(
        cx,
        &mut text,
        matches!(letter, b'l' | b'L').then_some(b'\n'),
        most
    )?);
    let text = text.bytes();
    cx.byte_string(text.strip_suffix(b"\n").filter(|_| letter == b'l').unwrap_or(text)).map(Ok)
}

/// Takes the longest start of a numeral, and gives nil if that is not a whole one.
fn read_number<'a>(cx: &Context<'a>, stream: &mut Stream) -> Attempt<Value<'a>> {
    let mut numeral = Vec::new();
    while let Some(&byte) = attempt!(stream.peek(cx)?).first() {
        let is_space = numeral.is_empty() && matches!(byte, b' ' | b'\t'..=b'\r');
        if !is_space
            && (numeral.len() == MAX_NUMERAL || !can_follow(&numeral, byte.to_ascii_lowercase()))
        {
            break;
        }
        numeral.extend((!is_space).then_some(byte.to_ascii_lowercase()));
        stream.consume(1);
    }
    Ok(Ok(number::parse(&numeral)
        .filter(|_| numeral.len() < MAX_NUMERAL)
        .map_or(Value::NULL, |number| from_number(cx, number))))
}

fn can_follow(numeral: &[u8], byte: u8) -> bool {
    let unsigned = numeral.strip_prefix(b"-").or(numeral.strip_prefix(b"+")).unwrap_or(numeral);
    let (digits, mark) =
        unsigned.strip_prefix(b"0x").map_or((unsigned, b'e'), |digits| (digits, b'p'));
    match byte {
        b'0'..=b'9' => true,
        b'-' | b'+' => numeral.is_empty() || digits.ends_with(&[mark]),
        _ if digits.contains(&mark) => false,
        b'x' => unsigned == b"0",
        b'.' => !digits.contains(&b'.'),
        _ if byte == mark => digits.iter().any(|&digit| digit != b'.'),
        _ => mark == b'p' && byte.is_ascii_hexdigit(),
    }
}

/// One turn of a `lines` iterator. It takes the file, the list of formats, and whether to close it at its end.
fn read_item<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let items = match lock(args.get(1)).as_deref_mut() {
        Some(Some(stream)) => read_all(stream, &Arguments::new(args.cx, args.get(2).as_list()), 1)?,
        _ => return Err(failure("file is already closed")),
    };
    let items = items.map_err(|error| failure(error_text(&error)))?;
    if !is_nil(items.as_list()[0]) {
        return Ok(items);
    }
    if args.get(3).is_truthy() { discard(args) } else { nothing(args.cx) }
}
