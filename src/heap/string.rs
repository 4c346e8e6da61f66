//! Strings: flat UTF-8, and ropes that make repeated concatenation linear.
//!
//! A flat string is padded with zeros to whole words, so short ones are joined, compared and hashed
//! a word at a time.

use smallvec::SmallVec;

use super::{CellRef, Heap, ShapeId, Word, flag, layout};

pub(crate) const MAX_STRING_BYTES: usize = 1 << 30;
/// Shorter concatenations are copied.
const MIN_ROPE_BYTES: usize = 64;

/// A flat string or a rope.
#[derive(Clone, Copy)]
pub(crate) struct StringRef(CellRef);

impl Word {
    #[inline]
    pub(crate) fn as_string(self) -> Option<StringRef> {
        let is_string = |cell: &CellRef| matches!(cell.shape(), ShapeId::STRING | ShapeId::ROPE);
        self.as_cell().filter(is_string).map(StringRef)
    }
}

impl StringRef {
    #[inline]
    pub(crate) fn word(self) -> Word {
        self.0.word()
    }

    /// The length in the low half, and in the high half a flat string's hash or a rope's
    /// number of characters, or zero if that is not known.
    #[inline]
    fn length_and_hash(self) -> u64 {
        // SAFETY: both kinds of string have this word.
        unsafe { self.0.place::<u64>(layout::STRING_LENGTH).read() }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.length_and_hash() as u32 as usize
    }

    #[inline]
    pub(crate) fn is_symbol(self) -> bool {
        self.0.has(flag::SYMBOL)
    }

    /// `None` for a rope. The reference is good until the next safepoint.
    #[inline]
    pub(crate) fn flat_text<'a>(self) -> Option<&'a str> {
        // SAFETY: a flat string holds `len` bytes of UTF-8, which never change.
        (self.0.shape() == ShapeId::STRING).then(|| unsafe {
            let bytes = std::slice::from_raw_parts(self.0.place(layout::STRING_BYTES), self.len());
            std::str::from_utf8_unchecked(bytes)
        })
    }

    /// The padded bytes of a flat string, and none of a rope. Good until the next safepoint.
    #[inline]
    pub(super) fn words<'a>(self) -> &'a [u64] {
        let count = if self.0.shape() == ShapeId::STRING { self.len().div_ceil(8) } else { 0 };
        // SAFETY: a flat string has this many words of text, which never change.
        unsafe { std::slice::from_raw_parts(self.0.place(layout::STRING_BYTES), count) }
    }

    /// The hash, which `compute` gives the first time. It is never zero.
    #[inline]
    pub(super) fn hash_or(self, compute: impl FnOnce() -> u32) -> u32 {
        let mut hash = (self.length_and_hash() >> 32) as u32;
        if hash == 0 {
            hash = compute();
            let both = u64::from(hash) << 32 | self.len() as u64;
            // SAFETY: the length stays as it was.
            unsafe { self.0.place::<u64>(layout::STRING_LENGTH).write(both) };
        }
        hash
    }

    /// How many characters a rope has, without flattening it. It remembers, so that counting after
    /// each append looks only at what is new. `None` for a flat string.
    pub(crate) fn rope_characters(self) -> Option<usize> {
        let count = || {
            let (mut count, mut pending) = (0, SmallVec::<[_; 8]>::from_elem(self, 1));
            while let Some(part) = pending.pop() {
                match (part.flat_text(), part.length_and_hash() >> 32) {
                    (Some(text), _) => count += text.chars().count() as u32,
                    (None, 0) => pending.extend(part.halves().into_iter().flatten()),
                    (None, known) => count += known as u32,
                }
            }
            count
        };
        (self.0.shape() == ShapeId::ROPE).then(|| self.hash_or(count) as usize)
    }

    /// The halves of a rope. A flattened one has only a left half.
    fn halves(self) -> [Option<StringRef>; 2] {
        assert!(self.0.shape() == ShapeId::ROPE);
        // SAFETY: a rope has both words.
        [layout::ROPE_LEFT, layout::ROPE_RIGHT].map(|half| unsafe { self.0.get(half) }.as_string())
    }
}

