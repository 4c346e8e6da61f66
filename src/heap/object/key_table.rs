//! A dictionary's entries in order of insertion, and the index that finds them.
//!
//! No change takes time in proportion to a large table. When its index is full, each addition enters a
//! few more places in a new one, and look-ups try both meanwhile.

use std::ops::Range;

use smallvec::SmallVec;

use super::key_index::{INLINE_PLACES, KeyIndex};
use crate::heap::Word;
use crate::heap::string::key::Key;

/// A table of up to this many places is rehashed or compacted all at once. Debug builds take few, so that
/// tests reach both ways.
pub(super) const MAX_PLACES_AT_ONCE: usize = if cfg!(debug_assertions) { 64 } else { 1 << 14 };
/// How many places of a larger one each change deals with.
pub(super) const PLACES_PER_CHANGE: usize = 32;
/// Fewer for a key that is replaced, since one young collection may replace thousands.
const PLACES_PER_REPLACEMENT: usize = 4;

type Entries = SmallVec<[(Key, Word); INLINE_PLACES]>;

#[derive(Default)]
pub(super) struct KeyTable {
    entries: Entries,
    index: KeyIndex,
    rehash: Option<Box<Rehash>>,
}

enum Rehash {
    /// The index is nearly full, and the next one has its pages touched in order. Otherwise its first few
    /// hundred keys would fault them all in.
    Preparing { next_index: KeyIndex, touched_pages: usize },
    /// `rest` are the places that may not be in the new index yet.
    Moving { old_index: KeyIndex, rest: Range<usize> },
}

impl KeyTable {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { entries: Entries::with_capacity(capacity), ..Self::default() }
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
    pub(super) fn index(&self) -> &KeyIndex {
        &self.index
    }

    /// The places that may have keys which [`Self::index`] lacks.
    #[inline]
    pub(super) fn unindexed(&self) -> Range<usize> {
        match self.rehash.as_deref() {
            Some(Rehash::Moving { rest, .. }) => rest.clone(),
            Some(Rehash::Preparing { .. }) | None => 0..0,
        }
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

    #[inline(always)]
    pub(super) fn has_key_at(&self, place: usize, key: &Key) -> bool {
        self.entries.get(place).is_some_and(|(own, _)| own == key)
    }

    #[inline(always)]
    pub(super) fn place_of(&self, key: &Key) -> Option<usize> {
        match self.search(&self.index, key) {
            Some(place) => Some(place),
            None => self.search_old_index(self.rehash.as_ref()?, key),
        }
    }

    #[inline(always)]
    fn search(&self, index: &KeyIndex, key: &Key) -> Option<usize> {
        index.find(index.hash(key), |place| self.has_key_at(place, key))
    }

    #[cold]
    fn search_old_index(&self, rehash: &Rehash, key: &Key) -> Option<usize> {
        let Rehash::Moving { old_index, .. } = rehash else { return None };
        self.search(old_index, key)
    }

    /// For a key that has no place. Returns the one that it gets.
    #[inline(always)]
    pub(super) fn push(&mut self, key: Key, value: Word) -> usize {
        self.make_room(PLACES_PER_CHANGE);
        let place = self.len();
        self.index.insert(self.index.hash(&key), place);
        self.entries.push((key, value));
        if place > MAX_PLACES_AT_ONCE && self.index.room() < self.index.capacity() / 128 {
            self.prepare_rehash();
        }
        place
    }

    /// Returns the key that was there. The new one must be in no other place.
    pub(super) fn replace_key(&mut self, place: usize, key: Key) -> Key {
        if !key.is_tombstone() {
            self.make_room(PLACES_PER_REPLACEMENT);
            self.index.insert(self.index.hash(&key), place);
        }
        let old = std::mem::replace(&mut self.entries[place].0, key);
        if !old.is_tombstone() && !self.unindexed().contains(&place) {
            self.index.remove(self.index.hash(&old), place);
        }
        old
    }

    /// Drops the entries whose value is the hole, and moves the others together.
    pub(super) fn drop_vacant(&mut self) {
        self.entries.retain(|&mut (_, value)| value != Word::HOLE);
        self.rehash = None;
        // Keys that come and go would otherwise take new memory each time.
        if self.len() * 8 < self.capacity() || self.index.capacity() < self.capacity() {
            self.shrink();
            self.index = KeyIndex::for_keys(self.len());
        } else {
            self.index.clear();
        }
        self.enter_all(0..self.len());
    }

    /// Drops the places from `length` on, and the memory that is far from needed.
    pub(super) fn truncate(&mut self, length: usize) {
        self.entries.truncate(length);
        self.shrink();
        if self.index.capacity() > length * 4 {
            self.begin_rehash();
        }
    }

    fn shrink(&mut self) {
        self.entries.grow(self.capacity().min(self.len() * 2));
    }

    pub(super) fn into_entries(self) -> Entries {
        self.entries
    }

    /// For one more key in the index.
    #[inline]
    fn make_room(&mut self, rehashed_places: usize) {
        if self.index.room() == 0 {
            self.begin_rehash();
        }
        if self.rehash.is_some() {
            self.continue_rehash(rehashed_places);
        }
    }

    #[inline(always)]
    fn enter_all(&mut self, places: Range<usize>) {
        for place in places.start..places.end.min(self.len()) {
            let (key, _) = &self.entries[place];
            if !key.is_tombstone() {
                self.index.insert(self.index.hash(key), place);
            }
        }
    }

    #[cold]
    fn prepare_rehash(&mut self) {
        if self.rehash.is_none() {
            let next_index = KeyIndex::for_keys(self.len());
            self.rehash = Some(Box::new(Rehash::Preparing { next_index, touched_pages: 0 }));
        }
        if let Some(Rehash::Preparing { next_index, touched_pages }) = self.rehash.as_deref_mut() {
            *touched_pages += usize::from(next_index.touch_page(*touched_pages));
        }
    }

    #[cold]
    fn begin_rehash(&mut self) {
        self.continue_rehash(usize::MAX);
        let (length, old_index) = (self.len(), std::mem::take(&mut self.index));
        let fitting = length + length / 3..=length * 4;
        self.index = match self.rehash.take().map(|rehash| *rehash) {
            Some(Rehash::Preparing { next_index, .. })
                if fitting.contains(&next_index.capacity()) =>
            {
                next_index
            }
            _ => KeyIndex::for_keys(length),
        };
        if length <= MAX_PLACES_AT_ONCE {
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
