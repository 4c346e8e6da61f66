//! Looks up a key in a table of sparse elements, as the heap lays it out.

use super::{Lowering, control, memory};
use crate::heap::{Control, SPARSE_DOUBLING_MASK, SPARSE_HASH_SHIFT, Word, layout};
use crate::jit::cpu::SCRATCH;
use crate::jit::ir::Field;
use crate::jit::linkage::control_offset;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Operator::{Add, And, Multiply, Subtract, Xor};
use crate::jit::machine::{Instruction, Predicate, Register, Shift};
use crate::jit::place::Place;

/// From one key's index to the next, as a tagged integer. Each key's value follows it.
const ENTRY: i32 = 4;

impl Lowering<'_, '_> {
    /// Linear probing. `index` is neither of the other registers.
    pub(super) fn probe(&mut self, table: Register, key: Register, index: Register) {
        let (again, found) = (self.label(), self.label());
        let key_there = Mem(memory::element(table, Place::Register(index)));
        let other_key = self.out_of_line(again, |this| {
            this.branch(Predicate::equal(key_there, Imm(Word::HOLE.bits() as i32)), found);
            this.compute(Add, index, index, Imm(ENTRY));
        });
        let (doubles, done) = self.slow_path(|this, _| {
            let function = this.settings.helpers.probe;
            this.emit(Instruction::ColdCall { function, arguments: [Reg(table), Reg(key)] });
            this.copy(index, Place::Register(SCRATCH));
        });
        let flags = Mem(memory::header_byte(table, layout::FLAGS_BYTE));
        self.branch(!Predicate::is_clear(flags, SPARSE_DOUBLING_MASK), doubles);
        self.hash(key, index);
        self.load(SCRATCH, memory::field(table, Field::Capacity));
        self.compute(Subtract, SCRATCH, SCRATCH, Imm(ENTRY));
        self.bind(again);
        self.compute(And, index, index, Reg(SCRATCH));
        self.branch(!Predicate::equal(Reg(key), key_there), other_key);
        self.bind(found);
        self.compute(Add, index, index, Imm(ENTRY / 2));
        self.bind(done);
    }

    fn hash(&mut self, key: Register, hash: Register) {
        let (multiplier, count) = (Imm(Control::SPARSE_MULTIPLIER), SPARSE_HASH_SHIFT as u8);
        self.compute(Xor, hash, key, Mem(control(control_offset!(sparse_seed))));
        for _ in 0..2 {
            self.compute(Multiply, hash, hash, multiplier);
            self.shift(Shift::Right, SCRATCH, hash, count);
            self.compute(Xor, hash, hash, Reg(SCRATCH));
        }
        self.compute(Multiply, hash, hash, multiplier);
        self.shift(Shift::Right, hash, hash, count);
    }
}
