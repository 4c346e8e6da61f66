//! Takes many turns of a loop such as `c[i] = c[i] + x * b[i]` at once.
//!
//! Machine code spends more on the tags of such floats than on their arithmetic. Here a formula is evaluated for a
//! batch of elements, with AVX2. Whatever is unusual is left to the loop itself.

use std::arch::x86_64::*;
use std::ops::Range;

use smallvec::SmallVec;

use crate::heap::Arithmetic::{self, Add, Divide, Multiply, Subtract};
use crate::heap::{Heap, Word, layout};

/// The elements that are done together fill this many registers. The last few of a loop are left over.
const REGISTERS: usize = 4;
const BATCH: usize = REGISTERS * size_of::<__m256d>() / size_of::<Word>();
const ROTATION: i32 = Word::FLOAT_ROTATION as i32;

type Batch = [__m256d; REGISTERS];
type Words = [__m256i; REGISTERS];

/// A chain of operators, each of which joins the result so far with one more operand. It packs into a small integer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Formula {
    links: u64,
    count: u32,
}

/// An operator, and whether the new operand is on its left.
type Link = (Arithmetic, bool);

impl Formula {
    const BITS: u32 = 3;
    const LINKS: [Link; 6] = [
        (Add, false),
        (Multiply, false),
        (Subtract, false),
        (Subtract, true),
        (Divide, false),
        (Divide, true),
    ];
    pub(crate) const MAX_LINKS: u32 = 8;

    pub(crate) fn with(self, (operator, is_on_left): Link) -> Option<Self> {
        let link = (operator, is_on_left && !matches!(operator, Add | Multiply));
        let index = Self::LINKS
            .iter()
            .position(|&it| it == link)
            .filter(|_| self.count < Self::MAX_LINKS)?;
        Some(Self {
            links: self.links | (index as u64) << (self.count * Self::BITS),
            count: self.count + 1,
        })
    }

    pub(crate) fn word(self) -> Word {
        Word::from_length(self.links as usize)
    }
}

#[derive(Clone, Copy)]
enum Operand {
    Float(f64),
    /// That of the first turn, which the others follow.
    Element(*mut Word),
}

impl Operand {
    /// Of a float and any word, or of a vector and how far its index is above the counter. `None` if that lacks the
    /// element of some turn.
    fn of([value, offset]: [Word; 2], turns: &Range<i64>) -> Option<Self> {
        let Some(vector) = value.as_vector() else { return value.as_float().map(Self::Float) };
        let [start, end] = [turns.start, turns.end]
            .map(|turn| usize::try_from(turn.checked_add(offset.as_int()?)?).ok());
        let start = start.filter(|_| end.is_some_and(|end| end <= vector.capacity()))?;
        Some(Self::Element(vector.0.place(layout::VECTOR_ELEMENTS + start)))
    }

    /// # Safety
    /// An element must be followed by those of the batch that starts `skipped` later.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn load(self, skipped: usize, common_bits: &mut __m256i) -> Batch {
        match self {
            Self::Float(float) => [_mm256_set1_pd(float); REGISTERS],
            Self::Element(first) => {
                // SAFETY: passed on to the caller.
                let words = unsafe { first.add(skipped).cast::<Words>().read_unaligned() };
                untag(words, common_bits)
            }
        }
    }
}

impl Heap {
    /// Whether [`Self::apply_elementwise`] can do anything on this processor.
    pub(crate) fn has_vector_instructions() -> bool {
        is_x86_feature_detected!("avx2")
    }

    /// `arguments` are the counter's first value, its limit, how far its last value is below that, the formula, where
    /// to store, and the formula's operands. Returns the counter's value for the first turn that has not been taken.
    pub(crate) fn apply_elementwise(&mut self, arguments: &[Word]) -> Word {
        let (ints, operands) = arguments.split_first_chunk().expect("the compiler passes these");
        let [first, limit, gap, formula] = ints.map(|it| it.as_int().expect("guarded"));
        // The loop itself takes a turn after which the counter would overflow.
        let turns = first..(limit - gap + 1).min(Word::MAX_INT);
        let taken = self.take_turns(turns, formula as u64, operands.as_chunks().0).unwrap_or(0);
        self.count_work(taken);
        Word::int(first + taken as i64).expect("it is within the turns")
    }

