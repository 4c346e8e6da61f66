//! Reads the key or the value at a cursor, as `Heap::key_at` and `Heap::value_at` do.

use std::mem::offset_of;

use super::moves::bytes;
use super::{Lowering, control, memory};
use crate::heap::{
    CellRef, Comparison, DICTIONARY, FIELDS, INDEX_BITS, KEY_KINDS_WITH_WORD, KEY_LISTS, KeyList,
    MAX_SHORT_KEY_BYTES, SPARSE, ShapeId, Word, entry_layout, flag, layout,
};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::ir::Field;
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Operator::{Add, And, Multiply, Subtract};
use crate::jit::machine::Width::{Bits8, Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Label, Operand, Predicate, Register, Shift};
use crate::jit::place::Place;

/// The vector, the list of keys or the entry that is being read. In the end it has the result.
const HOLDER: Register = TEMPORARIES[0];
/// Within the cursor's part, and not tagged.
const INDEX: Register = TEMPORARIES[1];

/// Where the code for one part may go, unless it has the result.
#[derive(Clone, Copy)]
struct Otherwise {
    is_vacant: Label,
    ask_rust: Label,
}

#[derive(Clone, Copy)]
enum Part {
    Dense,
    Sparse,
    Fields,
    Dictionary,
}

fn is(register: Register, word: Word) -> Predicate {
    Predicate::equal(Reg(register), Imm(word.bits() as i32))
}

fn index_is(comparison: Comparison, other: Operand) -> Predicate {
    Predicate::unsigned(comparison, Bits64, Reg(INDEX), other)
}

fn in_holder(offset: usize) -> Address {
    Address::at(HOLDER, offset as i32)
}

fn element(offset: usize) -> Address {
    memory::word(HOLDER, layout::VECTOR_ELEMENTS + offset).indexed(INDEX, 3)
}

impl Lowering<'_, '_> {
    pub(super) fn key_at(
        &mut self,
        inputs @ [object, cursor]: [Register; 2],
        in_dictionary: bool,
        output: Register,
    ) {
        let function = self.settings.helpers.key_at;
        self.by_part(inputs, in_dictionary, output, function, |this, part, otherwise| match part {
            Part::Dense => this.copy(HOLDER, Place::Register(cursor)),
            Part::Sparse => {
                this.find_sparse_entry(object, otherwise);
                this.load(HOLDER, element(0));
            }
            Part::Fields => {
                this.find_key_list(object, otherwise);
                this.load(HOLDER, in_holder(offset_of!(KeyList, address)));
                this.load(HOLDER, in_holder(0).indexed(INDEX, 3));
            }
            Part::Dictionary => {
                this.find_dictionary_entry(object, otherwise);
                this.value_of_key(otherwise);
            }
        });
    }

    pub(super) fn value_at(
        &mut self,
        inputs @ [object, _]: [Register; 2],
        in_dictionary: bool,
        output: Register,
    ) {
        let function = self.settings.helpers.value_at;
        self.by_part(inputs, in_dictionary, output, function, |this, part, otherwise| match part {
            Part::Dense => {
                this.load_field(object, Field::Vector, HOLDER);
                this.check_capacity(otherwise);
                this.load(HOLDER, element(0));
            }
            Part::Sparse => {
                this.find_sparse_entry(object, otherwise);
                this.load(HOLDER, element(1));
            }
            Part::Fields => {
                this.find_key_list(object, otherwise);
                this.load_32(SCRATCH, in_holder(offset_of!(KeyList, inline_count)));
                let (overflow, back) = this.slow_path(|this, _| {
                    this.compute(Subtract, INDEX, INDEX, Reg(SCRATCH));
                    this.load_field(object, Field::OverflowVector, HOLDER);
                    this.load(HOLDER, element(0));
                });
                this.branch(index_is(Comparison::GreaterOrEqual, Reg(SCRATCH)), overflow);
                this.load(HOLDER, memory::word(object, layout::OBJECT_SLOTS).indexed(INDEX, 3));
                this.bind(back);
            }
            Part::Dictionary => {
                this.find_dictionary_entry(object, otherwise);
                this.load(HOLDER, in_holder(entry_layout::VALUE));
            }
        });
    }

