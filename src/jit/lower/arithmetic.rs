//! Arithmetic on tagged integers, which are twice their value.

#![deny(clippy::wildcard_enum_match_arm)]

use super::Lowering;
use crate::heap::{Arithmetic, ArithmeticClass, Comparison, Word};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::ir::power_of_two;
use crate::jit::machine::Operand;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Operator::{Add, And, Multiply, Or, Subtract, Xor};
use crate::jit::machine::{
    Computation, Instruction, Label, Operator, Predicate, Question, Register, Shift,
};
use crate::jit::place::Place;

/// Where [`Instruction::Divide`] leaves its results.
const QUOTIENT: Register = TEMPORARIES[0];
const REMAINDER: Register = TEMPORARIES[1];

enum Divisor {
    /// `1 << n`
    PowerOfTwo(u8),
    /// At least two in magnitude.
    Constant(i64),
    /// With its reciprocal, if that is at hand.
    Register(Register, Option<Place>),
}

impl Divisor {
    /// Of a division with these inputs.
    fn of(inputs: &[Place]) -> Self {
        match inputs[1].as_int() {
            Some(int) => power_of_two(int).map_or(Self::Constant(int), Self::PowerOfTwo),
            None => Self::Register(inputs[1].register(), inputs.get(2).copied()),
        }
    }
}

impl Lowering<'_, '_> {
    /// With an `overflow` label, jumps there with the inputs as they were.
    pub(super) fn int_arithmetic(
        &mut self,
        operation: Arithmetic,
        inputs: &[Place],
        output: Register,
        overflow: Option<Label>,
    ) {
        let (a, b) = (inputs[0], inputs[1]);
        match operation {
            Arithmetic::Add if b == Place::Register(output) => {
                self.sum(Add, b, a, output, overflow)
            }
            Arithmetic::Add => self.sum(Add, a, b, output, overflow),
            Arithmetic::Subtract => self.sum(Subtract, a, b, output, overflow),
            Arithmetic::Multiply => {
                let overwrites_input =
                    overflow.is_some() && inputs.contains(&Place::Register(output));
                let product = self.product(a, b, if overwrites_input { SCRATCH } else { output });
                self.finish(product, output, overflow);
            }
            Arithmetic::Divide => self.quotient(a.register(), Divisor::of(inputs), output),
            Arithmetic::Remainder => self.remainder(a.register(), Divisor::of(inputs), output),
            Arithmetic::FloorModulo => self.floor_modulo(inputs, output),
            Arithmetic::FloorDivide => self.floor_quotient(inputs, output),
        }
    }

    /// Whether the result would not be small. `no` is for when that is known early.
    pub(super) fn overflows(
        &mut self,
        operation: Arithmetic,
        a: Register,
        b: Register,
        no: Label,
    ) -> Predicate {
        let in_scratch = |operator, b| Computation { operator, to: SCRATCH, a, b };
        let computation = match operation.class() {
            ArithmeticClass::Sum => {
                in_scratch(if operation == Arithmetic::Add { Add } else { Subtract }, Reg(b))
            }
            ArithmeticClass::Product => {
                self.product(Place::Register(a), Place::Register(b), SCRATCH)
            }
            ArithmeticClass::Division => {
                assert!(operation.can_overflow(), "the check of any other has folded");
                // Only the least integer overflows, when it is divided by -1 or lessened by 1.
                self.branch(!Predicate::equal(Reg(b), Imm(Word::small(-1).bits() as i32)), no);
                in_scratch(Subtract, Imm(1))
            }
        };
        Question::Overflows(computation).holds()
    }

    fn finish(&mut self, computation: Computation, output: Register, overflow: Option<Label>) {
        match overflow {
            Some(overflow) => self.branch(Question::Overflows(computation).holds(), overflow),
            None => self.emit(Instruction::Compute(computation)),
        }
        self.copy(output, Place::Register(computation.to));
    }

    fn sum(
        &mut self,
        operator: Operator,
        a: Place,
        b: Place,
        output: Register,
        mut overflow: Option<Label>,
    ) {
        let to = if b == Place::Register(output) { SCRATCH } else { output };
        if let Some(exit) = overflow.filter(|_| a == Place::Register(to)) {
            overflow = Some(self.out_of_line(exit, |this| {
                let b = this.operand(b);
                this.compute(if operator == Add { Subtract } else { Add }, to, to, b);
            }));
        }
        let (a, b) = (self.in_register(a, to), self.operand(b));
        self.finish(Computation { operator, to, a, b }, output, overflow);
    }

