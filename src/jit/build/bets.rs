//! Bets on the function that runs, and on the profiles of arguments and results.
//!
//! A bet is one guard where the value arrives, which spares its uses theirs. That pays for numbers
//! only. A lost bet is logged, so it costs one deoptimization.

use super::{Activation, Builder};
use crate::bytecode::{Instruction, Register};
use crate::calls::{Speculation, Target};
use crate::heap::{Kind, Word};
use crate::jit::ir::Destination;
use crate::jit::ir::{Condition, Op, Reason};
use crate::nodes::Test;

impl Builder<'_> {
    /// Where the code starts. Most functions have only one closure, and then their captures are constants.
    pub(super) fn bet_on_function(&mut self, activation: &mut Activation, function: Word) {
        let (register, bet) = (Register::FUNCTION.index(), Speculation::SoleClosure);
        let closure = function.as_function().filter(|it| !it.captures().is_empty());
        if closure.is_some_and(|it| Target::of(it.code()).closures_made.get() == 1)
            && activation.liveness.before(activation.pc).contains(register)
            && activation.body.target.may_speculate(bet)
        {
            let inputs = [activation.registers[register], self.constant(function)];
            self.guard(activation, Condition::test(Test::Same, true), &inputs, Reason::Lost(bet));
            (activation.registers[register], activation.state) = (inputs[1], None);
        }
    }

    /// At the start of the compiled function.
    pub(super) fn bet_on_arguments(&mut self, activation: &mut Activation) {
        let target = activation.body.target;
        for slot in 0..target.callee.parameters as u16 - u16::from(target.callee.is_variadic()) {
            let kind = target.values.argument_kind(slot.into());
            self.bet(activation, Register::local(slot), kind, Speculation::ArgumentKinds);
        }
    }

    /// Just after `done`, in case it was a direct call that is not inlined.
    pub(super) fn bet_on_result(&mut self, activation: &mut Activation, done: &Instruction) {
        let &Instruction::Operate { to, .. } = done else { return };
        let result = &self.graph[activation.registers[to.index()]];
        let is_first =
            result.op == Op::Pick(0) && activation.body.bytecode.takes_first(activation.pc - 1);
        let call = if is_first { &self.graph[result.inputs[0]] } else { result };
        let Op::Call(Destination::Target(callee), _) = call.op else { return };
        let callee = Target::of(callee);
        let next = &activation.body.bytecode.instructions[activation.pc];
        if !matches!(next, Instruction::Return { .. }) {
            activation.state = None;
            self.bet(
                activation,
                to,
                callee.values.result_kind(),
                Speculation::ResultKind(callee.id),
            );
        }
    }

    fn bet(
        &mut self,
        activation: &mut Activation,
        on: Register,
        kind: Option<Kind>,
        bet: Speculation,
    ) {
        if let Some(kind @ (Kind::Int | Kind::Float)) = kind
            && activation.liveness.before(activation.pc).contains(on.index())
            && self.plan.activations[0].body.target.may_speculate(bet)
        {
            let (condition, value) =
                (Condition::test(Test::Kinds(kind.into()), true), activation.registers[on.index()]);
            self.guard(activation, condition, &[value], Reason::Lost(bet));
        }
    }
}
