//! Runs `main` and the shutdown hooks.

use tuber::nodes::Kind;
use tuber::{Caller, Engine, Error, ErrorKind, Handle, Limit, Program};

use super::state::State;
use super::text;

/// Runs a program as the command line does: loads it, calls `main`, prints the result unless it
/// is null, and runs the shutdown hooks however `main` ended, until the guest is interrupted or
/// out of time. All this has one timeout together.
///
/// # Errors
/// The first error of `main` or a hook. `exit(n)` is one, of kind
/// [`ErrorKind::Exit`].
pub fn run(engine: &mut Engine, program: &Program) -> Result<(), Error> {
    engine.as_one_call(|caller| {
        caller.load(program)?;
        let main = caller.global("main").filter(|_| defines_main(program));
        let main =
            main.ok_or_else(|| Error::guest("No function main() defined in SL source file."))?;
        let outcome = caller.call(&main, &[]).and_then(|result| {
            caller.scope(|cx| match cx.value(&result)? {
                result if result.kind() == Kind::Null => Ok(()),
                result => text::print_line(cx, result),
            })
        });
        run_hooks(caller, outcome)
    })
}

/// Returns the first error, of `main` or of a hook.
fn run_hooks(caller: &mut Caller<'_>, mut outcome: Result<(), Error>) -> Result<(), Error> {
    let mut is_stopped = stops(&outcome);
    // Hooks may register more. They wait in a guest's array, where the heap limit counts them.
    while let Some(hooks) = caller.scope(State::take_shutdown_hooks) {
        let mut index = 0;
        while !is_stopped && let Some(hook) = element(caller, &hooks, index) {
            let ended = caller.call(&hook, &[]).map(drop);
            is_stopped = stops(&ended);
            outcome = outcome.and(ended);
            index += 1;
        }
    }
    outcome
}

fn element(caller: &mut Caller<'_>, array: &Handle, index: i64) -> Option<Handle> {
    caller.scope(|cx| cx.get(cx.value(array).ok()?, cx.int(index)).map(|it| cx.keep(it)))
}

fn stops(outcome: &Result<(), Error>) -> bool {
    let kind = outcome.as_ref().map_err(Error::kind);
    matches!(kind, Err(ErrorKind::Limit(Limit::Time | Limit::Interrupt)))
}

pub(super) fn defines_main(program: &Program) -> bool {
    program.functions().any(|root| root.name() == "main")
}
