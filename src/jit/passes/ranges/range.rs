//! Ranges of integers, and what operations make of them.

use crate::heap::{Arithmetic, Comparison, PackedInt, Word, Wrapping};

/// Both ends are included. Of a word that may be no small integer, it says what holds if it is one.
#[derive(Clone, Copy)]
pub(super) struct Range(pub(super) i128, pub(super) i128);

pub(super) const ANY: Range = Range(Word::MIN_INT as i128, Word::MAX_INT as i128);
/// Of an unboxed integer.
pub(super) const ANY_64: Range = Range(i64::MIN as i128, i64::MAX as i128);
/// No vector is longer than the address space allows.
pub(super) const CAPACITY: Range = Range(0, 1 << 48);

impl Range {
    pub(super) fn meet(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }

    /// Like [`Self::meet`], but no end is left outside, where a further product could overflow.
    pub(super) fn clamp(self, Self(least, greatest): Self) -> Self {
        Self(self.0.clamp(least, greatest), self.1.clamp(least, greatest))
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn magnitude(self) -> i128 {
        self.0.abs().max(self.1.abs())
    }

    pub(super) fn has(self, int: i128) -> bool {
        (self.0..=self.1).contains(&int)
    }

    pub(super) fn is_within(self, other: Self) -> bool {
        other.has(self.0) && other.has(self.1)
    }

    /// All the integers that need no more bits than these do, which bitwise operations cannot leave.
    pub(super) fn in_whole_bits(self) -> Self {
        let power =
            (self.1.max(!self.0).max(0).cast_unsigned() + 1).next_power_of_two().cast_signed();
        Self(if self.0 < 0 { -power } else { 0 }, power - 1)
    }

    pub(super) fn signed(bits: u8) -> Self {
        Self(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    }

    pub(super) fn of_packed(packed: PackedInt) -> Self {
        let bits = 8 * packed.size.min(8);
        if packed.is_signed || bits == 64 { Self::signed(bits) } else { Self(0, (1 << bits) - 1) }
    }

    /// Whether each of these compares so with each of the others.
    pub(super) fn always(self, comparison: Comparison, other: Self) -> bool {
        match comparison {
            Comparison::Less => self.1 < other.0,
            Comparison::LessOrEqual => self.1 <= other.0,
            Comparison::Greater => self.0 > other.1,
            Comparison::GreaterOrEqual => self.0 >= other.1,
            Comparison::NotEqual => self.1 < other.0 || self.0 > other.1,
            Comparison::Equal => false,
        }
    }
}

/// The exact result's range, which may go beyond small integers.
#[deny(clippy::wildcard_enum_match_arm)]
pub(super) fn result(operation: Arithmetic, a: Range, b: Range) -> Range {
    let signed = |magnitude: i128, can_be_negative: bool| {
        Range(if can_be_negative { -magnitude } else { 0 }, magnitude)
    };
    match operation {
        Arithmetic::Add => Range(a.0 + b.0, a.1 + b.1),
        Arithmetic::Subtract => Range(a.0 - b.1, a.1 - b.0),
        Arithmetic::Multiply => {
            let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1].map(|it| Range(it, it));
            corners.into_iter().fold(corners[0], Range::join)
        }
        Arithmetic::Divide => signed(a.magnitude() / b.0.max(1), a.0 < 0 || b.0 < 0),
        Arithmetic::FloorDivide if a.0 >= 0 && b.0 >= 0 => Range(0, a.1 / b.0.max(1)),
        Arithmetic::FloorDivide => signed(a.magnitude(), true),
        Arithmetic::FloorModulo => Range((b.0 + 1).min(0), (b.1 - 1).max(0)),
        Arithmetic::Remainder => signed(a.magnitude().min(b.magnitude() - 1).max(0), a.0 < 0),
    }
}

/// The same for an operation on 64 bits, which does not go beyond those.
#[deny(clippy::wildcard_enum_match_arm)]
pub(super) fn wrapped(operation: Wrapping, a: Range, b: Range) -> Range {
    // An operand outside its domain has been refused, or else the code is dead.
    let (least, greatest) = operation.domain();
    let b = b.clamp(Range(least.into(), greatest.into()));
    let exact = match operation {
        Wrapping::Add => result(Arithmetic::Add, a, b),
        Wrapping::Subtract => result(Arithmetic::Subtract, a, b),
        Wrapping::Multiply => result(Arithmetic::Multiply, a, b),
        Wrapping::FloorDivide => result(Arithmetic::FloorDivide, a, b),
        Wrapping::FloorModulo => result(Arithmetic::FloorModulo, a, b),
        Wrapping::And if a.0 >= 0 || b.0 >= 0 => {
            let bound = |it: Range| if it.0 >= 0 { it.1 } else { ANY_64.1 };
            Range(0, bound(a).min(bound(b)))
        }
        Wrapping::And | Wrapping::Or | Wrapping::Xor => a.join(b).in_whole_bits(),
        Wrapping::ShiftLeft => result(Arithmetic::Multiply, a, Range(1 << b.0, 1 << b.1)),
        Wrapping::ShiftRight if a.0 >= 0 => Range(a.0 >> b.1, a.1 >> b.0),
        Wrapping::ShiftRight => Range(0, i128::from(u64::MAX) >> b.0),
    };
    if exact.is_within(ANY_64) { exact } else { ANY_64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_range_has_every_result() {
        let ends = [i64::MIN, -(1 << 32), -5, -1, 0, 1, 6, 63, 255, 1 << 32, 1 << 62, i64::MAX];
        let spans: Vec<_> = (0..ends.len())
            .flat_map(|low| (low..ends.len()).map(move |high| (low, high)))
            .map(|(low, high)| (Range(ends[low].into(), ends[high].into()), &ends[low..=high]))
            .collect();
        let divisions = [Wrapping::FloorDivide, Wrapping::FloorModulo];
        for operation in Wrapping::QUICK.into_iter().chain(divisions) {
            for (&(a, firsts), &(b, seconds)) in
                spans.iter().flat_map(|a| spans.iter().map(move |b| (a, b)))
            {
                let range = wrapped(operation, a, b);
                for (&x, &y) in firsts.iter().flat_map(|x| seconds.iter().map(move |y| (x, y))) {
                    let result = operation.apply(x, y);
                    assert!(result.is_none_or(|it| range.has(it.into())), "{operation:?} {x} {y}");
                }
            }
        }
    }
}