    /// The last step of a multiplication, which gives its result to `to` or the scratch register.
    fn product(&mut self, a: Place, b: Place, to: Register) -> Computation {
        let (a, b) = if matches!(a, Place::Constant(_)) { (b, a) } else { (a, b) };
        match b.as_int().map(|factor| (factor, i32::try_from(factor))) {
            Some((_, Ok(2))) => {
                let a = self.in_register(a, to);
                return Computation { operator: Add, to, a, b: Reg(a) };
            }
            Some((_, Ok(factor))) => {
                let a = self.in_register(a, SCRATCH);
                return Computation { operator: Multiply, to, a, b: Imm(factor) };
            }
            Some((factor, Err(_))) => self.constant(SCRATCH, factor as u64),
            None => {
                // One factor is untagged, in place if that leaves the other.
                let (a, b) = if a == Place::Register(to) { (b, a) } else { (a, b) };
                let to = if a == Place::Register(to) { SCRATCH } else { to };
                let b = self.in_register(b, to);
                self.shift(Shift::RightSigned, to, b, 1);
                return Computation { operator: Multiply, to, a: to, b: self.operand(a) };
            }
        }
        Computation { operator: Multiply, to: SCRATCH, a: SCRATCH, b: self.operand(a) }
    }

    pub(super) fn shift_right(&mut self, value: Register, count: u8, output: Register) {
        self.shift(Shift::RightSigned, output, value, count);
        self.compute(And, output, output, Imm(!1));
    }

    /// Of the bits of a tagged integer that are worth less than `1 << count`. A wide one is in the scratch register.
    fn mask_below(&mut self, count: u8) -> Operand {
        self.operand(Place::Unboxed((2 << count) - 1))
    }

    /// Puts in the scratch register a value whose shift rounds toward zero.
    fn bias_toward_zero(&mut self, dividend: Register, count: u8) {
        match self.mask_below(count) {
            mask @ Imm(_) => self.compute(Add, SCRATCH, dividend, mask),
            Reg(mask) => self.compute(Add, SCRATCH, mask, Reg(dividend)),
            Mem(_) => unreachable!("a constant is never in memory"),
        }
        let when = Predicate::signed(Comparison::GreaterOrEqual, Reg(dividend), Imm(0));
        self.emit(Instruction::Select { when, to: SCRATCH, from: Reg(dividend) });
    }

    /// Gives the register of the untagged quotient. It multiplies by the divisor's reciprocal, as
    /// Granlund and Montgomery describe. The dividend's 63 bits let that fit a word.
    fn divide_by_constant(&mut self, dividend: Register, divisor: u64) -> Register {
        let [sign, quotient] = TEMPORARIES;
        let bits = (divisor - 1).ilog2() + 1;
        let reciprocal = ((1_u128 << (62 + bits)) / u128::from(divisor) + 1) as u64;
        self.emit(Instruction::MultiplyHigh { a: dividend, b: reciprocal });
        self.shift(Shift::RightSigned, quotient, quotient, bits as u8 - 1);
        self.shift(Shift::RightSigned, sign, dividend, 63);
        self.compute(Subtract, quotient, quotient, Reg(sign));
        quotient
    }

    /// The same, but it rounds down, and the divisor is no power of two. With a half added to the dividend, the exact
    /// quotient is further from any integer than the nearest reciprocal can take it, whatever the sign.
    fn floor_by_constant(&mut self, dividend: Register, divisor: u64) -> Register {
        let ([_, quotient], bits) = (TEMPORARIES, divisor.ilog2() + 1);
        let reciprocal = ((1_u128 << (63 + bits)) / u128::from(divisor)).div_ceil(2) as u64;
        self.compute(Add, SCRATCH, dividend, Imm(1));
        self.emit(Instruction::MultiplyHigh { a: SCRATCH, b: reciprocal });
        self.shift(Shift::RightSigned, quotient, quotient, bits as u8 - 1);
        quotient
    }

