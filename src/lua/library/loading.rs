//! `load`, `loadfile`, `dofile`, `require` and `package`.

use super::sharing::Modules;

use crate::lua::runtime::parts::Parts;
use tuber::{Caller, Context, Error, Handle};

use super::module::{Intrinsic, Module, native, reading};
use super::stream::{Stream, error_text};
use crate::lua::load;
use crate::lua::reload::{self, Loaded};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, shown, with_args};
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::state::{Shelf, grants, shelf};

pub(super) const MODULE: Module = Module {
    name: "package",
    part: Parts::PACKAGE,
    prelude: include_str!("prelude/package.lua"),
    functions: &[&[native("internals.loadfile", Native::Reentering(load_file))]],
    intrinsics: &[&[
        ("load_text", Intrinsic::Native(Native::Reentering(load_text))),
        ("load_file", Intrinsic::Native(Native::Reentering(load_file))),
        ("resolve", Intrinsic::Native(Native::Reentering(resolve))),
        ("is_readable", reading(is_readable)),
        ("search_path", reading(search_path)),
        ("registry", reading(|args| Ok(shelf(args.cx, Shelf::Registry)))),
    ]],
    scripted: &[],
};

/// Takes the name of a variable and the default path, for which a `;;` in that variable stands.
fn search_path<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let name = String::from_utf8_lossy(args.bytes(1)?);
    let read = || std::env::var_os(format!("{name}_5_4")).or_else(|| std::env::var_os(&*name));
    let Some(given) = grants(args.cx).path_variables.then(read).flatten() else {
        return Ok(args.get(2));
    };
    let given = given.as_encoded_bytes();
    let parts = match memchr::memmem::find(given, b";;") {
        Some(mark) => [&given[..mark], args.bytes(2)?, &given[mark + 2..]],
        None => [given, b"", b""],
    };
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    args.cx.byte_string(&parts.join(&b';'))
}

/// The argument at this position if there is one, even nil, and else the globals.
fn environment(args: Args<'_, '_>, position: usize) -> Handle {
    args.cx.keep(
        args.values.get(position - 1).copied().unwrap_or_else(|| shelf(args.cx, Shelf::Globals)),
    )
}

fn load_text(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (loaded, environment) = with_args(caller, list, |args| {
        let (mode, text) = (args.bytes_or(3, b"bt")?, args.bytes(1)?);
        Ok((
            reload::find_or_prepare(args.cx, args.bytes_or(2, text)?, text, mode)?,
            environment(args, 4),
        ))
    })?;
    reload::results(caller, loaded, environment)
}

fn load_file(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (loaded, environment) = with_args(caller, list, |args| {
        let (path, mode) = (args.optional(1, Arguments::bytes)?, args.bytes_or(2, b"bt")?);
        let loaded = match read_file(args.cx, path)? {
            Ok(bytes) => {
                let name = path.map_or(b"=stdin".to_vec(), |path| [b"@", path].concat());
                match load::file_contents(&shown(&name[1..]), bytes.bytes()) {
                    Ok(contents) => reload::find_or_prepare(args.cx, &name, &contents, mode)?,
                    Err(error) => Loaded::Refused(error.message().into()),
                }
            }
            Err(message) => Loaded::Refused(message.into()),
        };
        Ok((loaded, environment(args, 3)))
    })?;
    reload::results(caller, loaded, environment)
}

/// The function of the module that the host has under a name, or nil.
fn resolve(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    let (found, globals) = with_args(caller, list, |args| {
        let found = match (
            &mut *Modules::of(args.cx).resolver.borrow_mut(),
            str::from_utf8(args.bytes(1)?),
        ) {
            (Some(resolver), Ok(name)) => resolver(name)?,
            _ => None,
        };
        Ok((found, args.cx.keep(shelf(args.cx, Shelf::Globals))))
    })?;
    let Some(program) = found else { return Ok(Handle::NULL) };
    load::instantiate(caller, &program, &globals)
}

/// The inner error is the message for the guest.
fn read_file(cx: &Context<'_>, path: Option<&[u8]>) -> Result<Result<Buffer, String>, Error> {
    let message = |action, error| {
        format!("cannot {action} {}: {}", shown(path.unwrap_or(b"stdin")), error_text(&error))
    };
    let mut stream = match path
        .map_or_else(|| Stream::standard_input(cx), |path| Stream::open(cx, path, b"r"))?
    {
        Ok(stream) => stream,
        Err(error) => return Ok(Err(message("open", error))),
    };
    let mut bytes = Buffer::default();
    Ok(stream
        .read_until(cx, &mut bytes, None, usize::MAX)?
        .map(|()| bytes)
        .map_err(|error| message("read", error)))
}

fn is_readable<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    Ok(Stream::open(args.cx, args.bytes(1)?, b"r")?.is_ok().into())
}
