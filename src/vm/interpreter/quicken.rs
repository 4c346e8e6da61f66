//! Rewrites an operation's instruction to the opcode of its first case's one primitive, or to one
//! that searches its leading cases if they all load a field, all compute a number or all call a function. Any other gets an
//! opcode that evaluates its cases.
//!
//! An opcode may check more than the recipe does, since a failed check only leads to the general
//! path; it must never check less.

use std::cell::Cell;
use std::rc::Rc;

use crate::arena::Id;
use crate::bytecode::{Forms, Instruction, Opcode, Operand, Packed, Pc, Register};
use crate::calls::{Body, Case, ElementProfile};
use crate::heap::{Kinds, ShapeId, Slot, Word, Wrapping};
use crate::nodes::{Fused, Primitive, Step, Temp, Test};

/// A site whose calls are watched stays on the general path.
pub(in crate::vm) fn quicken_unless_watched(body: &Body, pc: Pc) {
    let is_watched = |case: &Rc<Case>| case.site.as_ref().is_some_and(|it| it.is_watched.get());
    if !body.cases(pc).first().is_some_and(is_watched) {
        quicken(body, pc);
    }
}

fn quicken(body: &Body, pc: Pc) {
    let Instruction::Operate { operands, .. } = &body.bytecode.instructions[pc] else { return };
    let cases = body.cases(pc);
    let mut forms = cases.iter().map(|case| Pattern { body, pc, operands, case }.packed());
    let list = cases.as_ptr().expose_provenance() as u64;
    let is_alone = |first: &Packed| {
        cases.len() == 1
            || !matches!(first.opcode, Opcode::LoadPresentField | Opcode::LoadLastingField)
    };
    let calculations = cases.iter().take_while(|it| it.recipe.calculation.is_some()).count();
    let packed = match forms.next().flatten().filter(is_alone).filter(|_| calculations < 2) {
        Some(first) => {
            let alike = forms.take_while(|form| form.is_some_and(|it| it.opcode == first.opcode));
            let small = 1 + alike.take(usize::from(u8::MAX - 1)).count() as u8;
            let searching = |opcode| Packed { opcode, small, wide: list, ..first };
            match first.opcode {
                Opcode::LoadField if small > 1 => searching(Opcode::LoadFields),
                Opcode::StorePresentField if small > 1 => searching(Opcode::StorePresentFields),
                Opcode::CallFunction if small > 1 => searching(Opcode::CallFunctions),
                Opcode::CallCode if small > 1 => searching(Opcode::CallCodes),
                _ => first,
            }
        }
        None => {
            let Ok(small) = u8::try_from(cases.len()) else { return };
            // Most cases of a named operation have looked the name up for good.
            let is_unused = |last: usize| cases.iter().all(|case| !case.recipe.uses(last as Temp));
            let needed = match operands.split_last() {
                Some((Operand::Constant(_), others)) if is_unused(others.len()) => others,
                _ => operands,
            };
            let general =
                Packed { small, wide: list, ..evaluating(&body.bytecode.instructions[pc], needed) };
            let chains = cases.iter().take_while(|it| it.recipe.chain.is_some()).count() as u8;
            let computing =
                |opcode, b, c| Packed { opcode, small: calculations as u8, b, c, ..general };
            match operands.first().zip(operands.last()) {
                Some((&Operand::Register(Register(b)), _)) if chains > 0 => {
                    Packed { opcode: Opcode::LoadChains, small: chains, b, ..general }
                }
                Some((&Operand::Register(Register(b)), &second)) if calculations > 0 => {
                    match second {
                        Operand::Register(Register(c)) => computing(Opcode::Calculate, b, c),
                        Operand::Constant(constant) => u16::try_from(constant.index())
                            .map_or(general, |c| computing(Opcode::CalculateConstant, b, c)),
                    }
                }
                _ => general,
            }
        }
    };
    assert!(packed.highest_register() < body.frame_size, "{packed:?}");
    body.code[pc].set(packed);
    fuse_remainder(body, pc);
}

