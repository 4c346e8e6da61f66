//! Parts of strings. A long one shares the bytes of the whole.

use std::ops::Range;

use super::StringRef;
use crate::heap::{CellRef, Heap, ShapeId, Word, flag, layout};

/// A shorter part is copied. So is one of less than half of the whole, which would keep too much alive.
const MIN_SLICE_BYTES: usize = 1 << 10;
/// About how many bytes can be copied in the time that a Rust function takes to read a few.
const BYTES_PER_READ: usize = 512;
/// Machine code cuts out a part of up to two words.
pub(crate) const MAX_SHORT_PART_BYTES: usize = 16;
/// A part of up to this many bytes is copied by words.
const MAX_BYTES_BY_WORDS: usize = 48;

impl StringRef {
    /// The flat string that has all its bytes, and where they start there.
    #[inline]
    fn backing(self) -> Option<(Self, usize)> {
        if self.0.shape() == ShapeId::STRING {
            return Some((self, 0));
        }
        let [left, right] = self.rope_words();
        let offset = if right == Word::HOLE { 0 } else { right.as_int()? as usize };
        Some((left.as_string()?, offset))
    }

    /// `None` for a rope that is still in pieces. Good until the next safepoint.
    #[inline(always)]
    pub(crate) fn contiguous_bytes<'a>(self) -> Option<&'a [u8]> {
        self.flat_bytes().or_else(|| {
            let (whole, offset) = self.backing()?;
            Some(&whole.flat_bytes()?[offset..][..self.len()])
        })
    }

    /// The same, if they are known to be UTF-8.
    #[inline]
    pub(crate) fn contiguous_text<'a>(self) -> Option<&'a str> {
        let bytes = self.contiguous_bytes().filter(|_| !self.is_raw())?;
        // SAFETY: a string without the flag is UTF-8.
        Some(unsafe { str::from_utf8_unchecked(bytes) })
    }

    /// Counts a read of a slice, in the spare bits of its header. Returns whether its reads have now cost about as much as
    /// a copy would.
    #[inline]
    pub(crate) fn count_read(self) -> bool {
        if self.flattened().is_some() {
            return false;
        }
        let (reads, header) = (self.0.extra(), self.0.header_bits());
        let is_due = reads == u16::MAX || usize::from(reads) >= self.len() / BYTES_PER_READ;
        if !is_due {
            // SAFETY: only the count changes, which nothing else has in a rope.
            unsafe { self.0.set_header(header + CellRef::header(ShapeId::from_bits(0), 0, 1)) };
        }
        is_due
    }

    /// How many characters a rope or a slice is known to have.
    pub(crate) fn known_characters(self) -> Option<usize> {
        let count = (self.length_and_hash() >> 32) as usize;
        (self.0.shape() == ShapeId::ROPE && count != 0).then_some(count)
    }
}

impl Heap {
    /// `None` unless the part is short but not empty, and within a flat string.
    #[inline]
    pub(crate) fn short_part(
        &mut self,
        string: StringRef,
        start: i64,
        length: i64,
    ) -> Option<Word> {
        let [start, length] = [usize::try_from(start).ok()?, usize::try_from(length).ok()?];
        (length <= MAX_SHORT_PART_BYTES)
            .then(|| self.part_by_words(string, start..start + length))?
    }

    /// A part of a few words, if the nursery has space, so that no limit need be asked.
    #[inline(always)]
    pub(crate) fn part_in_nursery(
        &mut self,
        string: StringRef,
        part: Range<usize>,
    ) -> Option<Word> {
        self.free_words(layout::STRING_BYTES + MAX_BYTES_BY_WORDS / 8)?;
        self.part_by_words(string, part)
    }

    /// `None` unless the part has a few words, and is within a flat string. It is stored in whole words, since a
    /// load of one would wait for narrower stores.
    #[inline(always)]
    fn part_by_words(&mut self, string: StringRef, part: Range<usize>) -> Option<Word> {
        let bytes = string
            .flat_bytes()?
            .get(part)
            .filter(|it| (1..=MAX_BYTES_BY_WORDS).contains(&it.len()))?;
        let (copy, to) = self.blank_string(bytes.len(), flag::RAW, false);
        let (to, last) = (to.cast::<u64>(), (bytes.len() - 1) / 8);
        // SAFETY: the copy has these words. The eight bytes that end with the part are within the string's cell,
        // whose length comes before its text.
        unsafe {
            let word_at =
                |offset: isize| bytes.as_ptr().offset(offset).cast::<u64>().read_unaligned();
            (0..last).for_each(|index| to.add(index).write(word_at(index as isize * 8)));
            let end = string
                .0
                .place::<u8>(layout::STRING_BYTES)
                .with_addr(bytes.as_ptr_range().end.addr());
            let ending = u64::from_le(end.sub(8).cast::<u64>().read_unaligned());
            to.add(last).write((ending >> (bytes.len().wrapping_neg() % 8 * 8)).to_le());
        }
        Some(copy.word())
    }

    /// `None` if the part should be copied. `characters` is how many it has, if that is known.
    #[inline]
    pub(crate) fn slice(
        &mut self,
        string: StringRef,
        part: Range<usize>,
        characters: Option<usize>,
    ) -> Option<Word> {
        (part.len() >= MIN_SLICE_BYTES).then(|| self.long_slice(string, part, characters))?
    }

    fn long_slice(
        &mut self,
        string: StringRef,
        part: Range<usize>,
        characters: Option<usize>,
    ) -> Option<Word> {
        let (whole, offset) =
            string.backing().filter(|(whole, _)| part.len() * 2 >= whole.len())?;
        assert!(part.end <= string.len());
        let within = offset + part.start..offset + part.end;
        let is_text =
            whole.contiguous_text().is_some_and(|text| text.get(within.clone()).is_some());
        let flags = CellRef::header_flags(if is_text { 0 } else { flag::RAW });
        let cell =
            self.allocate(CellRef::header(ShapeId::ROPE, 0, 0) | flags, layout::ROPE_RIGHT + 1);
        // SAFETY: the cell is new and has these words, and the part is within the whole.
        unsafe {
            cell.place::<u64>(layout::STRING_LENGTH)
                .write((characters.unwrap_or(0) as u64) << 32 | part.len() as u64);
            cell.initialize(layout::ROPE_LEFT, whole.word());
            cell.initialize(layout::ROPE_RIGHT, Word::from_length(within.start));
        }
        Some(cell.word())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_is_due_for_a_copy_once_its_reads_have_paid_for_that() {
        let mut heap = Heap::new(usize::MAX, None);
        let whole = heap.copy_of(&"x".repeat(20 * BYTES_PER_READ));
        let slice =
            heap.slice(whole, 1..16 * BYTES_PER_READ + 1, None).unwrap().as_string().unwrap();
        assert_eq!((0..20).position(|_| slice.count_read()), Some(16));
        assert_eq!(slice.contiguous_bytes(), Some(&b"x".repeat(16 * BYTES_PER_READ)[..]));
        heap.flatten(slice);
        assert!(!slice.count_read() && !whole.count_read());
    }
}
