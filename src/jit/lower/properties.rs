//! Finds a key in the heap's cache of fields, or in the index of a dictionary.

use std::mem::offset_of;

use super::keys::is_long;
use super::kinds::Early;
use super::{Lowering, control, memory};
use crate::heap::{
    CachedField, Comparison, IDENTITY_KEY_WORD, KeyPlaces, Kinds, NAME_FILTER_SHIFT, ShapeId, Word,
    entry_layout, layout,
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
    hash: Register,
    places: KeyPlaces,
}

fn in_record(offset: usize) -> Address {
    Address::at(RECORD, offset as i32)
}

fn in_dictionary(offset: usize) -> Address {
    memory::payload_byte(TEMPORARY, offset)
}

fn has_no_dictionary() -> Predicate {
    Predicate::equal(Reg(TEMPORARY), Imm(Word::NULL.bits() as i32))
}

fn is_beyond_places(place: Register) -> Predicate {
    let places = Mem(in_dictionary(entry_layout::PLACES));
    Predicate::unsigned(Comparison::GreaterOrEqual, Bits64, Reg(place), places)
}

fn field_has(flag: u8) -> Predicate {
    !Predicate::is_clear(Mem(in_record(offset_of!(CachedField, flags))), flag.into())
}

impl Lowering<'_, '_> {
    pub(super) fn look_up(
        &mut self,
        places: KeyPlaces,
        [object, first, second, hash]: [Register; 4],
        output: Register,
    ) {
        assert!(places.fields || places.dictionary || places.filtered, "nothing would be loaded");
        let search = Search { object, key: [first, second], hash, places };
        let (missed, done) = self.slow_path(|this, _| this.constant(output, NOT_CACHED.bits()));
        let unnamed = self.label();
        if places.fields {
            if places.filtered {
                let may_be_field = self.may_be_field(search);
                self.branch(!may_be_field, unnamed);
            }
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
        self.bind(unnamed);
        if places.dictionary {
            let no_entry = self.out_of_line(done, |this| {
                if places.filtered {
                    let (unsure, may_be_field) = (this.label(), this.may_be_field(search));
                    this.branch(may_be_field, unsure);
                    this.constant(output, Word::HOLE.bits());
                    this.jump(done);
                    this.bind(unsure);
                }
                if places.fields {
                    this.find_field(search, missed);
                } else {
                    // Only a cell that goes by its identity is never in a field.
                    this.constant(SCRATCH, IDENTITY_KEY_WORD);
                    this.branch(!Predicate::equal(Reg(second), Reg(SCRATCH)), missed);
                    this.jump_unless_cell(first, Kinds::ALL, missed);
                }
                this.constant(output, Word::HOLE.bits());
            });
            let value = self.find_entry(search, 1, no_entry, missed);
            self.load(output, value);
        } else if places.filtered {
            if !places.fields {
                let may_be_field = self.may_be_field(search);
                self.branch(may_be_field, missed);
            }
            self.load_dictionary(object);
            self.branch(!has_no_dictionary(), missed);
            self.constant(output, Word::HOLE.bits());
        }
        self.bind(done);
    }

    /// `kinds` are the value's.
    pub(super) fn overwrite(
        &mut self,
        places: KeyPlaces,
        [object, value, first, second, hash]: [Register; 5],
        kinds: Kinds,
        output: Register,
    ) {
        assert!(places.fields || places.dictionary, "nothing would be stored");
        let search = Search { object, key: [first, second], hash, places };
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
            let place = self.find_entry(search, 0, missed, missed);
            let (vacant, back) = self.slow_path(|this, _| {
                // The heap noted the key when it was new. But marking has passed over it.
                this.branch(memory::is_marking(), missed);
                let vacancies = in_dictionary(entry_layout::VACANCIES);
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
        if places.dictionary || places.filtered {
            self.jump(past);
        }
        if places.dictionary {
            self.bind(start);
        }
    }

    /// Goes on if the cache has a record for the object's shape and the key.
    fn find_field(&mut self, search: Search, missed: Label) {
        self.load_32(TEMPORARY, memory::word(search.object, 0));
        self.compute(Xor, RECORD, TEMPORARY, Reg(search.hash));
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

    /// As `NameFilters::may_have`, for a text.
    fn may_be_field(&mut self, search: Search) -> Predicate {
        // Shifting the id out to the left drops its bit for a class.
        let (first, spare_bits) =
            (ShapeId::PLAIN.bits() as i32, 64 - ShapeId::CLASSED.ilog2() as u8);
        self.load_32(RECORD, memory::word(search.object, 0));
        self.shift(Shift::Left, RECORD, RECORD, spare_bits);
        self.shift(Shift::Right, RECORD, RECORD, spare_bits - 4);
        self.compute(Add, RECORD, RECORD, Mem(control(control_offset!(name_filters))));
        self.shift(Shift::Right, TEMPORARY, search.hash, NAME_FILTER_SHIFT + 6);
        self.compute(And, TEMPORARY, TEMPORARY, Imm(1));
        self.load(RECORD, Address::at(RECORD, -16 * first).indexed(TEMPORARY, 3));
        self.shift(Shift::Right, TEMPORARY, search.hash, NAME_FILTER_SHIFT);
        self.compute(And, TEMPORARY, TEMPORARY, Imm(63));
        let (kind, count) = (Shift::Right, TEMPORARY);
        self.emit(Instruction::ShiftBy { kind, to: RECORD, from: RECORD, count });
        !Predicate::is_clear(Reg(RECORD), 1)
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

    /// As `Dictionary::place_of`, with a `guess` at how far the key is beyond the last one. Goes on if the dictionary has
    /// the key, and returns the address of its value, which may be the hole.
    fn find_entry(&mut self, search: Search, guess: i32, absent: Label, unsure: Label) -> Address {
        let (recent, found) = (in_dictionary(entry_layout::RECENT), self.label());
        self.load_dictionary(search.object);
        self.branch(has_no_dictionary(), absent);
        if search.places.large {
            let elsewhere = self.label();
            let load_guess = |this: &mut Self, to| {
                this.load(to, recent);
                this.compute(Add, to, to, Imm(guess));
            };
            load_guess(self, RECORD);
            self.branch(is_beyond_places(RECORD), elsewhere);
            self.compare_entry(search, elsewhere, unsure);
            if guess != 0 {
                load_guess(self, SCRATCH);
                self.store(recent, Place::Register(SCRATCH));
            }
            self.jump(found);
            self.bind(elsewhere);
        }
        self.probe_index(search.hash, absent, unsure);
        if search.places.large {
            self.store(recent, Place::Register(RECORD));
        }
        self.compare_entry(search, unsure, unsure);
        self.bind(found);
        in_record(entry_layout::VALUE)
    }

    fn load_dictionary(&mut self, object: Register) {
        self.load(TEMPORARY, memory::field(object, Field::Vector));
        self.load(TEMPORARY, memory::word(TEMPORARY, layout::VECTOR_DICTIONARY));
    }

    /// Goes on with the place in `RECORD` that the index has for this hash.
    fn probe_index(&mut self, hash: Register, absent: Label, unsure: Label) {
        let [slots, mask] = [entry_layout::SLOTS, entry_layout::SLOT_MASK].map(in_dictionary);
        // Beyond the first pair it takes one slot at a time, and the scratch register has the position of the last.
        let (further, found) = self.slow_path(|this, found| {
            let (next, ended) = (this.label(), this.label());
            this.compute(And, SCRATCH, hash, Mem(mask));
            this.bind(next);
            this.compute(Add, SCRATCH, SCRATCH, Imm(1));
            this.load(RECORD, mask);
            this.compute(Or, RECORD, RECORD, Imm(1));
            this.compute(And, SCRATCH, SCRATCH, Reg(RECORD));
            this.load(RECORD, slots);
            this.load_32(RECORD, in_record(0).indexed(SCRATCH, 2));
            this.branch(Predicate::equal(Reg(RECORD), Imm(0)), ended);
            this.compute(Xor, RECORD, RECORD, Reg(hash));
            this.branch(is_beyond_places(RECORD), next);
            this.jump(found);
            this.bind(ended);
            let is_partial = Mem(in_dictionary(entry_layout::IS_PARTIAL));
            this.branch(Predicate::is_clear(is_partial, 1), absent);
            this.jump(unsure);
        });
        self.compute(And, SCRATCH, hash, Mem(mask));
        self.shift(Shift::Left, SCRATCH, SCRATCH, 2);
        self.compute(Add, SCRATCH, SCRATCH, Mem(slots));
        for (register, offset) in [(RECORD, 0), (SCRATCH, 4)] {
            self.load_32(register, Address::at(SCRATCH, offset));
            self.compute(Xor, register, register, Reg(hash));
        }
        let when = Predicate::unsigned(Comparison::Less, Bits64, Reg(SCRATCH), Reg(RECORD));
        self.emit(Instruction::Select { when, to: RECORD, from: Reg(SCRATCH) });
        self.branch(is_beyond_places(RECORD), further);
        self.bind(found);
    }

    /// Turns the place in `RECORD` into its entry.
    fn compare_entry(&mut self, search: Search, differs: Label, unsure: Label) {
        self.compute(Multiply, RECORD, RECORD, Imm(entry_layout::SIZE as i32));
        self.compute(Add, RECORD, RECORD, Mem(in_dictionary(entry_layout::ADDRESS)));
        if !search.places.long {
            return self.compare_key(search, entry_layout::KEY, differs);
        }
        let ([first, second], own) = (search.key, in_record(entry_layout::KEY));
        let (other_string, back) = self.slow_path(|this, _| {
            this.branch(!is_long(second), differs);
            this.load(TEMPORARY, own);
            this.jump_unless_scannable(TEMPORARY, unsure);
            let early = Early { passes: this.label(), fails: unsure };
            let is_equal = this.compare_strings(first, TEMPORARY, early);
            this.branch(!is_equal, unsure);
            this.bind(early.passes);
            this.load_dictionary(search.object);
        });
        self.branch(!Predicate::equal(Reg(second), Mem(in_record(entry_layout::KEY + 8))), differs);
        self.branch(!Predicate::equal(Reg(first), Mem(own)), other_string);
        self.bind(back);
    }

    fn compare_key(&mut self, search: Search, offset: usize, differs: Label) {
        for (index, word) in search.key.into_iter().enumerate() {
            self.branch(!Predicate::equal(Reg(word), Mem(in_record(offset + index * 8))), differs);
        }
    }
}
