//! Translates an operation's active cases, step by step.

use crate::jit::ir::Destination;
use std::rc::Rc;

use smallvec::SmallVec;

use super::alternatives::{Alternative, Known, is_erratic};
use super::{Activation, Builder, MAX_ARGUMENTS, TooLarge};
use crate::bytecode::Operand;
use crate::calls::Case;
use crate::heap::{Kinds, ShapeId, Slot, View, Word};
use crate::jit::ir::{BlockId, Check, Condition, Field, Helper, Inputs, Op, Reason, V};
use crate::nodes::{Native, Step, Temp, Test};
use crate::world::{Retry, SHORT_TEXT_BYTES};

/// One case being translated.
pub(super) struct Attempt<'a> {
    pub(super) activation: &'a mut Activation,
    pub(super) case: &'a Rc<Case>,
    pub(super) temps: SmallVec<[V; 30]>,
    /// This case's, and those that come after it.
    alternatives: &'a [Alternative],
    /// For each of those, the blocks that go on there, and what they all know.
    entries: &'a mut [(SmallVec<[BlockId; 4]>, Option<Known>)],
    known: Known,
    /// The shape that each object was last known to have.
    shapes: SmallVec<[(Temp, ShapeId); 2]>,
    /// The string whose bytes it has read last, and the flat form of that.
    pub(super) flat_string: Option<(V, V)>,
    /// Why the code leaves if no case accepts.
    reason: Reason,
    /// The probability that its next guard passes. The first undecided guard gets the case's whole
    /// failure rate.
    acceptance: f32,
}

impl Attempt<'_> {
    /// Leaving runs the whole case again, which is wrong once that may have had an effect.
    pub(super) fn can_leave(&self) -> bool {
        self.case.recipe.can_restart_at(self.step_index())
    }

    /// Where control goes if the present step declines: to the first of the later cases that might accept,
    /// with what is known by then, or else to the interpreter.
    pub(super) fn on_decline(&self) -> Result<(usize, Known), Reason> {
        let [own, _, ..] = self.alternatives else { return Err(self.reason) };
        let known = self.known_after_step(false);
        let might_accept = |it: &Alternative| {
            !known.excludes(&it.accepts) && !own.rules_out(it, self.step_index())
        };
        let next = self.alternatives[1..].iter().position(might_accept);
        next.map(|next| (1 + next, known)).ok_or(self.reason)
    }

    pub(super) fn is_last_case(&self) -> bool {
        self.alternatives.len() == 1
    }

    fn known_after_step(&self, passes: bool) -> Known {
        let recipe = &self.case.recipe;
        let step = &recipe.steps[self.step_index()];
        let known = self.known.after(
            recipe,
            self.alternatives[0].widened(step).as_ref().unwrap_or(step),
            passes,
        );
        if self.alternatives[0].shapes.is_some() { known.without_identity() } else { known }
    }

    fn step_index(&self) -> usize {
        self.temps.len() - self.case.recipe.inputs as usize
    }

    pub(super) fn retry(&self) -> Retry {
        self.case.recipe.retry_at(self.step_index())
    }
}

