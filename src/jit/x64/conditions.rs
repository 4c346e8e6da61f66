//! Conditions, as jumps and as boolean values.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::operands::{with_operand, xmm};
use super::{Emitter, Label, register};
use crate::heap::{Arithmetic, Comparison, Kinds, ShapeId, ShapeSet, Word, layout};
use crate::jit::allocate::Place;
use crate::jit::ir::{Check, Condition, MAX_NARROW};
use crate::jit::registers::{FLOAT_SCRATCH, RAX, RCX, RDX, Register, SCRATCH};
use crate::nodes::{Callee, Test};

pub(super) const FUNCTION_CODE: i32 = layout::FUNCTION_CODE as i32 * 8 - 1;
pub(super) const PARAMETERS: i32 = offset_of!(Callee, parameters) as i32;
const STRING_LENGTH: i8 = layout::STRING_LENGTH as i8 * 8 - 1;

/// The processor's condition code, whose lowest bit negates it.
#[derive(Clone, Copy)]
pub(super) struct Flags(u8);

impl Flags {
    const OVERFLOW: Self = Self(0);
    pub(super) const BELOW: Self = Self(2);
    pub(super) const ABOVE_OR_EQUAL: Self = Self(3);
    pub(super) const EQUAL: Self = Self(4);
    pub(super) const NOT_EQUAL: Self = Self(5);
    const ABOVE: Self = Self(7);
    const LESS: Self = Self(12);
    const GREATER: Self = Self(15);

    pub(super) fn when(self, holds: bool) -> Self {
        Self(self.0 ^ u8::from(!holds))
    }
}

/// Where the code for a check jumps if it knows the answer before it has set the flags.
#[derive(Clone, Copy)]
pub(super) struct Early {
    passes: Label,
    fails: Label,
}

impl Early {
    pub(super) fn of(self, passes: bool) -> Label {
        if passes { self.passes } else { self.fails }
    }
}

