//! Unboxed integers of 64 bits: their operations, and the way to words and back.

use super::moves::bytes;
use super::{Lowering, control};
use crate::heap::{CellRef, Comparison, Kinds, ShapeId, Wrapping, layout};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::{
    Address, Computation, Instruction, Label, Operator, Predicate, Question, Register, Shift, Width,
};
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    /// The bitwise operations work on tagged integers too. `output` is `b` only if that is `a`, or the two commute.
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
        let (a, b) =
            if b == Place::Register(output) { (output, Reg(a)) } else { (a, self.operand(b)) };
        self.compute(operator, output, a, b);
    }

    pub(super) fn shift_by(
        &mut self,
        kind: Shift,
        value: Register,
        count: Place,
        output: Register,
    ) {
        // In code that its guard has made dead, a constant count can be out of range.
        if let Place::Unboxed(count) = count {
            return self.shift(kind, output, value, count as u8 & 63);
        }
        self.emit(Instruction::ShiftBy { kind, to: output, from: value, count: count.register() });
    }

    pub(super) fn sign_extend(&mut self, value: Register, bits: u8, output: Register) {
        if bits == 32 {
            return self.emit(Instruction::SignedLowHalf { to: output, from: value });
        }
        self.shift(Shift::Left, output, value, 64 - bits);
        self.shift(Shift::RightSigned, output, output, 64 - bits);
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
        let result = if operation == Wrapping::FloorDivide { quotient } else { rest };
        self.divide(dividend, divisor, None, result, |this| {
            this.shift(Shift::RightSigned, SCRATCH, rest, 63);
            this.compute(Operator::Add, quotient, quotient, Reg(SCRATCH));
            this.compute(Operator::And, SCRATCH, SCRATCH, Reg(divisor));
            this.compute(Operator::Add, rest, rest, Reg(SCRATCH));
        });
        self.copy(output, Place::Register(result));
    }

    /// `kinds` are those that the result can have. `output` is another register.
    pub(super) fn box_int64(&mut self, int: Register, kinds: Kinds, output: Register) {
        if kinds == Kinds::INT {
            return self.compute(Operator::Add, output, int, Reg(int));
        }
        let header = CellRef::header(ShapeId::WIDE_INT, 0, 0);
        if self.graph.has_wide_ints {
            // A box that goes unused costs less than a branch that goes both ways.
            self.allocate(header, &[Place::Register(int)], output);
            let when = !overflows_if_tagged(int, SCRATCH);
            return self.emit(Instruction::Select { when, to: output, from: Reg(SCRATCH) });
        }
        let (wide, back) =
            self.slow_path(|this, _| this.allocate(header, &[Place::Register(int)], output));
        self.tag_int64(int, output, wide);
        self.bind(back);
    }

    /// Jumps to `wide` unless the integer is small. `output` is another register.
    pub(super) fn tag_int64(&mut self, int: Register, output: Register, wide: Label) {
        self.branch(overflows_if_tagged(int, output), wide);
    }

    /// Whether the word is an integer of 64 bits, with no branch on whether it has a box. See [`Self::find_box`].
    pub(super) fn check_int64(&mut self, word: Register, other: Label) -> Predicate {
        self.find_box(word);
        self.branch(!Predicate::is_clear(Reg(SCRATCH), 7), other);
        let shape = Imm(ShapeId::WIDE_INT.bits() as i32);
        Predicate::unsigned(Comparison::Equal, Width::Bits32, Mem(Address::at(SCRATCH, 0)), shape)
    }

    /// Gives the scratch register the address of the word's box, or for a small integer that of any box.
    fn find_box(&mut self, word: Register) {
        self.compute(Operator::Subtract, SCRATCH, word, Imm(1));
        let from = Mem(control(control_offset!(any_wide_int)));
        self.emit(Instruction::Select { when: !is_boxed(word), to: SCRATCH, from });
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
        if self.graph.has_wide_ints {
            match other {
                Some(other) => {
                    let is_int64 = self.check_int64(word, other);
                    self.branch(!is_int64, other);
                }
                None => self.find_box(word),
            }
            self.shift(Shift::RightSigned, output, word, 1);
            let from = Mem(Address::at(SCRATCH, bytes(layout::PAYLOAD)));
            return self.emit(Instruction::Select { when: is_boxed(word), to: output, from });
        }
        let (wide, back) =
            self.slow_path(|this, _| this.open_box(word, ShapeId::WIDE_INT, output, other));
        self.branch(is_boxed(word), wide);
        self.shift(Shift::RightSigned, output, word, 1);
        self.bind(back);
    }
}

fn is_boxed(int: Register) -> Predicate {
    !Predicate::is_clear(Reg(int), 1)
}

/// Asking this gives `to` the tagged integer.
fn overflows_if_tagged(int: Register, to: Register) -> Predicate {
    Question::Overflows(Computation { operator: Operator::Add, to, a: int, b: Reg(int) }).holds()
}
