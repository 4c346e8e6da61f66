//! Runs `main` and the shutdown hooks.

use std::collections::VecDeque;

use tuber::nodes::Kind;
use tuber::{Engine, Error, ErrorKind, Limit, Program};

use super::state::State;
use super::text;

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

pub(super) fn defines_main(program: &Program) -> bool {
    program.functions().any(|root| root.name() == "main")
}
