//! Lua's prompt.

use std::io::{self, BufReader, IsTerminal};

use tuber::tools::Prompt;
use tuber::{Caller, Engine, Error, ErrorKind, Handle, Limit, Source, lua};

use crate::shared::failure::Failure;
use crate::shared::lua::report;
use crate::shared::signal::stop_guest_on_ctrl_c;

pub(crate) fn prepare(engine: &mut Engine) -> Result<(), Failure> {
    engine.grant_output(io::stdout());
    // `io.read` must not read ahead, since the next line is the prompt's.
    engine.grant_input(BufReader::with_capacity(1, OneByte));
    stop_guest_on_ctrl_c(engine)
}

/// Standard input, a byte at a time, however much is asked for.
struct OneByte;

impl io::Read for OneByte {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().take(1).read(buffer)
    }
}

pub(crate) fn run(engine: &mut Engine) -> Result<(), Error> {
    let is_incomplete = |text: &str| {
        lua::is_incomplete(text.as_bytes())
            && lua::parse(&Source::new("", as_expression(text))).is_err()
    };
    let evaluate = |engine: &mut Engine, input: &Source| {
        engine.as_one_call(|caller| match evaluate(caller, input.text()) {
            Err(error) if error.kind() == ErrorKind::Limit(Limit::Interrupt) => {
                report(caller, "", Error::guest("interrupted!"))
            }
            Err(error) => report(caller, "", error),
            Ok(()) => Ok(()),
        })?;
        Ok(None)
    };
    let history = std::env::home_dir()
        .filter(|_| io::stdin().is_terminal())
        .map(|home| home.join(".tuber_lua_history"));
    history
        .into_iter()
        .fold(Prompt::new(is_incomplete, evaluate).continuation(">> "), Prompt::history)
        .run(engine)
}

/// Older versions of Lua needed `=` before an expression, and it is still taken.
fn as_expression(text: &str) -> String {
    format!("return {}", text.strip_prefix('=').unwrap_or(text))
}

fn evaluate(caller: &mut Caller<'_>, text: &str) -> Result<(), Error> {
    let chunk = lua::load(caller, "=stdin", as_expression(text).as_bytes())
        .or_else(|_| lua::load(caller, "=stdin", text.as_bytes()))?;
    let results = lua::call_traced(caller, &chunk, &[])?;
    if results.is_empty() {
        return Ok(());
    }
    let print = caller.global("print").unwrap_or(Handle::NULL);
    lua::call_traced(caller, &print, &results).map(drop)
}
