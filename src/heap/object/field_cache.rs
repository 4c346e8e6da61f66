//! Recent look-ups of keys in shapes, for sites that see too many of either to cache their own.
//!
//! It goes by a short key's text, so a string that was made from data is found with no search for its symbol.
//! Machine code reads it too.

use std::sync::atomic::Ordering::Relaxed;

#[cfg(compiler)]
use super::shape::class_key;
use crate::heap::string::key::Key;
use crate::heap::{Control, Heap, ObjectRef, ShapeId, Slot, StringRef, Word, layout};

/// It grows as it misses: to the second size, and beyond it with the shapes. Far more misses show that few shapes are
/// asked for many keys, as a lexer's sets of characters are.
const MIN_ENTRIES: usize = 16;
const BUSY_ENTRIES: usize = 256;
const MAX_ENTRIES: usize = 8192;

#[derive(Clone, Copy)]
pub(crate) struct CachedField {
    pub(crate) key: [u64; 2],
    pub(crate) shape: ShapeId,
    /// The field's index among the words of the object, or of its vector of overflow properties.
    pub(crate) word: u16,
    pub(crate) flags: u8,
}

impl CachedField {
    pub(crate) const PRESENT: u8 = 1;
    pub(crate) const INLINE: u8 = 2;
    /// No code takes the field for a constant, so a store is all that it needs.
    pub(crate) const VARYING: u8 = 4;
    /// The key is not in a dictionary either.
    pub(crate) const ABSENT: u8 = 8;
    const VACANT: Self = Self { key: [0; 2], shape: ShapeId::GAP, word: 0, flags: 0 };

    #[inline]
    fn slot(self) -> Option<Slot> {
        let slot_from = |first: usize| self.word - first as u16;
        (self.flags & Self::PRESENT != 0).then(|| match self.flags & Self::INLINE {
            0 => Slot::Overflow(slot_from(layout::VECTOR_ELEMENTS)),
            _ => Slot::Inline(slot_from(layout::OBJECT_SLOTS) as u8),
        })
    }
}

/// The key that a class's field has in the cache.
#[cfg(compiler)]
pub(crate) fn class_key_words() -> [u64; 2] {
    Key::by_identity(class_key()).words()
}

pub(in crate::heap) struct FieldCache {
    entries: Vec<CachedField>,
    misses: usize,
}

impl FieldCache {
    pub(in crate::heap) fn new(control: &Control) -> Self {
        static NONE: CachedField = CachedField::VACANT;
        control.cached_fields.store((&raw const NONE).expose_provenance(), Relaxed);
        Self { entries: Vec::new(), misses: 0 }
    }

    /// For when shapes and symbols have been freed. The count starts again, or refills alone would grow the cache.
    pub(in crate::heap) fn clear(&mut self) {
        self.misses = 0;
        self.entries.fill(CachedField::VACANT);
    }

    #[inline]
    fn index(&self, shape: ShapeId, key: &Key) -> usize {
        (key.hash() ^ shape.bits()) as usize & self.entries.len().wrapping_sub(1)
    }

    #[inline]
    fn get(&mut self, shape: ShapeId, key: &Key) -> Option<&mut CachedField> {
        let index = self.index(shape, key);
        self.entries.get_mut(index).filter(|it| it.shape == shape && it.key == key.words())
    }

    fn insert(&mut self, key: &Key, field: CachedField, shapes: usize, control: &Control) {
        let wanted = shapes.max(BUSY_ENTRIES).min(self.misses / 4).max(self.misses / 16);
        let count = wanted.next_power_of_two().clamp(MIN_ENTRIES, MAX_ENTRIES);
        if count > self.entries.len() {
            self.entries = vec![CachedField::VACANT; count];
            control.cached_fields.store(self.entries.as_ptr().expose_provenance(), Relaxed);
            control.cached_field_mask.store(count - 1, Relaxed);
        }
        let index = self.index(field.shape, key);
        self.entries[index] = field;
    }
}

impl Heap {
    #[inline(always)]
    pub(crate) fn slot_of(&mut self, object: ObjectRef, name: StringRef) -> Option<Slot> {
        let shape = object.shape();
        if !name.is_symbol() {
            self.shapes.has_names(shape).then_some(())?;
            let text = self.text_key(name);
            self.shapes.may_have(shape, &text).then_some(())?;
        }
        let key = Key::of_short(name).or_else(|| self.find_symbol(name).map(Key::by_identity))?;
        match self.field_cache.get(shape, &key) {
            Some(field) => field.slot(),
            None => self.find_and_cache(shape, &key, name),
        }
    }

