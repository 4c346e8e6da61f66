//! The properties that an object has neither in its shape nor among its elements.
//!
//! An entry whose value is the hole is *vacant*. Removing a key leaves a tombstone in its place.
//! Clearing one leaves the key, so that a traversal can go on from there, but does not keep it alive.
//! No field gets a key that an entry has, vacant or not.
//!
//! Once half of the places are vacant the others move together, in a large table a few at each change.

use std::cell::{Cell, Ref, RefCell};
use std::num::NonZeroU32;
use std::ops::Range;

use super::census::Census;
use super::exposed::ExposedTable;
use super::key_index::INLINE_PLACES;
use super::key_table::{KeyTable, MAX_PLACES_AT_ONCE, PLACES_PER_CHANGE};
use crate::heap::string::key::Key;
use crate::heap::{CellRef, Growth, Heap, Payment, ShapeId, Tracer, Word, layout};

/// What each entry of a table's capacity costs, with its share of both indices during a rehash.
const ENTRY_BYTES: usize = 40;
/// With more entries than this, the index no longer stays in the processor's nearest cache.
pub(super) const FEW_ENTRIES: usize = 4096;

/// Offsets and sizes in bytes, for machine code.
#[cfg(compiler)]
pub(crate) mod entry_layout {
    use std::mem::offset_of;

    use super::{Dictionary, Key, Word};

    /// Within a dictionary.
    pub(crate) const ADDRESS: usize = offset_of!(Dictionary, entries.address);
    pub(crate) const PLACES: usize = offset_of!(Dictionary, entries.places);
    pub(crate) const SLOTS: usize = offset_of!(Dictionary, entries.index);
    pub(crate) const SLOT_MASK: usize = SLOTS + size_of::<usize>();
    pub(crate) const IS_PARTIAL: usize = offset_of!(Dictionary, entries.is_partial);
    pub(crate) const RECENT: usize = offset_of!(Dictionary, recent);
    pub(crate) const VACANCIES: usize = offset_of!(Dictionary, vacancies);
    /// Within an entry.
    pub(crate) const KEY: usize = offset_of!((Key, Word), 0);
    pub(crate) const VALUE: usize = offset_of!((Key, Word), 1);
    pub(crate) const SIZE: usize = size_of::<(Key, Word)>();
}

#[derive(Default)]
pub(in crate::heap) struct Dictionary {
    /// In order of insertion. Vacant entries stay until half of them are.
    entries: ExposedTable,
    vacancies: Cell<usize>,
    /// During a compaction, the tombstones between the entries that have moved and those that will.
    gap: Cell<Option<(u32, NonZeroU32)>>,
    /// The capacity outside the cell that the heap has counted.
    charged_capacity: Cell<usize>,
    /// In a large table, the place that was used last.
    recent: Cell<usize>,
    /// The entries that have taken a watched word, so that the collector need not scan them all.
    stored: RefCell<Vec<usize>>,
    /// Whether it is in the nursery, where it lists none.
    is_young: Cell<bool>,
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

    pub(in crate::heap) fn count(&self) -> usize {
        self.entries.borrow().len() - self.vacancies.get()
    }

    /// How many places there are for [`Self::entry_at`], tombstones included.
    #[inline]
    pub(in crate::heap) fn places(&self) -> usize {
        self.entries.places.get()
    }

    /// A large table first tries the last key and the one after it. A key that is written has often just been read,
    /// and programs often go through keys in the order that they were added.
    #[inline(always)]
    pub(in crate::heap) fn place_of(&self, key: &Key) -> Option<usize> {
        let (entries, recent) = (self.entries.borrow(), self.recent.get());
        if entries.len() <= FEW_ENTRIES {
            return entries.place_of(key);
        }
        let guessed = [recent, recent + 1].into_iter().find(|&it| entries.has_key_at(it, key));
        let place = if guessed.is_some() { guessed } else { entries.place_of(key) };
        place.inspect(|&place| self.recent.set(place))
    }

    /// The hole for an absent key.
    #[inline(always)]
    pub(in crate::heap) fn get(&self, key: &Key) -> Word {
        self.place_of(key).map_or(Word::HOLE, |place| self.value_at(place))
    }

