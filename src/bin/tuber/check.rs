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
}

pub(crate) fn check(arguments: &Arguments) -> ExitCode {
    let (mut has_mistakes, mut unreadable) = (false, None);
    for file in &arguments.files {
        match mistakes_in(file, arguments.runtime_builtins) {
            Ok(mistakes) => {
                has_mistakes |= !mistakes.is_empty();
                mistakes.iter().for_each(|it| _ = writeln!(io::stderr(), "{}", it.report()));
            }
            Err(failure) => unreadable = Some(failure.report()),
        }
    }
    unreadable.unwrap_or(ExitCode::from(u8::from(has_mistakes)))
}

fn mistakes_in(file: &Path, has_runtime_builtins: bool) -> Result<Vec<Error>, Failure> {
    // Files in different folders may have one name.
    let name = file.display().to_string();
    match Text::read(file, &name)? {
        Text::Sl(source) => mistakes_in_sl(&source, has_runtime_builtins),
        #[cfg(feature = "lua")]
        Text::Lua(bytes) => Ok(Vec::from_iter(tuber::lua::parse_file(&name, &bytes).err())),
    }
}

fn mistakes_in_sl(source: &Source, has_runtime_builtins: bool) -> Result<Vec<Error>, Failure> {
    let mut engine = Engine::default();
    if has_runtime_builtins {
        engine.load(sl::runtime_builtins::program())?;
    }
    Ok(sl::parse(source).map_or_else(|error| vec![error], |it| tools::check(&mut engine, &it)))
}
