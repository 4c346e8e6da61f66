//! Strings: flat bytes, ropes that make repeated concatenation linear, and slices that do the same for
//! taking the rest of a string. A slice is a rope whose halves are a flat string and an offset into that.
//!
//! A flat string is padded with zeros to whole words, so short ones are joined, compared and hashed
//! a word at a time. A string is UTF-8 unless it has the flag `RAW`, which says that nobody has checked.

pub(super) mod join;
pub(super) mod key;
mod separated;
pub(super) mod slice;
pub(super) mod symbols;

use smallvec::SmallVec;

use self::join::MIN_ROPE_BYTES;
use super::{CellRef, Heap, PackedInt, ShapeId, Word, flag, layout};

pub(crate) const MAX_STRING_BYTES: usize = 1 << 30;
/// Longer strings are worth a call of `memcmp`.
const MAX_WORDS_COMPARED_INLINE: usize = 6;

/// A flat string or a rope.
#[derive(Clone, Copy)]
pub(crate) struct StringRef(pub(super) CellRef);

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

    /// The length in the low half, and in the high half the hash of a flat string's key or a rope's
    /// number of characters, or zero if that is not known. Only machine code notes the hash of a short string.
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
    pub(crate) fn flat_bytes<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: a flat string holds `len` bytes, which never change.
        (self.0.shape() == ShapeId::STRING).then(|| unsafe {
            std::slice::from_raw_parts(self.0.place(layout::STRING_BYTES), self.len())
        })
    }

    /// Whether reading it as text must first check all of it.
    #[inline]
    pub(crate) fn is_raw(self) -> bool {
        self.0.has(flag::RAW)
    }

    /// The same, and also `None` for bytes that are not UTF-8.
    #[inline]
    pub(crate) fn flat_text<'a>(self) -> Option<&'a str> {
        let bytes = self.flat_bytes()?;
        if self.is_raw() {
            std::hint::cold_path();
            str::from_utf8(bytes).ok()?;
            self.0.change_flags(0, flag::RAW);
        }
        // SAFETY: a string without the flag is UTF-8.
        Some(unsafe { str::from_utf8_unchecked(bytes) })
    }

    /// The padded bytes of a flat string, and none of a rope. Good until the next safepoint.
    #[inline]
    pub(super) fn words<'a>(self) -> &'a [u64] {
        let count = if self.0.shape() == ShapeId::STRING { self.len().div_ceil(8) } else { 0 };
        // SAFETY: a flat string has this many words of text, which never change.
        unsafe { std::slice::from_raw_parts(self.0.place(layout::STRING_BYTES), count) }
    }

    /// `None` if only flattening a rope would tell.
    #[inline(always)]
    pub(crate) fn equals(self, other: Self) -> Option<bool> {
        if self.0 == other.0 || self.len() != other.len() || self.is_symbol() && other.is_symbol() {
            return Some(self.0 == other.0);
        }
        self.has_bytes_of(other)
    }

    #[inline]
    fn has_bytes_of(self, other: Self) -> Option<bool> {
        match (self.words(), other.words()) {
            ([a], [b]) => Some(a == b),
            (a @ [_, _, ..], b) if a.len() == b.len() && a.len() <= MAX_WORDS_COMPARED_INLINE => {
                Some(a.iter().zip(b).all(|(a, b)| a == b))
            }
            _ => Some(self.flat_bytes()? == other.flat_bytes()?),
        }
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
                match (part.contiguous_bytes(), part.length_and_hash() >> 32) {
                    (Some(bytes), _) => count += part.flat_characters(bytes) as u32,
                    (None, 0) => pending.extend(part.halves().into_iter().flatten()),
                    (None, known) => count += known as u32,
                }
            }
            count
        };
        (self.0.shape() == ShapeId::ROPE).then(|| self.hash_or(count) as usize)
    }

    /// A part of a rope may end in the middle of a character, so its first bytes are counted.
    fn flat_characters(self, bytes: &[u8]) -> usize {
        let starts = || bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        self.flat_text().map_or_else(starts, |text| text.chars().count())
    }

    /// The first whole characters that fit in `max_bytes`, without flattening a rope. What is not
    /// UTF-8 is replaced.
    pub(crate) fn prefix(self, max_bytes: usize) -> String {
        let (mut prefix, mut pending) = (Vec::new(), vec![self]);
        while let Some(part) = pending.pop() {
            let left_over = max_bytes - prefix.len();
            match part.contiguous_bytes() {
                Some(bytes) if bytes.len() > left_over => {
                    let end = part
                        .flat_text()
                        .map_or(left_over, |text| text.floor_char_boundary(left_over));
                    prefix.extend(&bytes[..end]);
                    break;
                }
                Some(bytes) => prefix.extend(bytes),
                None => {
                    let [left, right] = part.halves();
                    pending
                        .extend(right.filter(|_| left.is_some_and(|left| left.len() <= left_over)));
                    pending.extend(left);
                }
            }
        }
        String::from_utf8_lossy(&prefix).into_owned()
    }

    /// At most how many bytes [`Self::rope_characters`] has to read.
    pub(crate) fn uncounted_bytes(self) -> usize {
        let is_counted =
            |part: &Self| part.0.shape() == ShapeId::ROPE && part.length_and_hash() >> 32 != 0;
        if is_counted(&self) {
            return 0;
        }
        let halves = self.both_halves().into_iter().flatten();
        self.len() - halves.filter(is_counted).map(Self::len).sum::<usize>()
    }

    /// `None` beyond its end, or for a rope.
    #[inline]
    pub(crate) fn byte(self, index: i64) -> Option<u8> {
        self.flat_bytes()?.get(usize::try_from(index).ok()?).copied()
    }

    /// The same for an integer in the record that starts at `index`.
    #[inline]
    pub(crate) fn packed_int(self, index: i64, packed: PackedInt) -> Option<i64> {
        packed.read(self.flat_bytes()?.get(usize::try_from(index).ok()?..)?)
    }

    /// Its first seven bytes as a big-endian integer, padded with zeros. `None` unless it is flat and not empty.
    #[inline]
    pub(crate) fn prefix_as_int(self) -> Option<i64> {
        Some((u64::from_be(*self.flattened()?.words().first()?) >> 8).cast_signed())
    }

    /// The string itself if it is flat, or the text of a rope that has been flattened.
    #[inline]
    pub(crate) fn flattened(self) -> Option<Self> {
        if self.0.shape() == ShapeId::STRING {
            return Some(self);
        }
        if let [flat, None] = self.halves() { flat } else { None }
    }

    /// Of a rope that has not been flattened.
    #[inline]
    pub(crate) fn both_halves(self) -> Option<[StringRef; 2]> {
        let [left, right] = (self.0.shape() == ShapeId::ROPE).then(|| self.halves())?;
        Some([left?, right?])
    }

    /// The halves of a rope. A flattened one has only a left half, and a slice has neither.
    #[inline]
    fn halves(self) -> [Option<StringRef>; 2] {
        let [left, right] = self.rope_words();
        [left.as_string().filter(|_| !right.is_int()), right.as_string()]
    }

    #[inline]
    fn rope_words(self) -> [Word; 2] {
        assert!(self.0.shape() == ShapeId::ROPE);
        // SAFETY: a rope has both words.
        [layout::ROPE_LEFT, layout::ROPE_RIGHT].map(|half| unsafe { self.0.get(half) })
    }
}

