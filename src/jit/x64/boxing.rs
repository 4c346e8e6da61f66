//! Turns floats into words and back. Most floats tag themselves, so a box is a slow path.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::operands::xmm;
use super::{Emitter, Label, register};
use crate::heap::{CellRef, Control, Kinds, ShapeId, Word, layout};
use crate::jit::allocate::{Action, Place};
use crate::jit::ir::{Condition, Op};
use crate::jit::registers::Register;
use crate::nodes::Test;

const FLOAT_BIAS: i32 = std::mem::offset_of!(Control, float_bias) as i32;
const FLOAT_PAYLOAD: i32 = layout::PAYLOAD as i32 * 8;

impl Emitter<'_> {
    /// Emits two actions at once if one test of a float's tag serves both: a guard and the
    /// unboxing, or a boxing and a store, which needs its barrier only for a box.
    pub(super) fn float_pair(&mut self, first: &Action, second: &Action) -> bool {
        let (
            &Action::Node { node: first, ref inputs, output, exit },
            Action::Node { node: second, inputs: next_inputs, output: next_output, .. },
        ) = (first, second)
        else {
            return false;
        };
        let is_float = Condition::test(Test::Kinds(Kinds::FLOAT), true);
        match (self.graph[first].op, self.graph[*second].op) {
            (Op::Guard(condition, _), Op::Unbox)
                if condition == is_float && inputs == next_inputs =>
            {
                self.unbox_float(register(inputs[0]), *next_output, Some(self.exit_labels[exit]));
            }
            (Op::Box, Op::Store(field)) if next_inputs[1] == Place::Register(output) => {
                let cell = register(next_inputs[0]);
                self.box_float(register(inputs[0]), output, Some(cell));
                self.store_field(cell, field, next_inputs[1]);
            }
            _ => return false,
        }
        true
    }

    /// `holder` is a cell that is about to hold the word.
    pub(super) fn box_float(
        &mut self,
        float: Register,
        output: Register,
        holder: Option<Register>,
    ) {
        let (boxed, back) = self.slow_path(move |this, back| {
            let header = CellRef::header(ShapeId::FLOAT, 0, 0);
            this.allocate_slowly(header, layout::PAYLOAD + 1, output);
            emit!(this.asm; movsd [Rq(output) + FLOAT_PAYLOAD], Rx(xmm(float)); inc Rq(output));
            if let Some(holder) = holder {
                this.jump_unless_watched(holder, back);
                this.remember(holder);
            }
        });
        emit!(self.asm
            ; movq Rq(output), Rx(xmm(float))
            ; add Rq(output), [r15 + FLOAT_BIAS]
            ; rol Rq(output), Word::FLOAT_ROTATION as i8
            ; lea r11d, [BYTE Rq(output) + 1]
            ; test r11b, 3
            ; jnz =>boxed
            ; =>back
        );
    }

    /// Without a label for other values, the word must be a float.
    pub(super) fn unbox_float(&mut self, word: Register, output: Register, other: Option<Label>) {
        let (boxed, back) = self.slow_path(move |this, _| {
            if let Some(other) = other {
                this.compare_shape(word, Kinds::ALL, ShapeId::FLOAT, other);
                emit!(this.asm; jne =>other);
            }
            emit!(this.asm; movsd Rx(xmm(output)), [Rq(word) + FLOAT_PAYLOAD - 1]);
        });
        match other {
            Some(_) => emit!(self.asm; lea r11d, [BYTE Rq(word) + 1]; test r11b, 3; jnz =>boxed),
            None => emit!(self.asm; test Rb(word), 2; jz =>boxed),
        }
        emit!(self.asm
            ; mov r11, Rq(word)
            ; ror r11, Word::FLOAT_ROTATION as i8
            ; sub r11, [r15 + FLOAT_BIAS]
            ; movq Rx(xmm(output)), r11
            ; =>back
        );
    }
}
