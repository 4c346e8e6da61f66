//! Allocation, loads, stores and the write barrier.

use super::moves::bytes;
use super::{Lowering, control};
use crate::heap::{Comparison, Kinds, ShapeId, Word, flag, layout};
use crate::jit::cpu::{FLOAT_SCRATCH, SCRATCH};
use crate::jit::ir::{Field, GlobalRef, Literal, V};
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits8, Bits32, Bits64};
use crate::jit::machine::{
    Address, Instruction, Label, Operand, Operator, Predicate, Register, Shift,
};
use crate::jit::place::Place;

/// What a pointer has in its low bits.
const POINTER_TAG: i32 = 1;

/// A word of a cell, given its tagged pointer.
pub(super) fn word(cell: Register, index: usize) -> Address {
    Address::at(cell, bytes(index) - POINTER_TAG)
}

pub(super) fn header_byte(cell: Register, offset: usize) -> Address {
    Address::at(cell, offset as i32 - POINTER_TAG)
}

/// A part of the Rust value that the cell holds.
pub(super) fn payload_byte(cell: Register, offset: usize) -> Address {
    header_byte(cell, layout::PAYLOAD * 8 + offset)
}

pub(super) fn field(cell: Register, field: Field) -> Address {
    word(cell, field.word_index())
}

/// A tagged index is twice its value, so it counts halves of words.
pub(super) fn element(vector: Register, index: Place) -> Address {
    let first = word(vector, layout::VECTOR_ELEMENTS);
    match index.immediate() {
        Some(index) => Address::at(vector, first.offset + index * 4),
        None => first.indexed(index.register(), 2),
    }
}

pub(super) fn has_flag(cell: Register, flag: u8) -> Predicate {
    !Predicate::is_clear(Mem(header_byte(cell, layout::FLAGS_BYTE)), flag.into())
}

/// Only then does the write barrier watch every address.
pub(super) fn is_marking() -> Predicate {
    Predicate::equal(Mem(control(control_offset!(watched_size))), Imm(-1))
}

/// The index that the write barrier needs for a field. Only a vector can be so large that it has cards.
pub(super) fn index_of(field: Field) -> Option<Place> {
    let Field::Overflow(slot, _) = field else { return None };
    Some(Place::Constant(Literal::Immediate(Word::small(slot.into()))))
}

/// The second term of the index among a load's inputs, or zero.
pub(super) fn displacement(inputs: &[Place]) -> i32 {
    inputs.get(2).map_or(0, |it| it.as_int().expect("that term is a constant") as i32)
}

impl Lowering<'_, '_> {
    pub(super) fn load_field(&mut self, mut cell: Register, loaded: Field, output: Register) {
        if loaded == Field::OverflowVector {
            self.load(output, field(cell, Field::Vector));
            cell = output;
        }
        self.load(output, field(cell, loaded));
    }

    pub(super) fn set_shape(&mut self, object: Register, shape: ShapeId) {
        self.emit(Instruction::Store {
            width: Bits32,
            to: word(object, 0),
            from: Imm(shape.bits() as i32),
        });
        // Marking may not have reached the new shape.
        let (marked, back) = self.slow_path(|this, back| {
            this.jump_unless_barrier(object, back);
            this.remember(object);
        });
        self.branch(has_flag(object, flag::MARKED), marked);
        self.bind(back);
    }

    pub(super) fn load_global(&mut self, GlobalRef(address): GlobalRef, output: Register) {
        self.constant(output, address as u64);
        self.load(output, Address::at(output, 0));
    }

    /// A global that varies is a root of every collection, so it needs no barrier.
    pub(super) fn store_global(&mut self, GlobalRef(address): GlobalRef, mut value: Place) {
        if value.immediate().is_none() {
            value = Place::Register(self.in_register(value, FLOAT_SCRATCH));
        }
        self.constant(SCRATCH, address as u64);
        self.store(Address::at(SCRATCH, 0), value);
    }

    pub(super) fn allocate(&mut self, header: u64, words: &[Place], output: Register) {
        let size = 1 + words.len();
        let (slow, back) =
            self.slow_path(|this, _| this.allocate_slowly(header, Imm(size as i32), output));
        self.load(output, control(control_offset!(nursery_top)));
        self.compute(Operator::Add, SCRATCH, output, Imm(bytes(size)));
        self.bump_nursery(header, output, slow);
        self.bind(back);
        for (index, &word) in (1_usize..).zip(words) {
            self.store(Address::at(output, bytes(index)), word);
        }
        self.tag_pointer(output);
    }