/// The form of `Evaluate` that finds these operands fastest.
fn evaluating(instruction: &Instruction, operands: &[Operand]) -> Packed {
    let is_range_from = |first: u16| {
        (first..)
            .map(|index| Operand::Register(Register(index)))
            .take(operands.len())
            .eq(operands.iter().copied())
    };
    let (opcode, b, c) = match *operands {
        [Operand::Register(b), Operand::Register(c)] => (Opcode::EvaluatePair, b.0, c.0),
        [Operand::Register(b)] => (Opcode::EvaluatePair, b.0, b.0),
        [Operand::Register(first), ..] if is_range_from(first.0) => {
            (Opcode::EvaluateRange, first.0, operands.len() as u16)
        }
        _ => (Opcode::Evaluate, 0, 0),
    };
    Packed { opcode, b, c, ..Packed::general(instruction) }
}

/// If the instruction at `pc` ends `a - a / b * b`, has the division do all three steps.
fn fuse_remainder(body: &Body, pc: Pc) {
    let Some([divide, multiply, subtract]) = body.code[..=pc].last_chunk() else { return };
    let [first, second, third] = [divide, multiply, subtract].map(Cell::get);
    let opcode = match (first.opcode, second.opcode) {
        (Opcode::DivideInts, Opcode::MultiplyInts) if first.a != first.c => {
            Opcode::FusedRemainderInts
        }
        (Opcode::DivideIntWord, Opcode::MultiplyIntWord) => Opcode::FusedRemainderIntWord,
        _ => return,
    };
    if ![first.a, second.a].contains(&first.b)
        && (second.b, second.c, second.wide) == (first.a, first.c, first.wide)
        && (third.opcode, third.b, third.c) == (Opcode::SubtractInts, first.b, second.a)
    {
        divide.set(Packed { opcode, ..first });
    }
}

type Guard = (Test, [Temp; 2], bool);

struct Pattern<'p> {
    body: &'p Body,
    pc: Pc,
    operands: &'p [Operand],
    case: &'p Rc<Case>,
}

