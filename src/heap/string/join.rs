//! Joins any number of strings and integers, the short ones in one pass with no call.
//!
//! Their text is written straight to the free part of the nursery, and only in whole words: a load
//! that spans several recent stores would wait for every earlier instruction to finish.

use crate::heap::flag;
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use crate::heap::gc::block::OVERREAD_BYTES;
use crate::heap::{CellRef, Heap, MAX_STRING_BYTES, ShapeId, StringRef, Word, layout};

/// Shorter concatenations are copied.
pub(in crate::heap) const MIN_ROPE_BYTES: usize = 64;
/// The longest text, and the word after it.
const SCRATCH_WORDS: usize = MIN_ROPE_BYTES / 8 + 1;

const MAX_JOINED_INTEGER_WORDS: usize = 16;

pub(crate) enum JoinError {
    /// This part is neither a string nor an integer.
    NoText(Word),
    TooLong,
    /// An integer has so many digits that making them must be charged for.
    LongInteger,
}

impl Heap {
    /// An integer stands for its decimal digits.
    #[inline(always)]
    pub(crate) fn join(&mut self, parts: &[Word]) -> Result<StringRef, JoinError> {
        let Some((&first, rest)) = parts.split_first() else { return Ok(self.copy_of("")) };
        match self.join_short(first, rest) {
            Some((joined, [])) => Ok(joined),
            Some((joined, rest)) => self.append(joined.word(), rest),
            None => self.append(first, rest),
        }
    }

    #[inline(never)]
    fn append(&mut self, first: Word, mut parts: &[Word]) -> Result<StringRef, JoinError> {
        let mut joined = self.string_for(first)?;
        while let [next, ref rest @ ..] = *parts {
            // A rope that grows piece by piece then keeps few cells alive, and the rest die young.
            let with_end = joined
                .both_halves()
                .and_then(|[start, end]| Some((start, self.join_short(end.word(), parts)?)));
            let (left, (right, rest)) = match with_end {
                Some(longer_end) => longer_end,
                None => (joined, self.first_run(next, rest)?),
            };
            if left.len() + right.len() > MAX_STRING_BYTES {
                return Err(JoinError::TooLong);
            }
            (joined, parts) = (self.concatenate(left, right), rest);
        }
        Ok(joined)
    }

    /// A string of the first part and perhaps some more, and the parts after those.
    #[inline(never)]
    fn first_run<'p>(
        &mut self,
        first: Word,
        rest: &'p [Word],
    ) -> Result<(StringRef, &'p [Word]), JoinError> {
        self.join_short(first, rest).map_or_else(|| Ok((self.string_for(first)?, rest)), Ok)
    }

    #[inline]
    fn string_for(&mut self, part: Word) -> Result<StringRef, JoinError> {
        part.as_string().map_or_else(|| self.decimal(part), Ok)
    }

    #[inline(never)]
    fn decimal(&mut self, integer: Word) -> Result<StringRef, JoinError> {
        if let Some(int) = integer.as_int64() {
            return Ok(self.copy_of(itoa::Buffer::new().format(int)));
        }
        let big = integer.as_huge_int().ok_or(JoinError::NoText(integer))?;
        if big.as_sign_words().1.len() > MAX_JOINED_INTEGER_WORDS {
            return Err(JoinError::LongInteger);
        }
        Ok(self.copy_of(&big.to_string()))
    }

    /// Joins as many of the first parts as are flat strings or integers of a few digits, and
    /// together short. Returns the string and the other parts, unless there is nothing to copy.
    #[inline(always)]
    fn join_short<'p>(
        &mut self,
        first: Word,
        parts: &'p [Word],
    ) -> Option<(StringRef, &'p [Word])> {
        let mut elsewhere = MaybeUninit::<[u64; SCRATCH_WORDS]>::uninit();
        let in_nursery = self.free_words(layout::STRING_BYTES + SCRATCH_WORDS);
        let words = in_nursery
            .map_or(elsewhere.as_mut_ptr().cast(), |cell| cell.wrapping_add(layout::STRING_BYTES));
        // SAFETY: either place has `SCRATCH_WORDS`, in no cell.
        let mut text = unsafe { Draft::at(words) };
        text.start(first).then_some(())?;
        let mut count = 0;
        for &part in parts {
            if !text.add(part) {
                break;
            }
            count += 1;
        }
        if count == 0 && !first.is_int() {
            return None;
        }
        // SAFETY: the words hold whole strings and digits, padded. In the nursery, the allocation
        // takes the very words that are free, and this completes the cell.
        unsafe {
            if in_nursery.is_none() {
                let bytes = std::slice::from_raw_parts(words.cast(), text.length);
                return Some((self.copy_out_of_line(bytes), &parts[count..]));
            }
            let size = layout::STRING_BYTES + text.length.div_ceil(8);
            let raw = text.headers & CellRef::header_flags(flag::RAW);
            let cell = self.bump(CellRef::header(ShapeId::STRING, 0, 0) | raw, size);
            cell.place::<u64>(layout::STRING_LENGTH).write(text.length as u64);
            Some((StringRef(cell), &parts[count..]))
        }
    }

    /// For strings that are together short, and so no ropes.
    #[inline(never)]
    pub(in crate::heap) fn join_pair(&mut self, left: StringRef, right: StringRef) -> StringRef {
        self.join_short(left.word(), &[right.word()]).expect("both are short").0
    }

    #[cold]
    fn copy_out_of_line(&mut self, bytes: &[u8]) -> StringRef {
        self.copy_to_space(bytes, flag::RAW, false)
    }
}

/// Shorter than [`MIN_ROPE_BYTES`]. The word that its next byte will go to is padded with zeros.
struct Draft {
    words: *mut u64,
    length: usize,
    /// The headers of its strings together, which tell whether any is raw.
    headers: u64,
}

