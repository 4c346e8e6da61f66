//! SimpleLanguage, written against the crate's public API alone.
//!
//! ```
//! use tuber::{Engine, Source, sl};
//!
//! let program = sl::parse(&Source::new("hello.sl", r#"function main() { println("Hello"); }"#))?;
//! let mut engine = Engine::default();
//! engine.grant_output(std::io::stdout());
//! sl::run(&mut engine, &program)?;
//! # Ok::<(), tuber::Error>(())
//! ```

#![forbid(unsafe_code)]

mod builtin;
mod builtins;

mod data_builtins;
mod errors;
mod lexer;
mod operations;
mod outline;
mod parser;
pub mod prompt;
mod reflection;
mod run;
pub mod runtime_builtins;
mod size;
mod state;
mod syntax;
mod text;
mod translate;
mod types;
mod undefined;

use tuber::{Engine, Error, Handle, Program, ProgramBuilder, Source};

pub use run::run;
use state::State;

/// Parses a source into a program that has its functions and SL's builtins.
///
/// # Errors
/// The first syntax error, or a limit on the source's size or nesting.
pub fn parse(source: &Source) -> Result<Program, Error> {
    // On a fiber this takes one new stack, where each function would otherwise take its own.
    tuber::nodes::with_stack(|| {
        let scratch = bumpalo::Bump::new();
        let file = parser::parse(source, &scratch)?;
        program_of(source, &file)?.language(outline::Text(source.clone())).build()
    })
}

fn program_of(source: &Source, file: &syntax::File<'_>) -> Result<ProgramBuilder, Error> {
    let mut program = Program::builder().library(builtins::library());
    for function in file.functions {
        program = program.function(translate::function(source, file, function)?);
    }
    Ok(program)
}

/// Makes `value` what `import(name)` returns in this engine.
pub fn export(engine: &mut Engine, name: &str, value: Handle) {
    engine.scope(|cx| cx.state::<State>().exports.borrow_mut().insert(name.to_owned(), value));
}
