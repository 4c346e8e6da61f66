//! Small integers, big integers and floats: their cells, and the one meaning of arithmetic and
//! comparisons that all tiers share.

#![deny(clippy::wildcard_enum_match_arm)]

use dashu_int::ops::DivRem;
use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Add;

use dashu_int::IBig;

use crate::heap::{CellRef, Heap, ShapeId, Word, layout};

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Arithmetic {
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`; on integers it truncates toward zero.
    Divide,
    /// What is left by a division that truncates toward zero.
    Remainder,
    /// What is left by a division that rounds down. It has the divisor's sign, as `%` has in Lua and Python.
    FloorModulo,
    /// A division that rounds down, as `//` does in Lua and Python.
    FloorDivide,
}

/// A comparison of two numbers. With NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `a == b`
    Equal,
    /// `a != b`
    NotEqual,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
}

/// How an [`Arithmetic`] is computed, which decides its guards, its registers and its cost.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ArithmeticClass {
    Sum,
    Product,
    /// On integers it needs a divisor that is not zero.
    Division,
}

impl Arithmetic {
    pub(crate) fn class(self) -> ArithmeticClass {
        match self {
            Self::Add | Self::Subtract => ArithmeticClass::Sum,
            Self::Multiply => ArithmeticClass::Product,
            Self::Divide | Self::Remainder | Self::FloorModulo | Self::FloorDivide => {
                ArithmeticClass::Division
            }
        }
    }

    pub(crate) fn divides(self) -> bool {
        self.class() == ArithmeticClass::Division
    }

    /// Whether two small integers can give a result that is not small.
    pub(crate) fn can_overflow(self) -> bool {
        match self {
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::FloorDivide => true,
            Self::Remainder | Self::FloorModulo => false,
        }
    }

    /// On two small integers. `None` if the result is not small, or the divisor zero.
    #[inline(always)]
    pub(crate) fn on_ints(self, a: Word, b: Word) -> Option<Word> {
        let (a, b) = (a.bits() as i64, b.bits() as i64);
        let doubled = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b >> 1),
            Self::Divide => a.checked_div(b)?.checked_mul(2),
            Self::Remainder => a.checked_rem(b),
            Self::FloorModulo => a.checked_rem(b).map(|rest| with_sign_of(b, rest)),
            Self::FloorDivide => {
                (a.checked_div(b)? - i64::from(was_rounded_up(&b, &(a % b)))).checked_mul(2)
            }
        };
        doubled.map(Word::from_doubled)
    }

    /// The result for two floats.
    #[inline(always)]
    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => float_remainder(a, b),
            Self::FloorModulo => with_sign_of(b, float_remainder(a, b)),
            Self::FloorDivide => (a / b).floor(),
        }
    }

    /// `None` if the divisor is zero.
    pub(crate) fn on_big_ints(self, a: &IBig, b: &IBig) -> Option<IBig> {
        match self {
            Self::Add => Some(a + b),
            Self::Subtract => Some(a - b),
            Self::Multiply => Some(a * b),
            Self::Divide => (!b.is_zero()).then(|| a / b),
            Self::Remainder => (!b.is_zero()).then(|| a % b),
            Self::FloorModulo => (!b.is_zero()).then(|| with_sign_of(b.clone(), a % b)),
            Self::FloorDivide => (!b.is_zero()).then(|| {
                let (quotient, rest) = a.div_rem(b);
                &quotient - u8::from(was_rounded_up(b, &rest))
            }),
        }
    }
}

/// Exactly `a % b`, which the library works out bit by bit.
#[inline]
fn float_remainder(a: f64, b: f64) -> f64 {
    let (dividend, divisor) = (a.abs(), b.abs());
    let quotient = dividend / divisor;
    if !(quotient < (1_u64 << 52) as f64 && divisor.is_finite()) {
        return a % b;
    }
    // The rounded quotient is one too large at most, and a fused multiplication rounds nothing away.
    let rest = (-(quotient as i64 as f64)).mul_add(divisor, dividend);
    (if rest < 0.0 { rest + divisor } else { rest }).copysign(a)
}

/// Turns the remainder of a division toward zero into that of one that rounds down.
#[inline(always)]
fn with_sign_of<T: Default + PartialOrd + Add<Output = T>>(divisor: T, rest: T) -> T {
    if was_rounded_up(&divisor, &rest) { rest + divisor } else { rest }
}

/// Whether a division toward zero that left `rest` went up.
#[inline(always)]
fn was_rounded_up<T: Default + PartialOrd>(divisor: &T, rest: &T) -> bool {
    let zero = T::default();
    *rest != zero && (*rest < zero) != (*divisor < zero)
}

