//! What an operation on big integers costs, so that it can be refused before it starts.
//!
//! The factors are dashu's, measured from 2^8 to 2^18 words on an AMD EPYC of 2017, and rounded up
//! by about half.

use crate::heap::{Arithmetic, ArithmeticClass};

/// The cost of an operation that cannot be stopped.
#[derive(Clone, Copy)]
pub(crate) struct IntegerCost {
    pub(crate) nanoseconds: usize,
    /// The result, and the scratch memory at its peak.
    pub(crate) bytes: usize,
}

impl IntegerCost {
    pub(crate) fn of_arithmetic(operation: Arithmetic, a_bits: usize, b_bits: usize) -> Self {
        let (a, b) = (words(a_bits), words(b_bits));
        match operation.class() {
            ArithmeticClass::Sum => Self::of(a.max(b), 4, 2),
            ArithmeticClass::Product => {
                let (shorter, log) = (a.min(b), log(a.min(b)));
                let scratch = if shorter < 32 { 2 } else { 8 };
                Self::of(a + b, 4 + (2 * shorter).min(3 * log * log), scratch)
            }
            ArithmeticClass::Division => {
                let shorter = b.min(a.saturating_sub(b) + 1);
                let scratch = if shorter < 32 { 3 } else { 7 };
                Self::of(a, 12 + (3 * shorter).min(log(shorter).pow(3) * 2 / 3), scratch)
            }
        }
    }

    /// Of writing an integer in decimal.
    pub(crate) fn of_printing(bits: usize) -> Self {
        Self::of(words(bits), log(words(bits)).pow(3) * 3 / 2, 18)
    }

    pub(crate) fn of_parsing(digits: usize) -> Self {
        // A word holds more than 19 digits.
        let words = digits / 19 + 1;
        Self::of(words, log(words).pow(3), 11)
    }

    fn of(words: usize, nanoseconds_per_word: usize, copies: usize) -> Self {
        Self {
            nanoseconds: words.saturating_mul(nanoseconds_per_word),
            bytes: words.saturating_mul(8 * copies),
        }
    }
}

fn words(bits: usize) -> usize {
    bits / 64 + 1
}

fn log(words: usize) -> usize {
    words.max(2).ilog2() as usize
}
