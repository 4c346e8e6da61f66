//! Floats: their arithmetic, and the way to words and back. Most tag themselves, so a box is a slow
//! path.

use super::kinds::shape_is;
use super::{Lowering, control, memory};
use crate::heap::{CellRef, Comparison, Kinds, ShapeId, Word, layout};
use crate::jit::allocate::Action;
use crate::jit::cpu::{FLOAT_SCRATCH, SCRATCH};
use crate::jit::ir::FloatUnary;
use crate::jit::ir::{Condition, FloatOperator, Op};
use crate::jit::linkage::control_offset;

use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::{Address, Instruction, Label, Operator, Predicate, Register, Shift};
use crate::jit::place::Place;
use crate::nodes::Test;

const ROTATION: u8 = Word::FLOAT_ROTATION as u8;

impl Lowering<'_, '_> {
    pub(super) fn float_arithmetic(
        &mut self,
        operator: FloatOperator,
        inputs: &[Place],
        output: Register,
    ) {
        // The result has the second input's register only if that is the first one's too.
        let b = self.in_register(inputs[1], FLOAT_SCRATCH);
        self.copy(output, inputs[0]);
        self.emit(Instruction::Float { operator, to: output, b });
    }

    pub(super) fn float_unary(&mut self, operator: FloatUnary, from: Register, to: Register) {
        match operator {
            FloatUnary::SquareRoot => self.emit(Instruction::SquareRoot { to, from }),
            FloatUnary::Floor => self.emit(Instruction::Round { is_up: false, to, from }),
            FloatUnary::Ceiling => self.emit(Instruction::Round { is_up: true, to, from }),
            FloatUnary::Negate | FloatUnary::Absolute => {
                // The sign is rotated to where an immediate reaches it.
                self.copy(SCRATCH, Place::Register(from));
                self.shift(Shift::RotateLeft, SCRATCH, SCRATCH, 1);
                let (operator, mask) = if operator == FloatUnary::Negate {
                    (Operator::Xor, 1)
                } else {
                    (Operator::And, !1)
                };
                self.compute(operator, SCRATCH, SCRATCH, Imm(mask));
                self.shift(Shift::RotateLeft, SCRATCH, SCRATCH, 63);
                self.copy(to, Place::Register(SCRATCH));
            }
        }
    }

    pub(super) fn float_to_int(&mut self, float: Register, output: Register) {
        self.emit(Instruction::FloatToInt { to: output, from: float });
        self.compute(Operator::Add, output, output, Reg(output));
    }

    pub(super) fn int_to_float(&mut self, int: Register, output: Register) {
        self.shift(Shift::RightSigned, SCRATCH, int, 1);
        self.emit(Instruction::IntToFloat { to: output, from: SCRATCH });
    }

    /// Lowers two actions at once if one test of a float's tag serves both: a guard and the
    /// unboxing, or a boxing and a store, which needs its barrier only for a box.
    pub(super) fn float_pair(&mut self, first: Action<'_>, second: Action<'_>) -> bool {
        let (
            Action::Node { node: first, inputs, output, exit },
            Action::Node { node: second, inputs: next_inputs, output: next_output, .. },
        ) = (first, second)
        else {
            return false;
        };
        let is_float = Condition::test(Test::Kinds(Kinds::FLOAT), true);
        match (self.graph[first].op, self.graph[second].op, output.or(next_output)) {
            (Op::Guard(condition, _), Op::Unbox, Some(float))
                if condition == is_float && inputs == next_inputs =>
            {
                self.unbox_float(
                    inputs[0].register(),
                    float,
                    exit.map(|exit| self.exit_label(exit)),
                );
            }
            (Op::Box, Op::Store(field), Some(word)) if next_inputs[1] == Place::Register(word) => {
                let cell = next_inputs[0].register();
                self.box_float(inputs[0].register(), word, Some((cell, None)));
                self.store(memory::field(cell, field), next_inputs[1]);
            }
            (Op::Box, Op::StoreElement, Some(word)) if next_inputs[2] == Place::Register(word) => {
                let (vector, index) = (next_inputs[0].register(), next_inputs[1]);
                self.box_float(inputs[0].register(), word, Some((vector, Some(index))));
                self.store(memory::element(vector, index), next_inputs[2]);
            }
            _ => return false,
        }
        true
    }

    /// Whether the word is a float that tags itself. The answer stays in the scratch register.
    pub(super) fn is_immediate_float(&mut self, word: Register) -> Predicate {
        self.compute(Operator::Add, SCRATCH, word, Imm(1));
        Predicate::is_clear(Reg(SCRATCH), 3)
    }

    /// Jumps if the word is a float, or with `false` if it is none.
    pub(super) fn jump_if_float(&mut self, outcome: bool, word: Register, label: Label) {
        let past = self.label();
        let jump_if_boxed = |this: &mut Self, passes: Label, fails: Label| {
            this.jump_unless_cell(word, Kinds::ALL, fails);
            this.branch(shape_is(Comparison::Equal, word, ShapeId::FLOAT), passes);
        };
        let is_immediate = self.is_immediate_float(word);
        if outcome {
            self.branch(is_immediate, label);
            jump_if_boxed(self, label, past);
        } else {
            let other = self.out_of_line(label, |this| jump_if_boxed(this, past, label));
            self.branch(!is_immediate, other);
        }
        self.bind(past);
    }

    /// `holder` is a cell that is about to hold the word, with the index if it is a vector.
    pub(super) fn box_float(
        &mut self,
        float: Register,
        output: Register,
        holder: Option<(Register, Option<Place>)>,
    ) {
        let (boxed, back) = self.slow_path(|this, back| {
            this.allocate_slowly(
                CellRef::header(ShapeId::FLOAT, 0, 0),
                layout::PAYLOAD + 1,
                output,
            );
            this.tag_pointer(output);
            this.store(memory::word(output, layout::PAYLOAD), Place::Register(float));
            if let Some((holder, index)) = holder {
                this.jump_unless_barrier(holder, back);
                index.into_iter().for_each(|index| this.mark_card(holder, index, back));

                this.remember(holder);
            }
        });
        self.copy(output, Place::Register(float));
        self.compute(Operator::Add, output, output, Mem(bias()));
        self.shift(Shift::RotateLeft, output, output, ROTATION);
        let is_immediate = self.is_immediate_float(output);
        self.branch(!is_immediate, boxed);
        self.bind(back);
    }

    /// Without a label for other values, the word must be a float.
    pub(super) fn unbox_float(&mut self, word: Register, output: Register, other: Option<Label>) {
        let (boxed, back) = self.slow_path(|this, _| {
            if let Some(other) = other {
                this.jump_unless_cell(word, Kinds::ALL, other);
                this.branch(shape_is(Comparison::NotEqual, word, ShapeId::FLOAT), other);
            }
            this.load(output, memory::word(word, layout::PAYLOAD));
        });
        let is_immediate = match other {
            Some(_) => self.is_immediate_float(word),
            // One bit tells a pointer from a float.
            None => !Predicate::is_clear(Reg(word), 2),
        };
        self.branch(!is_immediate, boxed);
        self.shift(Shift::RotateLeft, SCRATCH, word, 64 - ROTATION);
        self.compute(Operator::Subtract, SCRATCH, SCRATCH, Mem(bias()));
        self.copy(output, Place::Register(SCRATCH));
        self.bind(back);
    }
}

fn bias() -> Address {
    control(control_offset!(float_bias))
}