impl Heap {
    /// A flat string whose bytes the caller must fill.
    #[inline]
    fn blank_string(&mut self, length: usize, is_old: bool) -> (StringRef, *mut u8) {
        assert!(length <= MAX_STRING_BYTES);
        let (header, words) =
            (CellRef::header(ShapeId::STRING, 0, 0), layout::STRING_BYTES + length.div_ceil(8));
        let cell =
            if is_old { self.allocate_old(header, words) } else { self.allocate(header, words) };
        // SAFETY: the cell is new. Its last word is cleared first, so that no byte is undefined.
        unsafe {
            cell.place::<u64>(words - 1).write(0);
            cell.place::<u64>(layout::STRING_LENGTH).write(length as u64);
        }
        (StringRef(cell), cell.place(layout::STRING_BYTES))
    }

    /// The text must have at most [`MAX_STRING_BYTES`].
    #[inline]
    pub(crate) fn string(&mut self, text: &str) -> Word {
        self.copy_of(text, false).word()
    }

    /// A string in old space that is marked as interned.
    pub(super) fn new_symbol(&mut self, text: &str) -> StringRef {
        let symbol = self.copy_of(text, true);
        symbol.0.change_flags(flag::SYMBOL, 0);
        symbol
    }

    #[inline]
    fn copy_of(&mut self, text: &str, is_old: bool) -> StringRef {
        let (string, bytes) = self.blank_string(text.len(), is_old);
        // SAFETY: the string was sized for the text.
        unsafe { copy_text(text, bytes) };
        string
    }

    /// Joins as many of the first parts as are flat strings or integers of a few digits, and
    /// together short. Returns the string and that number, if it is at least two.
    #[inline]
    pub(crate) fn join_short(&mut self, parts: &[Word]) -> Option<(Word, usize)> {
        // Each part is copied in whole words, and the next one overwrites its padding.
        let mut joined = [0_u8; MIN_ROPE_BYTES + 8];
        let (mut length, mut count) = (0, 0);
        for &part in parts {
            let mut digits = 0;
            let text = short_text(part, &mut digits).filter(|it| length + it.1 < MIN_ROPE_BYTES);
            let Some((words, added)) = text else { break };
            for (index, word) in words.iter().enumerate() {
                // SAFETY: the text ends within `MIN_ROPE_BYTES`, and its padding within a word more.
                // The read is volatile only so that this short loop does not become a call.
                unsafe {
                    let to = joined.as_mut_ptr().add(length + index * 8);
                    to.cast::<u64>().write_unaligned(std::ptr::read_volatile(word));
                }
            }
            (length, count) = (length + added, count + 1);
        }
        if count < 2 {
            return None;
        }
        let (string, bytes) = self.blank_string(length, false);
        for (index, &word) in joined.as_chunks().0[..length.div_ceil(8)].iter().enumerate() {
            // SAFETY: the string has this many words. The write is volatile for the same reason.
            unsafe { bytes.cast::<u64>().add(index).write_volatile(u64::from_ne_bytes(word)) };
        }
        Some((string.word(), count))
    }

    /// The strings must together have at most [`MAX_STRING_BYTES`].
    #[inline]
    pub(crate) fn concatenate(&mut self, left: StringRef, right: StringRef) -> Word {
        let length = left.len() + right.len();
        assert!(length <= MAX_STRING_BYTES);
        if left.len() == 0 || right.len() == 0 {
            return if left.len() == 0 { right.word() } else { left.word() };
        }
        if let Some((flat, _)) = self.join_short(&[left.word(), right.word()]) {
            return flat;
        }
        let cell = self.allocate(CellRef::header(ShapeId::ROPE, 0, 0), layout::ROPE_RIGHT + 1);
        // SAFETY: the cell is new and has these words.
        unsafe {
            cell.place::<u64>(layout::STRING_LENGTH).write(length as u64);
            cell.initialize(layout::ROPE_LEFT, left.word());
            cell.initialize(layout::ROPE_RIGHT, right.word());
        }
        cell.word()
    }

