//! Allocation, loads, stores and the write barrier.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::operands::{bytes, immediate};
use super::{Emitter, Label, register};
use crate::calls::Global;
use crate::heap::{Control, Kinds, flag, layout};
use crate::jit::allocate::Place;
use crate::jit::ir::{Field, Op, V};
use crate::jit::registers::{FLOAT_SCRATCH, Register, SCRATCH};

const NURSERY_TOP: i32 = offset_of!(Control, nursery_top) as i32;
const NURSERY_END: i32 = offset_of!(Control, nursery_end) as i32;
const NURSERY_START: i32 = offset_of!(Control, nursery_start) as i32;
const NURSERY_SIZE: i32 = offset_of!(Control, nursery_size) as i32;
const FLAGS: i32 = layout::FLAGS_BYTE as i32 - 1;
pub(super) const ELEMENTS: i32 = layout::VECTOR_ELEMENTS as i32 * 8 - 1;

/// The offset of a word from a cell's tagged pointer.
pub(super) fn offset(field: Field) -> i32 {
    bytes(field.word_index()) - 1
}

impl Emitter<'_> {
    pub(super) fn access(&mut self, node: V, inputs: &[Place], output: Register) {
        let cell = || register(inputs[0]);
        match self.graph[node].op {
            Op::Allocate(header) => self.allocate(header, inputs, output),
            Op::Load(field @ Field::OverflowVector) => {
                self.load(output, cell(), offset(Field::Vector));
                self.load(output, output, offset(field));
            }
            Op::Load(field) => self.load(output, cell(), offset(field)),
            Op::Store(field) => {
                self.store_field(cell(), field, inputs[1]);
                self.barrier(node, cell(), None, inputs[1]);
            }
            // A tagged index is twice its value.
            Op::LoadElement => match immediate(inputs[1]) {
                Some(index) => self.load(output, cell(), ELEMENTS + index * 4),
                None => {
                    emit!(self.asm; mov Rq(output), [BYTE Rq(cell()) + Rq(register(inputs[1])) * 4 + ELEMENTS as i8])
                }
            },
            Op::StoreElement => {
                self.store_element(cell(), inputs[1], inputs[2]);
                self.barrier(node, cell(), Some(inputs[1]), inputs[2]);
            }
            Op::Transition(_, shape) => {
                emit!(self.asm; mov DWORD [BYTE Rq(cell()) - 1], shape.bits() as i32)
            }
            Op::LoadGlobal(global) => {
                self.load_bits(output, (global.address() + offset_of!(Global, value)) as u64);
                self.load(output, output, 0);
            }
            Op::StoreGlobal(global) => {
                let value = match inputs[0] {
                    wide @ Place::Constant(_) if immediate(wide).is_none() => {
                        Place::Register(self.in_register(wide, FLOAT_SCRATCH))
                    }
                    value => value,
                };
                self.load_bits(SCRATCH, (global.address() + offset_of!(Global, value)) as u64);
                self.store(SCRATCH, 0, value);
            }
            op => unreachable!("{op:?} has no code"),
        }
    }

    fn load(&mut self, to: Register, base: Register, offset: i32) {
        match i8::try_from(offset) {
            Ok(offset) => emit!(self.asm; mov Rq(to), [BYTE Rq(base) + offset]),
            Err(_) => emit!(self.asm; mov Rq(to), [Rq(base) + offset]),
        }
    }

    /// Without the barrier.
    pub(super) fn store_field(&mut self, cell: Register, field: Field, value: Place) {
        self.store(cell, offset(field), value);
    }

    fn store_element(&mut self, vector: Register, index: Place, value: Place) {
        if let Some(index) = immediate(index) {
            return self.store(vector, ELEMENTS + index * 4, value);
        }
        let index = register(index);
        if let Some(bits) = immediate(value) {
            emit!(self.asm; mov QWORD [BYTE Rq(vector) + Rq(index) * 4 + ELEMENTS as i8], bits);
        } else {
            let value = self.in_register(value, SCRATCH);
            emit!(self.asm; mov [BYTE Rq(vector) + Rq(index) * 4 + ELEMENTS as i8], Rq(value));
        }
    }

    fn allocate(&mut self, header: u64, words: &[Place], output: Register) {
        let size = 1 + words.len();
        let (slow, back) =
            self.slow_path(move |this, _| this.allocate_slowly(header, size, output));
        emit!(self.asm
            ; mov Rq(output), [BYTE r15 + NURSERY_TOP as i8]
            ; lea r11, [Rq(output) + bytes(size)]
            ; cmp r11, [BYTE r15 + NURSERY_END as i8]
            ; ja =>slow
            ; mov [BYTE r15 + NURSERY_TOP as i8], r11
        );
        self.load_bits(SCRATCH, header);
        emit!(self.asm; mov [Rq(output)], r11; =>back);
        (1_usize..).zip(words).for_each(|(index, &word)| self.store(output, bytes(index), word));
        emit!(self.asm; inc Rq(output));
    }

    /// Puts in `output` the untagged address of a cell that has its header. It never collects.
    pub(super) fn allocate_slowly(&mut self, header: u64, words: usize, output: Register) {
        self.load_bits(SCRATCH, header);
        emit!(self.asm; push r11; push words as i32);
        self.call_preserving(self.helpers.allocate);
        emit!(self.asm; mov Rq(output), r11);
    }

    /// Tells the collector if an old cell now points to a young one. Constants are old.
    fn barrier(&mut self, store: V, cell: Register, index: Option<Place>, value: Place) {
        let Place::Register(value) = value else { return };
        if !self.kinds_stored_by(store).intersects(Kinds::POINTERS) {
            return;
        }
        let (slow, back) = self.slow_path(move |this, back| {
            // An integer or float can look like an address in the nursery.
            emit!(this.asm; lea r11d, [BYTE Rq(value) - 1]; test r11b, 7; jnz =>back);
            index.inspect(|&index| this.mark_card(cell, index, back));
            this.remember(cell);
        });
        self.jump_unless_watched(cell, back);
        emit!(self.asm
            ; mov r11, Rq(value)
            ; sub r11, [BYTE r15 + NURSERY_START as i8]
            ; cmp r11, [BYTE r15 + NURSERY_SIZE as i8]
            ; jb =>slow
            ; =>back
        );
    }

    pub(super) fn jump_unless_watched(&mut self, cell: Register, label: Label) {
        emit!(self.asm; test BYTE [BYTE Rq(cell) + FLAGS as i8], flag::NEEDS_BARRIER as i8; jz =>label);
    }

    pub(super) fn remember(&mut self, cell: Register) {
        emit!(self.asm; push Rq(cell); push Rq(cell));
        self.call_preserving(self.helpers.remember);
    }

    /// Goes to `done` if the vector has cards and is remembered already.
    fn mark_card(&mut self, vector: Register, index: Place, done: Label) {
        let uncarded = self.label();
        emit!(self.asm; test BYTE [Rq(vector) + FLAGS], flag::CARDED as i8; jz =>uncarded);
        self.mov(Place::Register(SCRATCH), index);
        emit!(self.asm
            ; add r11, BYTE 2 * layout::VECTOR_ELEMENTS as i8
            ; shr r11, layout::CARD_SHIFT as i8 + 1
            ; not r11
            ; mov BYTE [Rq(vector) + r11 - 1], 1
            ; test BYTE [Rq(vector) + FLAGS], flag::REMEMBERED as i8
            ; jnz =>done
            ; =>uncarded
        );
    }
}
