//! Values that a language could make again, such as the code of a text, kept while they are often asked for.
//!
//! A value is kept only once its key has come a few times, so what is made just once costs nothing. It goes when a few full
//! collections have passed without its use, and as soon as memory is short.

use std::hash::BuildHasher;

use crate::arena::Map;
use crate::heap::{Handle, Heap, Reservation, Word};

const MAX_KEYS: usize = 256;
/// Until then each use has its own value. For code that means its own profile, which is better if it runs for long.
const MISSES_TO_KEEP: u8 = 4;
/// In full collections.
const MAX_AGE: u8 = 8;

/// By the hash of the key.
#[derive(Default)]
pub(crate) struct Memo(Map<u64, Entry>);

#[derive(Default)]
struct Entry {
    misses: u8,
    age: u8,
    kept: Option<Box<(MemoKey, Handle)>>,
}

/// A copy of a key that [`Context::recall`](crate::Context::recall) has missed several times.
#[derive(Debug)]
pub struct MemoKey {
    hash: u64,
    parts: Vec<Box<[u8]>>,
    _memory: Reservation,
}

/// It has no seed, so that memory is used alike on each run. Keys that collide only take each other's place.
fn hash_of(key: &[&[u8]]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(key)
}

impl Memo {
    /// To be called at each full collection.
    pub(crate) fn age(&mut self) {
        self.0.retain(|_, entry| {
            entry.age += 1;
            entry.age <= MAX_AGE
        });
        self.0.shrink_to(self.0.len() * 2);
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }
}

impl Heap {
    /// The value, or else the key if that is worth [memoizing](Self::memoize).
    pub(crate) fn recall(&mut self, parts: &[&[u8]]) -> (Option<Word>, Option<MemoKey>) {
        let (hash, entries) = (hash_of(parts), &mut self.memo.0);
        if entries.len() == MAX_KEYS && !entries.contains_key(&hash) {
            entries.swap_remove_index(hash as usize % MAX_KEYS);
        }
        let entry = entries.entry(hash).or_default();
        entry.age = 0;
        if let Some((key, value)) = entry.kept.as_deref()
            && key.parts.iter().map(|part| &**part).eq(parts.iter().copied())
        {
            let value = value.clone();
            return (self.open(&value), None);
        }
        entry.misses = entry.misses.saturating_add(1);
        let bytes = parts.iter().map(|part| part.len()).sum();
        let key = (entry.misses >= MISSES_TO_KEEP && self.afford(bytes).is_ok()).then(|| MemoKey {
            hash,
            parts: parts.iter().map(|&part| part.into()).collect(),
            _memory: self.reservation().of_size(bytes),
        });
        (None, key)
    }

    pub(crate) fn memoize(&mut self, key: MemoKey, value: Word) {
        let value = self.keep(value);
        if let Some(entry) = self.memo.0.get_mut(&key.hash) {
            entry.kept = Some(Box::new((key, value)));
        }
    }
}
