//! Conditions, as jumps and as boolean values.

use super::kinds::{Early, header_is, shape_is};
use super::{Lowering, memory};
use crate::heap::{Comparison, Kinds, ShapeId, Word, flag, layout, padded_words};
use crate::jit::cpu::{FLOAT_SCRATCH, GENERAL, SCRATCH};
use crate::jit::ir::{CellId, Check, Condition, Field, Literal};
use crate::jit::linkage::KEEPS_CALLER;
use crate::jit::linkage::PARAMETERS;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::{Bits8, Bits32, Bits64};
use crate::jit::machine::{
    Address, Instruction, Label, Operator, Predicate, Question, Register, Shift, members,
};
use crate::jit::place::Place;
use crate::nodes::Test;

#[deny(clippy::wildcard_enum_match_arm)]
impl Lowering<'_, '_> {
    /// `known` are the kinds that the first input can have.
    pub(super) fn jump_if(
        &mut self,
        condition: Condition,
        known: Kinds,
        inputs: &[Place],
        label: Label,
    ) {
        if condition.check == Check::Test(Test::Kinds(Kinds::FLOAT))
            && known - Kinds::FLOAT != Kinds::INT
        {
            return self.jump_if_float(condition.outcome, inputs[0].register(), label);
        }
        let numbers = Kinds::INT | Kinds::FLOAT;
        if condition == Condition::test(Test::Kinds(numbers), false) && numbers.is_within(known) {
            return self.jump_unless_number(inputs[0].register(), label);
        }
        let past = self.label();
        let (passes, fails) = if condition.outcome { (label, past) } else { (past, label) };
        let last = self.check(condition.check, known, inputs, Early { passes, fails });
        self.branch(last.when(condition.outcome), label);
        self.bind(past);
    }

    pub(super) fn test(
        &mut self,
        condition: Condition,
        known: Kinds,
        inputs: &[Place],
        output: Register,
    ) {
        let done = self.label();
        let [passes, fails] = [true, false].map(|passes| {
            self.out_of_line(done, |this| {
                this.constant(output, Word::bool(passes == condition.outcome).bits())
            })
        });
        let last = self.check(condition.check, known, inputs, Early { passes, fails });
        self.emit(Instruction::Set(last.when(condition.outcome), SCRATCH));
        self.tag_bool(output, SCRATCH);
        self.bind(done);
    }

    /// `bit` holds zero or one, and is lost.
    pub(super) fn tag_bool(&mut self, output: Register, bit: Register) {
        const STEP: u64 = Word::TRUE.bits() - Word::FALSE.bits();
        self.shift(Shift::Left, bit, bit, STEP.ilog2() as u8);
        self.compute(Operator::Add, output, bit, Imm(Word::FALSE.bits() as i32));
    }

    /// `output` is in none of the inputs' registers.
    pub(super) fn select(
        &mut self,
        check: Check,
        known: Kinds,
        inputs: &[Place],
        output: Register,
    ) {
        let (asked, &[holds, fails]) = inputs.split_last_chunk().expect("it picks one of two");
        let done = self.label();
        let unless = |this: &mut Self, predicate: Predicate| {
            let from = Reg(fails.register());
            this.emit(Instruction::Select { when: !predicate, to: output, from });
        };
        if let Check::HostTextIs(cell) = check {
            // A text of another length must not be read.
            self.copy(output, fails);
            let (has_length, pieces) = self.host_text_is(cell, asked[0].register(), asked[1]);
            self.branch(!has_length, done);
            self.copy(output, holds);
            pieces.into_iter().for_each(|piece| unless(self, piece));
        } else {
            self.copy(output, holds);
            // The checks that are selected on have no early answer.
            let last = self.check(check, known, asked, Early { passes: done, fails: done });
            unless(self, last);
        }
        self.bind(done);
    }

