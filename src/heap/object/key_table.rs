//! A dictionary's entries in order of insertion, and the hash index that finds them.
//!
//! No change takes time in proportion to a large table. When its index is full, each addition enters a
//! few more places in a larger one, and look-ups try both meanwhile.
//!
//! A slot of an index only says where a key may be: a look-up compares the key that is there now. So
//! stale and repeated slots do no harm.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;

use crate::heap::Word;
use crate::heap::string::key::{Key, RunHashing};

/// Comparing with this many keys is quicker than hashing one, so such a table has no index.
const MAX_SCANNED_ENTRIES: usize = 8;
/// A table of up to this many places is rehashed or compacted all at once. Debug builds take few, so that
/// tests reach both ways.
pub(super) const MAX_PLACES_AT_ONCE: usize = if cfg!(debug_assertions) { 64 } else { 1 << 14 };
/// How many places of a larger one each change deals with.
pub(super) const PLACES_PER_CHANGE: usize = 32;
/// Fewer for a key that is replaced, since one young collection may replace thousands.
const PLACES_PER_REPLACEMENT: usize = 4;
const SLOTS_PER_PAGE: usize = 4096 / size_of::<u32>();

#[derive(Default)]
pub(super) struct KeyTable {
    entries: Vec<(Key, Word)>,
    index: HashTable<u32>,
    hashing: RunHashing,
    rehash: Option<Box<Rehash>>,
}

enum Rehash {
    /// The index is nearly full, and the next one has its pages touched in order. Otherwise its first few
    /// hundred keys would fault them all in.
    Preparing { next_index: HashTable<u32>, touched_pages: usize },
    /// `rest` are the places that may not be in the new index yet.
    Moving { old_index: HashTable<u32>, rest: Range<usize> },
}

