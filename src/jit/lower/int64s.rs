//! Unboxed integers of 64 bits: their operations, and the way to words and back.

use super::Lowering;
use crate::heap::{CellRef, Kinds, ShapeId, Wrapping};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::machine::Operand::Reg;
use crate::jit::machine::{
    Computation, Instruction, Label, Operator, Predicate, Question, Register, Shift,
};
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    /// The bitwise operations work on tagged integers too. `output` is not `b`, unless that is `a`.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(super) fn wrapping(
        &mut self,
        operation: Wrapping,
        a: Register,
        b: Place,
        output: Register,
    ) {
        let operator = match operation {
            Wrapping::Add => Operator::Add,
            Wrapping::Subtract => Operator::Subtract,
            Wrapping::Multiply => Operator::Multiply,
            Wrapping::And if b == Place::Unboxed(u32::MAX.into()) => {
                return self.emit(Instruction::LowHalf { to: output, from: a });
            }
            Wrapping::And => Operator::And,
            Wrapping::Or => Operator::Or,
            Wrapping::Xor => Operator::Xor,
            Wrapping::ShiftLeft => return self.shift_by(Shift::Left, a, b, output),
            Wrapping::ShiftRight => return self.shift_by(Shift::Right, a, b, output),
            Wrapping::FloorDivide | Wrapping::FloorModulo => {
                return self.divide_down(operation, a, b.register(), output);
            }
        };
        let b = self.operand(b);
        self.compute(operator, output, a, b);
    }

    fn shift_by(&mut self, kind: Shift, value: Register, count: Place, output: Register) {
        // In code that its guard has made dead, a constant count can be out of range.
        if let Place::Unboxed(count) = count {
            return self.shift(kind, output, value, count as u8 & 63);
        }
        self.emit(Instruction::ShiftBy { kind, to: output, from: value, count: count.register() });
    }

    /// The divisor is positive, so just a negative remainder needs a correction.
    fn divide_down(
        &mut self,
        operation: Wrapping,
        dividend: Register,
        divisor: Register,
        output: Register,
    ) {
        let [quotient, rest] = TEMPORARIES;
        self.emit(Instruction::Divide { dividend, divisor });
        self.shift(Shift::RightSigned, SCRATCH, rest, 63);
        if operation == Wrapping::FloorDivide {
            return self.compute(Operator::Add, output, quotient, Reg(SCRATCH));
        }
        self.compute(Operator::And, SCRATCH, SCRATCH, Reg(divisor));
        self.compute(Operator::Add, output, rest, Reg(SCRATCH));
    }

    /// `kinds` are those that the result can have. `output` is another register.
    pub(super) fn box_int64(&mut self, int: Register, kinds: Kinds, output: Register) {
        if kinds == Kinds::INT {
            return self.compute(Operator::Add, output, int, Reg(int));
        }
        let (wide, back) = self.slow_path(|this, _| {
            this.allocate(
                CellRef::header(ShapeId::WIDE_INT, 0, 0),
                &[Place::Register(int)],
                output,
            );
        });
        self.tag_int64(int, output, wide);
        self.bind(back);
    }

    /// Jumps to `wide` unless the integer is small. `output` is another register.
    pub(super) fn tag_int64(&mut self, int: Register, output: Register, wide: Label) {
        let doubling = Computation { operator: Operator::Add, to: output, a: int, b: Reg(int) };
        self.branch(Question::Overflows(doubling).holds(), wide);
    }

    /// Without a label for other values, the word must be such an integer.
    pub(super) fn unbox_int64(
        &mut self,
        word: Register,
        known: Kinds,
        output: Register,
        other: Option<Label>,
    ) {
        if known == Kinds::INT {
            return self.shift(Shift::RightSigned, output, word, 1);
        }
        let (wide, back) =
            self.slow_path(|this, _| this.open_box(word, ShapeId::WIDE_INT, output, other));
        self.branch(!Predicate::is_clear(Reg(word), 1), wide);
        self.shift(Shift::RightSigned, output, word, 1);
        self.bind(back);
    }
}