    /// The same for any key but a small integer.
    #[inline]
    pub(super) fn slot_of_any(&mut self, object: ObjectRef, key: Word) -> Option<Slot> {
        if let Some(name) = key.as_string() {
            return self.slot_of(object, name);
        }
        let (shape, words) = (object.shape(), Key::by_identity(key.as_bool().map(Word::bool)?));
        self.field_cache.get(shape, &words).map(|field| field.slot()).unwrap_or_else(|| {
            let slot = self.shapes.find(shape, key);
            self.cache_field(shape, &words, slot, true);
            slot
        })
    }

    #[inline(never)]
    fn find_and_cache(&mut self, shape: ShapeId, key: &Key, name: StringRef) -> Option<Slot> {
        let (symbol, is_sealed) = (self.find_symbol(name), self.shapes.is_sealed(shape));
        // A dictionary's keys would push out all others.
        if symbol.is_none() && is_sealed {
            return None;
        }
        let slot = symbol.and_then(|symbol| self.shapes.find(shape, symbol));
        self.cache_field(shape, key, slot, symbol.is_some());
        slot
    }

    /// Only a miss that `counts` makes the cache grow.
    fn cache_field(&mut self, shape: ShapeId, key: &Key, slot: Option<Slot>, counts: bool) {
        let (word, flags) = match slot {
            Some(Slot::Inline(slot)) => (
                layout::OBJECT_SLOTS as u16 + u16::from(slot),
                CachedField::PRESENT | CachedField::INLINE,
            ),
            Some(Slot::Overflow(slot)) => {
                (layout::VECTOR_ELEMENTS as u16 + slot, CachedField::PRESENT)
            }
            // A boolean goes to the dictionary without sealing the shape.
            None if self.shapes.is_sealed(shape)
                || key.word().and_then(Word::as_bool).is_some() =>
            {
                (0, 0)
            }
            None => (0, CachedField::ABSENT),
        };
        let cache = &mut self.field_cache;
        cache.misses = cache.misses.saturating_add(counts.into());
        let field = CachedField { key: key.words(), shape, word, flags };
        cache.insert(key, field, self.shapes.count(), &self.control);
    }

    /// Lets machine code find the field of this shape's class, if it has one.
    #[cfg(compiler)]
    pub(crate) fn cache_class_field(&mut self, shape: ShapeId) {
        if let slot @ Some(_) = self.shapes.class_slot(shape) {
            self.cache_field(shape, &Key::by_identity(class_key()), slot, true);
        }
    }

    /// Overwrites a field that [`Self::slot_of_any`] has found, and lets machine code do so from now on.
    pub(super) fn overwrite_found(
        &mut self,
        object: ObjectRef,
        key: Word,
        slot: Slot,
        value: Word,
    ) {
        self.overwrite_field(object, slot, value);
        if self.shapes.is_known_to_vary(object.shape(), slot)
            && let Some(key) = key.as_string().map_or(Some(Key::by_identity(key)), Key::of_short)
            && let Some(field) = self.field_cache.get(object.shape(), &key)
        {
            field.flags |= CachedField::VARYING;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{AllocationSite, Payment};

    #[test]
    fn it_grows_until_a_few_sets_of_characters_seldom_miss() {
        let mut heap = Heap::new(usize::MAX, None);
        let characters: Vec<_> =
            (b' '..=b'~').map(|byte| heap.byte_symbol(byte).as_string().unwrap()).collect();
        let sets = [0, 1, 2, 3].map(|member| {
            let set = heap.object(ShapeId::PLAIN, AllocationSite::default());
            heap.set_property(set, characters[member], Word::TRUE, Payment::Made).unwrap();
            set
        });
        let mut misses_of_round = || {
            let before = heap.field_cache.misses;
            for set in sets {
                let found = characters.iter().filter_map(|&it| heap.slot_of(set, it));
                assert_eq!(found.count(), 1);
            }
            heap.field_cache.misses - before
        };
        let last = (0..1000).map(|_| misses_of_round()).last().unwrap();
        assert!(last < sets.len() * characters.len() / 2, "{last}");
    }
}