    /// `read` gives the code for each part, which may get the hole. `function` does the same as all of them.
    fn by_part(
        &mut self,
        inputs @ [_, cursor]: [Register; 2],
        in_dictionary: bool,
        output: Register,
        function: usize,
        read: impl Fn(&mut Self, Part, Otherwise),
    ) {
        let (is_vacant, done) = self.slow_path(|this, _| this.constant(HOLDER, Word::NULL.bits()));
        let ask_rust = self.out_of_line(done, |this| {
            this.emit(Instruction::ColdCall { function, arguments: inputs.map(Reg) });
            this.copy(HOLDER, Place::Register(SCRATCH));
        });
        let (otherwise, found) = (Otherwise { is_vacant, ask_rust }, self.label());
        self.shift(Shift::Right, HOLDER, cursor, INDEX_BITS as u8 + 1);
        self.shift(Shift::Left, INDEX, cursor, 63 - INDEX_BITS as u8);
        self.shift(Shift::Right, INDEX, INDEX, 64 - INDEX_BITS as u8);
        let is_part = |first: i64| Predicate::equal(Reg(HOLDER), Imm((first >> INDEX_BITS) as i32));
        let mut parts = [
            (Part::Dictionary, DICTIONARY),
            (Part::Dense, 0),
            (Part::Sparse, SPARSE),
            (Part::Fields, FIELDS),
        ];
        parts.rotate_right(usize::from(!in_dictionary));
        let [(likely, start), others @ ..] = parts;
        let elsewhere = self.out_of_line(is_vacant, |this| {
            for (part, first) in others {
                let next = this.label();
                this.branch(!is_part(first), next);
                read(this, part, otherwise);
                this.jump(found);
                this.bind(next);
            }
        });
        self.branch(!is_part(start), elsewhere);
        read(self, likely, otherwise);
        self.bind(found);
        self.branch(is(HOLDER, Word::HOLE), is_vacant);
        self.bind(done);
        self.copy(output, Place::Register(HOLDER));
    }

    fn load_byte(&mut self, to: Register, from: Address) {
        self.emit(Instruction::Load { width: Bits8, to, from });
    }

    fn check_capacity(&mut self, otherwise: Otherwise) {
        self.compute(Add, SCRATCH, INDEX, Reg(INDEX));
        let capacity = Mem(memory::field(HOLDER, Field::Capacity));
        self.branch(
            Predicate::unsigned(Comparison::GreaterOrEqual, Bits64, Reg(SCRATCH), capacity),
            otherwise.is_vacant,
        );
    }

    /// The index becomes that of the key, which its value follows.
    fn find_sparse_entry(&mut self, object: Register, otherwise: Otherwise) {
        self.load_field(object, Field::Vector, HOLDER);
        self.load_field(HOLDER, Field::Sparse, HOLDER);
        self.compute(Add, INDEX, INDEX, Reg(INDEX));
        self.check_capacity(otherwise);
    }

    /// Goes on if the index is that of a field which a guest can see.
    fn find_key_list(&mut self, object: Register, otherwise: Otherwise) {
        self.load(HOLDER, control(control_offset!(key_lists)));
        self.branch(Predicate::equal(Reg(HOLDER), Imm(0)), otherwise.ask_rust);
        self.load_32(SCRATCH, memory::word(object, 0));
        self.compute(And, SCRATCH, SCRATCH, Imm(KEY_LISTS as i32 - 1));
        self.compute(Multiply, SCRATCH, SCRATCH, Imm(size_of::<KeyList>() as i32));
        self.compute(Add, HOLDER, HOLDER, Reg(SCRATCH));
        self.load_32(SCRATCH, memory::word(object, 0));
        let listed = Mem(in_holder(offset_of!(KeyList, shape)));
        self.branch(
            Predicate::unsigned(Comparison::NotEqual, Bits32, Reg(SCRATCH), listed),
            otherwise.ask_rust,
        );
        for (comparison, offset) in [
            (Comparison::GreaterOrEqual, offset_of!(KeyList, count)),
            (Comparison::Equal, offset_of!(KeyList, class_position)),
        ] {
            self.load_32(SCRATCH, in_holder(offset));
            self.branch(index_is(comparison, Reg(SCRATCH)), otherwise.is_vacant);
        }
    }

