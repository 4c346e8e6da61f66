//! The program that a command was given, in whichever language.

use std::path::{Path, PathBuf};

use tuber::{Error, Program, Source, sl};

use crate::shared::failure::Failure;
use crate::shared::input::{has_extension, read_bytes};
#[cfg(feature = "lua")]
use crate::shared::lua;
use crate::shared::session::{Flags, Run};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program: Lua if its name ends in `.lua`, and else SimpleLanguage. `-` is standard input
    pub(crate) file: PathBuf,
    #[command(flatten)]
    flags: Flags,
    /// Define the builtins that test the runtime, such as `isOptimized` and `isInlined`
    #[arg(long)]
    runtime_builtins: bool,
}

/// A file that has been read.
pub(crate) enum Text {
    Sl(Source),
    #[cfg(feature = "lua")]
    Lua(Vec<u8>),
}

impl Text {
    /// `name` is what SimpleLanguage's messages call it.
    pub(crate) fn read(path: &Path, name: &str) -> Result<Self, Failure> {
        let bytes = read_bytes(path)
            .map_err(|error| Failure::Usage(format!("Cannot read {}: {error}", path.display())))?;
        if has_extension(path, "lua") {
            #[cfg(feature = "lua")]
            return Ok(Self::Lua(bytes));
            #[cfg(not(feature = "lua"))]
            return Err(Failure::Usage("This build of tuber lacks the feature `lua`".to_owned()));
        }
        let source = Source::decode(if path == Path::new("-") { "stdin" } else { name }, &bytes);
        source.map(Self::Sl).map_err(|error| Failure::Usage(error.report().trim_end().to_owned()))
    }
}

/// A program, and the engine for it.
pub(crate) struct Guest<'a> {
    pub(crate) run: Run<'a>,
    pub(crate) title: String,
    /// The error that Lua has shown in its own way, and so has ended with only a status.
    pub(crate) reported_error: Option<Error>,
    code: Code,
}

enum Code {
    Sl(Result<Program, Error>),
    /// The name of its chunk, and its bytes.
    #[cfg(feature = "lua")]
    Lua(String, Vec<u8>),
}

impl<'a> Guest<'a> {
    pub(crate) fn prepare(
        Arguments { file, flags, runtime_builtins }: &'a Arguments,
    ) -> Result<Self, Failure> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let text = Text::read(file, &name)?;
        let mut run = Run::prepare(flags, file)?;
        if *runtime_builtins {
            run.engine.load(sl::runtime_builtins::program())?;
        }
        run.start_time();
        let (title, code) = match text {
            Text::Sl(source) => (source.name().to_owned(), Code::Sl(sl::parse(&source))),
            #[cfg(feature = "lua")]
            Text::Lua(bytes) => {
                let words = ["tuber".into(), file.into()];
                lua::Setting { flags, words: &words, script: 1, ignores_environment: false }
                    .open(&mut run.engine)?;
                (name.into_owned(), Code::Lua(format!("@{}", file.display()), bytes))
            }
        };
        Ok(Self { run, title, reported_error: None, code })
    }

    /// Lua parses a chunk only as it runs it.
    pub(crate) fn check_syntax(&self) -> Result<(), Error> {
        match &self.code {
            Code::Sl(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(crate) fn execute(&mut self) -> Result<(), Failure> {
        self.check_syntax()?;
        self.run.execute(|engine| match &self.code {
            Code::Sl(program) => sl::run(engine, program.as_ref().map_err(Error::clone)?),
            #[cfg(feature = "lua")]
            Code::Lua(name, bytes) => engine.as_one_call(|caller| {
                let outcome = lua::run_script(caller, name, bytes);
                let is_reported = |error: &Error| {
                    matches!(error.kind(), tuber::ErrorKind::Guest | tuber::ErrorKind::Syntax)
                };
                self.reported_error = outcome.clone().err().filter(is_reported);
                lua::conclude(caller, "tuber", outcome)
            }),
        })
    }
}