impl KeyTable {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), ..Self::default() }
    }

    #[inline]
    pub(super) fn entries(&self) -> &[(Key, Word)] {
        &self.entries
    }

    /// Of the entries, for machine code to read and to store values.
    #[inline]
    pub(super) fn address(&mut self) -> usize {
        self.entries.as_mut_ptr().expose_provenance()
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.entries.capacity()
    }

    #[inline]
    pub(super) fn replace_value(&mut self, place: usize, value: Word) -> Word {
        std::mem::replace(&mut self.entries[place].1, value)
    }

    #[inline]
    pub(super) fn has_key_at(&self, place: usize, key: &Key) -> bool {
        self.entries.get(place).is_some_and(|(own, _)| own == key)
    }

    #[inline]
    fn is_indexed(&self) -> bool {
        self.len() > MAX_SCANNED_ENTRIES
    }

    #[inline(always)]
    pub(super) fn place_of(&self, key: &Key) -> Option<usize> {
        if self.is_indexed() {
            self.search(self.hashing.hash_one(key), key)
        } else {
            key.position_among(self.entries.iter().map(|(key, _)| key))
        }
    }

    #[inline(always)]
    fn search(&self, hash: u64, key: &Key) -> Option<usize> {
        match self.index.find(hash, |&place| self.has_key_at(place as usize, key)) {
            Some(&place) => Some(place as usize),
            None => self.search_old_index(self.rehash.as_ref()?, hash, key),
        }
    }

    #[cold]
    fn search_old_index(&self, rehash: &Rehash, hash: u64, key: &Key) -> Option<usize> {
        let Rehash::Moving { old_index, .. } = rehash else { return None };
        let found = old_index.find(hash, |&place| self.has_key_at(place as usize, key));
        found.map(|&place| place as usize)
    }

    /// Returns the key's place, and the value that it had.
    #[inline]
    pub(super) fn insert(&mut self, key: Key, value: Word) -> (usize, Option<Word>) {
        let hash = self.is_indexed().then(|| self.hashing.hash_one(&key));
        if let Some(place) = hash.map_or_else(|| self.place_of(&key), |it| self.search(it, &key)) {
            return (place, Some(self.replace_value(place, value)));
        }
        let place = self.len();
        self.entries.push((key, value));
        match hash {
            Some(hash) => self.add_slot(hash, place, PLACES_PER_CHANGE),
            None if self.is_indexed() => self.begin_rehash(),
            None => {}
        }
        let capacity = self.index.capacity();
        if place > MAX_PLACES_AT_ONCE && capacity - self.index.len() < capacity / 128 {
            self.prepare_rehash();
        }
        (place, None)
    }

    /// Returns the key that was there. The new one must be in no other place.
    pub(super) fn replace_key(&mut self, place: usize, key: Key) -> Key {
        let old = std::mem::replace(&mut self.entries[place].0, key);
        if self.is_indexed() {
            let is_own = |&slot: &u32| slot as usize == place;
            if !old.is_tombstone()
                && let Ok(slot) = self.index.find_entry(self.hashing.hash_one(&old), is_own)
            {
                slot.remove();
            }
            if !self.entries[place].0.is_tombstone() {
                let hash = self.hashing.hash_one(&self.entries[place].0);
                self.add_slot(hash, place, PLACES_PER_REPLACEMENT);
            }
        }
        old
    }

    /// Drops the entries whose value is the hole, and moves the others together.
    pub(super) fn drop_vacant(&mut self) {
        self.entries.retain(|&(_, value)| value != Word::HOLE);
        (self.index, self.rehash) = Default::default();
        self.truncate(self.len());
    }

    /// Drops the places from `length` on, and the memory that is far from needed.
    pub(super) fn truncate(&mut self, length: usize) {
        self.entries.truncate(length);
        self.entries.shrink_to(length * 2);
        if !self.is_indexed() {
            (self.index, self.rehash) = Default::default();
        } else if self.index.is_empty() || self.index.capacity() > length * 4 {
            self.begin_rehash();
        }
    }

    pub(super) fn into_entries(self) -> Vec<(Key, Word)> {
        self.entries
    }

    #[inline]
    fn add_slot(&mut self, hash: u64, place: usize, rehashed_places: usize) {
        if self.index.len() == self.index.capacity() {
            self.begin_rehash();
        }
        self.enter(hash, place);
        if self.rehash.is_some() {
            self.continue_rehash(rehashed_places);
        }
    }

    #[inline(always)]
    fn enter(&mut self, hash: u64, place: usize) {
        let Self { entries, index, hashing, .. } = self;
        let slot = u32::try_from(place).expect("a table has fewer than 2^32 places");
        let hash_of =
            |&slot: &u32| entries.get(slot as usize).map_or(0, |it| hashing.hash_one(&it.0));
        index.insert_unique(hash, slot, hash_of);
    }

    #[inline(always)]
    fn enter_all(&mut self, places: Range<usize>) {
        for place in places.start..places.end.min(self.len()) {
            let (key, _) = &self.entries[place];
            if !key.is_tombstone() {
                self.enter(self.hashing.hash_one(key), place);
            }
        }
    }

    fn new_index(&self) -> HashTable<u32> {
        HashTable::with_capacity(self.len() + self.len() / 2)
    }

    #[cold]
    fn prepare_rehash(&mut self) {
        if self.rehash.is_none() {
            let next_index = self.new_index();
            self.rehash = Some(Box::new(Rehash::Preparing { next_index, touched_pages: 0 }));
        }
        if let Some(Rehash::Preparing { next_index, touched_pages }) = self.rehash.as_deref_mut()
            && *touched_pages * SLOTS_PER_PAGE < next_index.num_buckets()
        {
            // The low bits of a hash pick the slot. No key is in this place.
            next_index.insert_unique((*touched_pages * SLOTS_PER_PAGE) as u64, u32::MAX, |_| 0);
            *touched_pages += 1;
        }
    }

    #[cold]
    fn begin_rehash(&mut self) {
        self.continue_rehash(usize::MAX);
        let (length, old_index) = (self.len(), std::mem::take(&mut self.index));
        let fitting = length + length / 4..=length * 4;
        self.index = match self.rehash.take().map(|rehash| *rehash) {
            Some(Rehash::Preparing { next_index, .. })
                if fitting.contains(&next_index.capacity()) =>
            {
                next_index
            }
            _ => self.new_index(),
        };
        if length <= MAX_PLACES_AT_ONCE || old_index.is_empty() {
            self.enter_all(0..length);
        } else {
            self.rehash = Some(Box::new(Rehash::Moving { old_index, rest: 0..length }));
        }
    }

    #[inline(never)]
    fn continue_rehash(&mut self, count: usize) {
        let Some(Rehash::Moving { rest, .. }) = self.rehash.as_deref_mut() else { return };
        let places = rest.start..rest.start + count.min(rest.len());
        rest.start = places.end;
        if rest.start == rest.end {
            self.rehash = None;
        }
        self.enter_all(places);
    }
}
