//! Tests of the kind and the shape of a value.

use super::{Lowering, memory};
use crate::heap::{Comparison, Kinds, ShapeId, ShapeSet, Word, layout};
use crate::jit::cpu::SCRATCH;
use crate::jit::machine::Operand::{Imm, Mem, Reg};
use crate::jit::machine::Width::Bits32;
use crate::jit::machine::{Address, Label, Operator, Predicate, Question, Register};

/// Where the code for a check jumps if it knows the answer before its last question.
#[derive(Clone, Copy)]
pub(super) struct Early {
    pub(super) passes: Label,
    pub(super) fails: Label,
}

impl Early {
    /// These labels if `holds`, and otherwise those for the opposite check.
    fn when(self, holds: bool) -> Self {
        if holds { self } else { Self { passes: self.fails, fails: self.passes } }
    }
}

/// Compares the number of a cell's shape with that of `shape`.
pub(super) fn shape_is(comparison: Comparison, cell: Register, shape: ShapeId) -> Predicate {
    header_is(comparison, memory::word(cell, 0), shape)
}

pub(super) fn header_is(comparison: Comparison, header: Address, shape: ShapeId) -> Predicate {
    Predicate::unsigned(comparison, Bits32, Mem(header), Imm(shape.bits() as i32))
}

fn scratch_is(comparison: Comparison, number: u32) -> Predicate {
    Predicate::unsigned(comparison, Bits32, Reg(SCRATCH), Imm(number as i32))
}

impl Lowering<'_, '_> {
    /// Returns the place of the cell's header, which may be in the scratch register. With no offset, some processors
    /// can fuse a comparison of it with its jump.
    pub(super) fn jump_unless_cell(
        &mut self,
        value: Register,
        known: Kinds,
        label: Label,
    ) -> Address {
        if known.is_within(Kinds::POINTERS - Kinds::FLOAT) {
            return memory::word(value, 0);
        }
        self.compute(Operator::Subtract, SCRATCH, value, Imm(1));
        self.branch(!Predicate::is_clear(Reg(SCRATCH), 7), label);
        Address::at(SCRATCH, 0)
    }

    /// Loads the number in a box of this shape. Without a label for other values, the word must be one.
    pub(super) fn open_box(
        &mut self,
        word: Register,
        shape: ShapeId,
        output: Register,
        other: Option<Label>,
    ) {
        if let Some(other) = other {
            self.jump_unless_cell(word, Kinds::ALL, other);
            self.branch(shape_is(Comparison::NotEqual, word, shape), other);
        }
        self.load(output, memory::word(word, layout::PAYLOAD));
    }

    pub(super) fn check_shapes(
        &mut self,
        value: Register,
        known: Kinds,
        ShapeSet { first, bits }: ShapeSet,
        fails: Label,
    ) -> Predicate {
        self.jump_unless_cell(value, known, fails);
        self.load_32(SCRATCH, memory::word(value, 0));
        self.compute(Operator::Subtract, SCRATCH, SCRATCH, Imm(first as i32));
        let span = u64::BITS - bits.leading_zeros();
        if span - bits.count_ones() > 2 {
            self.branch(scratch_is(Comparison::GreaterOrEqual, span), fails);
            return Question::BitIsSet(bits, SCRATCH).holds();
        }
        for gap in (0..span).filter(|gap| bits >> gap & 1 == 0) {
            self.branch(scratch_is(Comparison::Equal, gap), fails);
        }
        scratch_is(Comparison::Less, span)
    }

    /// Tests for the kinds of whichever side has fewer, one group after the other.
    pub(super) fn check_kinds(
        &mut self,
        value: Register,
        known: Kinds,
        wanted: Kinds,
        early: Early,
    ) -> Predicate {
        if wanted == Kinds::INT64 && self.graph.has_wide_ints {
            return self.check_int64(value, early.fails);
        }
        let groups = |kinds: Kinds| {
            let cells = Kinds::POINTERS - Kinds::FLOAT;
            let groups = [Kinds::INT, Kinds::NULL, Kinds::BOOL, Kinds::HOLE, Kinds::FLOAT, cells];
            groups.map(|group| kinds & group).into_iter().filter(|&group| group != Kinds::NONE)
        };
        let is_direct = known - wanted != Kinds::INT
            && groups(known & wanted).count() <= groups(known - wanted).count();
        let sought = if is_direct { known & wanted } else { known - wanted };
        let early = early.when(is_direct);
        let is_word =
            |register, word: Word| Predicate::equal(Reg(register), Imm(word.bits() as i32));
        let mut last = None;
        for group in groups(sought) {
            if let Some(is_in_earlier_group) = last {
                self.branch(is_in_earlier_group, early.passes);
            }
            last = Some(match group {
                Kinds::INT => Predicate::is_clear(Reg(value), 1),
                Kinds::NULL => is_word(value, Word::NULL),
                Kinds::HOLE => is_word(value, Word::HOLE),
                Kinds::BOOL => {
                    let difference = Imm((Word::TRUE.bits() ^ Word::FALSE.bits()) as i32);
                    self.compute(Operator::Or, SCRATCH, value, difference);
                    is_word(SCRATCH, Word::TRUE)
                }
                Kinds::FLOAT => self.check_float(value, early.passes),
                cells => self.check_cell(value, known, cells, early),
            });
        }
        last.unwrap_or(!Predicate::equal(Reg(value), Reg(value))).when(is_direct)
    }

    /// Immediate floats, the usual ones, stay in line.
    fn check_float(&mut self, value: Register, is_boxed: Label) -> Predicate {
        let (other, back) = self.slow_path(|this, _| {
            let is_no_float = this.label();
            this.jump_unless_cell(value, Kinds::ALL, is_no_float);
            this.branch(shape_is(Comparison::Equal, value, ShapeId::FLOAT), is_boxed);
            this.bind(is_no_float);
            this.is_immediate_float(value);
        });
        let is_immediate = self.is_immediate_float(value);
        self.branch(!is_immediate, other);
        self.bind(back);
        is_immediate
    }

    /// This is the last group, so what is not in it fails.
    fn check_cell(
        &mut self,
        value: Register,
        known: Kinds,
        wanted: Kinds,
        early: Early,
    ) -> Predicate {
        // All objects share the last bit.
        let last = ShapeId::PLAIN.bits();
        let shapes = (0..=last)
            .filter(|&shape| wanted.intersects(Kinds::of_shape(ShapeId::from_bits(shape))));
        let mask = shapes.fold(0_u32, |mask, shape| mask | 1 << shape);
        let highest = ShapeId::from_bits(mask.ilog2());
        let header = self.jump_unless_cell(value, known, early.fails);
        if wanted == Kinds::OBJECT {
            header_is(Comparison::GreaterOrEqual, header, highest)
        } else if mask.is_power_of_two() {
            header_is(Comparison::Equal, header, highest)
        } else if (mask + 1).is_power_of_two() && !wanted.intersects(Kinds::OBJECT) {
            header_is(Comparison::LessOrEqual, header, highest)
        } else {
            self.load_32(SCRATCH, memory::word(value, 0));
            let if_object = early.when(wanted.intersects(Kinds::OBJECT)).passes;
            self.branch(scratch_is(Comparison::GreaterOrEqual, last), if_object);
            Question::BitIsSet(mask.into(), SCRATCH).holds()
        }
    }
}
