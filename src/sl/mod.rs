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

mod builtins;
mod compared;
mod data_builtins;
mod lexer;
mod operations;
mod parser;
pub mod prompt;
pub mod runtime_builtins;
mod size;
mod state;
mod syntax;
mod text;
mod translate;

use std::collections::VecDeque;

use tuber::nodes::Kind;
use tuber::{Engine, Error, ErrorKind, Handle, Limit, Program, Source};

use state::State;

/// Parses a source into a program that has its functions and SL's builtins.
///
/// # Errors
/// The first syntax error, or a limit on the source's size or nesting.
pub fn parse(source: &Source) -> Result<Program, Error> {
    let scratch = bumpalo::Bump::new();
    let file = parser::parse(source, &scratch)?;
    let mut program = Program::builder().library(builtins::library());
    for function in file.functions {
        program = program.function(translate::function(source, &file, function)?);
    }
    program.build()
}

/// Runs a program as the command line does: loads it, calls `main`, prints the result unless it
/// is null, and runs the shutdown hooks however `main` ended, until the guest is interrupted or
/// out of time.
///
/// # Errors
/// The first error of `main` or a hook. `exit(n)` is one, of kind
/// [`ErrorKind::Exit`].
pub fn run(engine: &mut Engine, program: &Program) -> Result<(), Error> {
    engine.load(program)?;
    let main = engine.global("main").filter(|_| defines_main(program));
    let main = main.ok_or_else(|| Error::guest("No function main() defined in SL source file."))?;
    let mut outcome = engine.call(&main, &[]).and_then(|result| {
        engine.scope(|cx| match cx.value(&result)? {
            result if result.kind() == Kind::Null => Ok(()),
            result => text::print_line(cx, result),
        })
    });
    let (mut is_stopped, mut hooks) =
        (stops(&outcome), VecDeque::from(engine.scope(State::take_shutdown_hooks)));
    while let Some(hook) = hooks.pop_front().filter(|_| !is_stopped) {
        let ended = engine.call(&hook, &[]).map(drop);
        is_stopped = stops(&ended);
        outcome = outcome.and(ended);
        hooks.extend(engine.scope(State::take_shutdown_hooks));
    }
    outcome
}

fn stops(outcome: &Result<(), Error>) -> bool {
    let kind = outcome.as_ref().map_err(Error::kind);
    matches!(kind, Err(ErrorKind::Limit(Limit::Time | Limit::Interrupt)))
}

/// Makes `value` what `import(name)` returns in this engine.
pub fn export(engine: &mut Engine, name: &str, value: Handle) {
    engine.scope(|cx| cx.state::<State>().exports.borrow_mut().insert(name.to_owned(), value));
}

fn defines_main(program: &Program) -> bool {
    program.functions().any(|root| root.name() == "main")
}