impl Draft {
    /// # Safety
    /// `words` must have space for `SCRATCH_WORDS`, which nothing else uses meanwhile.
    #[inline(always)]
    unsafe fn at(words: *mut u64) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { words.write(0) };
        Self { words, length: 0, headers: 0 }
    }

    /// As [`Self::add`], for the first part. Its length changes with each append, so a loop over
    /// its words would be mispredicted.
    #[inline(always)]
    fn start(&mut self, part: Word) -> bool {
        const { assert!(MIN_ROPE_BYTES <= OVERREAD_BYTES) };
        let Some(string) = part.as_cell_of(ShapeId::STRING).map(StringRef) else {
            return self.add(part);
        };
        if string.len() >= MIN_ROPE_BYTES {
            return false;
        }
        let from = string.0.place::<MaybeUninit<u64>>(layout::STRING_BYTES);
        // SAFETY: every block can be read this far past a cell, and the draft has more words. What
        // is copied from beyond the text is never read.
        unsafe {
            // Volatile only so that whole words are read.
            let copy = |index| {
                self.words
                    .add(index)
                    .cast::<MaybeUninit<u64>>()
                    .write(from.add(index).read_volatile())
            };
            (0..2).for_each(copy);
            if string.len() > 16 {
                (2..MIN_ROPE_BYTES / 8).for_each(copy);
            }
            self.words.add(string.len().div_ceil(8)).write(0);
        }
        (self.length, self.headers) = (string.len(), string.0.header_bits());
        true
    }

    /// Returns whether the part is a flat string or an integer, and fits.
    #[inline(always)]
    fn add(&mut self, part: Word) -> bool {
        match part.as_cell_of(ShapeId::STRING).map(StringRef) {
            Some(string) => {
                self.headers |= string.0.header_bits();
                self.add_words(string.words(), string.len())
            }
            None => part.as_int().is_some_and(|int| self.add_integer(int)),
        }
    }

    /// Takes only an integer that has no sign, and whose digits fit in one word.
    #[inline(always)]
    fn add_integer(&mut self, int: i64) -> bool {
        let digits = match SMALL_DIGITS.get(int as usize) {
            Some(&digits) => u64::from(digits),
            None if (0..100_000_000).contains(&int) => digits_of(int as u32),
            None => return false,
        };
        // No digit is a zero byte.
        self.add_words(&[digits.to_le()], 8 - digits.leading_zeros() as usize / 8)
    }

    /// `words` are the fewest that hold `length` bytes, padded with zeros.
    #[inline(always)]
    fn add_words(&mut self, words: &[u64], length: usize) -> bool {
        if self.length + length >= MIN_ROPE_BYTES {
            return false;
        }
        debug_assert_eq!(words.len(), length.div_ceil(8));
        let shift = self.length as u32 % 8 * 8;
        let kept = u64::MAX << shift;
        // SAFETY: the last write is at most one word past the longest text, and the first word
        // has been written.
        unsafe {
            let mut to = self.words.add(self.length / 8);
            let mut carried = u64::from_le(to.read());
            for word in words.iter().map(|&word| u64::from_le(word).rotate_left(shift)) {
                // Volatile only so that this short loop is not vectorized.
                to.write_volatile((carried | word & kept).to_le());
                (to, carried) = (to.add(1), word & !kept);
            }
            to.write(carried.to_le());
        }
        self.length += length;
        true
    }
}

/// Formatting branches on the number of digits, which is mispredicted for keys made from data. That
/// took a third longer in a loop that counts such keys, so the commonest integers are looked up.
static SMALL_DIGITS: LazyLock<[u32; 10_000]> =
    LazyLock::new(|| std::array::from_fn(|int| digits_of(int as u32) as u32));

/// At most eight digits in one word, the first of them lowest.
fn digits_of(int: u32) -> u64 {
    itoa::Buffer::new().format(int).bytes().rfold(0, |word, digit| word << 8 | u64::from(digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_is_joined_as_its_digits() {
        let mut heap = Heap::new(usize::MAX, None);
        let prefix = heap.string("seven b");
        let edges = (0..8).flat_map(|power| [10_i32.pow(power) - 1, 10_i32.pow(power)]);
        for int in
            (0..20_000).chain((0..100_000_000).step_by(9973)).chain(edges).chain([99_999_999])
        {
            let joined = heap.join_short(prefix, &[Word::small(int), prefix]).unwrap().0;
            assert_eq!(joined.flat_text().unwrap(), format!("seven b{int}seven b"));
        }
        for int in [100_000_000, -1] {
            let joined = heap.join(&[prefix, Word::small(int), prefix]).ok().unwrap();
            assert_eq!(joined.flat_text().unwrap(), format!("seven b{int}seven b"));
        }
    }

    #[test]
    fn strings_of_any_lengths_are_joined_and_padded_with_zeros() {
        let mut heap = Heap::new(usize::MAX, None);
        let alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
        for [a, b, c] in (0..21 * 21 * 21).map(|it| [it % 21, it / 21 % 21, it / 441]) {
            // Once the nursery is full, the text is put together elsewhere.
            if b == 0 && a == 0 {
                heap.reset_nursery(32 << 10);
            }
            let parts = [0..a, a..a + b, a + b..a + b + c].map(|it| heap.string(&alphabet[it]));
            let joined = heap.join_short(parts[0], &parts[1..]).unwrap().0;
            assert_eq!(joined.words(), heap.copy_of(&alphabet[..a + b + c]).words());
        }
        let (short, long) = (heap.string("ab"), heap.string(&alphabet[..60]));
        assert_eq!(heap.join_short(short, &[long, short]).unwrap().1, [short]);
    }
}
