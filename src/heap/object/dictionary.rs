//! The properties that an object has neither in its shape nor among its elements.
//!
//! An entry whose value is the hole is *vacant*. Removing a key leaves a tombstone in its place.
//! Clearing one leaves the key, so that a traversal can go on from there, but does not keep it alive.

use std::cell::{Cell, RefCell};

use super::census::Census;
use crate::heap::string::key::{ENTRY_BYTES, Key, KeyMap};
use crate::heap::{CellRef, Growth, Heap, Payment, ShapeId, Tracer, Word, layout};

/// Comparing with this many keys is quicker than hashing one.
const MAX_SCANNED_ENTRIES: usize = 8;
/// With more entries than this, the index no longer stays in the processor's nearest caches.
const FEW_ENTRIES: usize = 1024;

/// The most hints, and how many there are for each key of the largest table until then.
const MAX_HINTS: usize = 1 << 16;
const HINTS_PER_ENTRY: usize = 8;

/// Where keys were last found, in all of a heap's dictionaries, by a hash that costs one multiplication.
/// A hint is checked at each use, so nothing has to keep it right.
#[derive(Default)]
pub(in crate::heap) struct Hints(Vec<Cell<u16>>);

impl Hints {
    #[inline(always)]
    fn of(&self, dictionary: DictionaryRef, entries: usize, key: &Key) -> Option<&Cell<u16>> {
        let hash =
            (key.summary() ^ dictionary.word().bits() << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hint = self.0.get((hash >> 48) as usize & self.0.len().wrapping_sub(1));
        hint.filter(|_| entries <= MAX_HINTS / 2)
    }

    fn grow_for(&mut self, entries: usize) {
        let count = (entries * HINTS_PER_ENTRY).next_power_of_two().min(MAX_HINTS);
        if entries > MAX_SCANNED_ENTRIES && count > self.0.len() {
            self.0 = vec![Cell::new(0); count];
        }
    }
}

#[derive(Default)]
pub(in crate::heap) struct Dictionary {
    /// In order of insertion. Vacant entries stay until half of them are.
    entries: RefCell<KeyMap<Word>>,
    vacancies: Cell<usize>,
    /// The capacity that the heap has counted.
    charged_capacity: Cell<usize>,
    /// The entry that was found last.
    recent: Cell<usize>,
    /// The entries that may hold young words, so that a young collection need not scan them all.
    young: RefCell<Vec<usize>>,
    /// For an object that serves as a class, the shape of its empty instances.
    pub(in crate::heap) instance_shape: Cell<Option<ShapeId>>,
    pub(in crate::heap) census: Cell<Census>,
}

#[derive(Clone, Copy)]
pub(in crate::heap) struct DictionaryRef(pub(in crate::heap) CellRef);

impl Word {
    #[inline]
    pub(in crate::heap) fn as_dictionary(self) -> Option<DictionaryRef> {
        self.as_cell_of(ShapeId::DICTIONARY).map(DictionaryRef)
    }
}

impl std::ops::Deref for DictionaryRef {
    type Target = Dictionary;

    #[inline]
    fn deref(&self) -> &Dictionary {
        // SAFETY: the shape says what the cell holds, and it is never borrowed mutably.
        unsafe { &*self.0.place::<Dictionary>(layout::PAYLOAD) }
    }
}

impl Dictionary {
    pub(in crate::heap) fn owned_bytes(&self) -> usize {
        self.charged_capacity.get() * ENTRY_BYTES
    }

    /// A small table first tries the key that was used last. Any other tries the place in `hint`.
    #[inline(always)]
    fn find(&self, key: &Key, hint: Option<&Cell<u16>>) -> Option<(usize, Word)> {
        let entries = self.entries.borrow();
        let is_small = entries.len() <= MAX_SCANNED_ENTRIES;
        let guess = hint.filter(|_| !is_small).map_or(self.recent.get(), |hint| hint.get().into());
        let (index, value) = match entries.get_index(guess) {
            Some((own, &value)) if own == key => (guess, value),
            _ => {
                let index = if is_small {
                    key.position_among(entries.keys())?
                } else {
                    self.search(key, hint)?
                };
                (index, entries[index])
            }
        };
        self.recent.set(index);
        Some((index, value))
    }

    /// A large table first tries the keys at and after the last, since programs often read keys in the order
    /// that they were added, as a loop over the keys does.
    #[inline(never)]
    fn search(&self, key: &Key, hint: Option<&Cell<u16>>) -> Option<usize> {
        let entries = self.entries.borrow();
        let has_key = |index: &usize| entries.get_index(*index).is_some_and(|(own, _)| own == key);
        let nearby = (self.recent.get()..)
            .take(if entries.len() > FEW_ENTRIES { 2 } else { 0 })
            .find(has_key);
        let index = nearby.or_else(|| entries.get_index_of(key))?;
        hint.inspect(|hint| hint.set(index as u16));
        Some(index)
    }

