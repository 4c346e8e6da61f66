//! Tests of the kind and the shape of a value.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::conditions::{Early, Flags};
use super::operands::with_operand;
use super::{Emitter, Label};
use crate::heap::{Kinds, ShapeId, Word};
use crate::jit::allocate::Place;
use crate::jit::registers::{RAX, Register, SCRATCH};

impl Emitter<'_> {
    pub(super) fn compare_shape(
        &mut self,
        value: Register,
        known: Kinds,
        shape: ShapeId,
        not_a_cell: Label,
    ) {
        self.jump_unless_cell(value, known, not_a_cell);
        emit!(self.asm; cmp DWORD [BYTE Rq(value) - 1], shape.bits() as i32);
    }

    pub(super) fn jump_unless_cell(&mut self, value: Register, known: Kinds, label: Label) {
        if !known.is_within(Kinds::POINTERS - Kinds::FLOAT) {
            emit!(self.asm; lea r11d, [BYTE Rq(value) - 1]; test r11b, 7; jnz =>label);
        }
    }

    /// Tests for the kinds of whichever side has fewer, one group after the other.
    pub(super) fn check_kinds(
        &mut self,
        value: Register,
        known: Kinds,
        wanted: Kinds,
        early: Early,
    ) -> Flags {
        let groups = |kinds: Kinds| {
            let cells = Kinds::POINTERS - Kinds::FLOAT;
            [Kinds::INT, Kinds::NULL, Kinds::BOOL, Kinds::HOLE, Kinds::FLOAT, cells]
                .map(|group| kinds & group)
        };
        let count = |kinds| groups(kinds).into_iter().filter(|&group| group != Kinds::NONE).count();
        let is_direct = count(known & wanted) <= count(known - wanted);
        let sought = if is_direct { known & wanted } else { known - wanted };
        let (found, absent) = (early.of(is_direct), early.of(!is_direct));
        let mut flags = None;
        for group in groups(sought).into_iter().filter(|&group| group != Kinds::NONE) {
            flags.inspect(|&flags| self.jump_on(flags, found));
            flags = Some(match group {
                Kinds::INT => {
                    emit!(self.asm; test Rb(value), 1);
                    Flags::EQUAL
                }
                Kinds::NULL | Kinds::HOLE => {
                    let word = if group == Kinds::NULL { Word::NULL } else { Word::HOLE };
                    with_operand!(self, cmp, value, Place::Constant(word));
                    Flags::EQUAL
                }
                Kinds::BOOL => {
                    emit!(self.asm; mov r11, Rq(value); or r11, BYTE (Word::TRUE.bits() ^ Word::FALSE.bits()) as i8);
                    with_operand!(self, cmp, SCRATCH, Place::Constant(Word::TRUE));
                    Flags::EQUAL
                }
                Kinds::FLOAT => self.check_float(value),
                cells => self.check_cell(value, known, cells, absent),
            });
        }
        let flags = flags.unwrap_or_else(|| {
            emit!(self.asm; cmp eax, eax);
            Flags::NOT_EQUAL
        });
        flags.when(is_direct)
    }

    /// Immediate floats, the usual ones, fall through.
    fn check_float(&mut self, value: Register) -> Flags {
        let (other, back) = self.slow_path(move |this, back| {
            this.compare_shape(value, Kinds::ALL, ShapeId::FLOAT, back)
        });
        emit!(self.asm; lea r11d, [BYTE Rq(value) + 1]; test r11b, 3; jnz =>other; =>back);
        Flags::EQUAL
    }

    fn check_cell(&mut self, value: Register, known: Kinds, wanted: Kinds, absent: Label) -> Flags {
        let last = ShapeId::PLAIN.bits();
        let shapes = (0..=last)
            .filter(|&shape| wanted.intersects(Kinds::of_shape(ShapeId::from_bits(shape))));
        let mask = shapes.fold(0_u32, |mask, shape| mask | 1 << shape);
        if mask.is_power_of_two() {
            self.compare_shape(value, known, ShapeId::from_bits(mask.ilog2()), absent);
            return if wanted == Kinds::OBJECT { Flags::ABOVE_OR_EQUAL } else { Flags::EQUAL };
        }
        if (mask + 1).is_power_of_two() && !wanted.intersects(Kinds::OBJECT) {
            self.compare_shape(value, known, ShapeId::from_bits(mask.ilog2() + 1), absent);
            return Flags::BELOW;
        }
        self.compare_shape(value, known, ShapeId::PLAIN, absent);
        // All objects share the last bit.
        emit!(self.asm; mov r11d, last as i32; cmovb r11d, [BYTE Rq(value) - 1]);
        self.test_bit(mask.into());
        Flags::BELOW
    }

    /// Puts in the carry flag the bit that the scratch register numbers. The red zone keeps the
    /// second register that this takes.
    pub(super) fn test_bit(&mut self, bits: u64) {
        emit!(self.asm; mov [rsp - 8], rax);
        self.load_bits(RAX, bits);
        emit!(self.asm; bt rax, r11; mov rax, [rsp - 8]);
    }
}
