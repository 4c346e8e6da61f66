//! `os`, but for dates and times.

use crate::lua::runtime::parts::Parts;
use tuber::{Caller, Error, ErrorKind, Handle, Value};

use super::files::{flush_files, shell};
use super::module::{Module, native};
use super::stream::{environment_variable, error_text, file_results, path_of, process_results};
use super::time;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, with_args};
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::state::grants;

pub(super) const MODULE: Module = Module {
    name: "os",
    part: Parts::OS,
    prelude: "",
    functions: &[
        &[
            native("execute", Native::Acting(execute)),
            native("exit", Native::Reentering(exit)),
            native("getenv", Native::Acting(get_variable)),
            native("remove", Native::Acting(remove)),
            native("rename", Native::Acting(rename)),
            native("setlocale", Native::Acting(set_locale)),
            native("tmpname", Native::Acting(temporary_name)),
        ],
        time::FUNCTIONS,
    ],
    intrinsics: &[],
    scripted: &[],
};

fn execute<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let Some(line) = args.optional(1, Arguments::bytes)? else {
        return Ok(grants(args.cx).processes.into());
    };
    process_results(args.cx, shell(args.cx, line)?.and_then(|mut command| command.status()))
}

/// It ends the host's call, and never the process.
fn exit(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (status, closes) = with_args(caller, list, |args| {
        let status = args
            .get(1)
            .as_bool()
            .map_or_else(|| args.integer_or(1, 0), |succeeds| Ok((!succeeds).into()))?;
        Ok((status as i32, args.get(2).is_truthy()))
    })?;
    if closes {
        caller.finalize_all()?;
    }
    caller.scope(|cx| flush_files(cx))?;
    Err(Error::new(ErrorKind::Exit(status), format!("The program exited with status {status}")))
}

fn get_variable<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    environment_variable(args.cx, args.bytes(1)?)
        .map_or(Ok(Value::NULL), |value| args.cx.byte_string(value.as_encoded_bytes()))
}

fn remove<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let name = args.bytes(1)?;
    let outcome = path_of(args.cx, name)?.and_then(|path| {
        if path.symlink_metadata()?.is_dir() {
            std::fs::remove_dir(path)
        } else {
            std::fs::remove_file(path)
        }
    });
    file_results(args.cx, outcome.map(|()| true.into()), Some(name))
}

fn rename<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (from, to) = (path_of(args.cx, args.bytes(1)?)?, path_of(args.cx, args.bytes(2)?)?);
    file_results(
        args.cx,
        from.and_then(|from| std::fs::rename(from, to?)).map(|()| true.into()),
        None,
    )
}

/// There is only the C locale.
fn set_locale<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let locale = args.bytes_or(1, b"C")?;
    args.choice(2, Some("all"), &["all", "collate", "ctype", "monetary", "numeric", "time"])?;
    if matches!(locale, b"" | b"C" | b"POSIX") { args.cx.symbol("C") } else { Ok(Value::NULL) }
}

fn temporary_name<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let path = path_of(args.cx, b"")?
        .and_then(|_| Ok(tempfile::Builder::new().prefix("lua_").tempfile()?.keep()?.1));
    let path = path.map_err(|error| {
        failure(format!("unable to generate a unique filename ({})", error_text(&error)))
    })?;
    args.cx.byte_string(path.as_os_str().as_encoded_bytes())
}
