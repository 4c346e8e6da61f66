//! Joins short strings and integers into a flat string, in one pass with no call.
//!
//! The text is written straight to the free part of the nursery, in pieces of fixed sizes. What a
//! piece copies from beyond its string's end, the next one overwrites.

use std::mem::MaybeUninit;

use super::block::OVERREAD_BYTES;
use super::{CellRef, Heap, ShapeId, StringRef, Word, layout};

/// Shorter concatenations are copied.
pub(super) const MIN_ROPE_BYTES: usize = 64;
const FIRST_PIECE_BYTES: usize = 16;
/// The longest text, and a whole piece that starts at its end.
const SCRATCH_BYTES: usize = 2 * MIN_ROPE_BYTES;

impl Heap {
    /// Joins as many of the first parts as are flat strings or integers of a few digits, and
    /// together short. Returns the string and that number; or else the first part as it is, and one.
    #[inline(always)]
    pub(crate) fn join_first(&mut self, parts: &[Word]) -> (Word, usize) {
        let mut elsewhere = MaybeUninit::<[u8; SCRATCH_BYTES]>::uninit();
        let in_nursery = self.free_bytes(layout::STRING_BYTES * 8 + SCRATCH_BYTES);
        let text = in_nursery.map_or(elsewhere.as_mut_ptr().cast(), |cell: *mut u8| {
            cell.wrapping_add(layout::STRING_BYTES * 8)
        });
        let (mut length, mut count) = (0, 0);
        for &part in parts {
            // SAFETY: either place has `SCRATCH_BYTES`, and `length` is below `MIN_ROPE_BYTES`.
            match unsafe { write_text(part, text.add(length)) } {
                Some(added) if length + added < MIN_ROPE_BYTES => length += added,
                _ => break,
            }
            count += 1;
        }
        if count == 0 || count == 1 && !parts[0].is_int() {
            return (parts[0], 1);
        }
        // SAFETY: the first `length` bytes are whole strings and digits. In the nursery, the
        // allocation takes the very bytes that are free, and this pads and completes the cell.
        unsafe {
            if in_nursery.is_none() {
                let text = std::slice::from_raw_parts(text, length);
                return (self.string_out_of_line(str::from_utf8_unchecked(text)), count);
            }
            text.add(length).cast::<u64>().write_unaligned(0);
            let words = layout::STRING_BYTES + length.div_ceil(8);
            let cell = self.bump(CellRef::header(ShapeId::STRING, 0, 0), words);
            cell.place::<u64>(layout::STRING_LENGTH).write(length as u64);
            (cell.word(), count)
        }
    }

    /// For strings that are together short, and so no ropes.
    #[inline(never)]
    pub(super) fn join_pair(&mut self, left: StringRef, right: StringRef) -> Word {
        let (joined, count) = self.join_first(&[left.word(), right.word()]);
        assert!(count == 2);
        joined
    }

    #[cold]
    fn string_out_of_line(&mut self, text: &str) -> Word {
        self.string(text)
    }
}

/// Returns the length of a flat string's text or of an integer's digits, and writes them if they
/// are short. `None` for any other value.
///
/// # Safety
/// `to` must have room for `MIN_ROPE_BYTES`, in no cell.
#[inline(always)]
unsafe fn write_text(value: Word, to: *mut u8) -> Option<usize> {
    type First = MaybeUninit<[u8; FIRST_PIECE_BYTES]>;
    type Rest = MaybeUninit<[u8; MIN_ROPE_BYTES - FIRST_PIECE_BYTES]>;
    const { assert!(MIN_ROPE_BYTES <= OVERREAD_BYTES) };
    let Some(cell) = value.as_cell_of(ShapeId::STRING) else {
        let (digits, length) = digits(value.as_int()?)?;
        // SAFETY: passed on to the caller.
        unsafe { to.cast::<u64>().write_unaligned(digits.to_le()) };
        return Some(length);
    };
    // SAFETY: a string has its length there, and every block can be read this far past a cell.
    unsafe {
        let length = cell.place::<u64>(layout::STRING_LENGTH).read() as u32 as usize;
        let from = cell.place::<u8>(layout::STRING_BYTES);
        to.cast::<First>().write(from.cast::<First>().read());
        if length > FIRST_PIECE_BYTES {
            let (from, to) = (from.add(FIRST_PIECE_BYTES), to.add(FIRST_PIECE_BYTES));
            to.cast::<Rest>().write(from.cast::<Rest>().read());
        }
        Some(length)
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
            let (joined, _) = heap.join_first(&[prefix, Word::small(int), prefix]);
            assert_eq!(
                joined.as_string().unwrap().flat_text().unwrap(),
                format!("seven b{int}seven b")
            );
        }
        assert_eq!(heap.join_first(&[prefix, Word::small(100_000_000)]), (prefix, 1));
        assert_eq!(heap.join_first(&[prefix, Word::small(-1)]), (prefix, 1));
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
            let (joined, whole) = (heap.join_first(&parts).0, heap.string(&alphabet[..a + b + c]));
            assert_eq!(joined.as_string().unwrap().words(), whole.as_string().unwrap().words());
        }
        let (short, long) = (heap.string("ab"), heap.string(&alphabet[..60]));
        assert_eq!(heap.join_first(&[short, long, short]).1, 2);
    }
}
