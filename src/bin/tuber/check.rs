//! `tuber check`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tuber::{Engine, Error, Source, sl, tools};

use crate::guest::Text;
use crate::shared::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The programs, each of which is checked by itself, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Take the builtins that test the runtime as defined
    #[arg(long)]
    runtime_builtins: bool,

    /// Take these names as defined, such as a host's functions
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    globals: Vec<String>,
}

pub(crate) fn check(arguments: &Arguments) -> ExitCode {
    let (mut has_mistakes, mut unreadable) = (false, None);
    for file in &arguments.files {
        match mistakes_in(file, arguments) {
            Ok(mistakes) => {
                has_mistakes |= !mistakes.is_empty();
                mistakes.iter().for_each(|it| _ = writeln!(io::stderr(), "{}", it.report()));
            }
            Err(failure) => unreadable = Some(failure.report()),
        }
    }
    unreadable.unwrap_or(ExitCode::from(u8::from(has_mistakes)))
}

fn mistakes_in(file: &Path, arguments: &Arguments) -> Result<Vec<Error>, Failure> {
    // Files in different folders may have one name.
    let name = file.display().to_string();
    match Text::read(file, &name)? {
        Text::Sl(source) => mistakes_in_sl(&source, arguments),
        #[cfg(feature = "lua")]
        Text::Lua(bytes) => {
            Ok(mistakes_in_lua(&name, &bytes, arguments).unwrap_or_else(|error| vec![error]))
        }
    }
}

#[cfg(feature = "lua")]
fn mistakes_in_lua(name: &str, bytes: &[u8], arguments: &Arguments) -> Result<Vec<Error>, Error> {
    use tuber::check::{Check, Finding};
    use tuber::lua::{self, Grants};

    let (program, mut engine) = (lua::parse_file(name, bytes)?, Engine::default());
    lua::open(&mut engine, Grants::default().debug())?;
    let given = arguments.globals.iter().map(String::as_str).chain(["arg"]);
    Ok(given
        .fold(engine.check(&program), Check::given)
        .findings()
        .iter()
        .map(Finding::to_error)
        .collect())
}

fn mistakes_in_sl(source: &Source, arguments: &Arguments) -> Result<Vec<Error>, Failure> {
    let mut engine = Engine::default();
    arguments.globals.iter().for_each(|name| engine.define(name, || ()));
    if arguments.runtime_builtins {
        engine.load(sl::runtime_builtins::program())?;
    }
    Ok(sl::parse(source).map_or_else(|error| vec![error], |it| tools::check(&mut engine, &it)))
}