    /// Jumps where the answer is known early, and returns the last question, which decides the rest.
    fn check(&mut self, check: Check, known: Kinds, inputs: &[Place], early: Early) -> Predicate {
        if let (Check::InBounds, Some(index)) = (check, inputs[0].immediate()) {
            return Predicate::unsigned(
                Comparison::Greater,
                Bits64,
                self.operand(inputs[1]),
                Imm(index),
            );
        }
        let (a, b) = (inputs[0].register(), inputs[inputs.len() - 1]);
        match check {
            Check::Test(test) => self.check_test(test, known, a, b, early),
            Check::Overflows(operation) => self.overflows(operation, a, b.register(), early.fails),
            Check::InBounds => {
                Predicate::unsigned(Comparison::Less, Bits64, Reg(a), self.operand(b))
            }
            Check::InVector => {
                let capacity = memory::field(b.register(), Field::Capacity);
                Predicate::unsigned(Comparison::Less, Bits64, Reg(a), Mem(capacity))
            }
            Check::MultipleOfPower(count) => Predicate::is_clear(Reg(a), (2 << count) - 1),
            Check::UnsignedBelow(power) => {
                // That leaves the sign and the exponent.
                const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
                let bound = 2_f64.powi(power.into()).to_bits() >> FRACTION_BITS;
                self.copy(SCRATCH, inputs[0]);
                self.shift(Shift::Right, SCRATCH, SCRATCH, FRACTION_BITS as u8);
                Predicate::unsigned(Comparison::Less, Bits32, Reg(SCRATCH), Imm(bound as i32))
            }
            Check::Shapes(shapes) => self.check_shapes(a, known, shapes, early.fails),
            Check::StringsEqual => match b {
                Place::Constant(Literal::Cell(cell)) => self.string_is(a, cell, early.fails),
                Place::Register(_)
                | Place::Slot(_)
                | Place::Argument(_)
                | Place::Constant(_)
                | Place::Unboxed(_) => self.compare_strings(a, b.register(), early),
            },
            Check::HostTextIs(cell) => {
                let (has_length, pieces) = self.host_text_is(cell, a, b);
                pieces.into_iter().fold(has_length, |earlier, piece| {
                    self.branch(!earlier, early.fails);
                    piece
                })
            }
            Check::TextWithin(bytes) => {
                const { assert!(ShapeId::STRING.bits() == 0 && ShapeId::ROPE.bits() == 1) };
                if known.intersects(Kinds::INT) {
                    self.branch(Predicate::is_clear(Reg(a), 1), early.passes);
                }
                if !(known - Kinds::INT).is_within(Kinds::STRING) {
                    self.jump_unless_cell(a, known - Kinds::INT, early.fails);
                    self.branch(shape_is(Comparison::Greater, a, ShapeId::ROPE), early.fails);
                }
                let length = Mem(memory::word(a, layout::STRING_LENGTH));
                Predicate::unsigned(Comparison::LessOrEqual, Bits32, length, Imm(bytes as i32))
            }
        }
    }

    fn check_test(
        &mut self,
        test: Test,
        known: Kinds,
        a: Register,
        b: Place,
        early: Early,
    ) -> Predicate {
        let code = memory::word(a, layout::FUNCTION_CODE);
        match test {
            Test::Kinds(wanted) => self.check_kinds(a, known, wanted, early),
            Test::Truthy => {
                let mut tested = a;
                if known.intersects(Kinds::NULL) {
                    // Null becomes false, and nothing else does.
                    let difference = Imm((Word::NULL.bits() ^ Word::FALSE.bits()) as i32);
                    self.compute(Operator::Or, SCRATCH, a, difference);
                    tested = SCRATCH;
                }
                !Predicate::equal(Reg(tested), Imm(Word::FALSE.bits() as i32))
            }
            Test::Same => Predicate::equal(Reg(a), self.operand(b)),
            Test::KeepsCaller => {
                self.load(SCRATCH, code);
                !Predicate::is_clear(Mem(Address::at(SCRATCH, KEEPS_CALLER)), 1)
            }
            Test::Ints(comparison) | Test::Int64s(comparison) => {
                Predicate::signed(comparison, Reg(a), self.operand(b))
            }
            Test::Floats(comparison) => {
                Question::Floats(comparison, a, self.in_register(b, FLOAT_SCRATCH)).holds()
            }
            Test::Shape(shape) => {
                let header = self.jump_unless_cell(a, known, early.fails);
                header_is(Comparison::Equal, header, shape)
            }
            Test::Classless if known == Kinds::OBJECT => {
                Predicate::is_clear(Mem(memory::word(a, 0)), ShapeId::CLASSED as i32)
            }
            Test::Classless => {
                let header = self.jump_unless_cell(a, known, early.fails);
                self.branch(header_is(Comparison::Less, header, ShapeId::PLAIN), early.fails);
                self.check_test(test, Kinds::OBJECT, a, b, early)
            }
            Test::View => {
                self.jump_unless_cell(a, known, early.fails);
                shape_is(Comparison::Equal, a, ShapeId::VIEW)
            }
            Test::Room(slot) => {
                let room = Mem(memory::header_byte(a, layout::ROOM_BYTE));
                Predicate::unsigned(Comparison::Greater, Bits8, room, Imm(slot.into()))
            }
            Test::Code(wanted) => {
                if known != Kinds::FUNCTION {
                    self.jump_unless_cell(a, known, early.fails);
                    self.branch(shape_is(Comparison::NotEqual, a, ShapeId::FUNCTION), early.fails);
                }
                self.constant(SCRATCH, wanted.address() as u64);
                Predicate::equal(Mem(code), Reg(SCRATCH))
            }
            Test::Parameters(count) => {
                self.load(SCRATCH, code);
                Predicate::unsigned(
                    Comparison::Equal,
                    Bits32,
                    Mem(Address::at(SCRATCH, PARAMETERS)),
                    Imm(count as i32),
                )
            }
        }
    }

