//! Floats: their arithmetic, and the way to words and back. Most tag themselves, so a box is a slow
//! path.

use super::kinds::shape_is;
use super::{Lowering, control};
use crate::heap::{CellRef, Comparison, Kinds, ShapeId, Word};
use crate::jit::cpu::{FLOAT_SCRATCH, SCRATCH, can_rotate_floats};
use crate::jit::ir::{FloatOperator, FloatUnary, UNBOXED, V};
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::{
    Address, FloatOperand, Instruction, Label, Operator, Predicate, Register, Shift,
};
use crate::jit::place::Place;

pub(super) const ROTATION: u8 = Word::FLOAT_ROTATION as u8;
const TAG: i32 = Word::FLOAT_TAG as i32;

impl Lowering<'_, '_> {
    pub(super) fn float_arithmetic(
        &mut self,
        operator: FloatOperator,
        inputs: &[Place],
        output: Register,
    ) {
        const TWO: Place = Place::Unboxed(2_f64.to_bits());
        if let (FloatOperator::Multiply, &[TWO, other] | &[other, TWO]) = (operator, inputs) {
            // A sum is ready sooner.
            let a = self.in_register(other, output);
            return self.emit(Instruction::Float {
                operator: FloatOperator::Add,
                to: output,
                a,
                b: FloatOperand::Reg(a),
            });
        }
        let commutes = matches!(operator, FloatOperator::Add | FloatOperator::Multiply);
        let (a, b) = match [inputs[0], inputs[1]] {
            [a, Place::Unboxed(bits)] => (a, FloatOperand::Constant(bits)),
            // Of two NaNs the first is the result.
            [Place::Unboxed(bits), b] if commutes && !f64::from_bits(bits).is_nan() => {
                (b, FloatOperand::Constant(bits))
            }
            // The result has the second input's register only if that is the first one's too.
            [a, b] => (a, FloatOperand::Reg(self.in_register(b, FLOAT_SCRATCH))),
        };
        let a = self.in_register(a, output);
        self.emit(Instruction::Float { operator, to: output, a, b });
    }

    pub(super) fn float_unary(&mut self, operator: FloatUnary, from: Register, to: Register) {
        match operator {
            FloatUnary::SquareRoot => self.emit(Instruction::SquareRoot { to, from }),
            FloatUnary::Floor => self.emit(Instruction::Round { is_up: false, to, from }),
            FloatUnary::Ceiling => self.emit(Instruction::Round { is_up: true, to, from }),
            FloatUnary::Negate | FloatUnary::Absolute => {
                let (flips, sign) = (operator == FloatUnary::Negate, 1 << 63);
                self.constant(FLOAT_SCRATCH, if flips { sign } else { !sign });
                self.copy(to, Place::Register(from));
                self.emit(Instruction::MaskFloat { flips, to, mask: FLOAT_SCRATCH });
            }
        }
    }

    pub(super) fn int_to_float(&mut self, int: Register, output: Register) {
        self.shift(Shift::RightSigned, SCRATCH, int, 1);
        self.emit(Instruction::IntToFloat { to: output, from: SCRATCH });
    }

    /// The integer becomes the float's exponent. A subnormal float is made larger first, and then scaled down.
    pub(super) fn power_of_two(&mut self, int: Register, output: Register) {
        const BIAS: i32 = f64::MAX_EXP - 1;
        const FRACTION_BITS: u8 = f64::MANTISSA_DIGITS as u8 - 1;
        let is = |comparison, bound: i32| Predicate::signed(comparison, Reg(int), Imm(2 * bound));
        let with_exponent_in_scratch = |this: &mut Self| {
            this.shift(Shift::Left, SCRATCH, SCRATCH, FRACTION_BITS - 1);
            this.copy(output, Place::Register(SCRATCH));
        };
        let (is_extreme, back) = self.slow_path(|this, back| {
            let least = 1 - BIAS - i32::from(FRACTION_BITS);
            for (beyond, float) in
                [(is(Comparison::Greater, BIAS), f64::INFINITY), (is(Comparison::Less, least), 0.0)]
            {
                this.constant(output, float.to_bits());
                this.branch(beyond, back);
            }
            this.compute(Operator::Add, SCRATCH, int, Imm(2 * (BIAS + i32::from(FRACTION_BITS))));
            with_exponent_in_scratch(this);
            let b = FloatOperand::Constant(f64::EPSILON.to_bits());
            this.emit(Instruction::Float {
                operator: FloatOperator::Multiply,
                to: output,
                a: output,
                b,
            });
        });
        self.branch(is(Comparison::Greater, BIAS), is_extreme);
        self.branch(is(Comparison::LessOrEqual, -BIAS), is_extreme);
        self.compute(Operator::Add, SCRATCH, int, Imm(2 * BIAS));
        with_exponent_in_scratch(self);
        self.bind(back);
    }