    /// Makes a key absent, and returns the value that it had.
    pub(in crate::heap) fn clear(&self, key: &Key) -> Word {
        let Some(place) = self.place_of(key) else { return Word::HOLE };
        let cleared = self.entries.replace_value(place, Word::HOLE);
        self.vacancies.update(|count| count + usize::from(cleared != Word::HOLE));
        cleared
    }

    /// The hole for a place that is vacant or beyond the last.
    #[inline]
    pub(in crate::heap) fn value_at(&self, index: usize) -> Word {
        self.entries.borrow().entries().get(index).map_or(Word::HOLE, |&(_, value)| value)
    }

    /// `None` for a vacant place. A short key is made a string.
    pub(in crate::heap) fn entry_at(&self, heap: &mut Heap, index: usize) -> Option<(Word, Word)> {
        let entries = self.entries.borrow();
        let (key, value) = entries.entries().get(index)?;
        value.present().map(|value| (heap.value_of(key), value))
    }

    /// Refuses a new key if it would make the table grow by more than has been paid for.
    #[inline]
    pub(in crate::heap) fn check_growth(&self, payment: Payment) -> Result<(), Growth> {
        let entries = self.entries.borrow();
        if entries.len() < entries.capacity() {
            return Ok(());
        }
        let bytes = entries.len() * ENTRY_BYTES;
        payment.covers(2 * bytes, bytes)
    }

    fn outer_capacity(&self) -> usize {
        Some(self.entries.borrow().capacity()).filter(|&it| it > INLINE_PLACES).unwrap_or(0)
    }

    /// The places that the next young collection traces, some perhaps twice or beyond the last.
    pub(in crate::heap) fn stored_places(&self) -> Ref<'_, Vec<usize>> {
        self.stored.borrow()
    }

    pub(in crate::heap) fn trace_young(&self, tracer: &mut Tracer<'_>) {
        let mut entries = self.entries.borrow_mut();
        let unlisted = 0..if self.is_young.take() { entries.len() } else { 0 };
        for index in unlisted.chain(self.stored.take()) {
            let Some((key, value)) = entries.entries().get(index) else { continue };
            let (value, moved_key) = (tracer.visit(*value), key.trace(tracer));
            entries.replace_value(index, value);
            if let Some(key) = moved_key {
                entries.replace_key(index, key);
            }
        }
    }

    /// For marking: shows `visit` each of these places that exists, the word that its key holds, if any,
    /// and its value.
    #[inline]
    pub(in crate::heap) fn for_each_in(
        &self,
        places: Range<usize>,
        mut visit: impl FnMut(usize, Option<Word>, Word),
    ) {
        let entries = self.entries.borrow();
        let rest = entries.entries().get(places.start..).unwrap_or_default();
        for (place, (key, value)) in places.zip(rest) {
            visit(place, key.word(), *value);
        }
    }

    /// Clears the entries that `is_dead` picks, given the word of their key and their value.
    /// Returns whether there was one.
    pub(in crate::heap) fn clear_where(
        &self,
        places: Range<usize>,
        is_dead: impl Fn(Option<Word>, Word) -> bool,
    ) -> bool {
        let (before, mut entries) = (self.vacancies.get(), self.entries.borrow_mut());
        for index in places {
            let (key, value) = &entries.entries()[index];
            if *value != Word::HOLE && is_dead(key.word(), *value) {
                entries.replace_value(index, Word::HOLE);
                self.vacancies.update(|count| count + 1);
            }
        }
        self.vacancies.get() > before
    }

    /// Puts tombstones in place of the cleared keys that are about to be freed.
    pub(in crate::heap) fn bury_keys(&self, places: Range<usize>, is_dead: impl Fn(Word) -> bool) {
        let mut entries = self.entries.borrow_mut();
        for index in places.start..places.end.min(entries.len()) {
            let (key, value) = &entries.entries()[index];
            if *value == Word::HOLE && key.word().is_some_and(&is_dead) {
                entries.replace_key(index, Key::tombstone(index));
            }
        }
    }

    #[inline]
    fn is_mostly_vacant(&self) -> bool {
        self.vacancies.get() * 2 > self.places()
    }

    #[inline]
    fn wants_compaction(&self) -> bool {
        self.is_mostly_vacant() || self.gap.get().is_some()
    }
}

