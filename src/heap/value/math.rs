//! Functions of floats, and the one meaning that they have in all tiers.

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// A function of one or two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Math {
    /// `-x`, which differs from `0 - x` for zeros.
    Negate,
    /// `x` without its sign.
    Absolute,
    /// The greatest whole number that is at most `x`.
    Floor,
    /// The least whole number that is at least `x`.
    Ceiling,
    /// The square root.
    SquareRoot,
    /// `e` to the power `x`.
    Exponential,
    /// The natural logarithm.
    Logarithm,
    /// The logarithm to the base 2.
    BinaryLogarithm,
    /// The logarithm to the base 10.
    DecimalLogarithm,
    /// Of radians.
    Sine,
    /// Of radians.
    Cosine,
    /// Of radians.
    Tangent,
    /// In radians.
    ArcSine,
    /// In radians.
    ArcCosine,
    /// The angle of the point whose height is the first input, and whose width is the second.
    ArcTangent,
    /// The first input to the power of the second. A square is the product.
    Power,
}

impl Math {
    /// How many inputs it takes.
    pub fn arity(self) -> usize {
        if matches!(self, Self::ArcTangent | Self::Power) { 2 } else { 1 }
    }

    /// The result. A function of one input ignores `b`.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Negate => -a,
            Self::Absolute => a.abs(),
            Self::Floor => a.floor(),
            Self::Ceiling => a.ceil(),
            Self::SquareRoot => a.sqrt(),
            Self::Exponential => a.exp(),
            Self::Logarithm => a.ln(),
            Self::BinaryLogarithm => a.log2(),
            Self::DecimalLogarithm => a.log10(),
            Self::Sine => a.sin(),
            Self::Cosine => a.cos(),
            Self::Tangent => a.tan(),
            Self::ArcSine => a.asin(),
            Self::ArcCosine => a.acos(),
            Self::ArcTangent => a.atan2(b),
            Self::Power if b == 2.0 => a * a,
            Self::Power if b == 0.5 => clear_root(a).unwrap_or_else(|| power(a, b)),
            Self::Power => exact_power(a, b).unwrap_or_else(|| power(a, b)),
        }
    }
}

/// Inlined, it would be computed whether or not it is needed.
#[inline(never)]
fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

/// The whole powers that need no rounding, and that programs use for signs, bits, bytes and digits.
#[inline]
fn exact_power(base: f64, exponent: f64) -> Option<f64> {
    const BIAS: i64 = f64::MAX_EXP as i64 - 1;
    const TENS: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
        1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
    ];
    let is_power_of_two = base.to_bits().trailing_zeros() >= FRACTION_BITS && base.is_normal();
    (is_power_of_two || base == 10.0).then_some(())?;
    let whole = Some(exponent as i32).filter(|&whole| f64::from(whole) == exponent)?;
    if !is_power_of_two {
        return TENS.get(usize::try_from(whole).ok()?).copied();
    }
    let shift = ((base.abs().to_bits() >> FRACTION_BITS) as i64 - BIAS) * i64::from(whole);
    let sign = base.to_bits() & (whole as u64) << 63;
    let is_normal = (1 - BIAS..=BIAS).contains(&shift);
    is_normal.then(|| f64::from_bits(sign | ((shift + BIAS) as u64) << FRACTION_BITS))
}

/// The square root, unless it lies almost halfway between two floats. The library's power is off by up to 0.54 of their
/// distance, so only there might it give the other one.
#[inline]
fn clear_root(base: f64) -> Option<f64> {
    (base.is_normal() && base > 0.0).then_some(())?;
    let significand = |float: f64| float.to_bits() % (1 << FRACTION_BITS) + (1 << FRACTION_BITS);
    let (root, has_odd_exponent) = (base.sqrt(), base.to_bits() >> FRACTION_BITS & 1 == 0);
    let whole = significand(root);
    // The two agree in their high bits. Halfway, they would differ by `whole`.
    let square = significand(base) << (FRACTION_BITS + u32::from(has_odd_exponent));
    let rest = square.wrapping_sub(whole.wrapping_mul(whole)).cast_signed().unsigned_abs();
    (rest < whole - whole / 10).then_some(root)
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::Math;

    #[test]
    fn exact_powers_are_those_of_the_library() {
        let bases = [2.0, 256.0, 0.5, 1.0, 10.0, 3.0, 0.0, f64::MIN_POSITIVE, f64::INFINITY];
        let halves = (-2200..2200).map(|halves| f64::from(halves) / 2.0);
        for exponent in halves.chain([1e10, -1e10, -0.0, i32::MAX.into(), i32::MIN.into()]) {
            for base in bases.into_iter().flat_map(|base| [base, -base]) {
                let expected = black_box(base).powf(exponent);
                let own = super::exact_power(base, exponent).unwrap_or(expected);
                assert_eq!(own.to_bits(), expected.to_bits(), "{base} ^ {exponent}");
            }
        }
        assert_eq!(super::exact_power(-1.0, 7.0), Some(-1.0));
        assert_eq!(super::exact_power(10.0, 22.0), Some(1e22));
    }

    #[test]
    fn roots_are_those_of_the_library() {
        let odd = [0.0, -0.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::MIN_POSITIVE / 3.0];
        let squares = [0.25, 1.0, 2.0, 4.0, 9.0].map(|it: f64| [it.next_down(), it, it.next_up()]);
        let spread =
            (0..500_000_u64).map(|n| f64::from_bits(n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 1));
        let mut clear = 0;
        for base in spread.chain(odd).chain(squares.into_iter().flatten()) {
            let (own, expected) = (Math::Power.apply(base, 0.5), base.powf(black_box(0.5)));
            assert!(
                own.to_bits() == expected.to_bits() || own.is_nan() && expected.is_nan(),
                "{base:e}"
            );
            clear += usize::from(super::clear_root(base).is_some());
        }
        assert!(clear > 440_000, "{clear}");
    }
}
