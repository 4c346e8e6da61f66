//! Reads strings and lists.

use super::kinds::shape_is;
use super::moves::bytes;
use super::{Lowering, control, memory};
use crate::heap::{CellRef, Comparison, Kinds, PackedInt, ShapeId, Word, flag, layout};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::{
    Address, Instruction, Label, Operator, Predicate, Register, Shift, Width,
};
use crate::jit::place::Place;

impl Lowering<'_, '_> {
    pub(super) fn string_length(&mut self, string: Register, output: Register) {
        self.load_32(output, memory::word(string, layout::STRING_LENGTH));
        self.compute(Operator::Add, output, output, Reg(output));
    }

    /// If there is none, it jumps to `exit`, or without that gives the hole. `is_bet` if the guest may never read it.
    pub(super) fn flat_string(
        &mut self,
        string: Register,
        output: Register,
        exit: Option<Label>,
        is_bet: bool,
    ) {
        let (rope, back) = self.slow_path(|this, back| {
            let hole = Word::HOLE.bits();
            let lacking =
                exit.unwrap_or_else(|| this.out_of_line(back, |this| this.constant(output, hole)));
            let right = Mem(memory::word(string, layout::ROPE_RIGHT));
            let copy = |this: &mut Self| {
                // A slice has its offset there.
                this.branch(Predicate::is_clear(right, 1), lacking);
                let function = this.settings.helpers.readable;
                this.emit(Instruction::ColdCall { function, arguments: [Reg(string); 2] });
                this.branch(Predicate::equal(Reg(SCRATCH), Imm(hole as i32)), lacking);
                this.copy(output, Place::Register(SCRATCH));
            };
            let in_pieces = if is_bet { lacking } else { this.out_of_line(back, copy) };
            this.branch(!Predicate::equal(right, Imm(hole as i32)), in_pieces);
            this.load(output, memory::word(string, layout::ROPE_LEFT));
        });
        self.branch(shape_is(Comparison::NotEqual, string, ShapeId::STRING), rope);
        self.copy(output, Place::Register(string));
        self.bind(back);
    }

    /// `inputs` are a string and the one or two terms of an index. The address needs the scratch register.
    fn byte_address(&mut self, inputs: &[Place]) -> Address {
        self.shift(Shift::RightSigned, SCRATCH, inputs[1].register(), 1);
        let mut byte = memory::word(inputs[0].register(), layout::STRING_BYTES).indexed(SCRATCH, 0);
        byte.offset += memory::displacement(inputs);
        byte
    }

    pub(super) fn string_byte(&mut self, inputs: &[Place], output: Register) {
        let from = self.byte_address(inputs);
        self.emit(Instruction::Load { width: Width::Bits8, to: output, from });
        self.compute(Operator::Add, output, output, Reg(output));
    }

    pub(super) fn string_int(&mut self, inputs: &[Place], packed: PackedInt, output: Register) {
        let mut from = self.byte_address(inputs);
        from.offset -= i32::from(packed.size) - 1;
        let width = [Width::Bits8, Width::Bits16, Width::Bits32, Width::Bits64]
            [packed.size.ilog2() as usize];
        self.emit(Instruction::Load { width, to: output, from });
        let unused = packed.unused_bits();
        match (packed.is_big_endian, packed.is_signed && unused > 0) {
            (true, _) => self.emit(Instruction::SwapBytes(output)),
            (false, true) => self.shift(Shift::Left, output, output, unused),
            (false, false) => return,
        }
        if unused > 0 {
            self.shift(
                if packed.is_signed { Shift::RightSigned } else { Shift::Right },
                output,
                output,
                unused,
            );
        }
    }

