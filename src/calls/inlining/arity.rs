//! What a callee will do at one site, given how many arguments that passes.
//!
//! A function with optional parameters has one profile for all its callers. Once it is inlined, its tests of those
//! parameters fold, so only one way counts towards its size, and a call on the other way is never made.

use crate::bytecode::{Instruction, Operand, Pc, Register};
use crate::calls::{Body, Case};
use crate::heap::{Kinds, Word};
use crate::nodes::{Step, Test};

/// Of a case that calls directly.
pub(super) fn argument_count(case: &Case) -> usize {
    match case.recipe.steps.last() {
        Some(Step::Call(_, inputs)) => inputs.len() - 1,
        _ => usize::MAX,
    }
}

/// Whether the branch at `pc` will jump, if it asks about a parameter that keeps its argument. One that gets an
/// argument is taken to be neither null nor false.
pub(super) fn will_jump(body: &Body, pc: Pc, arguments: usize) -> Option<bool> {
    let (instructions, callee) = (&body.bytecode.instructions, &body.target.callee);
    let Instruction::Branch { condition, when, .. } = instructions[pc] else { return None };
    let (asked, test, outcome) =
        test_for_null(body, pc, condition).unwrap_or((condition, Test::Truthy, true));
    let parameters = callee.parameters as usize - usize::from(callee.is_variadic());
    // In other functions, a parameter that gets an argument is often a flag.
    let is_optional = asked.index() > arguments || callee.is_variadic();
    let is_kept = || instructions[..pc].iter().all(|it| it.written() != Some(asked));
    ((1..=parameters).contains(&asked.index()) && is_optional && is_kept()).then(|| {
        let argument = if asked.index() > arguments { Word::NULL } else { Word::TRUE };
        (test.holds(argument, argument) == outcome) == when
    })
}

/// The register, the test and its outcome, if the instruction before the branch computes its condition so.
fn test_for_null(body: &Body, branch: Pc, condition: Register) -> Option<(Register, Test, bool)> {
    let pc = branch.checked_sub(1)?;
    let Instruction::Operate { to, operands } = &body.bytecode.instructions[pc] else {
        return None;
    };
    let (&Operand::Register(asked), [case]) = (operands.first()?, &body.cases(pc)[..]) else {
        return None;
    };
    let &Step::Test(test @ Test::Kinds(Kinds::NULL), [0, _], outcome) =
        case.recipe.step(case.recipe.result)?
    else {
        return None;
    };
    (*to == condition).then_some((asked, test, outcome))
}