impl Heap {
    pub(in crate::heap) fn new_dictionary(&mut self) -> DictionaryRef {
        let dictionary =
            DictionaryRef(self.allocate_owner(ShapeId::DICTIONARY, Dictionary::default()));
        dictionary.is_young.set(self.is_young(dictionary.word()));
        dictionary
    }

    /// For a key that has no place.
    #[inline(always)]
    pub(in crate::heap) fn add_entry(&mut self, dictionary: DictionaryRef, key: Key, value: Word) {
        self.note_key(&key);
        let is_watched = self.is_watched(value) || self.has_watched_word(&key);
        if dictionary.wants_compaction() {
            self.make_space(dictionary);
        }
        let place = dictionary.entries.borrow_mut().push(key, value);
        if place >= dictionary.charged_capacity.get().max(INLINE_PLACES) {
            self.charge_capacity(dictionary);
        }
        if is_watched {
            self.list_entry(dictionary, place);
        }
    }

    /// Sets a key if it has a place. Returns whether it has.
    #[inline(always)]
    pub(in crate::heap) fn replace_entry(
        &mut self,
        dictionary: DictionaryRef,
        key: &Key,
        value: Word,
    ) -> bool {
        let Some(index) = dictionary.place_of(key) else { return false };
        let old = dictionary.entries.replace_value(index, value);
        if old == Word::HOLE {
            dictionary.vacancies.update(|count| count - 1);
            self.note_key(key);
        }
        // Marking passes over the key of a vacant entry.
        let is_watched = self.is_watched(value) || old == Word::HOLE && self.has_watched_word(key);
        // An entry that held a young word is listed already.
        if is_watched && !self.is_young(old) {
            self.list_entry(dictionary, index);
        }
        true
    }

    #[inline]
    fn has_watched_word(&self, key: &Key) -> bool {
        key.word().is_some_and(|word| self.is_watched(word))
    }

    #[inline(never)]
    fn charge_capacity(&mut self, at: DictionaryRef) {
        let capacity = at.outer_capacity();
        self.count_work(at.places());
        self.charge(at.0, (capacity - at.charged_capacity.replace(capacity)) * ENTRY_BYTES);
    }

    /// A dictionary's write barrier.
    #[inline]
    fn list_entry(&mut self, at: DictionaryRef, entry: usize) {
        if at.is_young.get() {
            return;
        }
        at.stored.borrow_mut().push(entry);
        // Charging for the list bounds it, however often an entry is overwritten.
        self.policy.young_owned_bytes += size_of::<usize>();
        if self.policy.young_owned_bytes > self.nursery.size() {
            self.charge(at.0, 0);
        }
        self.count_dirty(ENTRY_BYTES / 8);
        self.remember(at.0);
    }

    /// The barrier for an entry that has come to this place from another.
    fn note_move(&mut self, at: DictionaryRef, place: usize) {
        let mut is_watched = false;
        at.for_each_in(place..place + 1, |_, key, value| {
            is_watched = key.is_some_and(|key| self.is_watched(key)) || self.is_watched(value);
        });
        if is_watched {
            self.list_entry(at, place);
        }
    }

    /// Puts new keys before all others.
    pub(in crate::heap) fn prepend_entries(
        &mut self,
        dictionary: DictionaryRef,
        first: Vec<(Key, Word)>,
    ) {
        let later = std::mem::take(&mut *dictionary.entries.borrow_mut()).into_entries();
        dictionary.vacancies.set(0);
        dictionary.gap.set(None);
        dictionary.stored.take();
        *dictionary.entries.borrow_mut() = KeyTable::with_capacity(first.len() + later.len());
        dictionary.charged_capacity.set(0);
        self.charge_capacity(dictionary);
        self.count_work(later.len());
        for (key, value) in first.into_iter().chain(later) {
            if value != Word::HOLE {
                self.add_entry(dictionary, key, value);
            }
        }
    }

    pub(in crate::heap) fn remove_entry(&mut self, dictionary: DictionaryRef, key: &Key) -> Word {
        let mut entries = dictionary.entries.borrow_mut();
        let Some(index) = entries.place_of(key) else { return Word::HOLE };
        let removed = entries.replace_value(index, Word::HOLE);
        entries.replace_key(index, Key::tombstone(index));
        dictionary.vacancies.update(|count| count + usize::from(removed != Word::HOLE));
        drop(entries);
        if dictionary.wants_compaction() {
            self.compact(dictionary);
        }
        removed
    }