    /// As [`Instruction::Divide`], but only the result in the `wanted` register is sure.
    /// `adjust` may change the results, but is skipped for some operands that are not negative.
    pub(super) fn divide(
        &mut self,
        dividend: Register,
        divisor: Register,
        reciprocal: Option<Place>,
        wanted: Register,
        adjust: impl FnOnce(&mut Self),
    ) {
        let (otherwise, back) = self.slow_path(|this, _| {
            this.emit(Instruction::Divide { dividend, divisor });
            adjust(this);
        });
        if let Some(reciprocal) = reciprocal {
            self.compute(Or, SCRATCH, dividend, Reg(divisor));
            self.branch(Predicate::signed(Comparison::Less, Reg(SCRATCH), Imm(0)), otherwise);
            self.divide_by_reciprocal([dividend, divisor], reciprocal, wanted);
        } else {
            self.emit(Instruction::DivideShort { dividend, divisor, otherwise });
        }
        self.bind(back);
    }

    /// Barrett's reduction, for operands that are not negative. The reciprocal's word is at most two below
    /// 2^64 over the divisor's, and the dividend's is below 2^63. So the high half of their product is the quotient, or one less.
    fn divide_by_reciprocal(
        &mut self,
        [dividend, divisor]: [Register; 2],
        reciprocal: Place,
        wanted: Register,
    ) {
        let [low, high] = TEMPORARIES;
        self.copy(high, reciprocal);
        self.copy(low, Place::Register(dividend));
        self.emit(Instruction::MultiplyWide);
        // It is one less for every multiple of the divisor, so a branch would be mispredicted.
        if wanted == QUOTIENT {
            self.compute(Add, QUOTIENT, high, Imm(1));
            self.compute(Multiply, high, high, Reg(divisor));
            self.compute(Subtract, SCRATCH, dividend, Reg(divisor));
            self.compute(Subtract, SCRATCH, SCRATCH, Reg(high));
            self.shift(Shift::RightSigned, SCRATCH, SCRATCH, 63);
            self.compute(Add, QUOTIENT, QUOTIENT, Reg(SCRATCH));
        } else {
            self.compute(Multiply, high, high, Reg(divisor));
            self.compute(Subtract, SCRATCH, dividend, Reg(high));
            self.compute(Subtract, REMAINDER, SCRATCH, Reg(divisor));
            let when = Predicate::signed(Comparison::Less, Reg(SCRATCH), Reg(divisor));
            self.emit(Instruction::Select { when, to: REMAINDER, from: Reg(SCRATCH) });
        }
    }

    fn quotient(&mut self, dividend: Register, divisor: Divisor, output: Register) {
        match divisor {
            Divisor::PowerOfTwo(count) => {
                self.bias_toward_zero(dividend, count);
                self.shift_right(SCRATCH, count, output);
            }
            Divisor::Constant(divisor) => {
                let quotient = self.divide_by_constant(dividend, divisor.unsigned_abs());
                if divisor < 0 {
                    self.compute(Multiply, output, quotient, Imm(-2));
                } else {
                    self.compute(Add, output, quotient, Reg(quotient));
                }
            }
            Divisor::Register(divisor, reciprocal) => {
                self.divide(dividend, divisor, reciprocal, QUOTIENT, |_| {});
                self.compute(Add, output, QUOTIENT, Reg(QUOTIENT));
            }
        }
    }

    fn remainder(&mut self, dividend: Register, divisor: Divisor, output: Register) {
        match divisor {
            Divisor::PowerOfTwo(count) => {
                self.bias_toward_zero(dividend, count);
                if let Ok(mask) = i32::try_from(-2_i64 << count) {
                    self.compute(And, SCRATCH, SCRATCH, Imm(mask));
                } else {
                    self.shift(Shift::RightSigned, SCRATCH, SCRATCH, count + 1);
                    self.shift(Shift::Left, SCRATCH, SCRATCH, count + 1);
                }
            }
            Divisor::Constant(divisor) => {
                let quotient = self.divide_by_constant(dividend, divisor.unsigned_abs());
                return self.subtract_multiple(dividend, divisor.unsigned_abs(), quotient, output);
            }
            Divisor::Register(divisor, reciprocal) => {
                self.divide(dividend, divisor, reciprocal, REMAINDER, |_| {});
                return self.copy(output, Place::Register(REMAINDER));
            }
        }
        self.compute(Subtract, output, dividend, Reg(SCRATCH));
    }

