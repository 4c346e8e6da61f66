//! Strings as the keys of tables: their hashes, and the interned symbols.

use std::hash::{BuildHasher, Hash, Hasher};

use indexmap::{Equivalent, IndexMap};

use super::{Heap, StringRef, Word, flag};

impl Heap {
    /// Of a text's padded words.
    ///
    /// The low bits of the last byte are added rather than mixed in. So keys that count, such as
    /// `row17` and `row18`, share cache lines in a large table, in runs of at most 16.
    #[inline]
    fn hash_words(&self, length: usize, words: impl ExactSizeIterator<Item = u64>) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_usize(length);
        let mut words = words.map(u64::from_le);
        let whole = words.len().saturating_sub(1);
        words.by_ref().take(whole).for_each(|word| hasher.write_u64(word));
        let (last, shift) = (words.next().unwrap_or(0), length.wrapping_sub(1) % 8 * 8);
        hasher.write_u64(last & !(0xf << shift));
        let (hash, nibble) = (hasher.finish(), (last >> shift) as u32 & 0xf);
        // The table tells neighbours apart by the top bits.
        ((hash ^ hash >> 32) as u32).wrapping_add(nibble | nibble << 28).max(1)
    }

    fn hash_text(&self, text: &str) -> u32 {
        let word = |chunk: &[u8]| {
            u64::from_ne_bytes(std::array::from_fn(|it| chunk.get(it).copied().unwrap_or(0)))
        };
        self.hash_words(text.len(), text.as_bytes().chunks(8).map(word))
    }

    /// The string as a key of a table.
    #[inline]
    pub(super) fn text_key(&mut self, string: StringRef) -> TextKey {
        let flat = self.flatten(string);
        let hash = flat.hash_or(|| self.hash_words(flat.len(), flat.words().iter().copied()));
        let head = std::array::from_fn(|index| flat.words().get(index).copied().unwrap_or(0));
        TextKey { hash, length: flat.len() as u32, head, flat: flat.word().into() }
    }

    /// The one old string with this text that is a symbol.
    pub(crate) fn intern(&mut self, text: &str) -> Word {
        let probe = TextProbe { hash: self.hash_text(text), text };
        if let Some((key, ())) = self.symbols.0.get_key_value(&probe) {
            return key.flat.get();
        }
        let symbol = self.new_symbol(text);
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

/// A flat string and its hash. The collector updates it in place.
pub(super) struct TextKey {
    hash: u32,
    length: u32,
    /// The first words of the text, so that comparing short keys does not visit their strings.
    head: [u64; 2],
    pub(super) flat: std::cell::Cell<Word>,
}

impl TextKey {
    /// Holds the place of the removed entry at `index`, and equals no other key.
    pub(super) fn tombstone(index: usize) -> Self {
        let hash = (index as u32).wrapping_mul(0x9e37_79b1);
        Self { hash, length: u32::MAX, head: [index as u64, 0], flat: Word::NULL.into() }
    }

    #[inline]
    fn text(&self) -> &str {
        self.flat.get().as_string().and_then(StringRef::flat_text).unwrap_or_default()
    }
}

impl PartialEq for TextKey {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.length, self.head) == (other.hash, other.length, other.head)
            && (self.length as usize <= size_of_val(&self.head)
                || self.flat == other.flat
                || self.text() == other.text())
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