impl Heap {
    /// A flat string whose bytes the caller must fill.
    #[inline]
    fn blank_string(&mut self, length: usize, flags: u8, is_old: bool) -> (StringRef, *mut u8) {
        assert!(length <= MAX_STRING_BYTES);
        let (header, words) = (
            CellRef::header(ShapeId::STRING, 0, 0) | CellRef::header_flags(flags),
            layout::STRING_BYTES + length.div_ceil(8),
        );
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
        self.copy_of(text).word()
    }

    /// The same for any bytes.
    #[inline]
    pub(crate) fn raw_string(&mut self, bytes: &[u8]) -> Word {
        match *bytes {
            [only] => self.byte_symbol(only),
            _ => self.copy_to_space(bytes, flag::RAW, false).word(),
        }
    }

    /// A string of zeros, and its bytes. Those may be changed until the string is used, or the next safepoint.
    #[inline]
    pub(crate) fn zeroed_string(&mut self, length: usize) -> (Word, *mut [u8]) {
        let (string, place) = self.blank_string(length, flag::RAW, false);
        // SAFETY: the string was sized for so many.
        unsafe { place.write_bytes(0, length) };
        (string.word(), std::ptr::slice_from_raw_parts_mut(place, length))
    }

    #[inline]
    pub(super) fn copy_of(&mut self, text: &str) -> StringRef {
        self.copy_to_space(text.as_bytes(), 0, false)
    }

