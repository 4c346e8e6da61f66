//! The value word.
//!
//! | Low bits | Meaning |
//! |---|---|
//! | `..0` | 63-bit integer, shifted left once: machine code adds and checks overflow |
//! | `.11` | float, biased and rotated so that two exponent bits form the tag |
//! | `001` | pointer to a heap cell, plus one |
//! | `101` | null, a boolean or a marker |
//!
//! Floats tag themselves when they are zero, tiny, huge, infinite, NaN, or between 2^-127 and
//! 2^129 in magnitude. The rest are boxed.

use std::fmt;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Word(u64);

impl Word {
    pub(crate) const NULL: Self = Self(0b000_101);
    pub(crate) const FALSE: Self = Self(0b001_101);
    pub(crate) const TRUE: Self = Self(0b011_101);
    /// An unassigned variable or an absent element. Guests never see it.
    pub(crate) const HOLE: Self = Self(0b100_101);
    /// Returned in place of a value: an error is pending.
    pub(crate) const FAILED: Self = Self(0b101_101);
    /// Returned by machine code in place of a value: it has left frames for the interpreter.
    pub(crate) const RESUME: Self = Self(0b110_101);

    pub(crate) const MIN_INT: i64 = i64::MIN >> 1;
    pub(crate) const MAX_INT: i64 = i64::MAX >> 1;
    /// A float that tags itself is biased and rotated, which leaves the tag's bits clear.
    pub(crate) const FLOAT_BIAS: u64 = 1 << 59;
    pub(crate) const FLOAT_TAG: u64 = 3;
    pub(crate) const FLOAT_ROTATION: u32 = 4;
    /// The bias and the tag as one number, which is added before the rotation.
    pub(crate) const FLOAT_EXCESS: u64 =
        Self::FLOAT_BIAS + Self::FLOAT_TAG.rotate_right(Self::FLOAT_ROTATION);

    #[inline]
    pub(crate) const fn bits(self) -> u64 {
        self.0
    }

    /// # Safety
    /// `bits` must be those of a valid word.
    #[inline]
    pub(crate) const unsafe fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Copies words that were just stored one by one. A wider load would wait for those stores.
    #[inline(always)]
    pub(crate) fn load_each<const N: usize>(words: &[Self; N]) -> [Self; N] {
        // SAFETY: a reference can be read. Volatile only so that the loads are not merged.
        words.each_ref().map(|word| unsafe { std::ptr::read_volatile(word) })
    }

    #[inline]
    pub(crate) const fn bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    #[inline]
    pub(crate) const fn int(value: i64) -> Option<Self> {
        if Self::MIN_INT <= value && value <= Self::MAX_INT {
            Some(Self((value << 1) as u64))
        } else {
            None
        }
    }

    #[inline]
    pub(crate) const fn small(value: i32) -> Self {
        Self(((value as i64) << 1) as u64)
    }

    /// The integer that is half of `doubled`, rounded down.
    #[inline]
    pub(crate) const fn from_doubled(doubled: i64) -> Self {
        Self(doubled as u64 & !1)
    }

    /// For the length of something in memory.
    #[inline]
    pub(crate) const fn from_length(length: usize) -> Self {
        Self((length as u64) << 1)
    }

    /// The small integer that equals the float.
    #[inline]
    pub(crate) fn exactly(float: f64) -> Option<Self> {
        Self::int(float as i64).filter(|_| float as i64 as f64 == float)
    }

    /// The float as an immediate, if it can tag itself.
    #[inline]
    pub(crate) const fn immediate_float(value: f64) -> Option<Self> {
        let bits = value.to_bits().wrapping_add(Self::FLOAT_BIAS).rotate_left(Self::FLOAT_ROTATION);
        if bits & Self::FLOAT_TAG == 0 { Some(Self(bits + Self::FLOAT_TAG)) } else { None }
    }

    #[inline]
    pub(crate) const fn is_int(self) -> bool {
        self.0 & 1 == 0
    }

    #[inline]
    pub(crate) const fn is_pointer(self) -> bool {
        self.0 & 7 == 1
    }

    /// With no branch and no comparison of whole words, so that it is vectorized.
    #[inline]
    pub(crate) fn any_is_pointer(words: &[Self]) -> bool {
        words.iter().fold(0, |any, &Self(bits)| any | bits & !(bits >> 1 | bits >> 2)) & 1 == 1
    }

    /// Whether a condition takes its first branch: everything but `false` and null does.
    #[inline]
    pub(crate) const fn is_truthy(self) -> bool {
        self.0 | (Self::NULL.0 ^ Self::FALSE.0) != Self::FALSE.0
    }

    #[inline]
    pub(crate) const fn as_int(self) -> Option<i64> {
        if self.is_int() { Some(self.0 as i64 >> 1) } else { None }
    }

    #[inline]
    pub(crate) const fn as_bool(self) -> Option<bool> {
        match self {
            Self::TRUE => Some(true),
            Self::FALSE => Some(false),
            _ => None,
        }
    }

    #[inline]
    pub(crate) const fn as_immediate_float(self) -> Option<f64> {
        let untagged = self.0.wrapping_sub(Self::FLOAT_TAG);
        if untagged & Self::FLOAT_TAG != 0 {
            return None;
        }
        let bits = untagged.rotate_right(Self::FLOAT_ROTATION).wrapping_sub(Self::FLOAT_BIAS);
        Some(f64::from_bits(bits))
    }

    /// `None` for the hole.
    #[inline]
    pub(crate) fn present(self) -> Option<Self> {
        (self != Self::HOLE).then_some(self)
    }
}

/// Prints no address, so that dumps are stable.
impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(int) = self.as_int64() {
            write!(f, "{int}")
        } else if let Some(float) = self.as_float() {
            write!(f, "{float:?}")
        } else if let Some(bool) = self.as_bool() {
            write!(f, "{bool}")
        } else if let Some(text) = self.as_string().and_then(|string| string.flat_text()) {
            write!(f, "{text:?}")
        } else if *self == Self::NULL {
            f.write_str("null")
        } else {
            write!(f, "<{:?}>", self.kinds())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Word;

    #[test]
    fn everyday_floats_tag_themselves_and_keep_their_bits() {
        for float in [0.0, -0.0, 1.0, -2.5, 1e-38, 6e38, f64::INFINITY, f64::NAN, f64::MAX, 5e-324]
        {
            let back = Word::immediate_float(float).and_then(Word::as_immediate_float);
            assert_eq!(back.map(f64::to_bits), Some(float.to_bits()));
        }
        assert_eq!(Word::immediate_float(1e100), None);
        assert_eq!(Word::immediate_float(-1e-100), None);
    }

    #[test]
    fn integers_have_63_bits() {
        assert_eq!(Word::int(Word::MAX_INT).and_then(Word::as_int), Some((1 << 62) - 1));
        assert_eq!(Word::int(Word::MIN_INT).and_then(Word::as_int), Some(-(1 << 62)));
        assert_eq!(Word::int(1 << 62), None);
    }

    #[test]
    fn only_a_pointer_counts_as_one_among_many() {
        let others = [0, 2, 3, 4, 5, 6, 7].map(|tag| Word(!7 | tag));
        assert!(!Word::any_is_pointer(&others));
        for place in 0..others.len() {
            let mut words = others;
            words[place] = Word(0x1001);
            assert!(Word::any_is_pointer(&words));
        }
    }

    #[test]
    fn only_false_and_null_are_falsy() {
        assert!(!Word::FALSE.is_truthy() && !Word::NULL.is_truthy());
        assert!(Word::TRUE.is_truthy() && Word::small(0).is_truthy());
    }
}
