//! Joins any number of strings and integers, the short ones in one pass with no call.
//!
//! Their text is written straight to the free part of the nursery, and only in whole words: a load
//! that spans several recent stores would wait for every earlier instruction to finish.

use std::mem::MaybeUninit;

use super::{CellRef, Heap, MAX_STRING_BYTES, ShapeId, StringRef, Word, layout};

/// Shorter concatenations are copied.
pub(super) const MIN_ROPE_BYTES: usize = 64;
/// The longest text, and the word after it.
const SCRATCH_WORDS: usize = MIN_ROPE_BYTES / 8 + 1;

pub(crate) enum JoinError {
    /// This part is neither a string nor an integer.
    NoText(Word),
    TooLong,
}

impl Heap {
    /// An integer stands for its decimal digits.
    #[inline(always)]
    pub(crate) fn join(&mut self, parts: &[Word]) -> Result<StringRef, JoinError> {
        match self.join_short(parts) {
            Some((joined, count)) if count == parts.len() => Ok(joined),
            Some((joined, count)) => self.append(joined, &parts[count..]),
            None => self.join_to_long(parts),
        }
    }

    #[inline(never)]
    fn join_to_long(&mut self, parts: &[Word]) -> Result<StringRef, JoinError> {
        let Some((&first, rest)) = parts.split_first() else { return Ok(self.copy_of("")) };
        let first = self.string_for(first)?;
        self.append(first, rest)
    }

    #[inline(never)]
    fn append(
        &mut self,
        mut joined: StringRef,
        mut parts: &[Word],
    ) -> Result<StringRef, JoinError> {
        while let [first, ..] = *parts {
            let (next, count) = match self.join_short(parts) {
                Some(short) => short,
                None => (self.string_for(first)?, 1),
            };
            if joined.len() + next.len() > MAX_STRING_BYTES {
                return Err(JoinError::TooLong);
            }
            (joined, parts) = (self.concatenate(joined, next), &parts[count..]);
        }
        Ok(joined)
    }

    #[inline]
    fn string_for(&mut self, part: Word) -> Result<StringRef, JoinError> {
        part.as_string().map_or_else(|| self.decimal(part), Ok)
    }

    #[inline(never)]
    fn decimal(&mut self, integer: Word) -> Result<StringRef, JoinError> {
        if let Some(int) = integer.as_int() {
            return Ok(self.copy_of(itoa::Buffer::new().format(int)));
        }
        let digits = integer.as_big_int().ok_or(JoinError::NoText(integer))?.to_string();
        let fits = digits.len() <= MAX_STRING_BYTES;
        fits.then(|| self.copy_of(&digits)).ok_or(JoinError::TooLong)
    }

    /// Joins as many of the first parts as are flat strings or integers of a few digits, and
    /// together short. Returns the string and that number, unless there is nothing to copy.
    #[inline(always)]
    fn join_short(&mut self, parts: &[Word]) -> Option<(StringRef, usize)> {
        let mut elsewhere = MaybeUninit::<[u64; SCRATCH_WORDS]>::uninit();
        let in_nursery = self.free_words(layout::STRING_BYTES + SCRATCH_WORDS);
        let words = in_nursery
            .map_or(elsewhere.as_mut_ptr().cast(), |cell| cell.wrapping_add(layout::STRING_BYTES));
        // SAFETY: either place has `SCRATCH_WORDS`, in no cell.
        let mut text = unsafe { Draft::at(words) };
        let mut count = 0;
        for &part in parts {
            if !text.add(part) {
                break;
            }
            count += 1;
        }
        if count == 0 || count == 1 && !parts[0].is_int() {
            return None;
        }
        // SAFETY: the words hold whole strings and digits, padded. In the nursery, the allocation
        // takes the very words that are free, and this completes the cell.
        unsafe {
            if in_nursery.is_none() {
                let bytes = std::slice::from_raw_parts(words.cast(), text.length);
                return Some((self.copy_out_of_line(str::from_utf8_unchecked(bytes)), count));
            }
            let size = layout::STRING_BYTES + text.length.div_ceil(8);
            let cell = self.bump(CellRef::header(ShapeId::STRING, 0, 0), size);
            cell.place::<u64>(layout::STRING_LENGTH).write(text.length as u64);
            Some((StringRef(cell), count))
        }
    }

    /// For strings that are together short, and so no ropes.
    #[inline(never)]
    pub(super) fn join_pair(&mut self, left: StringRef, right: StringRef) -> StringRef {
        self.join_short(&[left.word(), right.word()]).expect("both are short").0
    }

    #[cold]
    fn copy_out_of_line(&mut self, text: &str) -> StringRef {
        self.copy_of(text)
    }
}

/// Shorter than [`MIN_ROPE_BYTES`]. The word that its next byte will go to is padded with zeros.
struct Draft {
    words: *mut u64,
    length: usize,
}

impl Draft {
    /// # Safety
    /// `words` must have room for `SCRATCH_WORDS`, which nothing else uses meanwhile.
    #[inline(always)]
    unsafe fn at(words: *mut u64) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { words.write(0) };
        Self { words, length: 0 }
    }

    /// Returns whether the part is a flat string or an integer, and fits.
    #[inline(always)]
    fn add(&mut self, part: Word) -> bool {
        match part.as_cell_of(ShapeId::STRING).map(StringRef) {
            Some(string) => self.add_words(string.words(), string.len()),
            None => (part.as_int().and_then(digits))
                .is_some_and(|(word, length)| self.add_words(&[word.to_le()], length)),
        }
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

/// The digits, the first of them lowest, and their number, if they fit a word.
#[inline]
fn digits(int: i64) -> Option<(u64, usize)> {
    let int = u64::try_from(int).ok().filter(|&int| int < 100_000_000)?;
    // Halves the number three times over, in lanes of 32, 16 and 8 bits, dividing by multiplying.
    // A loop over the digits would be mispredicted whenever their count changes.
    let fours = (int / 10_000) | (int % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    let ones = tens | (twos - tens * 10) << 8;
    let leading_zeros = (ones.trailing_zeros() as usize / 8).min(7);
    Some(((ones | u64::from_ne_bytes([b'0'; 8])) >> (leading_zeros * 8), 8 - leading_zeros))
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
            let joined = heap.join_short(&[prefix, Word::small(int), prefix]).unwrap().0;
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
            let joined = heap.join_short(&parts).unwrap().0;
            assert_eq!(joined.words(), heap.copy_of(&alphabet[..a + b + c]).words());
        }
        let (short, long) = (heap.string("ab"), heap.string(&alphabet[..60]));
        assert_eq!(heap.join_short(&[short, long, short]).unwrap().1, 2);
    }
}
