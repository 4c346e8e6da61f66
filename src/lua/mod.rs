//! Lua 5.4, written against the crate's public API alone.
//!
//! ```
//! use tuber::{Engine, Source, lua};
//!
//! let rules = lua::parse(&Source::new("rules.lua", "function fee(amount) return amount // 50 end"))?;
//! let mut engine = Engine::default();
//! engine.load(&rules)?;
//! let fee = engine.function::<(i64,), i64>("fee")?;
//! assert_eq!(fee.call(&mut engine, (2100,))?, 42);
//! # Ok::<(), tuber::Error>(())
//! ```
//!
//! A guest reaches no file, process, environment, clock or `debug` until the host [grants](open) it.

#![forbid(unsafe_code)]

// A module imports only from those above it.
mod text;

mod arithmetic;

mod syntax;

mod runtime;

mod operations;

mod translate;

mod dump;

mod load;

mod library;

use std::sync::LazyLock;

use tuber::nodes::{Operation, Specialization};
use tuber::{Caller, Engine, Error, ErrorKind, Handle, Program, Source};

use load::Manner;
use operations::{CallForm, OPERATIONS};
use runtime::arguments::make;
use runtime::intercept::message_of;
pub use runtime::state::Grants;
use runtime::state::{Shelf, State, internal, shelf};

/// Gives an engine Lua's standard library, with what `grants` allows. An engine that loads a Lua program
/// without this gets no grants.
///
/// From then on the engine's globals are the fields of `_G`, its sequences start at 1, and storing null
/// removes a key. So it should run no other language.
///
/// ```
/// use tuber::{Engine, Source, lua};
///
/// let mut engine = Engine::default();
/// lua::open(&mut engine, lua::Grants::default().environment())?;
/// let has_path = engine.load(&lua::parse(&Source::new("a.lua", "return os.getenv('PATH') ~= nil"))?)?;
/// assert_eq!(has_path.as_bool(), Some(true));
/// # Ok::<(), tuber::Error>(())
/// ```
///
/// # Errors
/// If Lua is open in the engine already, or its heap limit leaves no room for the library.
pub fn open(engine: &mut Engine, grants: Grants) -> Result<(), Error> {
    engine.as_one_call(|caller| {
        if is_open(caller) {
            return Err(Error::new(
                ErrorKind::Usage,
                "Lua is open in this engine already; open it before loading a program",
            ));
        }
        library::install(caller, grants)
    })
}

fn is_open(caller: &mut Caller<'_>) -> bool {
    caller.scope(|cx| State::of(cx).is_open())
}

fn globals(caller: &mut Caller<'_>) -> Result<Handle, Error> {
    if !is_open(caller) {
        library::install(caller, Grants::default())?;
    }
    make(caller, |cx| Ok(shelf(cx, Shelf::Globals)))
}

/// Parses a chunk into a program. Loading that runs the chunk, and gives its first result.
///
/// # Errors
/// The first syntax error, or a limit on the source's size.
pub fn parse(source: &Source) -> Result<Program, Error> {
    parse_file(source.name(), source.text().as_bytes())
}

/// As [`parse`], for the bytes of a file. They need not be UTF-8, and may be UTF-16 with its byte order mark,
/// or what `string.dump` gave.
///
/// # Errors
/// As there.
pub fn parse_file(name: &str, bytes: &[u8]) -> Result<Program, Error> {
    static GLOBALS: LazyLock<Operation> = LazyLock::new(|| {
        let any =
            Specialization::new("any", |steps| steps.reentering(&[], |caller, _| globals(caller)));
        operations::build(Operation::builder("_G", 0).with(any))
    });
    let (name, contents) = (format!("@{name}"), load::file_contents(name, bytes)?);
    let call = OPERATIONS.call(CallForm { needs_one_result: true, ..CallForm::default() });
    let chunk = load::open(name.as_bytes(), &contents, b"bt")?;
    Ok(load::program(
        &bumpalo::Bump::new(),
        &chunk,
        Manner::default(),
        |entry| entry.operation(&GLOBALS, &[]),
        |entry, main| entry.operation(call, &[main]),
    )?)
}

/// The function of a chunk, as Lua's `load` gives it, and within the engine's limits. `name` is `@` and a
/// file's path, or `=` and any other name. The bytes of a file are read as by [`parse_file`].
///
/// # Errors
/// The first syntax error, or a limit.
pub fn load(caller: &mut Caller<'_>, name: &str, bytes: &[u8]) -> Result<Handle, Error> {
    let (globals, contents) =
        (globals(caller)?, load::file_contents(name.trim_start_matches(['@', '=']), bytes)?);
    let program = caller.scope(|cx| load::prepare(cx, name.as_bytes(), &contents, b"bt"))??;
    load::instantiate(caller, &program, &globals)
}

/// Whether the only fault of a chunk is that it ends too soon, so that a prompt should read another line.
pub fn is_incomplete(text: &[u8]) -> bool {
    syntax::parse(&bumpalo::Bump::new(), &syntax::normalize(text))
        .is_err_and(|error| syntax::is_incomplete(&error))
}

/// Calls a function as the `lua` command does, and gives all its results.
///
/// # Errors
/// If the function fails, the error has [thrown](Error::thrown) a string with the message and Lua's
/// traceback. A stack overflow is such an error too. The other limits, and `os.exit`, keep their kinds.
pub fn call_traced(
    caller: &mut Caller<'_>,
    function: &Handle,
    arguments: &[Handle],
) -> Result<Vec<Handle>, Error> {
    globals(caller)?;
    let [call, describe] =
        caller.scope(|cx| ["call_traced", "describe"].map(|name| cx.keep(internal(cx, name))));
    let outcome = caller.call(&call, &[&[describe, function.clone()], arguments].concat())?;
    caller.scope(|cx| match cx.value(&outcome)?.as_list() {
        [succeeded, problem] if !succeeded.is_truthy() => {
            Err(Error::guest(message_of(cx, *problem)?).throwing(cx.keep(*problem)))
        }
        list => Ok(list[1..].iter().map(|&result| cx.keep(result)).collect()),
    })
}

/// Runs the `__gc` of every value that waits for it, and flushes all files, as Lua does when a program ends.
/// Dropping an engine only closes its files.
///
/// # Errors
/// If a finalizer reaches a limit, or the granted output fails.
pub fn close(caller: &mut Caller<'_>) -> Result<(), Error> {
    let finalized = caller.finalize_all();
    finalized.and(flush(caller))
}

/// Writes out what the guest's files and the granted output still hold. It runs no guest code, so it suits
/// a program that a limit has stopped.
///
/// # Errors
/// If the granted output fails.
pub fn flush(caller: &mut Caller<'_>) -> Result<(), Error> {
    caller.scope(|cx| library::flush_files(cx))
}