    /// Returns how many it has taken.
    fn take_turns(
        &mut self,
        turns: Range<i64>,
        mut formula: u64,
        operands: &[[Word; 2]],
    ) -> Option<usize> {
        let (&target, operands) = operands.split_first()?;
        // Such a turn reads what an earlier one has stored.
        let looks_back = |[vector, offset]: &[Word; 2]| {
            *vector == target[0] && offset.as_int() < target[1].as_int()
        };
        let count = usize::try_from(turns.end.checked_sub(turns.start)?).ok()?;
        (count >= BATCH && !operands.iter().any(looks_back) && Self::has_vector_instructions())
            .then_some(())?;
        let Operand::Element(target) = Operand::of(target, &turns)? else { return None };
        let (first, mut chain) =
            (Operand::of(*operands.first()?, &turns)?, SmallVec::<[_; 4]>::new());
        for &operand in &operands[1..] {
            chain.push((
                Formula::LINKS[formula as usize % (1 << Formula::BITS)],
                Operand::of(operand, &turns)?,
            ));
            formula >>= Formula::BITS;
        }
        // SAFETY: the processor has AVX2, and each vector has an element for each turn.
        Some(unsafe { self.take_batches(first, &chain, target, count) })
    }

    /// # Safety
    /// `target`, and each element among the operands, must be the first of `count` in a vector.
    #[target_feature(enable = "avx2")]
    unsafe fn take_batches(
        &mut self,
        first: Operand,
        chain: &[(Link, Operand)],
        target: *mut Word,
        count: usize,
    ) -> usize {
        let mut taken = 0;
        while count - taken >= BATCH && !self.control.has_requests() {
            let mut common_bits = _mm256_set1_epi64x(-1);
            // SAFETY: the batch is within `count`, and a float that tags itself needs no barrier.
            unsafe {
                let mut result = first.load(taken, &mut common_bits);
                for &(link, operand) in chain {
                    result = combine(link, result, operand.load(taken, &mut common_bits));
                }
                let Some(words) = tag(result, common_bits) else { break };
                target.add(taken).cast::<Words>().write_unaligned(words);
            }
            taken += BATCH;
        }
        taken
    }
}

/// As [`Word::as_immediate_float`], but it leaves the check of the tags to whoever has their `common_bits`.
#[inline]
#[target_feature(enable = "avx2")]
fn untag(words: Words, common_bits: &mut __m256i) -> Batch {
    let excess = Word::FLOAT_BIAS + Word::FLOAT_TAG.rotate_right(Word::FLOAT_ROTATION);
    let mut floats = [_mm256_setzero_pd(); REGISTERS];
    for (float, word) in floats.iter_mut().zip(words) {
        *common_bits = _mm256_and_si256(*common_bits, word);
        let rotated = _mm256_or_si256(
            _mm256_srli_epi64::<ROTATION>(word),
            _mm256_slli_epi64::<{ 64 - ROTATION }>(word),
        );
        *float = _mm256_castsi256_pd(_mm256_sub_epi64(
            rotated,
            _mm256_set1_epi64x(excess.cast_signed()),
        ));
    }
    floats
}

/// As [`Word::immediate_float`], for operands that had these `common_bits`. It takes no NaN: which one an operator
/// gives depends on the order of its operands, which is not kept.
#[inline]
#[target_feature(enable = "avx2")]
fn tag(floats: Batch, common_bits: __m256i) -> Option<Words> {
    let [bias, tag] = [Word::FLOAT_BIAS, Word::FLOAT_TAG].map(u64::cast_signed);
    let (bias, tag) = (_mm256_set1_epi64x(bias), _mm256_set1_epi64x(tag));
    let (mut words, mut misfits) = ([tag; REGISTERS], _mm256_xor_si256(common_bits, tag));
    for (word, float) in words.iter_mut().zip(floats) {
        let biased = _mm256_add_epi64(_mm256_castpd_si256(float), bias);
        let rotated = _mm256_or_si256(
            _mm256_slli_epi64::<ROTATION>(biased),
            _mm256_srli_epi64::<{ 64 - ROTATION }>(biased),
        );
        misfits = _mm256_or_si256(misfits, rotated);
        *word = _mm256_or_si256(rotated, tag);
    }
    for &[a, b] in floats.as_chunks().0 {
        misfits =
            _mm256_or_si256(misfits, _mm256_castpd_si256(_mm256_cmp_pd::<_CMP_UNORD_Q>(a, b)));
    }
    (_mm256_testz_si256(misfits, tag) == 1).then_some(words)
}

#[inline]
#[target_feature(enable = "avx2")]
fn combine(link: Link, mut results: Batch, operands: Batch) -> Batch {
    macro_rules! apply {
        ($instruction:ident($left:ident, $right:ident)) => {
            for index in 0..REGISTERS {
                results[index] = $instruction($left[index], $right[index]);
            }
        };
    }
    match link {
        (Add, _) => apply!(_mm256_add_pd(results, operands)),
        (Multiply, _) => apply!(_mm256_mul_pd(results, operands)),
        (Subtract, false) => apply!(_mm256_sub_pd(results, operands)),
        (Subtract, true) => apply!(_mm256_sub_pd(operands, results)),
        (_, false) => apply!(_mm256_div_pd(results, operands)),
        (_, true) => apply!(_mm256_div_pd(operands, results)),
    }
    results
}
