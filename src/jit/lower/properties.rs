//! Finds a key through the heap's caches: that of fields, and the hints of dictionaries.

use std::mem::offset_of;

use super::{Lowering, control, memory};
use crate::heap::{
    CachedField, Comparison, HINT_OWNER_SHIFT, KeyPlaces, Kinds, LONG_KEY_WORD, MAX_HINTED_PLACES,
    MAX_SHORT_KEY_BYTES, SUMMARY_MULTIPLIER, SUMMARY_ROTATION, Word, entry_layout, layout,
};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::ir::{Field, NOT_CACHED};
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Operator::{Add, And, Multiply, Or, Subtract, Xor};
use crate::jit::machine::Width::{Bits16, Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Label, Predicate, Register, Shift};
use crate::jit::place::Place;

/// The record that a search looks at.
const RECORD: Register = TEMPORARIES[0];
const TEMPORARY: Register = TEMPORARIES[1];

#[derive(Clone, Copy)]
struct Search {
    object: Register,
    key: [Register; 2],
    summary: Register,
}

fn in_record(offset: usize) -> Address {
    Address::at(RECORD, offset as i32)
}

fn field_has(flag: u8) -> Predicate {
    !Predicate::is_clear(Mem(in_record(offset_of!(CachedField, flags))), flag.into())
}

impl Lowering<'_, '_> {
    /// Of a rope it gives any bits.
    pub(super) fn first_key_word(&mut self, string: Register, output: Register) {
        let (empty, back) = self.slow_path(|this, _| this.constant(output, 0));
        let length = Mem(memory::word(string, layout::STRING_LENGTH));
        self.branch(Predicate::unsigned(Comparison::Equal, Bits32, length, Imm(0)), empty);
        self.load(output, memory::word(string, layout::STRING_BYTES));
        self.bind(back);
    }

    /// No rope is short. `output` is not the string's register.
    pub(super) fn second_key_word(&mut self, string: Register, takes_long: bool, output: Register) {
        let (other, back) = self.slow_path(|this, back| {
            this.constant(output, 0);
            this.branch(Predicate::equal(Reg(SCRATCH), Imm(0)), back);
            this.constant(output, if takes_long { LONG_KEY_WORD } else { u64::MAX });
            if takes_long {
                this.load_32(SCRATCH, memory::header_byte(string, layout::STRING_LENGTH * 8 + 4));
                this.compute(Or, output, output, Reg(SCRATCH));
            }
        });
        let length = memory::word(string, layout::STRING_LENGTH);
        self.load_32(SCRATCH, length);
        self.compute(Subtract, output, SCRATCH, Imm(1));
        let most = Imm(MAX_SHORT_KEY_BYTES as i32);
        self.branch(
            Predicate::unsigned(Comparison::GreaterOrEqual, Bits64, Reg(output), most),
            other,
        );
        // The text's last word, which counts only if it is its second. A branch would be mispredicted.
        self.compute(And, output, output, Imm(8));
        self.load(SCRATCH, memory::word(string, layout::STRING_BYTES).indexed(output, 0));
        self.shift(Shift::Left, output, output, 60);
        self.shift(Shift::RightSigned, output, output, 63);
        self.compute(And, output, output, Reg(SCRATCH));
        self.load_32(SCRATCH, length);
        self.shift(Shift::Left, SCRATCH, SCRATCH, 56);
        self.compute(Or, output, output, Reg(SCRATCH));
        self.bind(back);
    }

    /// As `summary_of`.
    pub(super) fn key_summary(&mut self, [first, second]: [Register; 2], output: Register) {
        self.shift(Shift::RotateLeft, SCRATCH, second, SUMMARY_ROTATION as u8);
        self.compute(Xor, SCRATCH, SCRATCH, Reg(first));
        self.shift(Shift::Right, output, SCRATCH, 32);
        self.compute(Xor, output, output, Reg(SCRATCH));
        self.constant(SCRATCH, SUMMARY_MULTIPLIER);
        self.compute(Multiply, output, output, Reg(SCRATCH));
        self.shift(Shift::Right, output, output, 48);
    }

    pub(super) fn look_up(
        &mut self,
        places: KeyPlaces,
        [object, first, second, summary]: [Register; 4],
        output: Register,
    ) {
        let search = Search { object, key: [first, second], summary };
        let (missed, done) = self.slow_path(|this, _| this.constant(output, NOT_CACHED.bits()));
        if places.fields {
            let next = if places.dictionary { self.label() } else { missed };
            let no_field = self.out_of_line(done, |this| {
                this.branch(!field_has(CachedField::ABSENT), next);
                this.constant(output, Word::HOLE.bits());
            });
            self.find_field(search, next);
            self.branch(!field_has(CachedField::PRESENT), no_field);
            let field = self.field_address(object);
            self.load(output, field);
            self.go_on_in_dictionary(places, next, done);
        }
        if places.dictionary {
            let value = self.find_entry(search, missed);

            self.load(output, value);
        }
        self.bind(done);
    }

