//! Values that a language could make again, such as the code of a text. Each goes when a few full collections have passed
//! without its use, and all go as soon as memory is short.

use std::hash::BuildHasher;

use crate::arena::Map;
use crate::heap::{Handle, Heap, Reservation, Word};

const MAX_KEYS: usize = 256;
/// In full collections.
const MAX_AGE: u8 = 8;

/// By the hash of the key.
#[derive(Default)]
pub(crate) struct Memo(Map<u64, Entry>);

struct Entry {
    key: MemoKey,
    value: Handle,
    age: u8,
}

/// What [`Context::memoize`](crate::Context::memoize) keeps a value by.
#[derive(Debug)]
pub struct MemoKey {
    hash: u64,
    parts: Vec<Box<[u8]>>,
    _memory: Reservation,
}

impl MemoKey {
    pub(crate) fn new(parts: &[&[u8]], _memory: Reservation) -> Self {
        Self {
            hash: hash_of(parts),
            parts: parts.iter().map(|&part| part.into()).collect(),
            _memory,
        }
    }

    fn has(&self, parts: &[&[u8]]) -> bool {
        // An empty box has a dangling pointer, on which the masked loads of `memcmp` take hundreds of cycles.
        let is_same = |(own, part): (&[u8], &[u8])| {
            own.len() == part.len() && (own.is_empty() || own == part)
        };
        self.parts.len() == parts.len()
            && self.parts.iter().map(|own| &**own).zip(parts.iter().copied()).all(is_same)
    }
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
    pub(crate) fn recall(&mut self, parts: &[&[u8]]) -> Option<Word> {
        let entry = self.memo.0.get_mut(&hash_of(parts)).filter(|entry| entry.key.has(parts))?;
        entry.age = 0;
        let value = entry.value.clone();
        self.open(&value)
    }

    pub(crate) fn memoize(&mut self, key: MemoKey, value: Word) {
        let (hash, value) = (key.hash, self.keep(value));
        if self.memo.0.len() == MAX_KEYS {
            self.memo.0.swap_remove_index(hash as usize % MAX_KEYS);
        }
        self.memo.0.insert(hash, Entry { key, value, age: 0 });
    }
}