    fn find_dictionary_entry(&mut self, object: Register, otherwise: Otherwise) {
        self.load_field(object, Field::Vector, HOLDER);
        self.load(HOLDER, memory::word(HOLDER, layout::VECTOR_DICTIONARY));
        self.branch(is(HOLDER, Word::NULL), otherwise.is_vacant);
        self.branch(
            index_is(
                Comparison::GreaterOrEqual,
                Mem(memory::payload_byte(HOLDER, entry_layout::PLACES)),
            ),
            otherwise.is_vacant,
        );
        self.load(HOLDER, memory::payload_byte(HOLDER, entry_layout::ADDRESS));
        self.compute(Multiply, INDEX, INDEX, Imm(entry_layout::SIZE as i32));
        self.compute(Add, HOLDER, HOLDER, Reg(INDEX));
    }

    /// As `Heap::value_of`, for the key of an entry. Numbers and the empty string are left to Rust.
    fn value_of_key(&mut self, otherwise: Otherwise) {
        let [first, second, last_byte] =
            [0, 8, 15].map(|offset| in_holder(entry_layout::KEY + offset));
        let value = Mem(in_holder(entry_layout::VALUE));
        self.branch(Predicate::equal(value, Imm(Word::HOLE.bits() as i32)), otherwise.is_vacant);
        let (has_word, done) = self.slow_path(|this, _| this.load(HOLDER, first));
        self.load_byte(SCRATCH, last_byte);
        for kind in KEY_KINDS_WITH_WORD {
            self.branch(Predicate::equal(Reg(SCRATCH), Imm(kind.into())), has_word);
        }
        self.compute(Subtract, SCRATCH, SCRATCH, Imm(1));
        let most = Imm(MAX_SHORT_KEY_BYTES as i32);
        self.branch(
            Predicate::unsigned(Comparison::GreaterOrEqual, Bits64, Reg(SCRATCH), most),
            otherwise.ask_rust,
        );

        // The text has one word or two.
        let (cell, filled) = (INDEX, self.label());
        let word_of_string = |index: usize| Address::at(cell, bytes(index));
        self.compute(And, SCRATCH, SCRATCH, Imm(8));
        self.load(cell, control(control_offset!(nursery_top)));
        self.compute(Add, SCRATCH, SCRATCH, Imm(bytes(layout::STRING_BYTES + 1)));
        self.compute(Add, SCRATCH, SCRATCH, Reg(cell));
        self.bump_nursery(
            CellRef::header(ShapeId::STRING, 0, 0) | CellRef::header_flags(flag::RAW),
            cell,
            otherwise.ask_rust,
        );
        self.load(SCRATCH, first);
        self.store(word_of_string(layout::STRING_BYTES), Place::Register(SCRATCH));
        self.load_byte(SCRATCH, last_byte);
        self.store(word_of_string(layout::STRING_LENGTH), Place::Register(SCRATCH));
        self.branch(Predicate::signed(Comparison::LessOrEqual, Reg(SCRATCH), Imm(8)), filled);
        self.load(SCRATCH, second);
        self.shift(Shift::Left, SCRATCH, SCRATCH, 8);
        self.shift(Shift::Right, SCRATCH, SCRATCH, 8);
        self.store(word_of_string(layout::STRING_BYTES + 1), Place::Register(SCRATCH));
        self.bind(filled);
        self.tag_pointer(cell);
        self.copy(HOLDER, Place::Register(cell));
        self.bind(done);
    }
}
