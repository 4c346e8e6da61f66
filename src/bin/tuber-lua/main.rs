//! The `tuber-lua` command, which stands in for `lua`.

mod command_line;
mod prompt;
#[path = "../shared/mod.rs"]
#[expect(dead_code, reason = "some of it serves only `tuber`")]
mod shared;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use tuber::{Caller, Error, Handle, lua};

use command_line::{Action, CommandLine};
use shared::failure::Failure;
use shared::input::read_bytes;
use shared::lua::{Setting, conclude, run_script};
use shared::session::Run;

const COMMAND: &str = "tuber-lua";
const VERSION: &str = concat!("Lua 5.4 (tuber ", env!("CARGO_PKG_VERSION"), ")\n");

fn main() -> ExitCode {
    shared::memory::prefer_huge_pages();
    let words: Vec<_> = std::env::args_os().collect();
    match CommandLine::parse(&words) {
        Ok(line) => run(&line, &words).map_or_else(Failure::report, |()| ExitCode::SUCCESS),
        Err(status) => status,
    }
}

fn run(line: &CommandLine, words: &[OsString]) -> Result<(), Failure> {
    let script = line.script.map(|index| Path::new(&words[index]));
    let mut run = Run::prepare(&line.flags, script.unwrap_or(Path::new("-")))?;
    let setting = Setting {
        flags: &line.flags,
        words,
        script: line.script.unwrap_or(0),
        ignores_environment: line.ignores_environment,
    };
    let has_work = script.is_some()
        || line.shows_version
        || line.actions.iter().any(|it| matches!(it, Action::Execute(_)));
    let prompts = line.prompts || !has_work && io::stdin().is_terminal();
    if prompts {
        prompt::prepare(&mut run.engine)?;
    } else {
        run.print_to_stdout_quickly();
    }
    run.start_time();
    setting.open(&mut run.engine)?;
    let start = |caller: &mut Caller<'_>| {
        if line.shows_version || prompts {
            caller.scope(|cx| cx.write(VERSION))?;
        }
        initialize(caller, &setting)?;
        line.actions.iter().try_for_each(|action| act(caller, action))?;
        match script {
            Some(path) => run_file(caller, path, line.is_script_stdin, run_script),
            None if has_work || prompts => Ok(()),
            None => run_file(caller, Path::new("-"), true, run_chunk),
        }
    };
    run.execute(|engine| {
        let prompted =
            prompts.then(|| engine.as_one_call(start).and_then(|()| prompt::run(engine)));
        engine.as_one_call(|caller| {
            let outcome = prompted.unwrap_or_else(|| start(caller));
            conclude(caller, COMMAND, outcome)
        })
    })
}

fn run_chunk(caller: &mut Caller<'_>, name: &str, text: &[u8]) -> Result<(), Error> {
    let chunk = lua::load(caller, name, text)?;
    lua::call_traced(caller, &chunk, &[]).map(drop)
}

fn run_file(
    caller: &mut Caller<'_>,
    path: &Path,
    is_stdin: bool,
    run: fn(&mut Caller<'_>, &str, &[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    // After `--`, a dash is a file's name.
    let file = if is_stdin { path.to_owned() } else { Path::new(".").join(path) };
    let bytes = read_bytes(&file)
        .map_err(|error| Error::guest(format!("cannot open {}: {error}", path.display())))?;
    run(
        caller,
        &if is_stdin { "=stdin".to_owned() } else { format!("@{}", path.display()) },
        &bytes,
    )
}

fn initialize(caller: &mut Caller<'_>, setting: &Setting<'_>) -> Result<(), Error> {
    let found = ["LUA_INIT_5_4", "LUA_INIT"]
        .into_iter()
        .find_map(|name| Some((name, std::env::var_os(name)?)));
    let Some((name, value)) = found.filter(|_| !setting.ignores_environment) else { return Ok(()) };
    match value.to_string_lossy().strip_prefix('@') {
        Some(path) => run_file(caller, Path::new(path), false, run_chunk),
        None => run_chunk(caller, &format!("={name}"), value.as_encoded_bytes()),
    }
}

fn act(caller: &mut Caller<'_>, action: &Action) -> Result<(), Error> {
    match action {
        Action::Execute(text) => run_chunk(caller, "=(command line)", text),
        Action::Warn => call_global(caller, "warn", b"@on").map(drop),
        Action::Require { global, module } => {
            let (results, globals) = (
                call_global(caller, "require", module)?,
                caller.global("_G").unwrap_or(Handle::NULL),
            );
            caller.scope(|cx| {
                cx.set(
                    cx.value(&globals)?,
                    cx.byte_string(global)?,
                    cx.value(results.first().unwrap_or(&Handle::NULL))?,
                )
            })
        }
    }
}

fn call_global(caller: &mut Caller<'_>, name: &str, argument: &[u8]) -> Result<Vec<Handle>, Error> {
    let function = caller.global(name).unwrap_or(Handle::NULL);
    let argument = caller.scope(|cx| cx.byte_string(argument).map(|it| cx.keep(it)))?;
    lua::call_traced(caller, &function, &[argument])
}
