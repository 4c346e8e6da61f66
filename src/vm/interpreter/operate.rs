//! Runs an operation's cases, and the call that one ends in.

use crate::nodes::Reentry;
use std::rc::Rc;

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::evaluate::{Outcome, at_least, evaluate};
use super::general::Next;
use super::quicken::quicken_unless_watched;
use crate::arena::Pinned;
use crate::bytecode::{Opcode, Operand, Pc};
use crate::calls::{Body, CallKind, Case, Report, Target};
use crate::heap::Word;
use crate::nodes::{Caller, Reentrant, Step};
use crate::vm::Machine;

/// What came of an operation's cases.
pub(super) enum Tried {
    /// The result, or [`Word::FAILED`].
    Finished(Word),
    /// This one has accepted, and its last step is to run guest code.
    Transfers(Rc<Case>),
    /// One has failed, with its error pending, before anything had an effect.
    Refused,
    AllDeclined,
}

impl Machine {
    /// Runs the `Operate` instruction at `pc` of the top frame.
    #[inline]
    pub(super) fn operate(&mut self, body: Pinned<Body>, pc: Pc) -> Next {
        let tried = self.try_own_cases(body, pc);
        self.conclude(tried)
    }

    fn try_own_cases(&mut self, body: Pinned<Body>, pc: Pc) -> Tried {
        self.load_operands(body, pc);
        self.try_cases(body, pc, &body.cases(pc))
    }

    /// Tries the cases of an `Evaluate` opcode. The frames and their registers stay in place.
    #[inline(never)]
    pub(super) fn try_listed_cases(&mut self, body: Pinned<Body>, at: Cursor) -> Tried {
        let (packed, pc) = (at.packed(), at.pc_in(&body));
        match packed.opcode {
            Opcode::EvaluatePair => {
                at_least(&mut self.temps, 2)[..2].copy_from_slice(&[at.b(), at.c()])
            }
            Opcode::EvaluateRange => {
                let temps = at_least(&mut self.temps, packed.c.into());
                for (temp, offset) in temps.iter_mut().zip(0..packed.c) {
                    *temp = at.get(packed.b + offset);
                }
            }
            _ => self.load_operands(body, pc),
        }
        self.try_cases(body, pc, at.cases())
    }

    #[inline(always)]
    fn load_operands(&mut self, body: Pinned<Body>, pc: Pc) {
        let (operands, base) = (body.bytecode.operands(pc), self.stack.frame().base());
        for (temp, &operand) in at_least(&mut self.temps, operands.len()).iter_mut().zip(operands) {
            *temp = match operand {
                Operand::Register(register) => self.stack.registers[base + register.index()],
                Operand::Constant(constant) => body.links.constants[constant].get(),
            };
        }
    }

    #[inline(always)]
    fn try_cases(&mut self, body: Pinned<Body>, pc: Pc, cases: &[Rc<Case>]) -> Tried {
        for case in cases {
            if case.rules_out(|| self.temps[0]) {
                continue;
            }
            let elements = case.elements.get();
            let outcome = evaluate(&mut self.world, case, &mut self.temps);
            if case.elements.get() != elements {
                quicken_unless_watched(&body, pc);
            }
            let tried = match outcome {
                Outcome::Declined => continue,
                Outcome::Finished(result) => Tried::Finished(result),
                Outcome::Refused => Tried::Refused,
                // Guest code may respecialize this very node, and so drop the case.
                Outcome::Transfers => Tried::Transfers(Rc::clone(case)),
            };
            case.hits.update(|hits| hits + 1);
            return tried;
        }
        Tried::AllDeclined
    }

    /// Does the rest of the top frame's operation.
    #[inline]
    pub(super) fn conclude(&mut self, tried: Tried) -> Next {
        match tried {
            Tried::Finished(result) => Next::Value(result),
            Tried::Transfers(case) => self.transfer(&case),
            Tried::Refused | Tried::AllDeclined => self.conclude_slowly(tried),
        }
    }

