//! Runs Lua as the `lua` command does.

use std::ffi::OsString;
use std::io::{self, Write};

use tuber::lua::{self, Grants};
use tuber::{Caller, Engine, Error, ErrorKind, Handle, Value};

use super::session::Flags;

/// What of the process a Lua program starts with.
pub(crate) struct Setting<'s> {
    pub(crate) flags: &'s Flags,
    /// The whole command line, and the index of the script in it.
    pub(crate) words: &'s [OsString],
    pub(crate) script: usize,
    pub(crate) ignores_environment: bool,
}

impl Setting<'_> {
    pub(crate) fn open(&self, engine: &mut Engine) -> Result<(), Error> {
        let grants = if self.flags.debug { Grants::all().hooks() } else { Grants::all() };
        lua::open(engine, if self.ignores_environment { grants } else { grants.path_variables() })?;
        let arguments = engine.scope(|cx| {
            let arguments = cx.new_object();
            for (index, word) in (-(self.script as i64)..).zip(self.words) {
                cx.set(arguments, cx.int(index), cx.byte_string(word.as_encoded_bytes())?)?;
            }
            Ok::<_, Error>(cx.keep(arguments))
        })?;
        engine.set_global("arg", arguments)
    }
}

/// Runs a chunk with the elements of `arg` as its arguments.
pub(crate) fn run_script(caller: &mut Caller<'_>, name: &str, bytes: &[u8]) -> Result<(), Error> {
    let (script, table) =
        (lua::load(caller, name, bytes)?, caller.global("arg").unwrap_or(Handle::NULL));
    let arguments = caller.scope(|cx| {
        let table = cx.value(&table)?;
        let count = cx.border(table).ok_or_else(|| Error::guest("'arg' is not a table"))?;
        Ok::<Vec<_>, Error>(
            (1..=count as i64)
                .map(|index| cx.keep(cx.get(table, cx.int(index)).unwrap_or(Value::NULL)))
                .collect(),
        )
    })?;
    lua::call_traced(caller, &script, &arguments).map(drop)
}

/// Shows a syntax error, or an error and its traceback. Any other is given back.
pub(crate) fn report(caller: &mut Caller<'_>, prefix: &str, error: Error) -> Result<(), Error> {
    if !matches!(error.kind(), ErrorKind::Guest | ErrorKind::Syntax) {
        return Err(error);
    }
    caller.scope(|cx| {
        let thrown = error.thrown().map_or(Ok(None), |thrown| cx.bytes(cx.value(thrown)?))?;
        cx.flush()?;
        _ = io::stderr().write_all(
            &[prefix.as_bytes(), thrown.unwrap_or(error.message().as_bytes()), b"\n"].concat(),
        );
        Ok(())
    })
}

/// Reports how a program has ended, and then runs the finalizers that are left.
pub(crate) fn conclude(
    caller: &mut Caller<'_>,
    command: &str,
    outcome: Result<(), Error>,
) -> Result<(), Error> {
    let Err(error) = outcome else { return lua::close(caller) };
    let message = error.message().to_owned();
    match report(caller, &format!("{command}: "), error) {
        Ok(()) => lua::close(caller).and(Err(Error::new(ErrorKind::Exit(1), message))),
        Err(stop) => {
            _ = lua::flush(caller);
            Err(stop)
        }
    }
}
