//! A cache of the short texts that a host passes again and again, such as codes and names.
//!
//! A hit allocates nothing, and gives a symbol, which compares with a constant by its address.
//! Symbols never move, and die only in a full collection, after which the cache starts afresh.

use super::World;
use crate::heap::{Heap, Word};

const MAX_BYTES: usize = 16;
const SET_BITS: u32 = 5;
const NAMES: usize = 32;
/// Only one miss in this many evicts, so that more texts than fit do not keep pushing each other out. It
/// is prime, so that it keeps in step with no cycle of the host's.
const MISSES_PER_EVICTION: u32 = 61;

#[derive(Default)]
pub(crate) struct ShortStrings {
    /// Empty until the first use. Each set has its newer entry first.
    sets: Vec<[Option<(ShortText, Word)>; 2]>,
    full_collections: u64,
    misses: u32,
    /// For each set, some bits of the two latest texts that missed it. One that never repeats is not interned.
    sightings: [[u8; 2]; 1 << SET_BITS],
    /// The symbols of names in Rust's source, with the count of full collections when each was found.
    names: Vec<Option<(&'static str, Word, u64)>>,
}

/// The length, and the two ends of the text, which overlap or cover it exactly.
#[derive(Clone, Copy, Eq)]
struct ShortText(std::num::NonZeroUsize, u64, u64);

impl PartialEq for ShortText {
    /// Has no branch.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.0.get() ^ other.0.get()) as u64 | (self.1 ^ other.1) | (self.2 ^ other.2) == 0
    }
}

impl ShortText {
    #[inline]
    fn of(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let (head, tail) = match *bytes {
            [] => (0, 0),
            [only] => (only.into(), 0),
            [a, b] | [a, b, _] => (u16::from_le_bytes([a, b]).into(), (*bytes.last()?).into()),
            _ if bytes.len() < 8 => (
                u32::from_le_bytes(*bytes.first_chunk()?).into(),
                u32::from_le_bytes(*bytes.last_chunk()?).into(),
            ),
            _ if bytes.len() <= MAX_BYTES => (
                u64::from_le_bytes(*bytes.first_chunk()?),
                u64::from_le_bytes(*bytes.last_chunk()?),
            ),
            _ => return None,
        };
        Some(Self(std::num::NonZeroUsize::MIN.saturating_add(bytes.len()), head, tail))
    }

    #[inline]
    fn hash(self) -> u64 {
        (self.1 ^ self.2.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    fn set(self) -> usize {
        (self.hash() >> (u64::BITS - SET_BITS)) as usize
    }

    fn tag(self) -> u8 {
        (self.hash() >> (u64::BITS - SET_BITS - u8::BITS)) as u8
    }
}

impl World {
    /// Found by the text's address.
    #[inline]
    pub(crate) fn symbol_of(&mut self, text: &'static str) -> Word {
        let index = (text.as_ptr().addr().wrapping_mul(0x9e37_79b9) >> 16) % NAMES;
        match self.short_strings.names.get(index) {
            Some(&Some((known, symbol, epoch)))
                if std::ptr::eq(known, text) && epoch == self.heap.full_collections =>
            {
                symbol
            }
            _ => self.intern_name(text, index),
        }
    }

    #[inline(never)]
    fn intern_name(&mut self, text: &'static str, index: usize) -> Word {
        let symbol = self.heap.intern(text);
        self.short_strings.names.resize(NAMES, None);
        self.short_strings.names[index] = Some((text, symbol, self.heap.full_collections));
        symbol
    }

    /// A string with the host's text, which has been charged for.
    #[inline]
    pub(crate) fn host_string(&mut self, text: &str) -> Word {
        self.short_strings.get(&mut self.heap, text).unwrap_or_else(|| self.heap.string(text))
    }
}

impl ShortStrings {
    #[inline]
    fn get(&mut self, heap: &mut Heap, text: &str) -> Option<Word> {
        let key = ShortText::of(text)?;
        if self.full_collections == heap.full_collections
            && let Some(set) = self.sets.get(key.set())
            && let Some(&(_, symbol)) = set.iter().flatten().find(|entry| entry.0 == key)
        {
            return Some(symbol);
        }
        Some(self.miss(heap, key, text))
    }

    #[inline(never)]
    fn miss(&mut self, heap: &mut Heap, key: ShortText, text: &str) -> Word {
        let seen = &mut self.sightings[key.set()];
        if !seen.contains(&key.tag()) {
            *seen = [key.tag(), seen[0]];
            return heap.string(text);
        }
        if self.sets.is_empty() || self.full_collections != heap.full_collections {
            self.sets.clear();
            self.sets.resize(1 << SET_BITS, [None; 2]);
            self.full_collections = heap.full_collections;
        }
        let set = &mut self.sets[key.set()];
        self.misses = (self.misses + 1) % MISSES_PER_EVICTION;
        if set[1].is_some() && self.misses != 0 {
            return heap.string(text);
        }
        let symbol = heap.intern(text);
        *set = [Some((key, symbol)), set[0]];
        symbol
    }
}
