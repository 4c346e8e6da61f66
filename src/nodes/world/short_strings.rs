//! A cache of the short texts that a host passes again and again, such as codes and names.
//!
//! A hit allocates nothing, and gives a symbol, which compares with a constant by its address.
//! Symbols never move, and die only in a full collection, after which the cache starts afresh.

use crate::heap::{Heap, Word};

const MAX_BYTES: usize = 16;
const SET_BITS: u32 = 6;
/// Only one miss in this many evicts, so that texts which never repeat are seldom interned. It is
/// prime, so that it keeps in step with no cycle of the host's.
const MISSES_PER_EVICTION: u32 = 61;

#[derive(Default)]
pub(crate) struct ShortStrings {
    /// Empty until the first use. Each set has its newer entry first.
    sets: Vec<[Option<(Key, Word)>; 2]>,
    full_collections: u64,
    misses: u32,
}

/// The length, and the two ends of the text, which overlap or cover it exactly.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(std::num::NonZeroUsize, u64, u64);

impl Key {
    #[inline]
    fn of(bytes: &[u8]) -> Option<Self> {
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
    fn set(self) -> usize {
        let mixed = (self.1 ^ self.2.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (u64::BITS - SET_BITS)) as usize
    }
}

impl ShortStrings {
    /// A string with this text, if it is short.
    #[inline]
    pub(crate) fn get(&mut self, heap: &mut Heap, text: &str) -> Option<Word> {
        let key = Key::of(text.as_bytes())?;
        if self.full_collections == heap.full_collections
            && let Some(set) = self.sets.get(key.set())
            && let Some(&(_, symbol)) = set.iter().flatten().find(|entry| entry.0 == key)
        {
            return Some(symbol);
        }
        Some(self.miss(heap, key, text))
    }

    #[inline(never)]
    fn miss(&mut self, heap: &mut Heap, key: Key, text: &str) -> Word {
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
