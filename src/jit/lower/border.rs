//! Finds where a vector's sequence ends, if that is within one of its hint. `Heap::border` finds the same
//! there, and does the rest.

use super::{Lowering, memory};
use crate::heap::{Comparison, Word, layout};
use crate::jit::cpu::SCRATCH;
use crate::jit::ir::Field;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits8, Bits32};
use crate::jit::machine::{Address, Instruction, Label, Operator, Predicate, Register, Shift};
use crate::jit::place::Place;

/// A tagged index goes up by this for each element.
const ONE: i32 = 2;

impl Lowering<'_, '_> {
    /// `end` is another register. Until the last step it has the index after the sequence.
    pub(super) fn border(&mut self, vector: Register, first_index: i32, end: Register) {
        const { assert!(layout::ROOM_BYTE == layout::FLAGS_BYTE + 1) };
        let (first, capacity) =
            (Imm(first_index * ONE), Mem(memory::field(vector, Field::Capacity)));
        let end_is = |comparison, other| Predicate::signed(comparison, Reg(end), other);
        let next = memory::element(vector, Place::Register(end));
        let last = Address { offset: next.offset - 8, ..next };
        let is_hole = |place| Predicate::equal(Mem(place), Imm(Word::HOLE.bits() as i32));
        let flags_and_hint = memory::header_byte(vector, layout::FLAGS_BYTE);
        let [has_last, found, done] = [(); 3].map(|()| self.label());

        let search = self.out_of_line(done, |this| {
            let function = this.settings.helpers.border;
            this.emit(Instruction::ColdCall { function, arguments: [Reg(vector); 2] });
            this.copy(end, Place::Register(SCRATCH));
        });
        let moved = self.out_of_line(found, |this| {
            this.emit(Instruction::Load { width: Bits8, to: SCRATCH, from: flags_and_hint });
            this.shift(Shift::Left, end, end, 7);
            this.compute(Operator::Or, SCRATCH, SCRATCH, Reg(end));
            this.emit(Instruction::Store { width: Bits32, to: flags_and_hint, from: Reg(SCRATCH) });
            this.shift(Shift::Right, end, end, 7);
        });
        let unless_sparse = |this: &mut Self, label: Label| {
            this.out_of_line(label, |this| {
                this.load(SCRATCH, memory::field(vector, Field::Sparse));
                this.branch(
                    !Predicate::equal(Mem(memory::word(SCRATCH, layout::SPARSE_LENGTH)), Imm(0)),
                    search,
                );
            })
        };
        let (is_full, has_filled) = (unless_sparse(self, found), unless_sparse(self, moved));
        let has_shrunk = self.out_of_line(search, |this| {
            this.compute(Operator::Subtract, end, end, Imm(ONE));
            this.branch(end_is(Comparison::Equal, first), moved);
            this.branch(!is_hole(last), moved);
        });
        let has_grown = self.out_of_line(search, |this| {
            this.compute(Operator::Add, end, end, Imm(ONE));
            this.branch(end_is(Comparison::GreaterOrEqual, capacity), has_filled);
            this.branch(is_hole(next), moved);
        });
        let was_empty =
            self.out_of_line(has_last, |this| this.constant(end, (first_index * ONE) as u64));

        self.load_32(end, flags_and_hint);
        self.shift(Shift::Right, end, end, 8);
        self.compute(Operator::Add, end, end, Reg(end));
        self.branch(end_is(Comparison::LessOrEqual, first), was_empty);
        self.branch(end_is(Comparison::Greater, capacity), search);
        self.branch(is_hole(last), has_shrunk);
        self.bind(has_last);
        self.branch(end_is(Comparison::GreaterOrEqual, capacity), is_full);
        self.branch(!is_hole(next), has_grown);
        self.bind(found);
        self.compute(Operator::Subtract, end, end, first);
        self.bind(done);
    }
}
