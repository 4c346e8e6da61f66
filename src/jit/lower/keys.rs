//! The words and the hashes of keys, as `heap::string::key` has them.

use super::kinds::shape_is;
use super::{Lowering, memory};
use crate::heap::{
    Comparison, HASH_MARK, HASH_MULTIPLIER, HASH_SEEDS, MAX_SHORT_KEY_BYTES, MAX_STRING_BYTES,
    ShapeId, layout,
};
use crate::jit::cpu::{SCRATCH, TEMPORARIES};
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Operator::{Add, And, Multiply, Or, Subtract, Xor};
use crate::jit::machine::Width::{Bits32, Bits64};
use crate::jit::machine::{Address, Instruction, Label, Operand, Predicate, Register, Shift};
use crate::world::SHORT_TEXT_BYTES;

/// Where `mix` leaves its result.
const MIXED: Register = TEMPORARIES[1];

fn remembered_hash(string: Register) -> Address {
    memory::header_byte(string, layout::STRING_LENGTH * 8 + 4)
}

/// Given the second word of a text's key.
pub(super) fn is_long(second: Register) -> Predicate {
    Predicate::signed(Comparison::Less, Reg(second), Imm(0))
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
    pub(super) fn second_key_word(&mut self, string: Register, output: Register) {
        let (other, back) = self.slow_path(|this, back| {
            this.constant(output, 0);
            this.branch(Predicate::equal(Reg(SCRATCH), Imm(0)), back);
            this.constant(output, u64::MAX);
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

    pub(super) fn key_hash(&mut self, words: [Register; 2], output: Register) {
        self.mix(words.map(Reg));
        self.spread(output);
    }

    /// `output` is none of the inputs.
    pub(super) fn text_hash(
        &mut self,
        [string, first, second]: [Register; 3],
        takes_long: bool,
        output: Register,
    ) {
        const { assert!(MAX_STRING_BYTES < HASH_MARK as usize, "a rope's count is no hash") };
        let (unknown, back) = self.slow_path(|this, back| {
            let mixed = this.label();
            let given_up = this.out_of_line(back, |this| this.constant(output, HASH_MARK.into()));
            let long = if takes_long {
                this.out_of_line(mixed, |this| this.mix_long(string, given_up))
            } else {
                given_up
            };
            this.branch(is_long(second), long);
            this.mix([first, second].map(Reg));
            this.bind(mixed);
            this.spread(output);
            this.emit(Instruction::Store {
                width: Bits32,
                to: remembered_hash(string),
                from: Reg(output),
            });
        });
        self.load_32(output, remembered_hash(string));
        let unmarked = Imm(!HASH_MARK as i32);
        self.branch(
            Predicate::unsigned(Comparison::LessOrEqual, Bits32, Reg(output), unmarked),
            unknown,
        );
        self.bind(back);
    }

    /// Jumps unless the cell is a flat string that can be read without a look at the limits.
    pub(super) fn jump_unless_scannable(&mut self, cell: Register, label: Label) {
        self.branch(shape_is(Comparison::NotEqual, cell, ShapeId::STRING), label);
        let (length, most) =
            (Mem(memory::word(cell, layout::STRING_LENGTH)), Imm(SHORT_TEXT_BYTES as i32));
        self.branch(Predicate::unsigned(Comparison::Greater, Bits32, length, most), label);
    }

    fn mix_long(&mut self, string: Register, otherwise: Label) {
        let (end, next) = (SCRATCH, self.label());
        self.jump_unless_scannable(string, otherwise);
        self.load_32(MIXED, memory::word(string, layout::STRING_LENGTH));
        self.compute(Add, end, MIXED, Imm(7));
        self.compute(And, end, end, Imm(!7));
        self.bind(next);
        self.mix([Mem(memory::word(string, layout::STRING_BYTES - 1).indexed(end, 0)), Reg(MIXED)]);
        self.compute(Subtract, end, end, Imm(8));
        self.branch(!Predicate::equal(Reg(end), Imm(0)), next);
    }

    fn mix(&mut self, [first, second]: [Operand; 2]) {
        let low = TEMPORARIES[0];
        // If the second is an earlier result, its seed must not take that register.
        let (seeded, other) = if second == Reg(MIXED) { (low, Reg(low)) } else { (MIXED, second) };
        self.constant(seeded, HASH_SEEDS[1]);
        self.compute(Xor, MIXED, MIXED, other);
        self.constant(low, HASH_SEEDS[0]);
        self.compute(Xor, low, low, first);
        self.emit(Instruction::MultiplyWide);
        self.compute(Xor, MIXED, MIXED, Reg(low));
    }

    fn spread(&mut self, output: Register) {
        self.compute(Multiply, output, MIXED, Imm(HASH_MULTIPLIER));
        self.shift(Shift::Right, output, output, 32);
        self.constant(SCRATCH, HASH_MARK.into());
        self.compute(Or, output, output, Reg(SCRATCH));
    }
}