    #[inline]
    fn insert(&self, key: Key, value: Word) -> (usize, Option<Word>) {
        let mut entries = self.entries.borrow_mut();
        // By itself a map would take two steps from its first size to this one.
        let length = entries.len();
        if length == entries.capacity() && (1..MAX_SCANNED_ENTRIES).contains(&length) {
            entries.reserve_exact(MAX_SCANNED_ENTRIES - length);
        }
        let (index, replaced) = entries.insert_full(key, value);
        self.recent.set(index);
        (index, replaced)
    }

    pub(in crate::heap) fn count(&self) -> usize {
        self.entries.borrow().len() - self.vacancies.get()
    }

    /// How many places there are for [`Self::entry_at`], tombstones included.
    pub(in crate::heap) fn places(&self) -> usize {
        self.entries.borrow().len()
    }

    pub(in crate::heap) fn place_of(&self, key: &Key) -> Option<usize> {
        let (entries, recent) = (self.entries.borrow(), self.recent.get());
        let is_recent = entries.get_index(recent).is_some_and(|(own, _)| own == key);
        if is_recent { Some(recent) } else { entries.get_index_of(key) }
    }

    /// The hole for a place that is vacant or beyond the last.
    #[inline]
    pub(in crate::heap) fn value_at(&self, index: usize) -> Word {
        self.entries.borrow().get_index(index).map_or(Word::HOLE, |(_, &value)| value)
    }

    /// `None` for a vacant place. A short key is made a string.
    pub(in crate::heap) fn entry_at(&self, heap: &mut Heap, index: usize) -> Option<(Word, Word)> {
        let entries = self.entries.borrow();
        let (key, value) = entries.get_index(index)?;
        self.recent.set(index);
        value.present().map(|value| (heap.value_of(key), value))
    }

    /// Refuses a key that would make the table grow by more than has been paid for.
    #[inline]
    pub(in crate::heap) fn check_growth(&self, key: &Key, payment: Payment) -> Result<(), Growth> {
        let entries = self.entries.borrow();
        if entries.len() < entries.capacity() {
            return Ok(());
        }
        let bytes = entries.len() * ENTRY_BYTES;
        payment
            .covers(2 * bytes, bytes)
            .or_else(|growth| if entries.contains_key(key) { Ok(()) } else { Err(growth) })
    }

    pub(in crate::heap) fn trace_young(&self, tracer: &mut Tracer<'_>) {
        let mut entries = self.entries.borrow_mut();
        for index in self.young.take() {
            let Some((key, value)) = entries.get_index_mut(index) else { continue };
            *value = tracer.visit(*value);
            if let Some(moved) = key.trace(tracer) {
                let is_unique = entries.replace_index(index, moved).is_ok();
                debug_assert!(is_unique, "no key is at the address of a cell that was just copied");
            }
        }
    }

    /// For marking: shows `visit` the word that each present key holds, if any, and its value.
    #[inline]
    pub(in crate::heap) fn for_each_present(&self, mut visit: impl FnMut(Option<Word>, Word)) {
        for (key, &value) in self.entries.borrow().iter().filter(|(_, value)| **value != Word::HOLE)
        {
            visit(key.word(), value);
        }
    }

    pub(in crate::heap) fn has_vacancies(&self) -> bool {
        self.vacancies.get() > 0
    }

    /// Clears the entries that `is_dead` picks, given what [`Self::for_each_present`] shows.
    /// Returns whether there was one.
    pub(in crate::heap) fn clear_where(
        &self,
        is_dead: impl Fn(Option<Word>, Word) -> bool,
    ) -> bool {
        let before = self.vacancies.get();
        for (key, value) in self.entries.borrow_mut().iter_mut() {
            if *value != Word::HOLE && is_dead(key.word(), *value) {
                *value = Word::HOLE;
                self.vacancies.update(|count| count + 1);
            }
        }
        self.vacancies.get() > before
    }

    /// Puts tombstones in place of the cleared keys that are about to be freed.
    pub(in crate::heap) fn bury_keys(&self, is_dead: impl Fn(Word) -> bool) {
        let mut entries = self.entries.borrow_mut();
        for index in 0..entries.len() {
            if entries.get_index(index).and_then(|(key, _)| key.word()).is_some_and(&is_dead) {
                let is_unique = entries.replace_index(index, Key::tombstone(index)).is_ok();
                debug_assert!(is_unique && entries[index] == Word::HOLE);
            }
        }
    }

    pub(in crate::heap) fn clear(&self, key: &Key) -> Word {
        let Some(index) = self.place_of(key) else { return Word::HOLE };
        let cleared = std::mem::replace(&mut self.entries.borrow_mut()[index], Word::HOLE);
        self.vacancies.update(|count| count + usize::from(cleared != Word::HOLE));
        cleared
    }
}

impl Heap {
    pub(in crate::heap) fn new_dictionary(&mut self) -> DictionaryRef {
        DictionaryRef(self.allocate_owner(ShapeId::DICTIONARY, Dictionary::default()))
    }

