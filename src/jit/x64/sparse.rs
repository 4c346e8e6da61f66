//! Looks up a key in a table of sparse elements, as `heap::sparse` lays it out.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::Emitter;
use super::memory::{ELEMENTS, offset};
use crate::heap::{Control, SPARSE_HASH_SHIFT, Word};
use crate::jit::ir::Field;
use crate::jit::registers::Register;

const SEED: i32 = offset_of!(Control, sparse_seed) as i32;
/// From one slot's index to the next, as a tagged integer.
const SLOT: i8 = 4;

impl Emitter<'_> {
    /// `index` is neither of the other registers.
    pub(super) fn probe(&mut self, table: Register, key: Register, index: Register) {
        let again = self.label();
        let (other_key, found) = self.slow_path(move |this, found| {
            emit!(this.asm
                ; cmp QWORD [BYTE Rq(table) + Rq(index) * 4 + ELEMENTS as i8], Word::HOLE.bits() as i32
                ; je =>found
                ; add Rq(index), BYTE SLOT
                ; jmp =>again
            );
        });
        emit!(self.asm
            ; mov Rq(index), Rq(key)
            ; xor Rq(index), [r15 + SEED]
        );
        for _ in 0..2 {
            emit!(self.asm
                ; imul Rq(index), Rq(index), Control::SPARSE_MULTIPLIER
                ; mov r11, Rq(index)
                ; shr r11, SPARSE_HASH_SHIFT as i8
                ; xor Rq(index), r11
            );
        }
        emit!(self.asm
            ; imul Rq(index), Rq(index), Control::SPARSE_MULTIPLIER
            ; shr Rq(index), SPARSE_HASH_SHIFT as i8
            ; mov r11, [BYTE Rq(table) + offset(Field::Capacity) as i8]
            ; sub r11, BYTE SLOT
            ; =>again
            ; and Rq(index), r11
            ; cmp Rq(key), [BYTE Rq(table) + Rq(index) * 4 + ELEMENTS as i8]
            ; jne =>other_key
            ; =>found
            ; add Rq(index), BYTE SLOT / 2
        );
    }
}
