//! Parts of strings. A long one shares the bytes of the whole.

use std::ops::Range;

use super::StringRef;
use crate::heap::{CellRef, Heap, ShapeId, Word, flag, layout};

/// A shorter part is copied. So is one of less than half of the whole, which would keep too much alive.
const MIN_SLICE_BYTES: usize = 1 << 10;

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
    #[inline]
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

    /// How many characters a rope or a slice is known to have.
    pub(crate) fn known_characters(self) -> Option<usize> {
        let count = (self.length_and_hash() >> 32) as usize;
        (self.0.shape() == ShapeId::ROPE && count != 0).then_some(count)
    }
}

impl Heap {
    /// A part of a flat string, if it takes one or two words and the nursery has space. It is stored in whole words,
    /// since a load of one would wait for narrower stores.
    #[inline(always)]
    pub(crate) fn short_part(&mut self, string: StringRef, part: &Range<usize>) -> Option<Word> {
        let length = part.end.checked_sub(part.start).filter(|length| (2..=16).contains(length))?;
        (string.0.shape() == ShapeId::STRING && part.end <= string.len()).then_some(())?;
        self.free_words(layout::STRING_BYTES + 2)?;
        let word = |index: usize| string.words().get(index).map_or(0, |&it| u64::from_le(it));
        let bytes_at = |start: usize, count: usize| {
            let pair = u128::from(word(start / 8 + 1)) << 64 | u128::from(word(start / 8));
            ((pair >> (start % 8 * 8)) as u64 & u64::MAX >> (64 - count * 8)).to_le()
        };
        let header = CellRef::header(ShapeId::STRING, 0, 0) | CellRef::header_flags(flag::RAW);
        // SAFETY: the nursery has space, and each of the cell's words is written.
        unsafe {
            let cell = self.bump(header, layout::STRING_BYTES + length.div_ceil(8));
            cell.place::<u64>(layout::STRING_LENGTH).write(length as u64);
            cell.place::<u64>(layout::STRING_BYTES).write(bytes_at(part.start, length.min(8)));
            if length > 8 {
                cell.place::<u64>(layout::STRING_BYTES + 1)
                    .write(bytes_at(part.start + 8, length - 8));
            }
            Some(cell.word())
        }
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
