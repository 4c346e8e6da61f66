//! Strings: flat UTF-8, ropes that make repeated concatenation linear, and interned symbols.

use std::hash::{BuildHasher, Hash, Hasher};

use indexmap::{Equivalent, IndexMap};

use super::{CellRef, Heap, ShapeId, Word, flag, layout};

pub(crate) const MAX_STRING_BYTES: usize = 1 << 30;
/// Shorter concatenations are copied.
const MIN_ROPE_BYTES: usize = 48;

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

    /// The length in the low half, and in the high half the hash, or zero if it is not known.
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

    /// One flat string of both parts, which together have at most [`MAX_STRING_BYTES`].
    #[inline]
    pub(crate) fn join(&mut self, left: &str, right: &str) -> Word {
        let (string, bytes) = self.blank_string(left.len() + right.len(), false);
        // SAFETY: the string was sized for both.
        unsafe {
            copy_text(left, bytes);
            copy_text(right, bytes.add(left.len()));
        }
        string.word()
    }

    /// The text must have at most [`MAX_STRING_BYTES`].
    pub(crate) fn string(&mut self, text: &str) -> Word {
        self.join(text, "")
    }

    /// Whether a concatenation of this length is copied rather than made a rope.
    #[inline]
    pub(crate) fn is_short(length: usize) -> bool {
        length < MIN_ROPE_BYTES
    }

    /// The strings must together have at most [`MAX_STRING_BYTES`].
    #[inline]
    pub(crate) fn concatenate(&mut self, left: StringRef, right: StringRef) -> Word {
        let length = left.len() + right.len();
        assert!(length <= MAX_STRING_BYTES);
        if left.len() == 0 || right.len() == 0 {
            return if left.len() == 0 { right.word() } else { left.word() };
        }
        if Self::is_short(length) {
            let (left, right) = (self.text(left), self.text(right));
            return self.join(left, right);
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

    #[inline]
    fn hash_text(&self, text: &str) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text.as_bytes());
        let hash = hasher.finish();
        ((hash ^ hash >> 32) as u32).max(1)
    }

    /// The string as a key of a table.
    #[inline]
    pub(super) fn text_key(&mut self, string: StringRef) -> TextKey {
        let flat = self.flatten(string);
        let mut hash = (flat.length_and_hash() >> 32) as u32;
        if hash == 0 {
            hash = self.hash_text(flat.flat_text().unwrap_or_default());
            let both = u64::from(hash) << 32 | flat.len() as u64;
            // SAFETY: the length stays as it was.
            unsafe { flat.0.place::<u64>(layout::STRING_LENGTH).write(both) };
        }
        TextKey { hash, flat: flat.word().into() }
    }

    /// The one old string with this text that is a symbol.
    pub(crate) fn intern(&mut self, text: &str) -> Word {
        let probe = TextProbe { hash: self.hash_text(text), text };
        if let Some((key, ())) = self.symbols.0.get_key_value(&probe) {
            return key.flat.get();
        }
        let (symbol, bytes) = self.blank_string(text.len(), true);
        // SAFETY: the string was sized for the text.
        unsafe { copy_text(text, bytes) };
        symbol.0.change_flags(flag::SYMBOL, 0);
        let key = self.text_key(symbol);
        self.symbols.0.insert(key, ());
        symbol.word()
    }

    /// The symbol with this string's text, if there is one.
    #[inline]
    pub(crate) fn find_symbol(&mut self, string: StringRef) -> Option<Word> {
        if string.is_symbol() {
            return Some(string.word());
        }
        let key = self.text_key(string);
        self.symbols.0.get_key_value(&key).map(|(key, ())| key.flat.get())
    }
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

/// A flat string and its hash. The collector updates it in place.
pub(super) struct TextKey {
    hash: u32,
    pub(super) flat: std::cell::Cell<Word>,
}

impl TextKey {
    #[inline]
    fn text(&self) -> &str {
        self.flat.get().as_string().and_then(StringRef::flat_text).unwrap_or_default()
    }
}

impl PartialEq for TextKey {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (self.flat == other.flat || self.text() == other.text())
    }
}

impl Eq for TextKey {}

impl Hash for TextKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

struct TextProbe<'a> {
    hash: u32,
    text: &'a str,
}

impl Hash for TextProbe<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

impl Equivalent<TextKey> for TextProbe<'_> {
    fn equivalent(&self, key: &TextKey) -> bool {
        self.hash == key.hash && self.text == key.text()
    }
}

/// Spreads a hash that is already seeded over 64 bits.
#[derive(Default)]
pub(super) struct Spread(u64);

impl Hasher for Spread {
    fn write(&mut self, _: &[u8]) {
        unreachable!("keys hash as one u32");
    }

    #[inline]
    fn write_u32(&mut self, hash: u32) {
        self.0 = u64::from(hash) << 32 | u64::from(hash);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

pub(super) type TextMap<V> = IndexMap<TextKey, V, std::hash::BuildHasherDefault<Spread>>;

/// The interned strings. The table does not keep them alive.
#[derive(Default)]
pub(super) struct Symbols(TextMap<()>);

impl Symbols {
    pub(super) fn sweep(&mut self) {
        self.0.retain(|key, ()| key.flat.get().as_cell().is_some_and(|it| it.has(flag::MARKED)));
    }
}
