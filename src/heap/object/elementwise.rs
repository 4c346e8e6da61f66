//! Takes many turns of a loop such as `c[i] = c[i] + x * b[i]` at once.
//!
//! Machine code spends more on the tags of such floats than on their arithmetic. Here a formula is evaluated for a
//! batch of elements, in vector registers. Whatever is unusual is left to the loop itself.

use std::arch::x86_64::{__m256i, __m512i};
use std::ops::Range;

use smallvec::SmallVec;

use super::lanes::Lanes;
use crate::heap::Arithmetic::{self, Add, Divide, Multiply, Subtract};
use crate::heap::{Control, Heap, Word, layout};

/// The elements that are done together fill this many registers. The last few of a loop are left over.
const REGISTERS: usize = 4;

type Batch<L> = [L; REGISTERS];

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

    /// As [`Word::as_immediate_float`], but it leaves the check of the tags to whoever has their `common_bits`.
    ///
    /// # Safety
    /// As for [`Lanes`], and an element must be followed by those of the batch that starts `skipped` later.
    #[inline(always)]
    unsafe fn load<L: Lanes>(self, skipped: usize, common_bits: &mut L) -> Batch<L> {
        // SAFETY: passed on to the caller.
        unsafe {
            let mut batch = match self {
                Self::Float(float) => return [L::splat(float.to_bits()); REGISTERS],
                Self::Element(first) => first.add(skipped).cast::<Batch<L>>().read_unaligned(),
            };
            for lanes in &mut batch {
                *common_bits = common_bits.and(*lanes);
                *lanes =
                    lanes.rotate_right().wrapping_add(L::splat(Word::FLOAT_EXCESS.wrapping_neg()));
            }
            batch
        }
    }
}

/// A formula with its operands. `target`, and each element among those, is the first of `count` in a vector.
struct Kernel {
    first: Operand,
    chain: SmallVec<[(Link, Operand); 4]>,
    target: *mut Word,
    count: usize,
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
        (count >= REGISTERS * __m256i::COUNT
            && !operands.iter().any(looks_back)
            && Self::has_vector_instructions())
        .then_some(())?;
        let Operand::Element(target) = Operand::of(target, &turns)? else { return None };
        let first = Operand::of(*operands.first()?, &turns)?;
        let mut kernel = Kernel { first, chain: SmallVec::new(), target, count };
        for &operand in &operands[1..] {
            kernel.chain.push((
                Formula::LINKS[formula as usize % (1 << Formula::BITS)],
                Operand::of(operand, &turns)?,
            ));
            formula >>= Formula::BITS;
        }
        // SAFETY: the processor has the instructions of each, and `Operand::of` has checked the vectors' sizes.
        Some(unsafe {
            let is_wide = is_x86_feature_detected!("avx512f");
            kernel
                .run_narrow(if is_wide { kernel.run_wide(&self.control) } else { 0 }, &self.control)
        })
    }
}

impl Kernel {
    #[target_feature(enable = "avx512f")]
    fn run_wide(&self, control: &Control) -> usize {
        // SAFETY: the feature is enabled.
        unsafe { self.run::<__m512i>(0, control) }
    }

    #[target_feature(enable = "avx2")]
    fn run_narrow(&self, taken: usize, control: &Control) -> usize {
        // SAFETY: the feature is enabled.
        unsafe { self.run::<__m256i>(taken, control) }
    }

    /// Goes on after the turns that are `taken`, and returns how many are then.
    ///
    /// # Safety
    /// As for [`Lanes`].
    #[inline(always)]
    unsafe fn run<L: Lanes>(&self, mut taken: usize, control: &Control) -> usize {
        while taken + REGISTERS * L::COUNT <= self.count && !control.has_requests() {
            // SAFETY: the batch is within `count`, and a float that tags itself needs no barrier.
            unsafe {
                let mut common_bits = L::splat(!0);
                let mut result = self.first.load(taken, &mut common_bits);
                for &(link, operand) in &self.chain {
                    result = combine(link, result, operand.load(taken, &mut common_bits));
                }
                let Some(words) = tag(result, common_bits) else { break };
                self.target.add(taken).cast::<Batch<L>>().write_unaligned(words);
            }
            taken += REGISTERS * L::COUNT;
        }
        taken
    }
}

/// As [`Word::immediate_float`], for operands that had these `common_bits`. It takes no NaN: which one an operator
/// gives depends on the order of its operands, which is not kept.
///
/// # Safety
/// As for [`Lanes`].
#[inline(always)]
unsafe fn tag<L: Lanes>(mut batch: Batch<L>, mut common_bits: L) -> Option<Batch<L>> {
    // SAFETY: passed on to the caller.
    unsafe {
        for &[a, b] in batch.as_chunks().0 {
            common_bits = common_bits.clear_unordered(a, b);
        }
        for lanes in &mut batch {
            *lanes = lanes.wrapping_add(L::splat(Word::FLOAT_EXCESS)).rotate_left();
            common_bits = common_bits.and(*lanes);
        }
        common_bits.all_have(Word::FLOAT_TAG).then_some(batch)
    }
}

/// # Safety
/// As for [`Lanes`].
#[inline(always)]
unsafe fn combine<L: Lanes>(link: Link, mut results: Batch<L>, operands: Batch<L>) -> Batch<L> {
    // The choice is made once for the batch.
    macro_rules! apply {
        ($left:ident, $operator:ident, $right:ident) => {
            for index in 0..REGISTERS {
                // SAFETY: passed on to the caller.
                results[index] = unsafe { $left[index].apply($operator, $right[index]) };
            }
        };
    }
    match link {
        (Add, _) => apply!(results, Add, operands),
        (Multiply, _) => apply!(results, Multiply, operands),
        (Subtract, false) => apply!(results, Subtract, operands),
        (Subtract, true) => apply!(operands, Subtract, results),
        (_, false) => apply!(results, Divide, operands),
        (_, true) => apply!(operands, Divide, results),
    }
    results
}
