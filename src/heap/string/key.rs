//! The keys of hash tables: strings, and any other value but a small integer.
//!
//! A short key is its text, so a table neither visits its string nor keeps that alive.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use super::join::MIN_ROPE_BYTES;
use crate::heap::{Heap, StringRef, Tracer, Word};

pub(crate) const MAX_SHORT_KEY_BYTES: usize = 15;
const _: () =
    assert!(MAX_SHORT_KEY_BYTES < MIN_ROPE_BYTES, "machine code takes a short string to be flat");
/// Secret, so that a guest cannot pick keys whose hashes collide.
pub(crate) static HASH_SEEDS: LazyLock<[u64; 2]> =
    LazyLock::new(|| [0, 1].map(|index| RandomState::default().hash_one(index)));
/// Spreads a product's bits once more, since similar keys would crowd together under some seeds.
pub(crate) const HASH_MULTIPLIER: i32 = 0x61c8_8647;
/// The bit that every hash has.
pub(crate) const HASH_MARK: u32 = 1 << 31;
/// In place of a short key's length.
const LONG: u8 = 0xfe;
const TOMBSTONE: u8 = 0xff;
const IDENTITY: u8 = 0xfd;
const FLOAT: u8 = 0xfc;
const WIDE_INT: u8 = 0xfb;
/// The second word of a key that goes by identity.
#[cfg(compiler)]
pub(crate) const IDENTITY_KEY_WORD: u64 = (IDENTITY as u64) << 56;
/// The same of a long key, without its hash.
#[cfg(compiler)]
pub(crate) const LONG_KEY_WORD: u64 = (LONG as u64) << 56;
/// The last bytes of the keys whose first word is their value.
#[cfg(compiler)]
pub(crate) const KEY_KINDS_WITH_WORD: [u8; 2] = [IDENTITY, LONG];

/// | Last byte | The rest |
/// |---|---|
/// | a short length | the text, padded with zeros |
/// | `LONG` | a flat string or a view, which the collector updates in place, and its hash |
/// | `IDENTITY` | any word. It is hashed by its address, so it is entered anew when it moves |
/// | `FLOAT`, `WIDE_INT` | the bits of the number |
/// | `TOMBSTONE` | an index |
#[repr(C)]
pub(in crate::heap) struct Key {
    first: Cell<u64>,
    second: u64,
}

impl Key {
    #[inline]
    fn new(first: u64, second: u64, last_byte: u8) -> Self {
        Self { first: first.into(), second: second | u64::from(last_byte) << 56 }
    }

    /// Holds the place of the removed entry at `index`, and equals no other key.
    pub(in crate::heap) fn tombstone(index: usize) -> Self {
        Self::new(index as u64, 0, TOMBSTONE)
    }

    #[inline]
    pub(in crate::heap) fn is_tombstone(&self) -> bool {
        self.last_byte() == TOMBSTONE
    }

    #[inline]
    fn last_byte(&self) -> u8 {
        (self.second >> 56) as u8
    }

    /// `None` unless the string is flat and short.
    #[inline(always)]
    pub(in crate::heap) fn of_short(string: StringRef) -> Option<Self> {
        Self::short(string.flat_bytes()?.len(), string.words().iter().copied())
    }

    /// `words` are the text's, padded.
    #[inline(always)]
    fn short(length: usize, mut words: impl Iterator<Item = u64>) -> Option<Self> {
        let mut next = || words.next().map_or(0, u64::from_le);
        (length <= MAX_SHORT_KEY_BYTES).then(|| Self::new(next(), next(), length as u8))
    }

    #[inline(always)]
    pub(in crate::heap) fn of_flat(string: StringRef) -> Self {
        let words = string.words().iter().copied();
        Self::of_text(string.len(), words, string.word(), |compute| string.hash_or(compute))
    }

    /// `words` are the text's, padded. `cached` may know a long text's hash.
    #[inline(always)]
    fn of_text(
        length: usize,
        words: impl DoubleEndedIterator<Item = u64> + Clone,
        string: Word,
        cached: impl FnOnce(&dyn Fn() -> u32) -> u32,
    ) -> Self {
        Self::short(length, words.clone()).unwrap_or_else(|| {
            let hash = cached(&|| hash_of_long(length, words.clone()));
            Self::new(string.bits(), hash.into(), LONG)
        })
    }

    #[inline]
    pub(in crate::heap) fn by_identity(value: Word) -> Self {
        Self::new(value.bits(), 0, IDENTITY)
    }

    /// For a value that is neither a string nor a small integer.
    #[inline]
    pub(in crate::heap) fn of_other(value: Word) -> Self {
        match (value.as_float(), value.as_int64()) {
            (Some(float), _) => Self::new(float.to_bits(), 0, FLOAT),
            (_, Some(int)) => Self::new(int as u64, 0, WIDE_INT),
            _ => match value.as_view() {
                Some(view) => Self::new(value.bits(), hash_of([view.summary(), 0]).into(), LONG),
                None => Self::by_identity(value),
            },
        }
    }

    /// The string of a long key, or the value of one that goes by identity.
    #[inline]
    pub(in crate::heap) fn word(&self) -> Option<Word> {
        // SAFETY: such a key has a word there, and its table traces it.
        matches!(self.last_byte(), LONG | IDENTITY)
            .then(|| unsafe { Word::from_bits(self.first.get()) })
    }

    #[inline]
    pub(in crate::heap) fn words(&self) -> [u64; 2] {
        [self.first.get(), self.second]
    }

    #[inline(always)]
    pub(in crate::heap) fn hash(&self) -> u32 {
        if self.last_byte() == LONG { self.second as u32 } else { hash_of(self.words()) }
    }

