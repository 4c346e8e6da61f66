//! Operations on integers of 64 bits, and the one meaning that they have in all tiers.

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
    pub(crate) const BITWISE: [Self; 5] =
        [Self::And, Self::Or, Self::Xor, Self::ShiftLeft, Self::ShiftRight];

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

    pub(crate) fn divides(self) -> bool {
        matches!(self, Self::FloorDivide | Self::FloorModulo)
    }

    /// The result, or `None` if the operation does not take `b`.
    #[inline(always)]
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let (least, greatest) = self.domain();
        (least..=greatest).contains(&b).then(|| match self {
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
