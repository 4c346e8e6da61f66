//! A vector register of 64-bit lanes, in the two widths that processors have.

use std::arch::x86_64::*;

use crate::heap::{Arithmetic, Word};

const ROTATION: i32 = Word::FLOAT_ROTATION as i32;

/// Each lane is a word or the bits of a float. All methods are unsafe because the processor must have the
/// type's instructions.
pub(super) trait Lanes: Copy {
    const COUNT: usize = size_of::<Self>() / size_of::<Word>();

    unsafe fn splat(bits: u64) -> Self;
    unsafe fn and(self, other: Self) -> Self;
    unsafe fn wrapping_add(self, other: Self) -> Self;
    /// By [`Word::FLOAT_ROTATION`].
    unsafe fn rotate_left(self) -> Self;
    unsafe fn rotate_right(self) -> Self;
    /// On floats. The operator is one of the four basic ones.
    unsafe fn apply(self, operator: Arithmetic, other: Self) -> Self;
    /// Clears each lane in which `a` or `b` is NaN.
    unsafe fn clear_unordered(self, a: Self, b: Self) -> Self;
    /// Whether every lane has all these bits.
    unsafe fn all_have(self, bits: u64) -> bool;
}

/// Gives each method its one expression.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)*) => {
        $(
            #[inline(always)]
            unsafe fn $name($($parameters)*) -> $result {
                // SAFETY: the caller knows that the processor has these instructions.
                unsafe { $body }
            }
        )*
    };
}

/// AVX2.
impl Lanes for __m256i {
    methods! {
        fn splat(bits: u64) -> Self = _mm256_set1_epi64x(bits.cast_signed());
        fn and(self, other: Self) -> Self = _mm256_and_si256(self, other);
        fn wrapping_add(self, other: Self) -> Self = _mm256_add_epi64(self, other);
        fn rotate_left(self) -> Self =
            _mm256_or_si256(_mm256_slli_epi64(self, ROTATION), _mm256_srli_epi64(self, 64 - ROTATION));
        fn rotate_right(self) -> Self =
            _mm256_or_si256(_mm256_srli_epi64(self, ROTATION), _mm256_slli_epi64(self, 64 - ROTATION));
        fn apply(self, operator: Arithmetic, other: Self) -> Self = {
            let (a, b) = (_mm256_castsi256_pd(self), _mm256_castsi256_pd(other));
            _mm256_castpd_si256(match operator {
                Arithmetic::Add => _mm256_add_pd(a, b),
                Arithmetic::Subtract => _mm256_sub_pd(a, b),
                Arithmetic::Multiply => _mm256_mul_pd(a, b),
                _ => _mm256_div_pd(a, b),
            })
        };
        fn clear_unordered(self, a: Self, b: Self) -> Self = {
            let (a, b) = (_mm256_castsi256_pd(a), _mm256_castsi256_pd(b));
            self.and(_mm256_castpd_si256(_mm256_cmp_pd(a, b, _CMP_ORD_Q)))
        };
        fn all_have(self, bits: u64) -> bool = _mm256_testc_si256(self, Self::splat(bits)) == 1;
    }
}

/// AVX-512F.
impl Lanes for __m512i {
    methods! {
        fn splat(bits: u64) -> Self = _mm512_set1_epi64(bits.cast_signed());
        fn and(self, other: Self) -> Self = _mm512_and_si512(self, other);
        fn wrapping_add(self, other: Self) -> Self = _mm512_add_epi64(self, other);
        fn rotate_left(self) -> Self = _mm512_rol_epi64(self, ROTATION);
        fn rotate_right(self) -> Self = _mm512_ror_epi64(self, ROTATION);
        fn apply(self, operator: Arithmetic, other: Self) -> Self = {
            let (a, b) = (_mm512_castsi512_pd(self), _mm512_castsi512_pd(other));
            _mm512_castpd_si512(match operator {
                Arithmetic::Add => _mm512_add_pd(a, b),
                Arithmetic::Subtract => _mm512_sub_pd(a, b),
                Arithmetic::Multiply => _mm512_mul_pd(a, b),
                _ => _mm512_div_pd(a, b),
            })
        };
        fn clear_unordered(self, a: Self, b: Self) -> Self = {
            let (a, b) = (_mm512_castsi512_pd(a), _mm512_castsi512_pd(b));
            _mm512_maskz_mov_epi64(_mm512_cmp_pd_mask(a, b, _CMP_ORD_Q), self)
        };
        fn all_have(self, bits: u64) -> bool =
            _mm512_cmpneq_epi64_mask(self.and(Self::splat(bits)), Self::splat(bits)) == 0;
    }
}
