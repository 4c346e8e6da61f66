//! Says why machine code has left, in the terms of the guest's source.

use super::frames::Frame;
use crate::arena::{Id, Pinned};
use crate::bytecode::{Instruction, Operand, Pc, Register};
use crate::calls::{Body, DeoptimizationCause, Event, EventKind, Sketch, Speculation};
use crate::heap::{Heap, Kinds, Request, Word};
use crate::jit::exit::{Source, Suspect};
use crate::jit::ir::{Check, Condition, ExitKind, Literal, Op, Reason};
use crate::nodes::Test;
use crate::vm::{Machine, RebuiltFrame};

/// How many of the things that a value has been are named.
const MAX_EARLIER: usize = 3;

/// `activations` are those of the frame, outermost first.
pub(super) fn explain(machine: &Machine, frame: &Frame, activations: &[RebuiltFrame]) -> Event {
    let (exit, heap) = (frame.exit(), &machine.world.heap);
    let innermost = activations.last().expect("a frame has an activation");
    let scene = Scene { heap, frame, activations, innermost };
    let (body, pc) = scene.culprit();
    let is_finalizing = heap.control.is_requested(Request::Finalize)
        || heap.has_weak_objects() && heap.control.is_requested(Request::Collect);
    let change = exit.suspect.as_ref().and_then(|suspect| scene.change(suspect));
    // A guard that a value is not null is a test of the program's, such as that for the end of a loop.
    let condition = exit.suspect.as_ref().and_then(|suspect| suspect.guard.condition());
    let cause = match exit.kind {
        _ if change.is_some() && condition.is_some_and(|it| it.outcome) => {
            DeoptimizationCause::TypeChange
        }
        ExitKind::Guard(Reason::Unforeseen | Reason::Lost(_)) => DeoptimizationCause::NewCase,
        ExitKind::Guard(Reason::Raises(_)) => DeoptimizationCause::Error,
        _ if machine.world.pending.is_some() => DeoptimizationCause::Error,
        _ => DeoptimizationCause::Runtime,
    };
    let reason = change.unwrap_or_else(|| match exit.kind {
        ExitKind::Guard(Reason::Depth) => "calls are nested almost to the limit".into(),
        ExitKind::Guard(Reason::Raises(_)) => format!("{} may raise an error", quote_at(&body, pc)),
        ExitKind::Guard(Reason::Lost(bet)) => scene.lost(bet),
        ExitKind::Guard(_) => scene.surprise(),
        _ if machine.world.pending.is_some() => "an error is on its way".into(),
        ExitKind::Failure(_) => "the heap is at its limit".into(),
        ExitKind::Poll if is_finalizing => "a finalizer is due, or a weak entry has gone".into(),
        ExitKind::Poll if heap.control.is_requested(Request::Pause) => {
            "the call has had its time slice".into()
        }
        ExitKind::Poll if frame.code.compiled.is_valid.get() => {
            "the native stack is used up".into()
        }
        _ => "its code was invalidated".into(),
    });
    let kind = EventKind::Deoptimize { reason, cause };
    Event::new(&body.target, kind, Some(body.bytecode.location(pc)))
}

struct Scene<'s> {
    heap: &'s Heap,
    frame: &'s Frame,
    activations: &'s [RebuiltFrame],
    innermost: &'s RebuiltFrame,
}

