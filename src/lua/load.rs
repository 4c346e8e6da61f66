//! Turns source, a dump or a file's bytes into a function.

use crate::lua::runtime::parts::Parts;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use tuber::ProgramBuilder;

use bumpalo::Bump;
use tuber::nodes::{NodeId, RootBuilder};
use tuber::{Caller, Error, ErrorKind, Handle, Program, Source, Span};

use crate::lua::dump::{self, Dump};
use crate::lua::runtime::prototype::{Chunk, short_name};
use crate::lua::runtime::state::grants;
use crate::lua::syntax::{self, Expression, ExpressionKind, Function, StatementKind};
use crate::lua::translate::{Prelude, Unit, chunk_entry};

/// About what parsing and translating take for each byte of dense code.
const BYTES_PER_BYTE: usize = 100;
const NANOSECONDS_PER_BYTE: usize = 150;

/// Why a chunk cannot be loaded.
pub(crate) struct Refusal {
    /// It can quote bytes that are not UTF-8.
    pub(crate) message: Vec<u8>,
    error: Error,
}

impl Refusal {
    fn new(message: Vec<u8>) -> Self {
        Self { error: Error::new(ErrorKind::Syntax, String::from_utf8_lossy(&message)), message }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { message: error.message().into(), error }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

/// The chunk in a file: without a byte order mark, and without a first line that starts with `#`.
pub(crate) fn file_contents<'b>(name: &str, bytes: &'b [u8]) -> Result<Cow<'b, [u8]>, Error> {
    let bytes = match bytes {
        [0xFF, 0xFE, ..]
        | [0xFE, 0xFF, ..]
        | [0, 0, 0xFE, 0xFF, ..]
        | [1..0x80, 0, 1..0x80, 0, ..]
        | [0, 1..0x80, 0, 1..0x80, ..] => Cow::Owned(Source::decode(name, bytes)?.text().into()),
        _ => Cow::Borrowed(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)),
    };
    if !bytes.starts_with(b"#") {
        return Ok(bytes);
    }
    let line = memchr::memchr2(b'\n', b'\r', &bytes).unwrap_or(bytes.len());
    // The line end stays, so that the lines keep their numbers.
    let is_binary = bytes.get(line + 1) == Some(&dump::MARK);
    Ok(bytes[line + usize::from(is_binary)..].to_vec().into())
}

/// How a chunk is translated.
#[derive(Clone, Copy, Default)]
pub(crate) struct Manner<'a> {
    pub(crate) has_hooks: bool,
    pub(crate) prelude: Option<Prelude<'a>>,
}

/// A program whose entry takes an environment and gives a chunk's function, and the parts of the library that this can reach.
pub(crate) struct Prepared {
    pub(crate) program: Program,
    pub(crate) chunk: Arc<Chunk>,
    pub(crate) parts: Parts,
}

/// What a program that the host has parsed was made of.
pub(crate) struct Parsed {
    pub(crate) chunk: Arc<Chunk>,
    depth: u8,
    pub(crate) parts: Parts,
    prepared: OnceLock<Result<Prepared, Error>>,
}

impl Parsed {
    /// The same chunk as a module, which all engines share.
    pub(crate) fn prepared(&self) -> Result<&Prepared, Error> {
        let Chunk { name, is_stripped, .. } = &*self.chunk;
        let chunk = Dump {
            name,
            text: self.chunk.bytes(),
            first_line: 1,
            is_stripped: *is_stripped,
            depth: self.depth,
        };
        self.prepared.get_or_init(|| Ok(translate(&chunk, false)?)).as_ref().map_err(Error::clone)
    }
}

fn translate(chunk: &Dump<'_>, has_hooks: bool) -> Result<Prepared, Refusal> {
    let manner = Manner { has_hooks, prelude: None };
    let environment = |entry: &mut RootBuilder, _| {
        let parameter = entry.parameter("environment");
        entry.get(parameter)
    };
    let (program, parsed) =
        program(&Bump::new(), chunk, manner, environment, |_, function| function)?;
    Ok(Prepared { program: program.build()?, chunk: parsed.chunk, parts: parsed.parts })
}

