//! Joins a list of strings, with a separator between each two, straight into one flat string.

use std::mem::MaybeUninit;

use super::copy_bytes;
use crate::heap::gc::block::OVERREAD_BYTES;
use crate::heap::{Heap, ShapeId, StringRef, Word, flag, layout};

/// A short part is copied as this many bytes, since a branch on its length would be mispredicted.
type Block = MaybeUninit<[u8; 16]>;

impl Heap {
    /// How long the result would be. `None` unless all parts are strings in one piece.
    pub(crate) fn separated_length(parts: &[Word], separator: &[u8]) -> Option<usize> {
        let separators = separator.len().saturating_mul(parts.len().saturating_sub(1));
        parts
            .iter()
            .try_fold(separators, |sum, &part| Some(sum.saturating_add(bytes_of(part)?.len())))
    }

    /// Takes that `length`, which must be one that a string can have.
    pub(crate) fn join_separated(
        &mut self,
        parts: &[Word],
        separator: &[u8],
        length: usize,
    ) -> Word {
        const { assert!(size_of::<Block>() <= OVERREAD_BYTES) };
        let (joined, start) = self.blank_string(length, flag::RAW, false);
        let mut filled = 0;
        for (index, &part) in parts.iter().enumerate() {
            let (bytes, before) = (
                bytes_of(part).expect("it was measured"),
                if index == 0 { &[] } else { separator },
            );
            assert!(before.len() + bytes.len() <= length - filled);
            // SAFETY: the new string has space for both, and for a block where one is copied. A flat string can be read
            // that far, and later parts overwrite what comes from beyond its text.
            unsafe {
                if !before.is_empty() {
                    copy_bytes(before, start.add(filled));
                    filled += before.len();
                }
                let fits = (bytes.len()..=length - filled).contains(&size_of::<Block>());
                match part.as_cell_of(ShapeId::STRING).filter(|_| fits) {
                    Some(flat) => start
                        .add(filled)
                        .cast::<Block>()
                        .write(flat.place::<Block>(layout::STRING_BYTES).read()),
                    None => copy_bytes(bytes, start.add(filled)),
                }
            }
            filled += bytes.len();
        }
        assert!(filled == length);
        joined.word()
    }
}

#[inline(always)]
fn bytes_of<'a>(part: Word) -> Option<&'a [u8]> {
    part.as_string().and_then(StringRef::contiguous_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_any_lengths_are_joined_and_padded_with_zeros() {
        let mut heap = Heap::new(usize::MAX, None);
        let alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
        for [a, b, c] in (0..19 * 19 * 19).map(|it| [it % 19, it / 19 % 19, it / 361]) {
            let texts = [0..a, a..a + b, a + b..a + b + c].map(|it| &alphabet[it]);
            let (parts, separator) = (texts.map(|text| heap.string(text)), ["", ",", "; "][c % 3]);
            let length = Heap::separated_length(&parts, separator.as_bytes()).unwrap();
            let joined = heap.join_separated(&parts, separator.as_bytes(), length);
            assert_eq!(
                joined.as_string().unwrap().words(),
                heap.copy_of(&texts.join(separator)).words()
            );
        }
        assert_eq!(Heap::separated_length(&[heap.string("a"), Word::HOLE], b""), None);
    }
}