impl Comparison {
    /// Whether the comparison holds for two values that are ordered so.
    pub(crate) fn holds_for(self, ordering: Ordering) -> bool {
        self.holds(ordering, Ordering::Equal)
    }

    /// The same comparison with its operands swapped.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }

    /// For integers: this comparison if `holds`, and otherwise its opposite.
    pub(crate) fn when(self, holds: bool) -> Self {
        match self {
            same if holds => same,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
        }
    }

    #[inline(always)]
    pub(crate) fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterOrEqual => a >= b,
        }
    }
}

impl Word {
    #[inline]
    pub(crate) fn as_float(self) -> Option<f64> {
        self.as_immediate_float().or_else(|| {
            // SAFETY: the shape says what the cell holds.
            Some(unsafe { self.as_cell_of(ShapeId::FLOAT)?.place::<f64>(layout::PAYLOAD).read() })
        })
    }

    /// From here on, integers of either sign may have no float of their own.
    pub(crate) const EXACT_BOUND: u64 = 1 << f64::MANTISSA_DIGITS;

    /// The float of a small integer, below that bound.
    #[inline]
    pub(crate) fn as_exact_float(self) -> Option<f64> {
        self.as_int().filter(|int| int.unsigned_abs() < Self::EXACT_BOUND).map(|int| int as f64)
    }

    /// An integer that fits 64 bits, small or not.
    #[inline]
    pub(crate) fn as_int64(self) -> Option<i64> {
        self.as_int().or_else(|| {
            // SAFETY: the shape says what the cell holds.
            Some(unsafe {
                self.as_cell_of(ShapeId::WIDE_INT)?.place::<i64>(layout::PAYLOAD).read()
            })
        })
    }

    /// An integer that does not fit 64 bits. The reference is good until the next safepoint.
    pub(crate) fn as_huge_int<'a>(self) -> Option<&'a IBig> {
        // SAFETY: the shape says what the cell holds, and it is immutable.
        Some(unsafe { &*self.as_cell_of(ShapeId::BIG_INT)?.place::<IBig>(layout::PAYLOAD) })
    }

    /// An integer of any size. The reference is good until the next safepoint.
    pub(crate) fn as_integer<'a>(self) -> Option<Cow<'a, IBig>> {
        match self.as_int64() {
            Some(int) => Some(Cow::Owned(int.into())),
            None => self.as_huge_int().map(Cow::Borrowed),
        }
    }
}

pub(in crate::heap) fn owned_bytes(integer: &IBig) -> usize {
    // dashu allocates an eighth more than it needs, and the allocator adds a header.
    let digits = size_of_val(integer.as_sign_words().1);
    if digits <= size_of::<u128>() { 0 } else { digits + digits / 8 + 32 }
}

impl Heap {
    #[inline]
    pub(crate) fn float(&mut self, value: f64) -> Word {
        Word::immediate_float(value).unwrap_or_else(|| self.boxed_float(value))
    }

    #[cold]
    fn boxed_float(&mut self, value: f64) -> Word {
        let cell = self.allocate(CellRef::header(ShapeId::FLOAT, 0, 0), 2);
        // SAFETY: the cell is new and has this word.
        unsafe { cell.place::<f64>(layout::PAYLOAD).write(value) };
        cell.word()
    }

    #[inline]
    pub(crate) fn int(&mut self, value: i64) -> Word {
        Word::int(value).unwrap_or_else(|| self.wide_int(value))
    }

    #[inline(never)]
    fn wide_int(&mut self, value: i64) -> Word {
        let cell = self.allocate(CellRef::header(ShapeId::WIDE_INT, 0, 0), 2);
        // SAFETY: the cell is new and has this word.
        unsafe { cell.place::<i64>(layout::PAYLOAD).write(value) };
        cell.word()
    }

    /// An integer always has the smallest form that holds it.
    pub(crate) fn integer(&mut self, value: IBig) -> Word {
        match i64::try_from(&value) {
            Ok(int) => self.int(int),
            Err(_) => self.allocate_owner(ShapeId::BIG_INT, value).word(),
        }
    }
}

#[cfg(test)]
mod remainder_tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_remainder_of_floats_is_the_library_s(
            divisor in prop::num::f64::ANY,
            times in -(1_i64 << 54)..1 << 54,
            shift in 0..54,
            nudge in -2_i64..3,
        ) {
            let near_multiple = (divisor * (times >> shift) as f64).to_bits().wrapping_add_signed(nudge);
            let dividend = f64::from_bits(near_multiple);
            let (own, expected) = (super::float_remainder(dividend, divisor), dividend % divisor);
            prop_assert!(own.to_bits() == expected.to_bits() || own.is_nan() && expected.is_nan());
        }
    }
}