    /// A string that never moves.
    pub(crate) fn old_string(&mut self, text: &str) -> StringRef {
        self.copy_to_space(text.as_bytes(), 0, true)
    }

    /// A string in old space that is marked as interned.
    pub(super) fn new_symbol(&mut self, bytes: &[u8]) -> StringRef {
        self.copy_to_space(bytes, flag::SYMBOL | flag::RAW, true)
    }

    /// Bytes that are not UTF-8 must be given the flag `RAW`.
    #[inline]
    fn copy_to_space(&mut self, bytes: &[u8], flags: u8, is_old: bool) -> StringRef {
        let (string, place) = self.blank_string(bytes.len(), flags, is_old);
        // SAFETY: the string was sized for the bytes.
        unsafe { copy_bytes(bytes, place) };
        string
    }

    /// The strings must together have at most [`MAX_STRING_BYTES`].
    #[inline]
    pub(super) fn concatenate(&mut self, left: StringRef, right: StringRef) -> StringRef {
        let length = left.len() + right.len();
        assert!(length <= MAX_STRING_BYTES);
        if left.len() == 0 || right.len() == 0 {
            return if left.len() == 0 { right } else { left };
        }
        if length < MIN_ROPE_BYTES {
            return self.join_pair(left, right);
        }
        // Prepending piece by piece then keeps few cells alive, as appending does.
        let [left, right] = match right.both_halves() {
            Some([start, end]) if left.len() + start.len() < MIN_ROPE_BYTES => {
                [self.join_pair(left, start), end]
            }
            _ => [left, right],
        };
        let raw = (left.0.header_bits() | right.0.header_bits()) & CellRef::header_flags(flag::RAW);
        let cell =
            self.allocate(CellRef::header(ShapeId::ROPE, 0, 0) | raw, layout::ROPE_RIGHT + 1);
        // SAFETY: the cell is new and has these words.
        unsafe {
            cell.place::<u64>(layout::STRING_LENGTH).write(length as u64);
            cell.initialize(layout::ROPE_LEFT, left.word());
            cell.initialize(layout::ROPE_RIGHT, right.word());
        }
        StringRef(cell)
    }

    /// The reference is good until the next safepoint.
    #[inline]
    pub(crate) fn bytes<'a>(&mut self, string: StringRef) -> &'a [u8] {
        self.flatten(string).flat_bytes().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn flatten(&mut self, string: StringRef) -> StringRef {
        if string.0.shape() == ShapeId::STRING { string } else { self.flatten_rope(string) }
    }

    /// The flat string with the same text, if there is one already.
    #[inline]
    pub(crate) fn flat_form(&self, string: StringRef) -> Option<StringRef> {
        string.flattened().or_else(|| {
            let (rope, flat) = self.unkept_text?;
            (rope.0 == string.0).then_some(flat)
        })
    }

    fn flatten_rope(&mut self, rope: StringRef) -> StringRef {
        if let Some(flat) = self.flat_form(rope) {
            return flat;
        }
        self.count_work(rope.len() / 8);
        let (flat, bytes) =
            self.blank_string(rope.len(), if rope.is_raw() { flag::RAW } else { 0 }, false);
        // Filling from the end keeps the stack short for ropes that were built by appending.
        let (mut end, mut next, mut pending) = (rope.len(), Some(rope), Vec::new());
        while let Some(part) = next.or_else(|| pending.pop()) {
            next = None;
            if let Some(text) = part.contiguous_bytes() {
                end -= text.len();
                // SAFETY: a rope's length is the sum of its parts'.
                unsafe { copy_bytes(text, bytes.add(end)) };
            } else {
                let [left, right] = part.halves();
                pending.extend(left);
                next = right;
            }
        }
        // Reading must not add to a full heap.
        if self.is_counted(rope.word()) && self.used_bytes() > self.budget.limit {
            self.unkept_text = Some((rope, flat));
            return flat;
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
        self.count_work(if a.len() == b.len() { a.len() / 8 } else { 0 });
        a.equals(b).unwrap_or_else(|| self.bytes(a) == self.bytes(b))
    }
}

/// Copies short text without calling `memcpy`.
///
/// # Safety
/// `to` must have space for the text, apart from it.
#[inline(always)]
unsafe fn copy_bytes(text: &[u8], to: *mut u8) {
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