    #[inline]
    pub(in crate::heap) fn set_entry(&mut self, dictionary: DictionaryRef, key: Key, value: Word) {
        let has_young_key = key.word().is_some_and(|string| self.is_young(string));
        if dictionary.vacancies.get() * 2 > dictionary.places() {
            self.make_space_for(dictionary, &key);
        }
        let hint = self.hints.of(dictionary, dictionary.places(), &key);
        let (index, replaced) = dictionary.insert(key, value);
        hint.inspect(|hint| hint.set(index as u16));

        if replaced == Some(Word::HOLE) {
            dictionary.vacancies.update(|count| count - 1);
        }
        let is_young = self.is_young(value) || replaced.is_none() && has_young_key;
        self.note_store(dictionary, index, is_young, replaced);
    }

    /// The hole for an absent key.
    #[inline(always)]
    pub(in crate::heap) fn entry(&self, dictionary: DictionaryRef, key: &Key) -> Word {
        dictionary
            .find(key, self.hints.of(dictionary, dictionary.places(), key))
            .map_or(Word::HOLE, |(_, value)| value)
    }

    /// Sets a key if it is present, and the one that was used last or that its hint names. Returns whether
    /// it is.
    #[inline(always)]
    pub(in crate::heap) fn replace_known_entry(
        &mut self,
        dictionary: DictionaryRef,
        key: &Key,
        value: Word,
    ) -> bool {
        let mut entries = dictionary.entries.borrow_mut();
        let is_there = |index: &usize| {
            entries
                .get_index(*index)
                .is_some_and(|(own, &present)| own == key && present != Word::HOLE)
        };
        let hinted =
            || Some(self.hints.of(dictionary, entries.len(), key)?.get().into()).filter(is_there);
        let Some(index) = Some(dictionary.recent.get()).filter(is_there).or_else(hinted) else {
            return false;
        };
        let old = std::mem::replace(&mut entries[index], value);
        drop(entries);
        if self.is_young(value) {
            self.note_store(dictionary, index, true, Some(old));
        }
        true
    }

    #[inline]
    fn note_store(&mut self, at: DictionaryRef, entry: usize, is_young: bool, old: Option<Word>) {
        if old.is_none() && at.places() > at.charged_capacity.get() {
            let capacity = at.entries.borrow().capacity();
            self.count_work(at.places());
            self.hints.grow_for(capacity);

            self.charge(at.0, (capacity - at.charged_capacity.replace(capacity)) * ENTRY_BYTES);
        }
        // An entry that held a young word is listed already.
        if is_young && !old.is_some_and(|old| self.is_young(old)) {
            at.young.borrow_mut().push(entry);
            // Charging for the list bounds it, however often an entry is overwritten.
            self.policy.young_owned_bytes += size_of::<usize>();
            if self.policy.young_owned_bytes > self.nursery.size() {
                self.charge(at.0, 0);
            }
            if !self.is_young(at.0.word()) {
                self.remember(at.0);
            }
        }
    }

    /// Puts new keys before all others.
    pub(in crate::heap) fn prepend_entries(
        &mut self,
        dictionary: DictionaryRef,
        first: Vec<(Key, Word)>,
    ) {
        let later = dictionary.entries.take();
        dictionary.vacancies.set(0);
        dictionary.young.take();
        dictionary.entries.borrow_mut().reserve_exact(first.len() + later.len());
        dictionary.charged_capacity.set(0);
        self.count_work(later.len());
        for (key, value) in first.into_iter().chain(later) {
            if value != Word::HOLE {
                self.set_entry(dictionary, key, value);
            }
        }
    }

    pub(in crate::heap) fn remove_entry(&mut self, dictionary: DictionaryRef, key: &Key) -> Word {
        let mut entries = dictionary.entries.borrow_mut();
        let Some((index, _, value)) = entries.get_full_mut(key) else { return Word::HOLE };
        let removed = std::mem::replace(value, Word::HOLE);
        let is_unique = entries.replace_index(index, Key::tombstone(index)).is_ok();
        debug_assert!(is_unique);
        dictionary.vacancies.update(|count| count + 1);
        drop(entries);
        if dictionary.vacancies.get() * 2 > dictionary.places() {
            self.compact(dictionary);
        }
        removed
    }

    /// Only a new key may move the others, and it does so rather than make the table grow.
    #[cold]
    fn make_space_for(&mut self, dictionary: DictionaryRef, key: &Key) {
        let is_full = dictionary.places() == dictionary.entries.borrow().capacity();
        if is_full && dictionary.place_of(key).is_none() {
            self.compact(dictionary);
        }
    }

    fn compact(&mut self, dictionary: DictionaryRef) {
        let mut entries = dictionary.entries.borrow_mut();
        entries.retain(|_, value| *value != Word::HOLE);
        let length = entries.len();
        entries.shrink_to(length * 2);
        dictionary.charged_capacity.set(entries.capacity());
        dictionary.vacancies.set(0);
        let is_young = |(_, (key, value)): &(usize, (&Key, &Word))| {
            key.word().is_some_and(|word| self.is_young(word)) || self.is_young(**value)
        };
        dictionary
            .young
            .replace(entries.iter().enumerate().filter(is_young).map(|(index, _)| index).collect());
    }
}

impl DictionaryRef {
    pub(in crate::heap) fn word(self) -> Word {
        self.0.word()
    }
}
