//! Operations on integers of 64 bits, and the one meaning that they have in all tiers.

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::Relaxed;

use crate::heap::{CellRef, Heap, ShapeId, Word, layout};

/// An operation on two integers of 64 bits, whose result wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrapping {
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// A division that rounds down. The divisor must be positive.
    FloorDivide,
    /// What that division leaves. The divisor must be positive.
    FloorModulo,
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits that just one has.
    Xor,
    /// The count must be from 0 to 63.
    ShiftLeft,
    /// Zeros come in at the top. The count must be from 0 to 63.
    ShiftRight,
}

impl Wrapping {
    /// All that need no division.
    pub(crate) const QUICK: [Self; 8] = [
        Self::And,
        Self::Or,
        Self::Xor,
        Self::ShiftLeft,
        Self::ShiftRight,
        Self::Add,
        Self::Subtract,
        Self::Multiply,
    ];

    /// The least and the greatest second operand that it takes.
    #[inline(always)]
    pub(crate) fn domain(self) -> (i64, i64) {
        match self {
            Self::FloorDivide | Self::FloorModulo => (1, i64::MAX),
            Self::ShiftLeft | Self::ShiftRight => (0, 63),
            Self::Add | Self::Subtract | Self::Multiply | Self::And | Self::Or | Self::Xor => {
                (i64::MIN, i64::MAX)
            }
        }
    }

    /// Whether it works on each bit alone, and so keeps small integers small.
    pub(crate) fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    /// Whether it is the same as `Or` on operands that have no bit in common, such as the halves of a rotation.
    #[cfg(compiler)]
    pub(crate) fn joins_bits(self) -> bool {
        matches!(self, Self::Or | Self::Xor | Self::Add)
    }

    /// Whether the operands of a chain of it can be taken in any order.
    #[cfg(compiler)]
    pub(crate) fn is_associative(self) -> bool {
        self == Self::Add || self.is_bitwise()
    }

    /// The second operand with which it gives the first.
    #[cfg(compiler)]
    pub(crate) fn identity(self) -> Option<i64> {
        match self {
            Self::Add
            | Self::Subtract
            | Self::Or
            | Self::Xor
            | Self::ShiftLeft
            | Self::ShiftRight => Some(0),
            Self::Multiply | Self::FloorDivide => Some(1),
            Self::And => Some(!0),
            Self::FloorModulo => None,
        }
    }

    pub(crate) fn divides(self) -> bool {
        matches!(self, Self::FloorDivide | Self::FloorModulo)
    }

    /// The result, or `None` if the operation does not take `b`.
    #[inline(always)]
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let (least, greatest) = self.domain();
        // `bool::then` would not be inlined in the interpreter.
        (least..=greatest).contains(&b).then_some(())?;
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::FloorDivide => a.div_euclid(b),
            Self::FloorModulo => a.rem_euclid(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => (a.cast_unsigned() >> b).cast_signed(),
        })
    }
}

impl Heap {
    /// `None` if an operand is no integer of 64 bits, or the operation does not take it, or the nursery is full.
    /// The bits of a hash make an integer small or wide at random, so this does not branch on that.
    #[inline(never)]
    pub(crate) fn apply_wrapping(&mut self, operation: Wrapping, a: Word, b: Word) -> Option<Word> {
        let result = operation.apply(int64_of(a)?, int64_of(b)?)?;
        let (top, small) = (self.free_words(2)?, Word::from_doubled(result.wrapping_mul(2)));
        let is_small = small.as_int() == Some(result);
        // SAFETY: the nursery has these two words, and gives them up if the cell is to be used.
        let wide = unsafe {
            top.write(CellRef::header(ShapeId::WIDE_INT, 0, 0));
            top.add(layout::PAYLOAD).write(result.cast_unsigned());
            CellRef::at(top.expose_provenance()).word()
        };
        self.control.nursery_top.store(top.addr() + select_unpredictable(is_small, 0, 16), Relaxed);
        Some(select_unpredictable(is_small, small, wide))
    }
}

#[inline(always)]
fn int64_of(word: Word) -> Option<i64> {
    #[repr(align(8))]
    struct Aligned([u64; 2]);
    static STAND_IN: Aligned = Aligned([CellRef::header(ShapeId::WIDE_INT, 0, 0), 0]);
    // SAFETY: it is laid out as a wide integer, and is only read here.
    let stand_in = unsafe { CellRef::at(STAND_IN.0.as_ptr().expose_provenance()) }.word();
    let cell = select_unpredictable(word.is_int(), stand_in, word).as_cell_of(ShapeId::WIDE_INT)?;
    // SAFETY: a wide integer has this word.
    let wide = unsafe { cell.place::<i64>(layout::PAYLOAD).read() };
    Some(select_unpredictable(word.is_int(), word.bits().cast_signed() >> 1, wide))
}
