//! The properties of an object with string keys that its shape does not hold.

use std::cell::{Cell, RefCell};

use super::census::Census;
use crate::heap::string::text_key::{ENTRY_BYTES, TextKey, TextMap};
use crate::heap::{CellRef, Growth, Heap, Payment, ShapeId, Tracer, Word, layout};

/// Comparing with this many keys is quicker than hashing one.
const MAX_SCANNED_ENTRIES: usize = 8;
/// With more entries than this, the index no longer stays in the processor's nearest caches.
const FEW_ENTRIES: usize = 1024;

#[derive(Default)]
pub(in crate::heap) struct Dictionary {
    /// In order of insertion. A removed entry stays as a tombstone until half of them are.
    texts: RefCell<TextMap<Word>>,
    removed_texts: Cell<usize>,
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
pub(in crate::heap) struct DictionaryRef(CellRef);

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

    /// A small table first tries the key that was used last. A large one tries the next, since
    /// programs often read keys in the order that they were added, as a loop over the keys does.
    #[inline(always)]
    pub(in crate::heap) fn text(&self, key: &TextKey) -> Word {
        let texts = self.texts.borrow();
        let has_key = |index: &usize| texts.get_index(*index).is_some_and(|(own, _)| own == key);
        let found = match texts.len() {
            0..=MAX_SCANNED_ENTRIES => {
                Some(self.recent.get()).filter(has_key).or_else(|| key.position_among(texts.keys()))
            }
            length if length <= FEW_ENTRIES => texts.get_index_of(key),
            _ => Some(self.recent.get() + 1).filter(has_key).or_else(|| texts.get_index_of(key)),
        };
        found.inspect(|&index| self.recent.set(index)).map_or(Word::HOLE, |index| texts[index])
    }

    /// A key that is written has often just been read.
    #[inline]
    fn insert(&self, key: TextKey, value: Word) -> (usize, Option<Word>) {
        let (mut texts, recent) = (self.texts.borrow_mut(), self.recent.get());
        match texts.get_index_mut(recent) {
            Some((own, present)) if *own == key => {
                (recent, Some(std::mem::replace(present, value)))
            }
            _ => {
                // By itself a map would take two steps from its first size to this one.
                let length = texts.len();
                if length == texts.capacity() && (1..MAX_SCANNED_ENTRIES).contains(&length) {
                    texts.reserve_exact(MAX_SCANNED_ENTRIES - length);
                }
                texts.insert_full(key, value)
            }
        }
    }

    pub(in crate::heap) fn count(&self) -> usize {
        self.texts.borrow().len() - self.removed_texts.get()
    }

    /// How many places there are for [`Self::entry_at`], tombstones included.
    pub(in crate::heap) fn places(&self) -> usize {
        self.texts.borrow().len()
    }

    /// `None` for a tombstone. A short key is made a string.
    pub(in crate::heap) fn entry_at(&self, heap: &mut Heap, index: usize) -> Option<(Word, Word)> {
        let texts = self.texts.borrow();
        let (key, value) = texts.get_index(index)?;
        value.present().map(|value| (heap.string_of(key), value))
    }

    /// Refuses a key that would make the table grow by more than has been paid for.
    #[inline]
    pub(in crate::heap) fn check_growth(
        &self,
        key: &TextKey,
        payment: Payment,
    ) -> Result<(), Growth> {
        let texts = self.texts.borrow();
        if texts.len() < texts.capacity() {
            return Ok(());
        }
        let bytes = texts.len() * ENTRY_BYTES;
        payment
            .covers(2 * bytes, bytes)
            .or_else(|growth| if texts.contains_key(key) { Ok(()) } else { Err(growth) })
    }

    pub(in crate::heap) fn trace(&self, is_full: bool, tracer: &mut Tracer<'_>) {
        let mut texts = self.texts.borrow_mut();
        let mut trace_entry = |index: usize, tracer: &mut Tracer<'_>| {
            let entry = texts.get_index_mut(index);
            entry.map(|(key, value)| (key.trace(tracer), *value = tracer.visit(*value)))
        };
        if is_full {
            let mut index = 0;
            while trace_entry(index, tracer).is_some() {
                index += 1;
            }
            if let Some(shape) = self.instance_shape.get() {
                tracer.shape(shape);
            }
        } else {
            for index in self.young.take() {
                trace_entry(index, tracer);
            }
        }
    }
}

impl Heap {
    pub(in crate::heap) fn new_dictionary(&mut self) -> DictionaryRef {
        DictionaryRef(self.allocate_owner(ShapeId::DICTIONARY, Dictionary::default()))
    }

    #[inline]
    pub(in crate::heap) fn set_text(
        &mut self,
        dictionary: DictionaryRef,
        key: TextKey,
        value: Word,
    ) {
        let has_young_key = key.string().is_some_and(|string| self.is_young(string));
        let (index, replaced) = dictionary.insert(key, value);
        let is_young = self.is_young(value) || replaced.is_none() && has_young_key;
        self.note_store(dictionary, index, is_young, replaced);
    }

    #[inline]
    fn note_store(&mut self, at: DictionaryRef, entry: usize, is_young: bool, old: Option<Word>) {
        if old.is_none() && at.places() > at.charged_capacity.get() {
            let capacity = at.texts.borrow().capacity();
            self.count_work(at.places());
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
    pub(in crate::heap) fn prepend_texts(
        &mut self,
        dictionary: DictionaryRef,
        first: Vec<(TextKey, Word)>,
    ) {
        let later = dictionary.texts.take();
        dictionary.removed_texts.set(0);
        dictionary.young.take();
        dictionary.texts.borrow_mut().reserve_exact(first.len() + later.len());
        dictionary.charged_capacity.set(0);
        self.count_work(later.len());
        for (key, value) in first.into_iter().chain(later) {
            if value != Word::HOLE {
                self.set_text(dictionary, key, value);
            }
        }
    }

    pub(in crate::heap) fn remove_text(
        &mut self,
        dictionary: DictionaryRef,
        key: &TextKey,
    ) -> Word {
        let mut texts = dictionary.texts.borrow_mut();
        let Some((index, _, value)) = texts.get_full_mut(key) else { return Word::HOLE };
        let removed = std::mem::replace(value, Word::HOLE);
        let is_unique = texts.replace_index(index, TextKey::tombstone(index)).is_ok();
        debug_assert!(is_unique);
        dictionary.removed_texts.update(|count| count + 1);
        if dictionary.removed_texts.get() * 2 > texts.len() {
            texts.retain(|_, value| *value != Word::HOLE);
            let length = texts.len();
            texts.shrink_to(length * 2);
            dictionary.charged_capacity.set(texts.capacity());
            dictionary.removed_texts.set(0);
            let is_young = |(_, (key, value)): &(usize, (&TextKey, &Word))| {
                key.string().is_some_and(|string| self.is_young(string)) || self.is_young(**value)
            };
            dictionary.young.replace(
                texts.iter().enumerate().filter(is_young).map(|(index, _)| index).collect(),
            );
        }
        removed
    }
}

impl DictionaryRef {
    pub(in crate::heap) fn word(self) -> Word {
        self.0.word()
    }
}