    /// As `Heap::part_by_words`. `start` and `length` are tagged, and the part has one word or two.
    pub(super) fn short_part(&mut self, [string, start, length]: [Register; 3], output: Register) {
        use Operator::{Add, And, Multiply, Subtract};
        let [cell, last_word] = TEMPORARIES;
        let header = CellRef::header(ShapeId::STRING, 0, 0) | CellRef::header_flags(flag::RAW);
        let word_of_part = |index: usize| Address::at(cell, bytes(index));
        let eight_before =
            |offset| memory::word(string, layout::STRING_BYTES - 1).indexed(offset, 0);
        // Eight if there is a second word, and otherwise zero.
        let more_bytes = |this: &mut Self, to: Register| {
            this.compute(Subtract, to, length, Imm(2));
            this.compute(And, to, to, Imm(16));
            this.shift(Shift::Right, to, to, 1);
        };
        self.compute(Add, last_word, start, Reg(length));
        self.shift(Shift::Right, last_word, last_word, 1);
        self.load(last_word, eight_before(last_word));
        self.compute(Multiply, cell, length, Imm(-4));
        self.compute(And, cell, cell, Imm(63));
        self.emit(Instruction::ShiftBy {
            kind: Shift::Right,
            to: last_word,
            from: last_word,
            count: cell,
        });

        let (slow, back) = self.slow_path(|this, _| {
            more_bytes(this, cell);
            this.shift(Shift::Right, cell, cell, 3);
            this.compute(Add, cell, cell, Imm(layout::STRING_BYTES as i32 + 1));
            this.allocate_slowly(header, Reg(cell), cell);
        });
        more_bytes(self, SCRATCH);
        self.load(cell, control(control_offset!(nursery_top)));
        self.compute(Add, SCRATCH, SCRATCH, Imm(bytes(layout::STRING_BYTES + 1)));
        self.compute(Add, SCRATCH, SCRATCH, Reg(cell));
        self.bump_nursery(header, cell, slow);
        self.bind(back);

        more_bytes(self, SCRATCH);
        self.store(
            word_of_part(layout::STRING_BYTES).indexed(SCRATCH, 0),
            Place::Register(last_word),
        );
        // With one word, this stores other bytes in the place of the length, which follows.
        self.shift(Shift::Right, last_word, start, 1);
        self.compute(Add, last_word, last_word, Reg(SCRATCH));
        self.load(last_word, eight_before(last_word));
        self.store(
            word_of_part(layout::STRING_LENGTH).indexed(SCRATCH, 0),
            Place::Register(last_word),
        );
        self.shift(Shift::Right, SCRATCH, length, 1);
        self.store(word_of_part(layout::STRING_LENGTH), Place::Register(SCRATCH));
        self.tag_pointer(cell);
        self.copy(output, Place::Register(cell));
    }

    pub(super) fn count(&mut self, list: Register, known: Kinds, output: Register) {
        let (single, back) = self.slow_path(|this, _| this.constant(output, Word::small(1).bits()));
        self.jump_unless_tuple(list, known, single);
        self.load(output, memory::word(list, layout::TUPLE_LENGTH));
        self.bind(back);
    }

    /// The first value is mostly asked of a list that is no tuple, and the others of a tuple.
    pub(super) fn pick(&mut self, list: Register, known: Kinds, index: u16, output: Register) {
        let (absent, back) = self.slow_path(|this, _| this.constant(output, Word::NULL.bits()));
        let load = |this: &mut Self| {
            let (length, position) =
                (memory::word(list, layout::TUPLE_LENGTH), Word::small(index.into()));
            this.branch(
                Predicate::signed(
                    Comparison::LessOrEqual,
                    Mem(length),
                    Imm(position.bits() as i32),
                ),
                absent,
            );
            this.load(output, memory::word(list, layout::TUPLE_VALUES + usize::from(index)));
        };
        if index == 0 && known != Kinds::TUPLE {
            let (tuple, single) = (self.out_of_line(back, load), self.label());
            self.jump_unless_cell(list, known, single);
            self.branch(shape_is(Comparison::Equal, list, ShapeId::TUPLE), tuple);
            self.bind(single);
            self.copy(output, Place::Register(list));
        } else {
            self.jump_unless_tuple(list, known, absent);
            load(self);
        }
        self.bind(back);
    }

    pub(super) fn pick_at(&mut self, [list, index]: [Register; 2], known: Kinds, output: Register) {
        let (absent, back) = self.slow_path(|this, _| this.constant(output, Word::NULL.bits()));
        let single = self.out_of_line(back, |this| {
            this.branch(!Predicate::equal(Reg(index), Imm(0)), absent);
            this.copy(output, Place::Register(list));
        });
        self.jump_unless_tuple(list, known, single);
        let length = Mem(memory::word(list, layout::TUPLE_LENGTH));
        self.branch(
            Predicate::unsigned(Comparison::GreaterOrEqual, Width::Bits64, Reg(index), length),
            absent,
        );
        // A tagged index is twice its value.
        self.load(output, memory::word(list, layout::TUPLE_VALUES).indexed(index, 2));
        self.bind(back);
    }

    fn jump_unless_tuple(&mut self, value: Register, known: Kinds, label: Label) {
        if known != Kinds::TUPLE {
            self.jump_unless_cell(value, known, label);
            self.branch(shape_is(Comparison::NotEqual, value, ShapeId::TUPLE), label);
        }
    }
}