    /// Compares with a short constant. The text comes before the length, since that tells most strings apart at once. What
    /// a rope has in its place does no harm.
    fn string_is(&mut self, string: Register, constant: CellId, differs: Label) -> Predicate {
        let text = self.graph.cells[constant].short_text().expect("only that stays a constant");
        let length = Mem(memory::word(string, layout::STRING_LENGTH));
        let has_length = |bytes: usize| {
            Predicate::unsigned(Comparison::Equal, Bits32, length, Imm(bytes as i32))
        };
        let mut last = !has_length(0);
        for (index, word) in padded_words(text.as_bytes()).enumerate() {
            // Each question shows that the string has the word which the next one reads.
            self.branch(!last, differs);
            if index > 0 {
                self.branch(!has_length(text.len()), differs);
            }
            let word = self.operand(Place::Unboxed(word));
            last = Predicate::equal(Mem(memory::word(string, layout::STRING_BYTES + index)), word);
        }
        if text.len() > 8 {
            return last;
        }
        if !text.is_empty() {
            self.branch(!last, differs);
        }
        has_length(text.len())
    }

    /// Compares flat strings a word at a time, last first: they are padded with zeros to whole words.
    pub(super) fn compare_strings(&mut self, a: Register, b: Register, early: Early) -> Predicate {
        const { assert!(ShapeId::STRING.bits() == 0) };
        // Either way ends with zero in the scratch register if they are equal.
        let (has_rope, done) = self.slow_path(|this, _| {
            let function = this.settings.helpers.strings_equal;
            this.emit(Instruction::ColdCall { function, arguments: [Reg(a), Reg(b)] });
            this.compute(Operator::Xor, SCRATCH, SCRATCH, Imm(Word::TRUE.bits() as i32));
        });
        let length = |string| memory::word(string, layout::STRING_LENGTH);
        self.branch(Predicate::equal(Reg(a), Reg(b)), early.passes);
        self.load_32(SCRATCH, length(a));
        self.branch(
            Predicate::unsigned(Comparison::NotEqual, Bits32, Reg(SCRATCH), Mem(length(b))),
            early.fails,
        );
        // No two symbols have the same text, and characters are symbols.
        let is_no_symbol = self.label();
        self.branch(!memory::has_flag(a, flag::SYMBOL), is_no_symbol);
        self.branch(memory::has_flag(b, flag::SYMBOL), early.fails);
        self.bind(is_no_symbol);
        self.load(SCRATCH, memory::word(a, 0));
        self.compute(Operator::Or, SCRATCH, SCRATCH, Mem(memory::word(b, 0)));
        self.branch(
            Predicate::unsigned(Comparison::NotEqual, Bits32, Reg(SCRATCH), Imm(0)),
            has_rope,
        );

        // A second register is borrowed for the offset. Its value waits in the float scratch register.
        let offset = members(GENERAL & !(1 << a | 1 << b)).next().expect("there are more than two");
        let word_before =
            |string| memory::word(string, layout::STRING_BYTES - 1).indexed(offset, 0);
        let (next_word, compared) = (self.label(), self.label());
        self.copy(FLOAT_SCRATCH, Place::Register(offset));
        self.load_32(offset, length(a));
        self.compute(Operator::Add, offset, offset, Imm(7));
        self.compute(Operator::And, offset, offset, Imm(!7));
        self.constant(SCRATCH, 0);
        self.branch(Predicate::equal(Reg(offset), Imm(0)), compared);
        self.bind(next_word);
        self.load(SCRATCH, word_before(a));
        self.compute(Operator::Xor, SCRATCH, SCRATCH, Mem(word_before(b)));
        self.branch(!Predicate::equal(Reg(SCRATCH), Imm(0)), compared);
        self.compute(Operator::Subtract, offset, offset, Imm(8));
        self.branch(!Predicate::equal(Reg(offset), Imm(0)), next_word);
        self.bind(compared);
        self.copy(offset, Place::Register(FLOAT_SCRATCH));
        self.bind(done);
        Predicate::equal(Reg(SCRATCH), Imm(0))
    }
}