    /// Takes the nursery's bytes from `start` up to the address in the scratch register, or jumps if it lacks them.
    pub(super) fn bump_nursery(&mut self, header: u64, start: Register, is_full: Label) {
        let end = Mem(control(control_offset!(nursery_end)));
        self.branch(Predicate::unsigned(Comparison::Greater, Bits64, Reg(SCRATCH), end), is_full);
        self.store(control(control_offset!(nursery_top)), Place::Register(SCRATCH));
        self.constant(SCRATCH, header);
        self.store(Address::at(start, 0), Place::Register(SCRATCH));
    }

    /// Puts in `output` the untagged address of a cell that has its header. It never collects.
    pub(super) fn allocate_slowly(&mut self, header: u64, words: Operand, output: Register) {
        self.constant(SCRATCH, header);
        let function = self.settings.helpers.allocate;
        self.emit(Instruction::ColdCall { function, arguments: [Reg(SCRATCH), words] });
        self.copy(output, Place::Register(SCRATCH));
    }

    pub(super) fn tag_pointer(&mut self, address: Register) {
        self.compute(Operator::Add, address, address, Imm(POINTER_TAG));
    }

    /// Tells the collector if an old cell now points to a young one, or to any cell while it is marking.
    pub(super) fn write_barrier(
        &mut self,
        store: V,
        cell: Register,
        index: Option<Place>,
        value: Place,
    ) {
        if let Place::Constant(Literal::Cell(_)) = value {
            return self.constant_barrier(cell, index);
        }
        let (Place::Register(value), node) = (value, &self.graph[store]) else { return };
        let stored = node.inputs[node.inputs.len() - 1];
        if !(node.known & self.graph[stored].kinds).intersects(Kinds::POINTERS) {
            return;
        }
        let (slow, back) = self.slow_path(|this, back| {
            // An integer or float can look like an address in the nursery.
            this.jump_unless_cell(value, Kinds::ALL, back);
            if let Some(index) = index {
                this.mark_card(cell, index, back);
            }
            this.remember(cell);
        });
        self.jump_unless_barrier(cell, back);
        self.jump_if_watched(value, slow);
        self.bind(back);
    }

    /// Jumps if the collector must hear of a store of this word in an old cell, and for some other words.
    pub(super) fn jump_if_watched(&mut self, value: Register, label: Label) {
        let (start, size) =
            (control(control_offset!(watched_start)), control(control_offset!(watched_size)));
        self.compute(Operator::Subtract, SCRATCH, value, Mem(start));
        self.branch(Predicate::unsigned(Comparison::Less, Bits64, Reg(SCRATCH), Mem(size)), label);
    }

    /// A constant is old, but the code that keeps it alive may be gone by the time that marking ends.
    fn constant_barrier(&mut self, cell: Register, index: Option<Place>) {
        let (marking, back) = self.slow_path(|this, back| {
            this.jump_unless_barrier(cell, back);
            if let Some(index) = index {
                this.mark_card(cell, index, back);
            }
            this.remember(cell);
        });
        self.branch(is_marking(), marking);
        self.bind(back);
    }

    /// Jumps if the collector need not hear of a store in this cell.
    pub(super) fn jump_unless_barrier(&mut self, cell: Register, label: Label) {
        self.branch(!has_flag(cell, flag::NEEDS_BARRIER), label);
    }

    /// Adds the cell to the remembered set.
    pub(super) fn remember(&mut self, cell: Register) {
        let function = self.settings.helpers.remember;
        self.emit(Instruction::ColdCall { function, arguments: [Reg(cell); 2] });
    }

    /// Goes to `done` if the vector has cards and the collector need hear no more.
    pub(super) fn mark_card(&mut self, vector: Register, index: Place, done: Label) {
        let uncarded = self.label();
        self.branch(!has_flag(vector, flag::CARDED), uncarded);
        let index = self.in_register(index, SCRATCH);
        self.compute(Operator::Add, SCRATCH, index, Imm(2 * layout::VECTOR_ELEMENTS as i32));
        self.shift(Shift::Right, SCRATCH, SCRATCH, layout::CARD_SHIFT as u8 + 1);
        // Card `n` is the byte `n + 1` below the header, and `!n` is `-(n + 1)`.
        self.compute(Operator::Xor, SCRATCH, SCRATCH, Imm(!0));
        let card = word(vector, 0).indexed(SCRATCH, 0);
        self.branch(!Predicate::is_clear(Mem(card), 1), done);
        self.emit(Instruction::Store { width: Bits8, to: card, from: Imm(1) });
        // While marking, the heap counts the cards.
        self.branch(is_marking(), uncarded);
        self.branch(has_flag(vector, flag::REMEMBERED), done);
        self.bind(uncarded);
    }
}