    /// The remainder, given the untagged quotient.
    fn subtract_multiple(
        &mut self,
        dividend: Register,
        divisor: u64,
        quotient: Register,
        output: Register,
    ) {
        match self.operand(Place::Unboxed(divisor << 1)) {
            Reg(wide) => self.compute(Multiply, SCRATCH, wide, Reg(quotient)),
            divisor @ (Imm(_) | Mem(_)) => self.compute(Multiply, SCRATCH, quotient, divisor),
        }
        self.compute(Subtract, output, dividend, Reg(SCRATCH));
    }

    fn floor_quotient(&mut self, inputs: &[Place], output: Register) {
        let (dividend, divisor) = (inputs[0].register(), inputs[1]);
        match Divisor::of(inputs) {
            Divisor::PowerOfTwo(count) => return self.shift_right(dividend, count, output),
            Divisor::Constant(constant @ 1..) => {
                let quotient = self.floor_by_constant(dividend, constant.unsigned_abs());
                return self.compute(Add, output, quotient, Reg(quotient));
            }
            Divisor::Constant(constant) => {
                let quotient = self.divide_by_constant(dividend, constant.unsigned_abs());
                self.compute(Multiply, QUOTIENT, quotient, Imm(-1));
                let divisor = self.operand(divisor);
                self.compute(Multiply, REMAINDER, QUOTIENT, divisor);
                self.compute(Xor, REMAINDER, REMAINDER, Imm(!0));
                self.compute(Add, REMAINDER, REMAINDER, Reg(dividend));
                self.compute(Add, REMAINDER, REMAINDER, Imm(1));
                self.round_down(divisor);
            }
            Divisor::Register(divisor, reciprocal) => {
                self.divide(dividend, divisor, reciprocal, QUOTIENT, |this| {
                    this.round_down(Reg(divisor))
                })
            }
        }
        self.compute(Add, output, QUOTIENT, Reg(QUOTIENT));
    }

    /// Lessens the quotient by one if the remainder has not the divisor's sign.
    fn round_down(&mut self, divisor: Operand) {
        let exact = self.label();
        self.branch(Predicate::equal(Reg(REMAINDER), Imm(0)), exact);
        self.compute(Xor, REMAINDER, REMAINDER, divisor);
        self.shift(Shift::RightSigned, REMAINDER, REMAINDER, 63);
        self.compute(Add, QUOTIENT, QUOTIENT, Reg(REMAINDER));
        self.bind(exact);
    }

    fn floor_modulo(&mut self, inputs: &[Place], output: Register) {
        let (dividend, divisor) = (inputs[0].register(), inputs[1]);
        match Divisor::of(inputs) {
            Divisor::PowerOfTwo(count) => {
                let mask = self.mask_below(count);
                return self.compute(And, output, dividend, mask);
            }
            Divisor::Constant(constant @ 1..) => {
                let quotient = self.floor_by_constant(dividend, constant.unsigned_abs());
                return self.subtract_multiple(dividend, constant.unsigned_abs(), quotient, output);
            }
            constant @ Divisor::Constant(_) => {
                self.remainder(dividend, constant, REMAINDER);
                self.take_sign_of(divisor);
            }
            Divisor::Register(register, reciprocal) => {
                self.divide(dividend, register, reciprocal, REMAINDER, |this| {
                    this.take_sign_of(divisor)
                })
            }
        }
        self.copy(output, Place::Register(REMAINDER));
    }

    /// Adds the divisor to a remainder of the other sign, with no branch.
    fn take_sign_of(&mut self, divisor: Place) {
        let [adjusted, rest] = [QUOTIENT, REMAINDER];
        let divisor = self.operand(divisor);
        self.compute(Xor, adjusted, rest, divisor);
        self.shift(Shift::RightSigned, adjusted, adjusted, 63);
        self.compute(And, adjusted, adjusted, divisor);
        self.compute(Add, adjusted, adjusted, Reg(rest));
        let when = !Predicate::equal(Reg(rest), Imm(0));
        self.emit(Instruction::Select { when, to: rest, from: Reg(adjusted) });
    }
}