    /// The reference is good until the next safepoint.
    #[inline]
    pub(crate) fn text<'a>(&mut self, string: StringRef) -> &'a str {
        self.flatten(string).flat_text().unwrap_or_default()
    }

    #[inline]
    pub(super) fn flatten(&mut self, string: StringRef) -> StringRef {
        if string.0.shape() == ShapeId::STRING { string } else { self.flatten_rope(string) }
    }

    fn flatten_rope(&mut self, rope: StringRef) -> StringRef {
        if let [Some(flat), None] = rope.halves() {
            return flat;
        }
        let (flat, bytes) = self.blank_string(rope.len(), false);
        // Filling from the end keeps the stack short for ropes that were built by appending.
        let (mut end, mut pending) = (rope.len(), vec![rope]);
        while let Some(part) = pending.pop() {
            match part.flat_text() {
                Some(text) => {
                    end -= text.len();
                    // SAFETY: a rope's length is the sum of its parts'.
                    unsafe { copy_text(text, bytes.add(end)) };
                }
                None => pending.extend(part.halves().into_iter().flatten()),
            }
        }
        // SAFETY: a rope has both words.
        unsafe {
            self.store(rope.0, layout::ROPE_LEFT, flat.word());
            self.store(rope.0, layout::ROPE_RIGHT, Word::HOLE);
        }
        flat
    }

    #[inline]
    pub(crate) fn strings_equal(&mut self, a: StringRef, b: StringRef) -> bool {
        a.0 == b.0
            || a.len() == b.len()
                && !(a.is_symbol() && b.is_symbol())
                && self.text(a) == self.text(b)
    }
}

/// The padded words and the length of a flat string, or of an integer whose `digits` fit a word.
#[inline(always)]
fn short_text(value: Word, digits: &mut u64) -> Option<(&[u64], usize)> {
    let Some(int) = value.as_int() else {
        let string = StringRef(value.as_cell_of(ShapeId::STRING)?);
        return Some((string.words(), string.len()));
    };
    let int = u64::try_from(int).ok().filter(|&int| int < 100_000_000)?;
    // Halves the number three times over, in lanes of 32, 16 and 8 bits, dividing by multiplying.
    // A loop over the digits would be mispredicted whenever their count changes.
    let fours = (int / 10_000) | (int % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    let ones = tens | (twos - tens * 10) << 8;
    let leading_zeros = (ones.trailing_zeros() as usize / 8).min(7);
    *digits = ((ones | u64::from_ne_bytes([b'0'; 8])) >> (leading_zeros * 8)).to_le();
    Some((std::slice::from_ref(digits), 8 - leading_zeros))
}

/// Copies short text without calling `memcpy`.
///
/// # Safety
/// `to` must have room for the text, apart from it.
#[inline(always)]
unsafe fn copy_text(text: &str, to: *mut u8) {
    let (from, length) = (text.as_ptr(), text.len());
    // SAFETY: each arm's pieces lie within the first `length` bytes.
    unsafe {
        let copy_ends = |size: usize| {
            to.copy_from_nonoverlapping(from, size);
            to.add(length - size).copy_from_nonoverlapping(from.add(length - size), size);
        };
        match length {
            0 => {}
            1 => copy_ends(1),
            2..4 => copy_ends(2),
            4..8 => copy_ends(4),
            8..=16 => copy_ends(8),
            _ => to.copy_from_nonoverlapping(from, length),
        }
    }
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
            let (joined, _) = heap.join_short(&[prefix, Word::small(int), prefix]).unwrap();
            assert_eq!(
                joined.as_string().unwrap().flat_text().unwrap(),
                format!("seven b{int}seven b")
            );
        }
        assert!(heap.join_short(&[prefix, Word::small(100_000_000)]).is_none());
        assert!(heap.join_short(&[prefix, Word::small(-1)]).is_none());
    }
}