impl Pattern<'_> {
    fn packed(&self) -> Option<Packed> {
        self.of_fused_steps().or_else(|| self.of_one_action()).or_else(|| self.of_float_and_int())
    }

    /// A constant integer is converted here and now.
    fn of_float_and_int(&self) -> Option<Packed> {
        let calculation =
            self.case.recipe.calculation.filter(|it| it.takes_ints == [false, true])?;
        let Operand::Constant(constant) = self.operands[1] else { return None };
        let float = self.body.links.constants[constant].get().as_exact_float()?;
        let (forms, outcome) = match calculation.primitive {
            Primitive::Float(operation) => (Forms::of_arithmetic(operation), false),
            Primitive::CompareFloats(comparison, outcome) => {
                let (outcome, branches) = self.with_branch(outcome);
                (Forms::of_comparison(comparison, branches), outcome)
            }
            _ => return None,
        };
        Some(Packed {
            opcode: forms.on_floats[1],
            small: outcome.into(),
            b: self.register(0)?,
            wide: Word::immediate_float(float)?.bits(),
            ..Packed::general(&self.body.bytecode.instructions[self.pc])
        })
    }

    /// The forms whose guards are about what they load.
    fn of_fused_steps(&self) -> Option<Packed> {
        use Fused::{PresentField, PresentLastingField, Shape};
        let (recipe, general) =
            (&self.case.recipe, Packed::general(&self.body.bytecode.instructions[self.pc]));
        let decoded = &recipe.decoded;
        let of = |opcode, checked: &[Kinds], small, c, wide| {
            let is_sound = decoded.accepts(checked)
                && decoded.is_pinned == (opcode == Opcode::LoadLastingField);
            is_sound.then_some(Packed { opcode, small, b: self.register(0)?, c, wide, ..general })
        };
        let gives = |temp: u8| recipe.result == Temp::from(temp);
        let is_unguarded = |step: Fused| matches!(step, Fused::Step { gives: Kinds::ALL, .. });
        match (&decoded.fused[..], recipe.steps.last()?) {
            (&[PresentField { to, of: 0, slot: Slot::Inline(slot), shape }], _) if gives(to) => {
                of(Opcode::LoadPresentField, &[Kinds::OBJECT], slot, 0, shape.bits().into())
            }
            (
                &[PresentField { of: 0, slot: read @ Slot::Inline(slot), shape, .. }, store],
                &Step::SetField([0, 1], written),
            ) if read == written && gives(1) && is_unguarded(store) => of(
                Opcode::StorePresentField,
                &[Kinds::OBJECT],
                slot,
                self.register(1)?,
                shape.bits().into(),
            ),
            (&[PresentLastingField { to, of: holder, slot }], _)
                if matches!(recipe.step(holder.into()), Some(Step::Cached(0))) && gives(to) =>
            {
                let (inline, overflow) = match slot {
                    Slot::Inline(slot) => (slot, 0),
                    Slot::Overflow(slot) => (0, slot + 1),
                };
                of(
                    Opcode::LoadLastingField,
                    &[Kinds::OBJECT],
                    inline,
                    overflow,
                    Rc::as_ptr(self.case).expose_provenance() as u64,
                )
            }
            ([], _)
                if recipe.inputs >= 2
                    && (gives(0) || gives(1))
                    && decoded.kinds[..2] == [Kinds::INT; 2] =>
            {
                let [b, c] =
                    [recipe.result, 1 - recipe.result].map(|operand| self.register(operand));
                let is_sound = decoded.accepts(&[Kinds::INT; 2]) && !decoded.is_pinned;
                is_sound.then_some(Packed { opcode: Opcode::MoveInt, b: b?, c: c?, ..general })
            }
            (&[Shape { of: 0, shape }, store], Step::SetElement([0, 1, 2]))
                if gives(2) && is_unguarded(store) && !self.case.elements.get().sparse =>
            {
                of(
                    Opcode::StoreElementByShape,
                    &[Kinds::OBJECT, Kinds::INT, Kinds::ANY - Kinds::NULL],
                    0,
                    self.register(1)?,
                    u64::from(shape.bits()) << 32 | u64::from(self.register(2)?),
                )
                .filter(|_| !decoded.kinds[2].intersects(Kinds::NULL))
            }
            _ => None,
        }
    }

    fn of_one_action(&self) -> Option<Packed> {
        let recipe = &self.case.recipe;
        let is_action = |&(temp, step): &(Temp, &Step)| match step {
            Step::Guard(..) | Step::Cached(_) | Step::Immediate(_) => false,
            Step::Test(..) => temp == recipe.result,
            _ => true,
        };
        let actions: Vec<_> = (recipe.inputs..).zip(&recipe.steps).filter(is_action).collect();
        if actions.is_empty() && recipe.result == 0 {
            let packed = self.checking(Opcode::MoveBool, &[Kinds::BOOL], &[])?;
            let branch =
                |when: bool| Packed { opcode: Opcode::BranchBool, small: when.into(), ..packed };
            return Some(self.branches_when().map_or(packed, branch));
        }
        if let [
            (equal, Step::StringsEqual([0, 1])),
            (_, &Step::Test(Test::Truthy, [input, _], outcome)),
        ] = actions[..]
        {
            return (input == equal).then(|| self.equal_strings(outcome)).flatten();
        }
        let [(temp, action)] = actions[..] else { return None };
        let result = match *action {
            Step::SetField([_, value], _) | Step::AddField([_, value], ..) => value,
            Step::SetElement([.., value]) => value,
            _ => temp,
        };
        (result == recipe.result).then(|| self.action(temp, action)).flatten()
    }

    fn action(&self, temp: Temp, action: &Step) -> Option<Packed> {
        use Opcode::*;
        let shape = self.case.shape;
        let shape_guard = (Test::Shape(shape), [0, 0], true);
        match *action {
            Step::Int(operation, [0, 1]) => {
                self.binary(Kinds::INT, Forms::of_arithmetic(operation).on_ints)
            }
            Step::Float(operation, [0, 1]) => {
                self.binary(Kinds::FLOAT, Forms::of_arithmetic(operation).on_floats)
            }
            Step::Test(Test::Ints(comparison), [0, 1], outcome) => {
                let (outcome, branches) = self.with_branch(outcome);
                self.binary(
                    Kinds::INT,
                    Forms::of_comparison(comparison.when(outcome), branches).on_ints,
                )
            }
            Step::Test(Test::Floats(comparison), [0, 1], outcome) => {
                let (outcome, branches) = self.with_branch(outcome);
                let packed = self
                    .binary(Kinds::FLOAT, Forms::of_comparison(comparison, branches).on_floats)?;
                Some(Packed { small: outcome.into(), ..packed })
            }
            Step::StringsEqual([0, 1]) => self.equal_strings(true),
            Step::NewObject(ShapeId::PLAIN) if self.case.recipe.steps.len() == 1 => {
                let wide = Rc::as_ptr(self.case).expose_provenance() as u64;
                Some(Packed {
                    opcode: NewObject,
                    wide,
                    ..Packed::general(&self.body.bytecode.instructions[self.pc])
                })
            }
            Step::NewObject(ShapeId::PLAIN) => self.builtin(CallNewObject),
            Step::Border(0) => {
                let packed = self.checking(Border, &[Kinds::OBJECT], &[shape_guard])?;
                Some(Packed { wide: shape.bits().into(), ..packed })
            }
            Step::StringLength(0) => self.checking(StringLength, &[Kinds::STRING], &[]),
            Step::Bits(operation, [0, 1]) | Step::Wrapping(operation, [0, 1]) => {
                self.wrapping(operation)
            }
            Step::Test(Test::Kinds(kinds), [1, _], outcome) => {
                let kinds = if outcome { kinds } else { Kinds::ALL - kinds };
                let has_argument = self.register(1) == Some(self.register(0)? + 1);
                Some(Packed { c: kinds.bits(), ..self.builtin(CallIs).filter(|_| has_argument)? })
            }
            Step::Test(Test::Kinds(kinds), [0, _], outcome) => {
                let (outcome, branches) = self.with_branch(outcome);
                let packed = self.checking(if branches { BranchIs } else { Is }, &[], &[])?;
                Some(Packed {
                    c: if outcome { kinds } else { Kinds::ALL - kinds }.bits(),
                    ..packed
                })
            }
            Step::Pick(0, c) => Some(Packed { c, ..self.checking(Pick, &[], &[])? }),
            Step::Call(None, ref inputs) => {
                let is_plain = self.body.bytecode.operation(self.pc).0.is_variadic
                    && inputs.iter().copied().eq(0..self.case.recipe.inputs);
                let packed =
                    self.checking(CallIndirect, &[Kinds::FUNCTION], &[]).filter(|_| is_plain)?;
                self.register(inputs.len() as Temp - 1)
                    .map(|_| Packed { c: inputs.len() as u16 - 1, ..packed })
            }
            Step::Test(Test::Same, [0, 1], outcome) => {
                let (right, kinds) =
                    self.case.recipe.steps.iter().rev().find_map(|step| match *step {
                        Step::Guard(Test::Kinds(kinds), [operand @ (0 | 1), _], true) => {
                            Some((operand, kinds))
                        }
                        _ => None,
                    })?;
                let (outcome, branches) = self.with_branch(outcome);
                let opcode = if branches { BranchSame } else { Same };
                let mut checked = [Kinds::ANY - Kinds::UNDEFINED_FUNCTION; 2];
                checked[right as usize] = kinds;
                let packed = self.checking(opcode, &checked, &[])?;
                let (small, wide) = (u8::from(!outcome), kinds.bits().into());
                Some(Packed {
                    small,
                    b: self.register(1 - right)?,
                    c: self.register(right)?,
                    wide,
                    ..packed
                })
            }
            Step::Field(0, Slot::Inline(small)) => {
                let packed = self.checking(LoadField, &[Kinds::OBJECT], &[shape_guard])?;
                Some(Packed { small, wide: shape.bits().into(), ..packed })
            }
            Step::SetField([0, value], Slot::Inline(small)) => {
                let packed = self.checking(StoreField, &[Kinds::OBJECT], &[shape_guard])?;
                Some(Packed {
                    small,
                    c: self.register(value)?,
                    wide: shape.bits().into(),
                    ..packed
                })
            }
            Step::AddField([0, value], small, [_, next]) => {
                let guards = [shape_guard, (Test::Room(small), [0, 0], true)];
                let packed = self.checking(AddField, &[Kinds::OBJECT], &guards)?;
                let wide = u64::from(next.bits()) << 32 | u64::from(shape.bits());
                Some(Packed { small, c: self.register(value)?, wide, ..packed })
            }
            Step::Element([0, 1]) => {
                let exists = (Test::Kinds(Kinds::HOLE), [temp; 2], false);
                let is_int = (Test::Kinds(Kinds::INT), [temp; 2], true);
                let checking =
                    |opcode, guards| self.checking(opcode, &[Kinds::OBJECT, Kinds::INT], guards);
                let (guards, stricter) = ([exists], [exists, is_int]);
                let (packed, word_opcode) = match checking(LoadElement, &guards) {
                    Some(packed) => (packed, LoadElementWord),
                    None => (checking(LoadIntElement, &stricter)?, LoadIntElementWord),
                };
                match self.case.elements.get() {
                    ElementProfile { sparse: true, dense, .. } => Some(Packed {
                        opcode: LoadSparse,
                        small: dense.into(),
                        c: self.register(1)?,
                        wide: (packed.opcode == LoadIntElement).into(),
                        ..packed
                    }),
                    _ => self.with_second(packed, Kinds::INT, word_opcode),
                }
            }
            Step::SetElement([0, 1, value]) => {
                let seen = self.case.elements.get();
                let opcode = if seen.sparse { StoreSparse } else { StoreElement };
                let packed = self.checking(opcode, &[Kinds::OBJECT, Kinds::INT], &[])?;
                let (c, wide) = (self.register(1)?, self.register(value)?.into());
                Some(Packed { small: seen.dense.into(), c, wide, ..packed })
            }
            Step::Call(Some(code), ref inputs) => self.call(Test::Code(code), inputs),
            _ => None,
        }
    }

    fn register(&self, operand: Temp) -> Option<u16> {
        match self.operands.get(operand as usize)? {
            Operand::Register(register) => Some(register.0),
            Operand::Constant(_) => None,
        }
    }

    /// The instruction with its first operand in `b`, if the recipe's guards all follow from what
    /// the opcode checks: that the operands have these kinds, and these guards.
    fn checking(&self, opcode: Opcode, kinds: &[Kinds], guards: &[Guard]) -> Option<Packed> {
        let is_covered = |step: &Step| match *step {
            Step::Guard(test, inputs, outcome) if guards.contains(&(test, inputs, outcome)) => true,
            Step::Guard(Test::Kinds(wanted), [operand, _], true) => {
                kinds.get(operand as usize).is_some_and(|checked| checked.is_within(wanted))
            }
            Step::Guard(..) => false,
            _ => true,
        };
        let general = Packed::general(&self.body.bytecode.instructions[self.pc]);
        let is_sound = self.case.recipe.steps.iter().all(is_covered);
        is_sound.then_some(Packed { opcode, b: self.register(0)?, ..general })
    }

    fn with_second(&self, packed: Packed, kinds: Kinds, word_opcode: Opcode) -> Option<Packed> {
        match *self.operands.get(1)? {
            Operand::Register(register) => Some(Packed { c: register.0, ..packed }),
            Operand::Constant(constant) => {
                let word = self.body.links.constants[constant].get();
                let never_moves =
                    !word.is_pointer() || word.as_string().is_some_and(|it| it.is_symbol());
                let fits = never_moves && word.kinds().is_within(kinds);
                fits.then_some(Packed { opcode: word_opcode, wide: word.bits(), ..packed })
            }
        }
    }

    fn binary(&self, kinds: Kinds, [on_registers, on_word]: [Opcode; 2]) -> Option<Packed> {
        self.with_second(self.checking(on_registers, &[kinds; 2], &[])?, kinds, on_word)
    }

    fn wrapping(&self, operation: Wrapping) -> Option<Packed> {
        use Opcode::*;
        let index = Wrapping::QUICK.iter().position(|&it| it == operation)? as u8;
        let kinds = *self.case.recipe.decoded.kinds.first_chunk()?;
        let are_small = kinds.map(|it| !Kinds::INT64.is_within(it));
        if are_small == [true; 2] {
            let packed = self.binary(Kinds::INT, [WrappingInts, WrappingIntWord])?;
            return Some(Packed { small: index, ..packed });
        }
        let checked = are_small.map(|is_small| if is_small { Kinds::INT } else { Kinds::INT64 });
        let packed = self.checking(WrappingInt64s, &checked, &[])?;
        let packed = self.with_second(packed, checked[1], WrappingInt64Word)?;
        Some(Packed { small: index, ..packed }.with_small_operands(are_small))
    }

    /// The truth on which the next instruction jumps, if it is a branch that consumes this one's
    /// result.
    fn branches_when(&self) -> Option<bool> {
        let instructions = &self.body.bytecode.instructions;
        match instructions[self.pc + 1] {
            Instruction::Branch { condition, when, consumes: true, .. } => {
                (instructions[self.pc].written() == Some(condition)).then_some(when)
            }
            _ => None,
        }
    }

    /// For a test whose result is true on `outcome`: the outcome that its opcode looks for, and whether
    /// that opcode takes the branch that follows.
    fn with_branch(&self, outcome: bool) -> (bool, bool) {
        self.branches_when().map_or((outcome, false), |when| (outcome == when, true))
    }

    fn equal_strings(&self, outcome: bool) -> Option<Packed> {
        let packed = self.binary(Kinds::STRING, [Opcode::EqualStrings, Opcode::EqualStringWord])?;
        Some(Packed { small: u8::from(!outcome), ..packed })
    }

    /// An opcode for a recipe that first pins its function, as that of a builtin's call does.
    fn builtin(&self, opcode: Opcode) -> Option<Packed> {
        let recipe = &self.case.recipe;
        let cached = [recipe.inputs; 2];
        let guards =
            [(Test::Same, [0, cached[0]], true), (Test::Code(self.case.code?), cached, true)];
        let packed = self.checking(opcode, &[Kinds::FUNCTION], &guards)?;
        let wide = Rc::as_ptr(self.case).expose_provenance() as u64;
        matches!(recipe.steps[0], Step::Cached(0)).then_some(Packed { wide, ..packed })
    }

    fn call(&self, code: Test, inputs: &[Temp]) -> Option<Packed> {
        let (recipe, operation) = (&self.case.recipe, &self.body.bytecode.operation(self.pc).0);
        let count = recipe.inputs - u32::from(operation.is_named);
        let (&function, arguments) = inputs.split_first().filter(|_| operation.is_variadic)?;
        let is_cached = matches!(recipe.step(function), Some(Step::Cached(0)));
        let code_guard = (code, [function; 2], true);
        let passes = |operands: std::ops::Range<Temp>| arguments.iter().copied().eq(operands);
        let packed = if function == 0 && passes(1..count) {
            self.checking(Opcode::CallCode, &[Kinds::FUNCTION], &[code_guard])
        } else if is_cached && passes(1..count) {
            let guards = [code_guard, (Test::Same, [0, function], true)];
            self.checking(Opcode::CallFunction, &[Kinds::FUNCTION], &guards)
        } else if is_cached && passes(0..count) {
            let guards = [code_guard, (Test::Shape(self.case.shape), [0, 0], true)];
            self.checking(Opcode::CallMethod, &[Kinds::OBJECT], &guards)
        } else {
            None
        };
        let wide = Rc::as_ptr(self.case).expose_provenance() as u64;
        Some(Packed { c: arguments.len() as u16, wide, ..packed? })
    }
}