    /// Whether the word is a float that tags itself. It changes the scratch register.
    pub(super) fn is_immediate_float(&mut self, word: Register) -> Predicate {
        self.compute(Operator::Subtract, SCRATCH, word, Imm(TAG));
        Predicate::is_clear(Reg(SCRATCH), TAG)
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

    /// It takes a small integer or a float, with no branch on which.
    pub(super) fn jump_unless_number(&mut self, word: Register, label: Label) {
        let (other, back) = self.slow_path(|this, _| {
            this.jump_unless_cell(word, Kinds::ALL, label);
            this.branch(shape_is(Comparison::NotEqual, word, ShapeId::FLOAT), label);
        });
        let is_other = self.has_other_tag(word);
        self.branch(is_other, other);
        self.bind(back);
    }

    /// Whether the word is neither a small integer nor a float that tags itself: its tag then ends in the bits `01`.
    fn has_other_tag(&mut self, word: Register) -> Predicate {
        self.compute(Operator::Subtract, SCRATCH, word, Imm(1));
        Predicate::is_clear(Reg(SCRATCH), TAG)
    }

    pub(super) fn box_float(&mut self, float: Register, output: Register) {
        let (boxed, back) =
            self.slow_path(|this, _| this.allocate_float(Place::Register(float), output));
        self.tag_float(float, output);
        self.jump_unless_immediate(output, boxed);
        self.bind(back);
    }

    /// Boxes the float, and stores it in the cell that is the base of `to`. A vector has an `index`.
    pub(super) fn store_float(
        &mut self,
        float: Register,
        output: Register,
        to: Address,
        index: Option<Place>,
    ) {
        let (boxed, back) = self.slow_path(|this, back| {
            this.allocate_float(Place::Register(float), output);
            this.store(to, Place::Register(output));
            this.jump_unless_barrier(to.base, back);
            index.into_iter().for_each(|index| this.mark_card(to.base, index, back));
            this.remember(to.base);
        });
        let tagged = if can_rotate_floats() {
            self.tag_in_scratch(float);
            self.copy(output, Place::Register(FLOAT_SCRATCH));
            FLOAT_SCRATCH
        } else {
            self.tag_float(float, output);
            output
        };
        self.jump_unless_immediate(output, boxed);
        self.store(to, Place::Register(tagged));
        self.bind(back);
    }

    pub(super) fn allocate_float(&mut self, float: Place, output: Register) {
        self.allocate(CellRef::header(ShapeId::FLOAT, 0, 0), &[float], output);
    }

    /// The result has another tag if the float cannot tag itself.
    fn tag_float(&mut self, float: Register, output: Register) {
        self.copy(output, Place::Register(float));
        self.compute(Operator::Add, output, output, Mem(excess()));
        self.shift(Shift::RotateLeft, output, output, ROTATION);
    }

    fn jump_unless_immediate(&mut self, word: Register, label: Label) {
        let is_immediate = self.is_immediate_float(word);
        self.branch(!is_immediate, label);
    }

    pub(super) fn number(&mut self, [tag, float]: [Register; 2], output: Register) {
        let done = self.label();
        self.copy(output, Place::Register(tag));
        self.branch(!Predicate::equal(Reg(output), Imm(UNBOXED.bits() as i32)), done);
        self.box_float(float, output);
        self.bind(done);
    }

    /// `kinds` are floats, and perhaps small integers. Without a label for other values, the word must be of those.
    pub(super) fn unbox_float(
        &mut self,
        unboxing: V,
        word: Register,
        kinds: Kinds,
        output: Register,
        other: Option<Label>,
    ) {
        let input = self.graph[unboxing].inputs[0];
        if kinds.intersects(Kinds::INT) && self.graph.is_erratic(input) {
            return self.unbox_without_branch(word, output, other);
        }
        let (boxed, back) = self.slow_path(|this, back| {
            if kinds.intersects(Kinds::INT) {
                let is_no_int = this.label();
                this.branch(!Predicate::is_clear(Reg(word), 1), is_no_int);
                this.int_to_float(word, output);
                this.jump(back);
                this.bind(is_no_int);
            }
            this.open_box(word, ShapeId::FLOAT, output, other);
        });
        self.jump_unless_immediate(word, boxed);
        if !self.untag_preloaded(input, output) {
            self.shift(Shift::RotateLeft, SCRATCH, word, 64 - ROTATION);
            self.compute(Operator::Subtract, SCRATCH, SCRATCH, Mem(excess()));
            self.copy(output, Place::Register(SCRATCH));
        }
        self.bind(back);
    }

    /// Converts the word both as an integer and as a float. The wrong one is made zero, and the two are joined.
    fn unbox_without_branch(&mut self, word: Register, output: Register, other: Option<Label>) {
        let (boxed, back) =
            self.slow_path(|this, _| this.open_box(word, ShapeId::FLOAT, output, other));
        let is_no_number = self.has_other_tag(word);
        self.branch(is_no_number, boxed);
        self.compute(Operator::And, SCRATCH, word, Imm(1));
        self.compute(Operator::Subtract, SCRATCH, SCRATCH, Imm(1));
        self.compute(Operator::And, SCRATCH, SCRATCH, Reg(word));
        self.int_to_float(SCRATCH, output);
        self.shift(Shift::RotateLeft, SCRATCH, word, 64 - ROTATION);
        let when = Predicate::is_clear(Reg(word), 1);
        self.emit(Instruction::Select { when, to: SCRATCH, from: Mem(excess()) });
        self.compute(Operator::Subtract, SCRATCH, SCRATCH, Mem(excess()));
        self.copy(FLOAT_SCRATCH, Place::Register(SCRATCH));
        self.emit(Instruction::MaskFloat { flips: true, to: output, mask: FLOAT_SCRATCH });
        self.bind(back);
    }
}

pub(super) fn excess() -> Address {
    control(control_offset!(float_excess))
}