/// A program whose entry gives what `finish` makes of the chunk's function. `environment` makes its first upvalue.
pub(crate) fn program<'a>(
    arena: &'a Bump,
    chunk: &Dump<'a>,
    manner: Manner<'a>,
    environment: impl FnOnce(&mut RootBuilder, Parts) -> NodeId,
    finish: impl FnOnce(&mut RootBuilder, NodeId) -> NodeId,
) -> Result<(ProgramBuilder, Parsed), Refusal> {
    let shown = short_name(chunk.name);
    Source::check_size(&String::from_utf8_lossy(&shown), chunk.text.len())?;
    let mut text = syntax::normalize(chunk.text);
    if chunk.first_line > 1 {
        text.to_mut().splice(..0, std::iter::repeat_n(b'\n', chunk.first_line - 1));
    }
    let text = match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => arena.alloc_slice_copy(&text),
    };
    let unit = Unit {
        chunk: Arc::new(Chunk::new(chunk.name, text, chunk.is_stripped)),
        has_hooks: manner.has_hooks,
        prelude: manner.prelude,
    };
    let main = syntax::parse(arena, text).map_err(|error| {
        let Refusal { message, error: plain, .. } = Refusal::new(
            [&shown, format!(":{}: ", error.line).as_bytes(), &error.message].concat(),
        );
        let location =
            unit.chunk.source.location(Span::new(error.at.start as usize, error.at.end as usize));
        Refusal { message, error: plain.at(location) }
    })?;
    let function = (0..chunk.depth)
        .try_fold(main, |outer, _| returned_function(outer))
        .ok_or_else(|| bad_dump(chunk.name, "corrupted chunk"))?;
    let mut entry = RootBuilder::new("load", &unit.chunk.source);
    entry.role(tuber::nodes::Role::Internal);
    let parts = Parts::of(main.mentions);
    let environment = environment(&mut entry, parts);
    let function = chunk_entry(&mut entry, &unit, function, environment)?;
    let body = finish(&mut entry, function);
    let parsed = Parsed { chunk: unit.chunk, depth: chunk.depth, parts, prepared: OnceLock::new() };
    Ok((Program::builder().entry(entry.finish(body)?), parsed))
}

fn returned_function<'a>(outer: &Function<'a>) -> Option<&'a Function<'a>> {
    let StatementKind::Return([Expression { kind: ExpressionKind::Function(inner), .. }]) =
        outer.body.statements.last()?.kind
    else {
        return None;
    };
    Some(inner)
}

fn bad_dump(name: &[u8], reason: &str) -> Refusal {
    let name = match name {
        [b'@' | b'=', rest @ ..] => rest,
        [dump::MARK, ..] => b"binary string",
        _ => name,
    };
    Refusal::new(
        [&name[..name.len().min(1000)], format!(": bad binary format ({reason})").as_bytes()]
            .concat(),
    )
}

/// Reads source or a dump, if `mode` has `t` or `b` for it.
pub(crate) fn open<'b>(name: &'b [u8], bytes: &'b [u8], mode: &[u8]) -> Result<Dump<'b>, Refusal> {
    let is_binary = bytes.first() == Some(&dump::MARK);
    let kind = if is_binary { "binary" } else { "text" };
    if !mode.contains(&kind.as_bytes()[0]) {
        return Err(Refusal::new(
            [
                format!("attempt to load a {kind} chunk (mode is '").as_bytes(),
                &mode[..mode.len().min(100)],
                b"')",
            ]
            .concat(),
        ));
    }
    if is_binary {
        return dump::read(bytes).map_err(|reason| bad_dump(name, reason));
    }
    Ok(Dump { name, text: bytes, first_line: 1, is_stripped: false, depth: 0 })
}

/// Translates a chunk within the guest's limits. The outer error is one of those.
pub(crate) fn prepare(
    cx: &tuber::Context<'_>,
    name: &[u8],
    bytes: &[u8],
    mode: &[u8],
) -> Result<Result<Prepared, Refusal>, Error> {
    cx.burn_fuel(bytes.len())?;
    cx.charge_work(bytes.len())?;
    let chunk = match open(name, bytes, mode) {
        Ok(chunk) => chunk,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let size = chunk.text.len().min(Source::MAX_BYTES);
    let _scratch =
        cx.charge_bytes(size * BYTES_PER_BYTE + 16 * chunk.first_line + 2 * chunk.name.len())?;
    cx.charge_work(size * NANOSECONDS_PER_BYTE + 10 * chunk.first_line + chunk.name.len())?;
    Ok(translate(&chunk, grants(cx).hooks))
}

/// The function of a prepared chunk.
pub(crate) fn instantiate(
    caller: &mut Caller<'_>,
    program: &Program,
    environment: &Handle,
) -> Result<Handle, Error> {
    let entry = caller.load_entry(program)?;
    caller.call(&entry, std::slice::from_ref(environment))
}
