//! Translates the instructions that do not branch, and hands on those that apply an operation.

use super::referents::global_ref;
use super::{Activation, Builder, Dependency, MAX_ARGUMENTS, TooLarge};
use crate::arena::Id;
use crate::bytecode::{Instruction, Register};
use crate::heap::{CellRef, Kinds, ShapeId, Word};
use crate::jit::ir::{Condition, Field, Inputs, Op, Reason};
use crate::nodes::Test;

impl Builder<'_> {
    pub(super) fn instruction(
        &mut self,
        activation: &mut Activation,
        instruction: &Instruction,
    ) -> Result<(), TooLarge> {
        let body = activation.body;
        let read = |register: Register| activation.registers[register.index()];
        let raises = Reason::Raises(body.version.get());
        let value = match *instruction {
            Instruction::Move { from, .. } => read(from),
            Instruction::Null { .. } => self.graph.constant(Word::NULL),
            Instruction::Constant { constant, .. } => {
                self.constant(body.links.constants[constant].get())
            }
            Instruction::CheckAssigned { local } => {
                let local = read(local);
                self.guard(
                    activation,
                    Condition::test(Test::Kinds(Kinds::HOLE), false),
                    &[local],
                    raises,
                );
                local
            }
            Instruction::LoadGlobal { global, .. } => {
                let global = body.links.globals[global];
                if global.varies.get() {
                    self.emit(Op::LoadGlobal(global_ref(global)), &[])
                } else {
                    self.assume(Dependency::Constancy(global));
                    if global.value.get() == Word::HOLE {
                        self.exit(activation, raises);
                    }
                    self.constant(global.value.get())
                }
            }
            Instruction::StoreGlobal { global, from, .. } => {
                let (global, value) = (body.links.globals[global], read(from));
                if !global.varies.get() {
                    self.exit(activation, Reason::Unforeseen);
                }
                self.emit(Op::StoreGlobal(global_ref(global)), &[value])
            }
            Instruction::NewCell { from, is_final, .. } => {
                self.emit(Op::Allocate(CellRef::variable_header(is_final)), &[read(from)])
            }
            Instruction::LoadCell { cell, .. } => {
                let cell = read(cell);
                self.constant_variable(cell)
                    .unwrap_or_else(|| self.emit(Op::Load(Field::Variable), &[cell]))
            }
            Instruction::StoreCell { cell, from } => {
                self.emit(Op::Store(Field::Variable), &[read(cell), read(from)])
            }
            Instruction::LoadCapture { index, .. } => {
                let may_change = body.target.original().rebinds_captures.get();
                let field =
                    if may_change { Field::ReboundCapture(index) } else { Field::Capture(index) };
                self.emit(Op::Load(field), &[read(Register::FUNCTION)])
            }
            Instruction::Closure { ref cells, .. } if cells.len() > MAX_ARGUMENTS => {
                return Err(TooLarge);
            }
            Instruction::Closure { nested, ref cells, .. } => {
                // A target's address is even, so it passes for an integer.
                let target = body.links.nested[nested as usize];
                let code = Word::from_doubled(target.address() as i64);
                let target = self.target(target);
                self.graph.closure_codes.insert(code, target);
                let code = self.graph.constant(code);
                let words: Inputs =
                    std::iter::once(code).chain(cells.iter().copied().map(read)).collect();
                self.emit(
                    Op::Allocate(CellRef::header(ShapeId::FUNCTION, 0, cells.len() as u16)),
                    &words,
                )
            }
            Instruction::Operate { ref operands, .. } => {
                let (effects, nodes) = (self.effects, self.graph.nodes.len());
                let result = self.operation(activation, operands)?;
                let is_new_test =
                    result.index() >= nodes && matches!(self.graph[result].op, Op::Test(_));
                if is_new_test && self.effects == effects {
                    let state = self.state_before(activation);
                    self.repeatable_tests.push((result, state));
                }
                result
            }
            Instruction::Return { from, .. } if activation.callers.is_none() => {
                let (result, state) = (read(from), self.state_before(activation));
                self.emit_leaving(Op::Poll, &[], state);
                self.emit(Op::Return, &[result])
            }
            Instruction::Return { from, .. } => {
                let result = read(from);
                self.return_as_profiled(activation, result);
                result
            }
            Instruction::Burn { amount } => {
                let state = self.state_before(activation);
                self.emit_leaving(Op::Burn(amount, raises), &[], state);
                return Ok(());
            }
            Instruction::Throw { .. } | Instruction::Rethrow { .. } => {
                self.exit(activation, raises);
                return Ok(());
            }
            Instruction::Jump { .. } | Instruction::Branch { .. } | Instruction::Repeat { .. } => {
                unreachable!("`run` follows these")
            }
        };
        if let Some(register) = instruction.written() {
            activation.registers[register.index()] = value;
        }
        Ok(())
    }
}