impl Emitter<'_> {
    /// `known` are the kinds that the first input can have.
    pub(super) fn jump_if(
        &mut self,
        condition: Condition,
        known: Kinds,
        inputs: &[Place],
        label: Label,
    ) {
        let past = self.label();
        let (passes, fails) = if condition.outcome { (label, past) } else { (past, label) };
        let flags = self.check(condition.check, known, inputs, Early { passes, fails });
        self.jump_on(flags.when(condition.outcome), label);
        emit!(self.asm; =>past);
    }

    pub(super) fn test(
        &mut self,
        condition: Condition,
        known: Kinds,
        inputs: &[Place],
        output: Register,
    ) {
        const STEP: u64 = Word::TRUE.bits() - Word::FALSE.bits();
        let done = self.label();
        let [passes, fails] = [true, false].map(|passes| {
            self.defer(move |this| {
                this.load_bits(output, Word::bool(passes == condition.outcome).bits());
                emit!(this.asm; jmp =>done);
            })
        });
        let flags = self.check(condition.check, known, inputs, Early { passes, fails });
        // setcc r11b
        self.asm.extend([0x41, 0x0f, 0x90 | flags.when(condition.outcome).0, 0xc3]);
        emit!(self.asm
            ; movzx Rd(output), r11b
            ; shl Rd(output), STEP.ilog2() as i8
            ; add Rd(output), BYTE Word::FALSE.bits() as i8
            ; =>done
        );
    }

    /// `output` is in none of the inputs' registers.
    pub(super) fn select(&mut self, comparison: Comparison, inputs: &[Place], output: Register) {
        self.mov(Place::Register(output), inputs[3]);
        let flags = self.compare_ints(comparison, register(inputs[0]), inputs[1]);
        let chosen = self.in_register(inputs[2], SCRATCH);
        // cmovcc output, chosen
        let (rex, operands) = (output >> 3 << 2 | chosen >> 3, (output & 7) << 3 | chosen & 7);
        self.asm.extend([0x48 | rex, 0x0f, 0x40 | flags.0, 0xc0 | operands]);
    }

    fn compare_ints(&mut self, comparison: Comparison, a: Register, b: Place) -> Flags {
        with_operand!(self, cmp, a, b);
        match comparison {
            Comparison::Equal | Comparison::NotEqual => {
                Flags::EQUAL.when(comparison == Comparison::Equal)
            }
            Comparison::Less | Comparison::GreaterOrEqual => {
                Flags::LESS.when(comparison == Comparison::Less)
            }
            _ => Flags::GREATER.when(comparison == Comparison::Greater),
        }
    }

    pub(super) fn jump_on(&mut self, flags: Flags, label: Label) {
        match flags.0 {
            0 => emit!(self.asm; jo =>label),
            1 => emit!(self.asm; jno =>label),
            2 => emit!(self.asm; jb =>label),
            3 => emit!(self.asm; jae =>label),
            4 => emit!(self.asm; je =>label),
            5 => emit!(self.asm; jne =>label),
            6 => emit!(self.asm; jbe =>label),
            7 => emit!(self.asm; ja =>label),
            12 => emit!(self.asm; jl =>label),
            13 => emit!(self.asm; jge =>label),
            14 => emit!(self.asm; jle =>label),
            _ => emit!(self.asm; jg =>label),
        }
    }

    /// Returns the flags under which the check passes.
    fn check(&mut self, check: Check, known: Kinds, inputs: &[Place], early: Early) -> Flags {
        let (a, b) = (register(inputs[0]), inputs[inputs.len() - 1]);
        match check {
            Check::Test(Test::Kinds(wanted)) => return self.check_kinds(a, known, wanted, early),
            Check::Test(Test::Floats(comparison)) => {
                return self.compare_floats(comparison, a, b, early);
            }
            Check::Overflows(operation) => {
                return self.check_overflow(operation, a, register(b), early);
            }
            Check::Test(Test::Truthy) => {
                let differing = (Word::NULL.bits() ^ Word::FALSE.bits()) as i8;
                let tested = if known.intersects(Kinds::NULL) { SCRATCH } else { a };
                if tested == SCRATCH {
                    emit!(self.asm; mov r11, Rq(a); or r11, BYTE differing);
                }
                with_operand!(self, cmp, tested, Place::Constant(Word::FALSE));
                return Flags::NOT_EQUAL;
            }
            Check::Test(Test::Ints(comparison)) => return self.compare_ints(comparison, a, b),
            Check::Narrow => {
                emit!(self.asm; test Rq(a), !(MAX_NARROW * 2));
                return Flags::EQUAL;
            }
            Check::InBounds => {
                with_operand!(self, cmp, a, b);
                return Flags::BELOW;
            }
            Check::Test(Test::Room(slot)) => {
                emit!(self.asm; cmp BYTE [Rq(a) + layout::ROOM_BYTE as i32 - 1], slot as i8);
                return Flags::ABOVE;
            }
            Check::Shapes(ShapeSet { first, bits }) => {
                self.jump_unless_cell(a, known, early.fails);
                let span = u64::BITS - bits.leading_zeros();
                emit!(self.asm; mov r11d, [BYTE Rq(a) - 1]; sub r11d, first as i32);
                let gaps = (0..span).filter(|gap| bits >> gap & 1 == 0);
                let has_few_gaps = span - bits.count_ones() <= 2;
                for gap in gaps.filter(|_| has_few_gaps) {
                    emit!(self.asm; cmp r11d, gap as i32; je =>early.fails);
                }
                emit!(self.asm; cmp r11d, span as i32);
                if !has_few_gaps {
                    emit!(self.asm; jae =>early.fails);
                    self.test_bit(bits);
                }
                return Flags::BELOW;
            }
            Check::TextWithin(bytes) => {
                const { assert!(ShapeId::STRING.bits() == 0 && ShapeId::ROPE.bits() == 1) };
                if known.intersects(Kinds::INT) {
                    emit!(self.asm; test Rb(a), 1; jz =>early.passes);
                }
                if !(known - Kinds::INT).is_within(Kinds::STRING) {
                    self.compare_shape(a, known - Kinds::INT, ShapeId::ROPE, early.fails);
                    emit!(self.asm; ja =>early.fails);
                }
                emit!(self.asm; cmp DWORD [BYTE Rq(a) + STRING_LENGTH], bytes as i32);
                return Flags::ABOVE.when(false);
            }
            Check::StringsEqual => self.compare_strings(a, register(b), early),
            Check::Test(Test::Same) => with_operand!(self, cmp, a, b),
            Check::MultipleOfPower(shift) => emit!(self.asm; test Rd(a), (2 << shift) - 1),
            Check::Test(Test::Shape(shape)) => self.compare_shape(a, known, shape, early.fails),
            Check::Test(Test::Code(code)) => {
                if known != Kinds::FUNCTION {
                    self.compare_shape(a, known, ShapeId::FUNCTION, early.fails);
                    emit!(self.asm; jne =>early.fails);
                }
                self.load_bits(SCRATCH, code.address() as u64);
                emit!(self.asm; cmp [Rq(a) + FUNCTION_CODE], r11);
            }
            Check::Test(Test::Parameters(count)) => {
                emit!(self.asm; mov r11, [Rq(a) + FUNCTION_CODE]; cmp DWORD [r11 + PARAMETERS], count as i32);
            }
        }
        Flags::EQUAL
    }

    /// Sets the zero flag if they are equal. Flat strings are padded with zeros to whole words.
    fn compare_strings(&mut self, a: Register, b: Register, early: Early) {
        const BYTES: i8 = layout::STRING_BYTES as i8 * 8 - 1;
        const { assert!(ShapeId::STRING.bits() == 0) };
        let (has_rope, done) = self.slow_path(move |this, _| {
            emit!(this.asm; push Rq(a); push Rq(b));
            this.call_preserving(this.helpers.strings_equal);
            with_operand!(this, cmp, SCRATCH, Place::Constant(Word::TRUE));
        });
        // A second register is borrowed for the offset, and kept in the float scratch register.
        let offset = [RAX, RCX, RDX].into_iter().find(|&it| it != a && it != b).unwrap_or(RDX);
        let (next_word, compared) = (self.label(), self.label());
        emit!(self.asm
            ; cmp Rq(a), Rq(b)
            ; je =>early.passes
            ; mov r11d, [BYTE Rq(a) + STRING_LENGTH]
            ; cmp r11d, [BYTE Rq(b) + STRING_LENGTH]
            ; jne =>early.fails
            ; mov r11d, [BYTE Rq(a) - 1]
            ; or r11d, [BYTE Rq(b) - 1]
            ; jnz =>has_rope
            ; movq Rx(xmm(FLOAT_SCRATCH)), Rq(offset)
            ; mov Rd(offset), [BYTE Rq(a) + STRING_LENGTH]
            ; add Rd(offset), BYTE 7
            ; shr Rd(offset), 3
            ; jz =>compared
            ; =>next_word
            ; mov r11, [BYTE Rq(a) + Rq(offset) * 8 + BYTES - 8]
            ; cmp r11, [BYTE Rq(b) + Rq(offset) * 8 + BYTES - 8]
            ; jne =>compared
            ; dec Rd(offset)
            ; jnz =>next_word
            ; =>compared
            ; movq Rq(offset), Rx(xmm(FLOAT_SCRATCH))
            ; =>done
        );
    }

    fn compare_floats(
        &mut self,
        comparison: Comparison,
        a: Register,
        b: Place,
        early: Early,
    ) -> Flags {
        let (a, b) = (xmm(a), xmm(self.in_register(b, FLOAT_SCRATCH)));
        // Unordered sets every flag, so only "above" tells it apart without a second jump.
        let (a, b) = if matches!(comparison, Comparison::Less | Comparison::LessOrEqual) {
            (b, a)
        } else {
            (a, b)
        };
        emit!(self.asm; ucomisd Rx(a), Rx(b));
        match comparison {
            Comparison::Less | Comparison::Greater => Flags::ABOVE,
            Comparison::LessOrEqual | Comparison::GreaterOrEqual => Flags::ABOVE_OR_EQUAL,
            Comparison::Equal | Comparison::NotEqual => {
                emit!(self.asm; jp =>early.of(comparison == Comparison::NotEqual));
                Flags::EQUAL.when(comparison == Comparison::Equal)
            }
        }
    }

    fn check_overflow(
        &mut self,
        operation: Arithmetic,
        a: Register,
        b: Register,
        early: Early,
    ) -> Flags {
        match operation {
            Arithmetic::Add => emit!(self.asm; mov r11, Rq(a); add r11, Rq(b)),
            Arithmetic::Subtract => emit!(self.asm; mov r11, Rq(a); sub r11, Rq(b)),
            Arithmetic::Multiply => self.multiply(Place::Register(a), Place::Register(b), SCRATCH),
            Arithmetic::Divide => {
                with_operand!(self, cmp, b, Place::Constant(Word::small(-1)));
                // Only negating the least integer overflows.
                emit!(self.asm; jne =>early.fails; mov r11, Rq(a); neg r11);
            }
            Arithmetic::Remainder => emit!(self.asm; cmp eax, eax),
        }
        Flags::OVERFLOW
    }
}
