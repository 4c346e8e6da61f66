//! Strings: flat UTF-8, and ropes that make repeated concatenation linear.
//!
//! A flat string is padded with zeros to whole words, so short ones are joined, compared and hashed
//! a word at a time.

pub(super) mod join;
pub(super) mod symbols;
pub(super) mod text_key;

use smallvec::SmallVec;

use self::join::MIN_ROPE_BYTES;
use super::{CellRef, Heap, ShapeId, Word, flag, layout};

pub(crate) const MAX_STRING_BYTES: usize = 1 << 30;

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

    /// `None` if only flattening a rope would tell.
    #[inline]
    pub(crate) fn equals(self, other: Self) -> Option<bool> {
        if self.0 == other.0 || self.len() != other.len() || self.is_symbol() && other.is_symbol() {
            return Some(self.0 == other.0);
        }
        match (self.words(), other.words()) {
            ([a], [b]) => Some(a == b),
            _ => Some(self.flat_text()? == other.flat_text()?),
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

    /// The first whole characters that fit in `max_bytes`, without flattening a rope.
    pub(crate) fn prefix(self, max_bytes: usize) -> String {
        let (mut prefix, mut pending) = (String::new(), vec![self]);
        while let Some(part) = pending.pop() {
            let left_over = max_bytes - prefix.len();
            match part.flat_text() {
                Some(text) if text.len() > left_over => {
                    return prefix + &text[..text.floor_char_boundary(left_over)];
                }
                Some(text) => prefix += text,
                None => {
                    let [left, right] = part.halves();
                    pending
                        .extend(right.filter(|_| left.is_some_and(|left| left.len() <= left_over)));
                    pending.extend(left);
                }
            }
        }
        prefix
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

    /// Of a rope that has not been flattened.
    #[inline]
    pub(super) fn both_halves(self) -> Option<[StringRef; 2]> {
        let [left, right] = (self.0.shape() == ShapeId::ROPE).then(|| self.halves())?;
        Some([left?, right?])
    }

    /// The halves of a rope. A flattened one has only a left half.
    #[inline]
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
        self.copy_of(text).word()
    }

    #[inline]
    pub(super) fn copy_of(&mut self, text: &str) -> StringRef {
        self.copy_to_space(text, false)
    }

    /// A string that never moves.
    pub(crate) fn old_string(&mut self, text: &str) -> StringRef {
        self.copy_to_space(text, true)
    }

    /// A string in old space that is marked as interned.
    pub(super) fn new_symbol(&mut self, text: &str) -> StringRef {
        let symbol = self.old_string(text);
        symbol.0.change_flags(flag::SYMBOL, 0);
        symbol
    }

    #[inline]
    fn copy_to_space(&mut self, text: &str, is_old: bool) -> StringRef {
        let (string, bytes) = self.blank_string(text.len(), is_old);
        // SAFETY: the string was sized for the text.
        unsafe { copy_text(text, bytes) };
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
        let cell = self.allocate(CellRef::header(ShapeId::ROPE, 0, 0), layout::ROPE_RIGHT + 1);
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
    pub(crate) fn text<'a>(&mut self, string: StringRef) -> &'a str {
        self.flatten(string).flat_text().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn flatten(&mut self, string: StringRef) -> StringRef {
        if string.0.shape() == ShapeId::STRING { string } else { self.flatten_rope(string) }
    }

    /// The flat string with the same text, if there is one already.
    #[inline]
    pub(crate) fn flat_form(&self, string: StringRef) -> Option<StringRef> {
        if string.0.shape() == ShapeId::STRING {
            return Some(string);
        }
        match (string.halves(), self.unkept_text) {
            ([Some(flat), None], _) => Some(flat),
            (_, Some((rope, flat))) if rope.0 == string.0 => Some(flat),
            _ => None,
        }
    }

    fn flatten_rope(&mut self, rope: StringRef) -> StringRef {
        if let Some(flat) = self.flat_form(rope) {
            return flat;
        }
        self.count_work(rope.len() / 8);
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
        a.equals(b).unwrap_or_else(|| self.text(a) == self.text(b))
    }
}

/// Copies short text without calling `memcpy`.
///
/// # Safety
/// `to` must have space for the text, apart from it.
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