impl Builder<'_> {
    pub(super) fn operation(
        &mut self,
        activation: &mut Activation,
        operands: &[Operand],
    ) -> Result<V, TooLarge> {
        let (body, pc) = (activation.body, activation.pc);
        if operands.len() > MAX_ARGUMENTS {
            return Err(TooLarge);
        }
        let inputs: Inputs = (operands.iter())
            .map(|operand| match *operand {
                Operand::Register(register) => activation.registers[register.index()],
                Operand::Constant(constant) => self.constant(body.links.constants[constant].get()),
            })
            .collect();
        let cases = self.alternatives(activation, inputs.first().copied());
        let has_failed = body.state(pc).has_fallen_back();
        let reason =
            if has_failed { Reason::Raises(body.version.get()) } else { Reason::Unforeseen };
        if cases.is_empty() {
            self.exit(activation, reason);
        }
        // Saves each case from checking that there is a shape to compare.
        let starts_with_shape = |case: &Case| {
            matches!(case.recipe.steps.first(), Some(Step::Guard(Test::Shape(_), [0, _], true)))
        };
        if cases.len() > 1 && cases.iter().all(|it| starts_with_shape(&it.case)) {
            self.guard(
                activation,
                Condition::test(Test::Kinds(Kinds::OBJECT), true),
                &inputs[..1],
                reason,
            );
        }
        for numbers in
            cases.iter().filter_map(|it| it.numbers).filter(|_| is_erratic(&body.cases(pc)))
        {
            let mixed = inputs.iter().zip(numbers).filter(|it| it.1 == Kinds::INT | Kinds::FLOAT);
            self.graph.erratic_numbers.extend(mixed.map(|it| it.0));
        }
        if cases.len() > 1 {
            self.guard_reused_numbers(activation, &cases, operands, reason);
        }
        let (mut results, mut remaining) = (SmallVec::<[_; 2]>::new(), 1.0_f32);
        let mut entries = SmallVec::<[_; 2]>::from_elem((SmallVec::new(), None), cases.len());
        for (index, Alternative { case, share, .. }) in cases.iter().enumerate() {
            if index > 0 {
                self.join(&entries[index].0);
            }
            self.enter_case(activation, case);
            let mut attempt = Attempt {
                activation,
                case,
                temps: SmallVec::from_slice(&inputs),
                alternatives: &cases[index..],
                known: entries[index].1.unwrap_or(Known::NOTHING),
                entries: &mut entries[index..],
                shapes: SmallVec::new(),
                flat_string: None,
                reason,
                acceptance: (share / remaining.max(f32::EPSILON)).clamp(0.001, 0.999),
            };
            remaining -= share;
            let had_written = self.has_unpolled_write;
            let result = self.case(&mut attempt)?;
            self.has_unpolled_write = had_written;

            results.extend(self.current.take().zip(result));
        }
        self.graph.origin = activation.line;
        Ok(self.join_results(&results))
    }

    /// Later operations on a variable that may be an integer or a float then only tell those two apart.
    fn guard_reused_numbers(
        &mut self,
        activation: &mut Activation,
        cases: &[Alternative],
        operands: &[Operand],
        reason: Reason,
    ) {
        for (index, operand) in operands.iter().enumerate() {
            let accepted =
                cases.iter().fold(Kinds::NONE, |all, it| all | it.accepts.kinds_of(index));
            if let Operand::Register(register) = *operand
                && accepted == Kinds::INT | Kinds::FLOAT
                && activation
                    .liveness
                    .during(&activation.body.bytecode, activation.pc)
                    .contains(register.index())
            {
                let number = activation.registers[register.index()];
                self.guard(
                    activation,
                    Condition::test(Test::Kinds(accepted), true),
                    &[number],
                    reason,
                );
            }
        }
    }

    /// The case's result, if it can accept.
    fn case(&mut self, attempt: &mut Attempt<'_>) -> Result<Option<V>, TooLarge> {
        let wide = self.widen(attempt);
        let recipe = wide.as_ref().unwrap_or(&attempt.case.recipe);
        for step in &recipe.steps {
            if self.current.is_none() {
                return Ok(None);
            }
            let widened = attempt.alternatives[0].widened(step);
            let value = self.step(attempt, widened.as_ref().unwrap_or(step))?;
            self.has_unpolled_write |= step.writes();
            // Only the later cases have a use for that.
            if attempt.alternatives.len() > 1 {
                attempt.known = attempt.known_after_step(true);
            }
            attempt.temps.push(value);
        }
        Ok(Some(attempt.temps[recipe.result as usize]))
    }

    /// Declines unless the condition holds.
    pub(super) fn require(
        &mut self,
        attempt: &mut Attempt<'_>,
        condition: Condition,
        inputs: &[V],
    ) {
        match attempt.on_decline() {
            Ok((next, known)) => {
                let Some(fails) = self.split(condition, inputs, attempt.acceptance) else { return };
                let (blocks, common) = &mut attempt.entries[next];
                blocks.push(fails);
                *common = Some(common.map_or(known, |common| common.or(known)));
                attempt.acceptance = 0.999;
            }
            Err(reason) => self.guard(attempt.activation, condition, inputs, reason),
        }
    }

    fn test_inputs(&mut self, test: Test, [a, b]: [V; 2]) -> Inputs {
        match test {
            Test::Floats(_) => {
                [a, b].map(|float| self.emit(Op::Unbox, &[float])).into_iter().collect()
            }
            Test::Int64s(_) => {
                [a, b].map(|int| self.emit(Op::UnboxInt64, &[int])).into_iter().collect()
            }
            Test::Same | Test::Ints(_) => Inputs::from_slice(&[a, b]),
            _ => Inputs::from_slice(&[a]),
        }
    }

    /// The step's value. For one that has none, any value.
    #[deny(clippy::wildcard_enum_match_arm)]
    fn step(&mut self, attempt: &mut Attempt<'_>, step: &Step) -> Result<V, TooLarge> {
        let mut inputs = Inputs::new();
        step.inputs().iter().for_each(|&temp| inputs.push(attempt.temps[temp as usize]));
        if inputs.len() > MAX_ARGUMENTS {
            return Err(TooLarge);
        }
        if attempt.alternatives[0].numbers.is_some() && !matches!(step, Step::Guard(..)) {
            inputs.iter_mut().for_each(|it| *it = self.emit_boxed(Op::NumberToFloat, &[*it]));
            if let Step::IntToFloat(_) = step {
                return Ok(inputs[0]);
            }
        }
        Ok(match *step {
            Step::Immediate(word) => self.graph.constant(word),
            Step::Cached(index) => self.constant(attempt.case.cached[index].get()),
            Step::Guard(test, [temp, _], outcome) => {
                let inputs = self.test_inputs(test, [inputs[0], inputs[1]]);
                let check = attempt.alternatives[0].shapes.map_or(Check::Test(test), Check::Shapes);
                let is_certain = matches!(check, Check::Test(Test::Shape(shape)) if outcome && self.keeps_shape(inputs[0], shape));
                if !is_certain {
                    self.require(attempt, Condition::new(check, outcome), &inputs);
                }
                if let Test::Shape(shape) = test {
                    attempt.shapes.push((temp, shape));
                }
                inputs[0]
            }
            Step::Test(test, _, outcome) => {
                let inputs = self.test_inputs(test, [inputs[0], inputs[1]]);
                match self.simplified(Condition::test(test, outcome), &inputs) {
                    Ok((condition, inputs)) => self.emit(Op::Test(condition), &inputs),
                    Err(holds) => self.graph.constant(Word::bool(holds)),
                }
            }
            Step::Int(operation, _) => self.int_arithmetic(attempt, operation, &inputs),
            Step::Wrapping(operation, _) => self.wrapping(attempt, operation, &inputs),
            Step::Bits(operation, _) => self.bits(operation, &inputs),
            Step::Float(operation, _) => self.float_arithmetic(attempt, operation, &inputs),
            Step::Math(function, _) => self.math(function, &inputs[..function.arity()]),
            Step::FloatToInt(_) => self.float_to_int(attempt, inputs[0]),
            Step::FloatConstant(bits) => {
                let float = self.graph.float_constant(f64::from_bits(bits));
                self.emit(Op::Box, &[float])
            }
            Step::IntToFloat(_) => self.emit_boxed(Op::IntToFloat, &inputs),
            Step::ExactFloat(_) => self.exact_float(attempt, inputs[0]),
            Step::Int64ToFloat(_) => {
                let int = self.emit(Op::UnboxInt64, &inputs);
                self.emit_boxed(Op::Int64ToFloat, &[int])
            }
            Step::NewObject(shape) => {
                attempt.shapes.push((attempt.temps.len() as Temp, shape));
                self.new_object(attempt, shape, &[])?
            }
            Step::NewSequence(_) => self.new_object(attempt, ShapeId::PLAIN, &inputs)?,
            Step::LastingFields(object, shape) => {
                attempt.shapes.push((object, shape));
                inputs[0]
            }
            Step::ExpectDense(_) => self.expect_dense(attempt, &inputs),
            Step::Border(_) => {
                let vector = self.emit(Op::Load(Field::Vector), &inputs);
                self.emit(Op::Border(self.heap.conventions.first_index as u8), &[vector])
            }
            Step::Status(_) => self.emit(Op::Load(Field::Status), &inputs),
            Step::Advance(_) => self.emit(Op::Helper(Helper::Advance), &inputs),
            Step::KeyAt(_) => self.emit(Op::KeyAt(attempt.case.keys.get().dictionary), &inputs),
            Step::ValueAt(_) => self.emit(Op::ValueAt(attempt.case.keys.get().dictionary), &inputs),
            Step::StringLength(_) => self.emit(Op::StringLength, &inputs),
            Step::Byte(_) => self.byte(attempt, &inputs),
            Step::PackedInt(_, packed) => self.packed_int(attempt, &inputs, packed),
            Step::Prefix(_) => self.prefix(attempt, inputs[0]),
            Step::ShortPart(_) => self.short_part(attempt, &inputs),
            Step::Tuple(_) => self.tuple(&inputs),
            Step::Count(_) => self.emit(Op::Count, &inputs),
            Step::Pick(_, index) => self.emit(Op::Pick(index), &inputs),
            Step::PickAt(_) => self.emit(Op::PickAt, &inputs),
            Step::Field(object, slot) => {
                self.constant_field(inputs[0], slot).unwrap_or_else(|| {
                    let (cell, field) = self.field(attempt, object, slot);
                    self.emit(Op::Load(field), &[cell])
                })
            }
            Step::SetField([object, _], slot) => {
                let (cell, field) = self.field(attempt, object, slot);
                self.emit(Op::Store(field), &[cell, inputs[1]])
            }
            Step::AddField([object, _], slot, [from, to]) => {
                attempt.shapes.push((object, to));
                self.emit(Op::Transition(from, to), &inputs[..1]);
                let (cell, field) = self.field(attempt, object, Slot::Inline(slot));
                self.emit(Op::Store(field), &[cell, inputs[1]])
            }
            Step::Element(_) | Step::SetElement(_) | Step::ClearElement(_) => {
                if let Step::ClearElement(_) = step {
                    inputs.push(self.graph.constant(Word::HOLE));
                }
                let can_leave = attempt.can_leave();
                self.element(attempt.activation, attempt.case.elements.get(), can_leave, &inputs)
            }
            Step::Property(_) => self.property(attempt, &inputs),
            Step::SetProperty(_) => self.set_property(attempt, &inputs),
            Step::Entry(_) => self.entry(attempt, &inputs),
            Step::SetEntry(_) => self.set_entry(attempt, &inputs),
            Step::OrNull(_) => {
                let [hole, null] = [Word::HOLE, Word::NULL].map(|it| self.graph.constant(it));
                let value = self
                    .emit(Op::Select(Check::Test(Test::Same)), &[inputs[0], hole, null, inputs[0]]);
                self.graph[value].kinds = self.graph[value].kinds - Kinds::HOLE;
                value
            }
            Step::StringsEqual(_) => self.strings_equal(attempt, &inputs),
            Step::ClassOf(_) => self.emit(Op::Helper(Helper::ClassOf), &inputs),
            Step::AssignedClass(_) => self.assigned_class(attempt, &inputs),
            Step::ViewPart(_, part) => self.emit(Op::Load(Field::View(part)), &inputs),
            Step::NewView(_) => self.emit(Op::Allocate(View::HEADER), &inputs),
            Step::Stamp => self.emit(Op::Stamp, &[]),
            Step::Address(operation, _) => self.emit(Op::Int(operation), &inputs),
            Step::Host(read, _) => {
                let address = self.emit(Op::UnboxInt64, &inputs);
                let value = self.emit(Op::Host(read), &[address]);
                match read.result_kinds() {
                    Kinds::FLOAT => self.emit(Op::Box, &[value]),
                    kinds @ (Kinds::INT | Kinds::INT64) => {
                        let int = self.emit(Op::BoxInt64, &[value]);
                        self.graph[int].kinds = kinds;
                        int
                    }
                    _ => value,
                }
            }
            Step::HostText(_) => self.emit(Op::Helper(Helper::HostText), &inputs),
            Step::IsConstant(_) => self.emit(Op::Helper(Helper::IsConstant), &inputs),
            Step::Native(ref native, _) => self.native(attempt, native.clone(), &inputs),
            Step::Reenter(ref function, _) => {
                self.graph.reentrants.push(function.clone());
                self.emit_call(
                    attempt.activation,
                    Op::Reenter(self.graph.reentrants.len() as u32 - 1),
                    &inputs,
                )
            }
            Step::Call(..) => self.call(attempt.activation, attempt.case, inputs)?,
            Step::Apply(_) => {
                self.call_unknown(attempt.activation, Destination::Application, &inputs)
            }
        })
    }

    fn native(&mut self, attempt: &mut Attempt<'_>, mut native: Native, inputs: &[V]) -> V {
        // Where null is absent, any store can remove a key.
        native.measures &= !(native.writes && self.heap.conventions.null_is_absent);
        if native.concatenates && attempt.can_leave() {
            let state = self.state_before(attempt.activation);
            self.emit_leaving(Op::BeforeConcatenation, &[], state);
        }
        let (retry, op) = (native.retry, self.graph.add_native(native));
        self.has_called_rust = true;
        self.emit_fallible(attempt.activation, op, retry, inputs)
    }

    /// Only strings of one length are compared byte by byte, so one short string bounds the work.
    fn strings_equal(&mut self, attempt: &mut Attempt<'_>, inputs: &[V]) -> V {
        let is_short = Condition::new(Check::TextWithin(SHORT_TEXT_BYTES as u32), true);
        let has_short =
            inputs.iter().any(|&input| self.simplified(is_short, &[input]).err() == Some(true));
        if !has_short {
            if attempt.case.has_met_long_text.get() || !attempt.can_leave() {
                return self.emit_helper(
                    attempt.activation,
                    Helper::LongStringsEqual(attempt.retry()),
                    inputs,
                );
            }
            self.guard(attempt.activation, is_short, &inputs[1..], Reason::Unforeseen);
        }
        // Machine code has the text of the second in its instructions, if that is a short constant.
        let inputs = if self.graph.is_constant(inputs[0]) {
            [inputs[1], inputs[0]]
        } else {
            [inputs[0], inputs[1]]
        };
        self.emit(Op::Test(Condition::new(Check::StringsEqual, true)), &inputs)
    }

    /// The cell that holds a property, and its place in it.
    fn field(&mut self, attempt: &Attempt<'_>, object: Temp, slot: Slot) -> (V, Field) {
        let known = attempt.shapes.iter().rfind(|(temp, _)| *temp == object);
        let key = known.and_then(|&(_, shape)| self.heap.shapes.key_at(shape, slot));
        let (key, object) =
            (self.cell(key.expect("a field's shape is guarded")), attempt.temps[object as usize]);
        match slot {
            Slot::Inline(slot) => (object, Field::Inline(slot, key)),
            Slot::Overflow(slot) => {
                (self.emit(Op::Load(Field::OverflowVector), &[object]), Field::Overflow(slot, key))
            }
        }
    }
}