    /// Only a new key may move the others. In a small table it does so only rather than make that grow.
    #[cold]
    fn make_space(&mut self, dictionary: DictionaryRef) {
        let places = dictionary.places();
        if places > MAX_PLACES_AT_ONCE || places == dictionary.entries.borrow().capacity() {
            self.compact(dictionary);
        }
    }

    fn compact(&mut self, dictionary: DictionaryRef) {
        if dictionary.places() > MAX_PLACES_AT_ONCE {
            return self.compact_some(dictionary);
        }
        dictionary.entries.borrow_mut().drop_vacant();
        dictionary.charged_capacity.set(dictionary.outer_capacity());
        dictionary.vacancies.set(0);
        dictionary.stored.take();
        for place in 0..dictionary.places() {
            self.note_move(dictionary, place);
        }
    }

    /// Moves the next few entries across the gap, which grows by the vacant ones. At the end it is cut off.
    fn compact_some(&mut self, dictionary: DictionaryRef) {
        let (mut to, from) =
            dictionary.gap.get().map_or((0, 0), |(to, from)| (to as usize, from.get() as usize));
        let end = dictionary.places().min(from + PLACES_PER_CHANGE);
        for place in from..end {
            let mut entries = dictionary.entries.borrow_mut();
            if place == to && entries.entries()[place].1 != Word::HOLE {
                to += 1;
                continue;
            }
            let value = entries.replace_value(place, Word::HOLE);
            let key = entries.replace_key(place, Key::tombstone(place));
            if value != Word::HOLE {
                entries.replace_key(to, key);
                entries.replace_value(to, value);
                drop(entries);
                self.note_move(dictionary, to);
                to += 1;
            }
        }
        if end < dictionary.places() {
            return dictionary.gap.set(NonZeroU32::new(end as u32).map(|end| (to as u32, end)));
        }
        dictionary.entries.borrow_mut().truncate(to);
        dictionary.charged_capacity.set(dictionary.outer_capacity());
        dictionary.vacancies.update(|count| count - (end - to));
        dictionary.gap.set(None);
    }
}

impl DictionaryRef {
    pub(in crate::heap) fn word(self) -> Word {
        self.0.word()
    }
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// Each burst adds, removes or clears a run of keys, and may end amid a rehash or a compaction.
        #[test]
        fn entries_keep_their_values_and_their_order(
            bursts in prop::collection::vec((0..4, 0..12 * MAX_PLACES_AT_ONCE, 1..6 * MAX_PLACES_AT_ONCE), 1..30),
        ) {
            let mut heap = Heap::new(usize::MAX, None);
            let (dictionary, mut model) = (heap.new_dictionary(), IndexMap::new());
            let key = |number: usize| Key::of_other(Word::small(number as i32));
            let mut is_ordered = true;
            for (turn, (kind, first, count)) in (0..).zip(bursts) {
                let numbers = first..first + count;
                for number in numbers.clone() {
                    let old = model.get(&number).copied();
                    match kind {
                        0 => prop_assert_eq!(heap.remove_entry(dictionary, &key(number)).present(), old),
                        1 => prop_assert_eq!(dictionary.clear(&key(number)).present(), old),
                        _ => {
                            if !heap.replace_entry(dictionary, &key(number), Word::small(turn)) {
                                heap.add_entry(dictionary, key(number), Word::small(turn));
                            }
                            model.insert(number, Word::small(turn));
                        }
                    }
                }
                model.retain(|number, _| kind > 1 || !numbers.contains(number));
                // A cleared key may come back to its old place.
                is_ordered &= kind != 1;
                prop_assert_eq!(dictionary.count(), model.len());
                for number in 0..18 * MAX_PLACES_AT_ONCE {
                    let found = dictionary.place_of(&key(number)).map(|it| dictionary.value_at(it));
                    prop_assert_eq!(found.and_then(Word::present), model.get(&number).copied());
                }
                let places = model.keys().map(|&number| dictionary.place_of(&key(number)));
                prop_assert!(!is_ordered || places.is_sorted());
            }
        }
    }
}