    /// `kinds` are the value's.
    pub(super) fn overwrite(
        &mut self,
        places: KeyPlaces,
        [object, value, first, second, summary]: [Register; 5],
        kinds: Kinds,
        output: Register,
    ) {
        let search = Search { object, key: [first, second], summary };
        let ((missed, done), stored) =
            (self.slow_path(|this, _| this.constant(output, Word::FALSE.bits())), self.label());
        if kinds.intersects(Kinds::POINTERS) {
            self.jump_if_watched(value, missed);
        }
        if places.fields {
            let next = if places.dictionary { self.label() } else { missed };
            self.find_field(search, next);
            self.branch(!field_has(CachedField::VARYING), next);
            let field = self.field_address(object);
            self.store(field, Place::Register(value));
            self.go_on_in_dictionary(places, next, stored);
        }
        if places.dictionary {
            let place = self.find_entry(search, missed);
            let (vacant, back) = self.slow_path(|this, _| {
                // The heap noted the key when it was new. But marking has passed over it.
                this.branch(memory::is_marking(), missed);
                let vacancies = memory::payload_byte(TEMPORARY, entry_layout::VACANCIES);
                this.load(SCRATCH, vacancies);
                this.compute(Subtract, SCRATCH, SCRATCH, Imm(1));
                this.store(vacancies, Place::Register(SCRATCH));
            });
            self.branch(Predicate::equal(Mem(place), Imm(Word::HOLE.bits() as i32)), vacant);
            self.bind(back);
            self.store(place, Place::Register(value));
        }
        self.bind(stored);
        self.constant(output, Word::TRUE.bits());
        self.bind(done);
    }

    fn go_on_in_dictionary(&mut self, places: KeyPlaces, start: Label, past: Label) {
        if places.dictionary {
            self.jump(past);
            self.bind(start);
        }
    }

    /// Goes on if the cache has a record for the object's shape and the key.
    fn find_field(&mut self, search: Search, missed: Label) {
        self.load_32(TEMPORARY, memory::word(search.object, 0));
        self.compute(Xor, RECORD, TEMPORARY, Reg(search.summary));
        self.compute(And, RECORD, RECORD, Mem(control(control_offset!(cached_field_mask))));
        self.compute(Multiply, RECORD, RECORD, Imm(size_of::<CachedField>() as i32));
        self.compute(Add, RECORD, RECORD, Mem(control(control_offset!(cached_fields))));
        let shape = Mem(in_record(offset_of!(CachedField, shape)));
        self.branch(
            Predicate::unsigned(Comparison::NotEqual, Bits32, Reg(TEMPORARY), shape),
            missed,
        );
        self.compare_key(search, offset_of!(CachedField, key), missed);
    }

    /// Of the field that the record names. A branch on where that is would be mispredicted.
    fn field_address(&mut self, object: Register) -> Address {
        self.load_field(object, Field::OverflowVector, TEMPORARY);
        self.emit(Instruction::Select {
            when: field_has(CachedField::INLINE),
            to: TEMPORARY,
            from: Reg(object),
        });
        let from = in_record(offset_of!(CachedField, word));
        self.emit(Instruction::Load { width: Bits16, to: RECORD, from });
        memory::word(TEMPORARY, 0).indexed(RECORD, 3)
    }

    /// Goes on if the key is where its hint says, and returns the address of its value, which may be the hole.
    fn find_entry(&mut self, search: Search, missed: Label) -> Address {
        let places = Mem(memory::payload_byte(TEMPORARY, entry_layout::PLACES));
        self.load(TEMPORARY, memory::field(search.object, Field::Vector));
        self.load(TEMPORARY, memory::word(TEMPORARY, layout::VECTOR_DICTIONARY));
        self.branch(Predicate::equal(Reg(TEMPORARY), Imm(Word::NULL.bits() as i32)), missed);
        self.branch(
            Predicate::signed(Comparison::Greater, places, Imm(MAX_HINTED_PLACES as i32)),
            missed,
        );
        self.shift(Shift::Right, RECORD, TEMPORARY, HINT_OWNER_SHIFT);
        self.compute(Xor, RECORD, RECORD, Reg(search.summary));
        self.compute(And, RECORD, RECORD, Mem(control(control_offset!(hint_mask))));
        self.load(SCRATCH, control(control_offset!(hints)));
        let from = Address::at(SCRATCH, 0).indexed(RECORD, 1);
        self.emit(Instruction::Load { width: Bits16, to: RECORD, from });
        self.branch(
            Predicate::unsigned(Comparison::GreaterOrEqual, Bits64, Reg(RECORD), places),
            missed,
        );
        self.compute(Multiply, RECORD, RECORD, Imm(entry_layout::SIZE as i32));
        self.compute(
            Add,
            RECORD,
            RECORD,
            Mem(memory::payload_byte(TEMPORARY, entry_layout::ADDRESS)),
        );
        self.compare_key(search, entry_layout::KEY, missed);
        in_record(entry_layout::VALUE)
    }

    fn compare_key(&mut self, search: Search, offset: usize, differs: Label) {
        for (index, word) in search.key.into_iter().enumerate() {
            self.branch(!Predicate::equal(Reg(word), Mem(in_record(offset + index * 8))), differs);
        }
    }
}