impl Scene<'_> {
    /// The instruction that the guard was made for. One that was moved out of a loop leaves before that.
    fn culprit(&self) -> (Pinned<Body>, Pc) {
        let own = (self.innermost.body, self.innermost.pc);
        let ExitKind::Guard(Reason::Lost(Speculation::Hoisting(address, pc, _))) =
            self.frame.exit().kind
        else {
            return own;
        };
        let mut bodies = self.frame.code.compiled.retained.bodies.iter();
        bodies.find(|body| body.address() == address).map_or(own, |&body| (body, pc))
    }

    /// Names the value that has another kind, layout or code than the guard expects, if that is the cause.
    fn change(&self, suspect: &Suspect) -> Option<String> {
        let Op::Guard(Condition { check, outcome }, _) = suspect.guard else { return None };
        let is_about_type = matches!(
            check,
            Check::Test(Test::Kinds(_) | Test::Same | Test::Shape(_) | Test::Code(_))
                | Check::Shapes(_)
        );
        let value = match suspect.input.filter(|_| is_about_type)? {
            source @ (Source::Register(_) | Source::Slot(_)) => self.frame.word(source),
            Source::Object(_) => {
                self.activations.iter().flat_map(|it| &it.registers).nth(suspect.value?)?.1
            }
            _ => return None,
        };
        let (heap, holder) = (self.heap, suspect.value.and_then(|index| self.find(index)));
        let name = holder.map_or_else(
            || {
                let (body, pc) = self.culprit();
                format!("what {} reads", quote_at(&body, pc))
            },
            |(activation, register)| name_of(activation, register),
        );
        if !value.kinds().is_within(Kinds::ANY) {
            return (value == Word::HOLE).then(|| format!("{name} was there, and is now missing"));
        }
        let mut before: Vec<_> = match (check, outcome) {
            (Check::Test(Test::Kinds(kinds)), false) if kinds.intersects(value.kinds()) => {
                let now = Sketch::of_kind(heap, value.kind()).phrase();
                return Some(format!("{name} is now {now}, which it had not been"));
            }
            (Check::Test(Test::Same), true) => {
                let constant = self.word(suspect.constant?);
                let has_identity = constant.kinds().intersects(Kinds::FUNCTION | Kinds::OBJECT);
                (has_identity && constant != value).then(|| vec![Sketch::of(heap, constant)])?
            }
            // Under stress, a guard fails for no reason.
            (Check::Test(test @ (Test::Kinds(_) | Test::Shape(_) | Test::Code(_))), true)
                if !test.holds(value, value) =>
            {
                Sketch::of_test(heap, test).into_iter().collect()
            }
            (Check::Shapes(shapes), true)
                if shapes.members().all(|shape| value.as_object_of(shape).is_none()) =>
            {
                shapes.members().map(|shape| Sketch::of_shape(heap, shape)).collect()
            }
            _ => return None,
        };
        let now = Sketch::of(heap, value);
        // Only the last of an operation's cases leaves, so the guard knows nothing of the others.
        for other in holder.into_iter().flat_map(|(it, register)| self.accepted(it, register)) {
            if other != now
                && before
                    .iter()
                    .all(|it| it != &other && (other.is_specific() || it.kind() != other.kind()))
            {
                before.insert(0, other);
            }
        }
        if before.contains(&now) {
            let noun = now.noun();
            return Some(match check {
                Check::Test(Test::Same) => {
                    format!("{name} was always one {noun}, and is now another")
                }
                _ => format!("{name} has the keys that it had, but was made in another way"),
            });
        }
        let is_same_kind = before.iter().any(|it| it.kind() == now.kind());
        let now = if is_same_kind { now } else { Sketch::of_kind(heap, now.kind()) }.phrase();
        let more = (before.len() > MAX_EARLIER).then(|| "the like".to_owned());
        let before: Vec<_> =
            before.iter().take(MAX_EARLIER).map(Sketch::phrase).chain(more).collect();
        Some(match before.join(" or ") {
            before if before.is_empty() => format!("{name} is now {now}, which it had not been"),
            before => format!("{name} was {before}, and is now {now}"),
        })
    }

    /// The activation and the register that have one of the frame state's values.
    fn find(&self, index: usize) -> Option<(&RebuiltFrame, Register)> {
        let mut shapes = self.frame.exit().frame.chain().zip(self.activations.iter().rev());
        let (shape, activation) = shapes.find(|(shape, _)| shape.first_value <= index)?;
        Some((activation, *shape.registers.get(index - shape.first_value)?))
    }

    fn word(&self, literal: Literal) -> Word {
        match literal {
            Literal::Immediate(word) => word,
            Literal::Cell(cell) => self.frame.code.compiled.retained.cells[cell.index()],
        }
    }

    /// What the cases of the activation's instruction accept, if the register is one of its operands.
    fn accepted(
        &self,
        RebuiltFrame { body, pc, .. }: &RebuiltFrame,
        register: Register,
    ) -> Vec<Sketch> {
        let Instruction::Operate { operands, .. } = &body.bytecode.instructions[*pc] else {
            return Vec::new();
        };
        let is_it = |operand: &Operand| matches!(operand, Operand::Register(it) if *it == register);
        let (cases, operand) = (body.cases(*pc), operands.iter().position(is_it));
        let accepted = |case| Sketch::of_operand(self.heap, case, operand? as u32);
        cases.iter().rev().map(|case| &**case).filter_map(accepted).collect()
    }

    fn lost(&self, bet: Speculation) -> String {
        match bet {
            Speculation::Hoisting(..) => {
                let (body, pc) = self.culprit();
                format!("{} is not the same as in earlier runs of its loop", quote_at(&body, pc))
            }
            Speculation::LoopKinds(..) => "a variable enters the loop with another type".into(),
            Speculation::SmallCounts(..) => "the loop counts with a large integer".into(),
            Speculation::NoAlias(..) => "the loop now writes to the elements that it reads".into(),
            Speculation::ArgumentKinds => "an argument has another type than before".into(),
            Speculation::SoleClosure => "the function has got a second closure".into(),
            Speculation::ResultKind(_) => "a call's result has another type than before".into(),
            Speculation::PlainModulo(_) => {
                "a modulo has a negative or huge operand, or a divisor with a fraction".into()
            }
            Speculation::SmallConcatOperands => {
                "a big integer or a huge string is concatenated".into()
            }
        }
    }

    /// For an instruction that has met what its profile lacks.
    fn surprise(&self) -> String {
        let RebuiltFrame { body, pc, .. } = *self.innermost;
        let (code, quoted) = (&body.bytecode.instructions, quote_at(&body, pc));
        let guard = self.frame.exit().suspect.as_ref().map(|suspect| suspect.guard);
        let check = guard.and_then(Op::condition).map(|condition| condition.check);
        let is_comparison = match check {
            Some(Check::Test(test)) => matches!(
                test,
                Test::Truthy | Test::Same | Test::Ints(_) | Test::Int64s(_) | Test::Floats(_)
            ),
            check => check == Some(Check::StringsEqual),
        };
        // A comparison runs again, so the branch may be the next instruction.
        let branch =
            (pc..code.len()).take(1 + usize::from(is_comparison)).find_map(|at| match code[at] {
                Instruction::Branch { condition, when, .. } => Some((at, condition, when)),
                _ => None,
            });
        if let Some((at, condition, when)) = branch {
            let is_own = at == pc || code[pc].written() == Some(condition);
            let name = if at == pc { name_of(self.innermost, condition) } else { quoted.clone() };
            match body.code[at].get().branch_counts() {
                [0, 0] if is_own => return format!("{name} was tested for the first time"),
                [fell @ 0, _] | [fell, 0] if is_own => {
                    let was = (fell == 0) == when;
                    return format!("{name} had always been {was}, and is now {}", !was);
                }
                // The interpreter has seen that since, in another activation.
                _ if is_own => {
                    return format!("{name} went another way than before it was compiled");
                }
                _ => {}
            }
        }
        let Instruction::Operate { operands, .. } = &code[pc] else {
            return format!("{quoted} ran for the first time");
        };
        let mut values: Vec<_> =
            operands.iter().filter_map(|it| self.describe(it)).take(3).collect();
        values.dedup();
        let what = match (guard, check) {
            _ if body.cases(pc).is_empty() => return format!("{quoted} ran for the first time"),
            (Some(Op::CheckedFlatString(_)), _) => "meets a string that was cut from another",
            (Some(Op::CheckedInt(..)), _) => "no longer gives a small integer",
            (_, Some(Check::InBounds | Check::InVector)) => "has an index outside its usual range",
            _ => "has met a new case",
        };
        let colon = if values.is_empty() { "" } else { ": " };
        format!("{quoted} {what}{colon}{}", values.join(", "))
    }

    /// The value of an operand that is a variable.
    fn describe(&self, operand: &Operand) -> Option<String> {
        let &Operand::Register(register) = operand else { return None };
        let name = variable_in(&self.innermost.body, register)?;
        let &(_, value) = self.innermost.registers.iter().find(|(own, _)| *own == register)?;
        let value = match value.as_int64() {
            Some(int) => int.to_string(),
            None if value.kinds().is_within(Kinds::ANY) => {
                Sketch::of_kind(self.heap, value.kind()).phrase()
            }
            None => return None,
        };
        Some(format!("`{name}` is {value}"))
    }
}

fn variable_in(body: &Body, register: Register) -> Option<&str> {
    let local = body.bytecode.root.0.locals.get(register.index().checked_sub(1)?)?;
    // Languages give their hidden variables names that no program can use.
    local.name.starts_with(|it: char| it.is_alphabetic() || it == '_').then_some(&local.name)
}

/// A variable's name, or else the expression that has last written the register.
fn name_of(RebuiltFrame { body, pc, .. }: &RebuiltFrame, register: Register) -> String {
    let writes = |&at: &Pc| body.bytecode.instructions[at].written() == Some(register);
    match (variable_in(body, register), (0..*pc).rfind(writes)) {
        (Some(name), _) => format!("`{name}`"),
        (None, Some(at)) => quote_at(body, at),
        (None, None) if register == Register::FUNCTION => "the running function".into(),
        (None, None) => "a value".into(),
    }
}

fn quote_at(body: &Body, pc: Pc) -> String {
    format!("`{}`", body.bytecode.root.0.excerpt(body.bytecode.origins[pc]))
}
