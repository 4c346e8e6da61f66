//! Makes a builtin of a recipe or a Rust function: an operation with one specialization, so that a
//! call site runs it in place.

use tuber::nodes::{Caller, Context, Kinds, Operation, Root, Specialization, Steps, Term, Value};
use tuber::{Error, Handle, Program};

use super::operations::build;
use super::undefined::{defined, undefined_name};

pub(super) fn builtin<const N: usize>(
    name: &str,
    describe: impl Fn(&mut Steps, [Term; N]) -> Term + Send + Sync + 'static,
) -> Root {
    let only = Specialization::new(name, move |steps| {
        let operands = steps.expect_operands([Kinds::ANY; N]);
        describe(steps, operands)
    });
    Root::builtin(&build(Operation::builder(name, N).with(only))).expect("its arity is fixed")
}

/// A builtin of an object and a key, which must be no undefined name.
pub(super) fn keyed(name: &str, describe: fn(&mut Steps, [Term; 2]) -> Term) -> Root {
    let only = Specialization::new(name, move |steps| {
        let operands = steps.expect_operands([Kinds::ANY, defined()]);
        describe(steps, operands)
    });
    let operation = Operation::builder(name, 2).with(only).refuse_undefined(1..2, undefined_name);
    Root::builtin(&build(operation)).expect("its arity is fixed")
}

pub(super) fn reading<const N: usize, F>(name: &str, function: F) -> Root
where
    F: for<'a> Fn(&Context<'a>, [Value<'a>; N]) -> Result<Value<'a>, Error>,
    F: Copy + Send + Sync + 'static,
{
    builtin(name, move |steps, operands| steps.reading(operands, function))
}

pub(super) fn reentering<const N: usize>(
    name: &str,
    function: fn(&mut Caller<'_>, &[Handle]) -> Result<Handle, Error>,
) -> Root {
    builtin::<N>(name, move |steps, operands| steps.reentering(&operands, function))
}

pub(super) fn program_of(builtins: impl IntoIterator<Item = Root>) -> Program {
    let program = builtins.into_iter().fold(Program::builder(), |it, root| it.function(root));
    program.build().expect("none captures")
}
