//! Runs an operation's cases, and the call that one ends in.

use std::rc::Rc;

use smallvec::SmallVec;

use super::evaluate::{Outcome, evaluate};
use super::general::Next;
use super::quicken::quicken_unless_watched;
use crate::arena::Pinned;
use crate::bytecode::{Operand, Pc};
use crate::calls::{Body, CallKind, Case, Report, Target};
use crate::heap::Word;
use crate::nodes::{Caller, Reentrant, Step};
use crate::vm::Machine;

impl Machine {
    #[inline]
    pub(super) fn operate(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        base: usize,
        operands: &[Operand],
    ) -> Next {
        let mut has_collected = false;
        loop {
            if let Some(next) = self.try_cases(body, pc, base, operands) {
                return next;
            }
            if std::mem::replace(&mut has_collected, true) || !self.collect_to_retry() {
                return Next::Value(Word::FAILED);
            }
        }
    }

    /// `None` if the operation has failed with no effect.
    #[inline(always)]
    fn try_cases(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        base: usize,
        operands: &[Operand],
    ) -> Option<Next> {
        self.temps.clear();
        self.temps.extend(operands.iter().map(|operand| match *operand {
            Operand::Register(register) => self.stack.registers[base + register.index()],
            Operand::Constant(constant) => body.links.constants[constant].get(),
        }));
        let cases = body.cases(pc);
        for case in cases.iter() {
            if case.pins_other_than(&self.temps) {
                continue;
            }
            let elements = case.elements.get();
            let outcome = evaluate(&mut self.world, case, &mut self.temps);
            if case.elements.get() != elements {
                quicken_unless_watched(&body, pc);
            }
            if matches!(outcome, Outcome::Declined) {
                continue;
            }
            case.hits.update(|hits| hits + 1);
            match outcome {
                Outcome::Finished(result) => return Some(Next::Value(result)),
                Outcome::Refused => return None,
                Outcome::Declined | Outcome::Transfers => {}
            }
            // Guest code may respecialize this very node.
            let case = Rc::clone(case);
            drop(cases);
            return Some(self.transfer(&case));
        }
        drop(cases);
        let (specialized, report) = self.specialize(body, pc, operands.len());
        let result = match specialized {
            Ok((_, Outcome::Finished(result))) => Some(result),
            Ok((_, Outcome::Refused)) => None,
            Ok((case, _)) => return Some(self.transfer_and_report(&case, report)),
            Err(error) => Some(self.world.fail(error)),
        };
        report.inspect(|report| self.split(|splitter| splitter.report(report)));
        result.map(Next::Value)
    }

    /// Takes the last step of a new case, and makes its node's report when the strategy wants it.
    #[cold]
    fn transfer_and_report(&mut self, case: &Rc<Case>, report: Option<Report>) -> Next {
        let Some(report) = report else { return self.transfer(case) };
        if !self.policy.strategy().hears_reports_late() || !self.has_stack_for_machine_code() {
            self.split(|splitter| splitter.report(&report));
            return self.transfer(case);
        }
        // The report's body outlives the call, since its frame stays on the stack.
        let next = match self.transfer(case) {
            Next::Call { target, base, count } => Next::Value(self.call(target, base, count)),
            next => next,
        };
        self.split(|splitter| splitter.report(&report));
        next
    }

    /// Takes the last step of a case that has been evaluated up to it.
    fn transfer(&mut self, case: &Rc<Case>) -> Next {
        match case.recipe.steps.last() {
            Some(Step::Call(_, inputs)) => {
                let base = self.stack.top();
                self.stack.reserve(base + inputs.len());
                for (register, &input) in self.stack.registers[base..].iter_mut().zip(inputs) {
                    *register = self.temps[input as usize];
                }
                let count = inputs.len() - 1;
                let target = match &case.site {
                    Some(site) => {
                        site.calls.update(|calls| calls + 1);
                        if site.is_watched.get() {
                            self.watch_call(case, base, count);
                        }
                        site.current.get().count_call(CallKind::Direct);
                        site.current.get()
                    }
                    None => {
                        let function = self.stack.registers[base].as_function().expect("guarded");
                        let target = Target::of(function.code());
                        self.note_indirect_call(target);
                        target
                    }
                };
                Next::Call { target, base, count }
            }
            Some(Step::Reenter(function, inputs)) => {
                let operands: SmallVec<[_; 4]> =
                    inputs.iter().map(|&it| self.temps[it as usize]).collect();
                Next::Value(self.reenter(function, &operands))
            }
            _ => unreachable!("only these steps transfer control"),
        }
    }

    /// Calls a Rust function that may run guest code.
    pub(crate) fn reenter(&mut self, function: &Reentrant, operands: &[Word]) -> Word {
        let handles: SmallVec<[_; 4]> =
            operands.iter().map(|&word| self.world.heap.keep(word)).collect();
        let result =
            self.with_callbacks(|machine| function.call(&mut Caller { machine }, &handles));
        result
            .and_then(|handle| self.world.open(&handle))
            .unwrap_or_else(|error| self.world.fail(error))
    }
}