    /// Another hash, under which short texts that count, such as `row17` and `row18`, are close together.
    #[inline]
    pub(in crate::heap) fn hash_by_runs(&self) -> u32 {
        /// Neighbours are a few slots apart, so that runs interleave. They differ in high bits too, as slots need.
        const STRIDE: u32 = 1 << 27 | 4;
        let length @ 1..=MAX_SHORT_KEY_BYTES = usize::from(self.last_byte()) else {
            return self.hash();
        };
        let shift = (length - 1) * 8;
        let (run, place) = (self.bits() & !(0xf << shift), (self.bits() >> shift) as u32 & 0xf);
        hash_of([run as u64, (run >> 64) as u64]).wrapping_add(place * STRIDE) | HASH_MARK
    }

    #[inline(never)]
    fn has_contents_of(&self, other: &Self) -> bool {
        let [Some(own), Some(other)] = [self, other].map(Self::word) else { return false };
        if let Some((own, other)) = own.as_string().zip(other.as_string()) {
            return own.equals(other) == Some(true);
        }
        own.as_view().zip(other.as_view()).is_some_and(|(own, other)| own.is_alias_of(other))
    }

    #[inline]
    pub(in crate::heap) fn bits(&self) -> u128 {
        u128::from(self.second) << 64 | u128::from(self.first.get())
    }

    /// Of a text: all that is the same for equal keys.
    #[inline]
    pub(in crate::heap) fn bits_to_hash(&self) -> u128 {
        if self.last_byte() == LONG { self.second.into() } else { self.bits() }
    }

    /// Returns the key that must take this one's place, if its hash has changed.
    #[inline]
    pub(in crate::heap) fn trace(&self, tracer: &mut Tracer<'_>) -> Option<Self> {
        let word = self.word()?;
        let moved = tracer.visit(word);
        if self.last_byte() == LONG {
            self.first.set(moved.bits());
            return None;
        }
        (moved != word).then(|| Self::by_identity(moved))
    }
}

/// Of the words of a key that is not long. Machine code has this inline, and [`hash_of_long`].
#[inline(always)]
pub(crate) fn hash_of(words: [u64; 2]) -> u32 {
    spread(mix(words))
}

/// `words` are the text's, padded.
fn hash_of_long(length: usize, words: impl DoubleEndedIterator<Item = u64>) -> u32 {
    spread(words.rfold(length as u64, |rest, word| mix([word, rest])))
}

#[inline(always)]
fn mix([first, second]: [u64; 2]) -> u64 {
    let seeds = *HASH_SEEDS;
    let product = u128::from(first ^ seeds[0]) * u128::from(second ^ seeds[1]);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn spread(mixed: u64) -> u32 {
    (mixed.wrapping_mul(HASH_MULTIPLIER as u64) >> 32) as u32 | HASH_MARK
}

/// The words of this text's key, if that is short.
#[cfg(compiler)]
pub(crate) fn short_key_words(text: &[u8]) -> Option<[u64; 2]> {
    Key::short(text.len(), padded_words(text)).map(|key| key.words())
}

/// The text as a flat string holds it.
pub(crate) fn padded_words(text: &[u8]) -> impl DoubleEndedIterator<Item = u64> + Clone {
    text.chunks(8).map(|chunk| {
        u64::from_ne_bytes(std::array::from_fn(|index| chunk.get(index).copied().unwrap_or(0)))
    })
}

impl Heap {
    /// The string as a key of a table.
    #[inline(always)]
    pub(in crate::heap) fn text_key(&mut self, string: StringRef) -> Key {
        Key::of_flat(self.flatten(string))
    }

    /// [`Key::bits_to_hash`] without making a string.
    pub(in crate::heap) fn bits_to_hash(&self, text: &[u8]) -> u128 {
        Key::of_text(text.len(), padded_words(text), Word::NULL, |compute| compute()).bits_to_hash()
    }

    /// A value that has this key, which must be no tombstone.
    pub(in crate::heap) fn value_of(&mut self, key: &Key) -> Word {
        key.word().unwrap_or_else(|| match key.last_byte() {
            FLOAT => self.float(f64::from_bits(key.first.get())),
            WIDE_INT => self.int(key.first.get() as i64),
            length => self.raw_string(&key.bits().to_le_bytes()[..length.into()]),
        })
    }
}

impl PartialEq for Key {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.second == other.second
            && (self.first == other.first
                || self.last_byte() == LONG && self.has_contents_of(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_any_length_finds_only_its_own_text_and_gives_it_back() {
        let mut heap = Heap::new(usize::MAX, None);
        let dictionary = heap.new_dictionary();
        let texts: Vec<_> = (0..40)
            .flat_map(|length| {
                ["", "a", "q", "b", "\0\u{f}", "é"].map(|end| "\0".repeat(length) + end)
            })
            .collect();
        let key = |heap: &mut Heap, text: &str| {
            let string = heap.string(text).as_string().unwrap();
            heap.text_key(string)
        };
        for (index, text) in texts.iter().enumerate() {
            let key = key(&mut heap, text);
            assert_eq!(heap.bits_to_hash(text.as_bytes()), key.bits_to_hash());
            assert!(key != Key::tombstone(index));
            heap.add_entry(dictionary, key, Word::TRUE);
        }
        for (index, text) in texts.iter().enumerate() {
            assert_eq!(dictionary.place_of(&key(&mut heap, text)), Some(index));
            let (string, _) = dictionary.entry_at(&mut heap, index).unwrap();
            assert_eq!(string.as_string().unwrap().flat_text(), Some(&text[..]));
        }
    }
}
