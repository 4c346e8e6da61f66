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
mod outline;

mod program;
mod reload;

use tuber::{Caller, Engine, Error, ErrorKind, Handle, Program, Source};

use library::{Modules, is_open};
use program::globals;
use runtime::intercept::message_of;
use runtime::parts::Parts;
pub use runtime::state::Grants;
use runtime::state::internal;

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
        library::open(caller, grants)
    })
}

/// Has `require` ask the host for each module that is not loaded yet. It gives a program from [`parse`], which
/// any number of engines can share, or `None` if there is no such module. The module runs with the guest's globals.
///
/// ```
/// use tuber::{Engine, Source, lua};
///
/// let limits = lua::parse(&Source::new("limits.lua", "return {daily = 500}"))?;
/// let mut engine = Engine::default();
/// lua::set_resolver(&mut engine, move |name| Ok((name == "limits").then(|| limits.clone())));
/// let daily = engine.load(&lua::parse(&Source::new("a.lua", "return require('limits').daily"))?)?;
/// assert_eq!(daily.as_int(), Some(500));
/// # Ok::<(), tuber::Error>(())
/// ```
pub fn set_resolver(
    engine: &mut Engine,
    mut resolver: impl FnMut(&str) -> Result<Option<Program>, Error> + Send + 'static,
) {
    let resolve = move |name: &str| {
        resolver(name)?.map(|found| Ok(program::as_module(&found)?.program.clone())).transpose()
    };
    engine.scope(|cx| Modules::of(cx).resolver.replace(Some(Box::new(resolve))));
}

/// Runs a module now, and has `require(name)` give a read-only guard of its value, also after
/// [`Engine::replace`].
///
/// Shared modules have globals and a library of their own, with what the host has defined so far. From now on
/// the guest can add methods to strings, but not replace the standard ones. So nothing that it assigns changes
/// what a shared module does. A table that one of the module's functions returns is the guest's to change.
///
/// ```
/// use tuber::{Engine, Source, lua};
///
/// let mut engine = Engine::default();
/// lua::share(&mut engine, "fees", &lua::parse(&Source::new("fees.lua", "return {rates = {card = 3}}"))?)?;
/// let cheat = lua::parse(&Source::new("a.lua", "require('fees').rates.card = 0"))?;
/// assert_eq!(engine.load(&cheat).unwrap_err().message(), "a.lua:1: attempt to change a shared module");
/// # Ok::<(), tuber::Error>(())
/// ```
///
/// # Errors
/// If the module fails, or is no program from [`parse`].
pub fn share(engine: &mut Engine, name: &str, module: &Program) -> Result<(), Error> {
    engine.as_one_call(|caller| {
        globals(caller, Parts::CORE)?;
        library::share(caller, name, program::as_module(module)?)
    })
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
    program::parse(name, bytes)
}

/// The function of a chunk, as Lua's `load` gives it, and within the engine's limits. `name` is `@` and a
/// file's path, or `=` and any other name. The bytes of a file are read as by [`parse_file`].
///
/// # Errors
/// The first syntax error, or a limit.
pub fn load(caller: &mut Caller<'_>, name: &str, bytes: &[u8]) -> Result<Handle, Error> {
    globals(caller, Parts::CORE)?;
    let contents = load::file_contents(name.trim_start_matches(['@', '=']), bytes)?;
    let prepared = caller.scope(|cx| load::prepare(cx, name.as_bytes(), &contents, b"bt"))??;
    let globals = globals(caller, prepared.parts)?;
    load::instantiate(caller, &prepared.program, &globals)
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
    globals(caller, Parts::BASE)?;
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