    /// Specializes the node if no case has accepted. What the heap limit refuses gets a second try,
    /// after a collection.
    #[cold]
    fn conclude_slowly(&mut self, mut tried: Tried) -> Next {
        let (body, pc) = (self.stack.frame().body, self.stack.frame().pc());
        let mut has_collected = false;
        loop {
            let next = match tried {
                Tried::AllDeclined => self.specialize_and_run(body, pc),
                Tried::Refused => None,
                Tried::Finished(_) | Tried::Transfers(_) => Some(self.conclude(tried)),
            };
            if let Some(next) = next {
                return next;
            }
            if std::mem::replace(&mut has_collected, true) || !self.collect_to_retry() {
                return Next::Value(Word::FAILED);
            }
            tried = self.try_own_cases(body, pc);
        }
    }

    /// `None` if the new case has failed with no effect.
    fn specialize_and_run(&mut self, body: Pinned<Body>, pc: Pc) -> Option<Next> {
        // A quickened instruction may have left out an operand.
        self.load_operands(body, pc);
        let inputs = body.bytecode.operands(pc).len();
        if let Some((case, outcome)) = self.run_uncached(body, pc, inputs) {
            return match outcome {
                Outcome::Finished(result) => Some(Next::Value(result)),
                Outcome::Refused => None,
                _ => Some(self.transfer(&Rc::new(case))),
            };
        }
        let (specialized, report) = self.specialize(body, pc, inputs);
        let result = match specialized {
            Ok((_, Outcome::Finished(result))) => Some(result),
            Ok((_, Outcome::Refused)) => None,
            Ok((case, _)) => return Some(self.transfer_and_report(&case, report)),
            Err(error) => Some(self.world.fail(error)),
        };
        if let Some(report) = report {
            self.split(|splitter| splitter.report(&report));
        }
        result.map(Next::Value)
    }

    /// Takes the last step of a new case, and makes its node's report when the strategy wants it.
    #[cold]
    fn transfer_and_report(&mut self, case: &Rc<Case>, report: Option<Report>) -> Next {
        let Some(report) = report else { return self.transfer(case) };
        let frame = *self.stack.frame();
        let can_wait =
            self.has_stack_for_machine_code() && !frame.body.bytecode.is_tail_call(frame.pc());
        if !self.policy.strategy().hears_reports_late() || !can_wait {
            self.split(|splitter| splitter.report(&report));
            return self.transfer(case);
        }
        // The report's body outlives the call, since its frame stays on the stack.
        let next = match self.transfer(case) {
            Next::Call { target, base, count } => {
                Next::Value(frame.taken_from(self.call(target, base, count)))
            }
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
            Some(&Step::Apply([function, list])) => {
                let (target, base) =
                    self.push_application(self.temps[function as usize], self.temps[list as usize]);
                self.note_indirect_call(target);
                Next::Call { target, base, count: usize::MAX }
            }
            Some(Step::Reenter(reentry, inputs)) => {
                let operands: SmallVec<[_; 4]> =
                    inputs.iter().map(|&it| self.temps[it as usize]).collect();
                let result = self.reenter(reentry, &operands);
                Next::Value(self.stack.frame().taken_from(result))
            }
            _ => unreachable!("only these steps transfer control"),
        }
    }

    /// Takes a step in which the runtime or a Rust function may run guest code.
    pub(crate) fn reenter(&mut self, reentry: &Reentry, operands: &[Word]) -> Word {
        let coroutine = || operands[0].as_coroutine().expect("guarded");
        match reentry {
            Reentry::Function(function) => self.call_back(function, operands),
            Reentry::Resume => self.resume(coroutine(), operands[1]),
            Reentry::Yield => self.suspend(operands[0]),
            Reentry::Close => self.close(coroutine()),
        }
    }

    fn call_back(&mut self, function: &Reentrant, operands: &[Word]) -> Word {
        let handles: SmallVec<[_; 4]> =
            operands.iter().map(|&word| self.world.heap.keep(word)).collect();
        let call = |machine: &mut Self| function.call(&mut Caller { machine }, &handles);
        let result = self.keeping_mark(|machine| machine.with_callbacks(call));
        self.invalidate_if_due();
        if self.is_about_to_wait() {
            return self.pause();
        }
        result.and_then(|handle| self.world.open(&handle)).unwrap_or_else(|mut error| {
            error.progress().is_routed = false;
            self.world.fail(error)
        })
    }
}
