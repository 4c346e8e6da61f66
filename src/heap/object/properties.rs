//! An object's keys other than small integers. A string is in its shape or, if that is sealed,
//! perhaps in its dictionary. A boolean is in the shape unless the object had a dictionary first. Any other key is in
//! the dictionary.

use super::dictionary::{DictionaryRef, FEW_ENTRIES};
use super::shape::{KeyOrigin, class_key};
use crate::heap::string::key::{Key, MAX_SHORT_KEY_BYTES};
use crate::heap::{Growth, Heap, ObjectRef, Payment, ShapeId, Slot, StringRef, Word};

/// Where objects may have had the keys that they were asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct KeyPlaces {
    /// This counts only short keys.
    pub(crate) fields: bool,
    pub(crate) dictionary: bool,
    /// Whether a dictionary may have had a long one.
    pub(crate) long: bool,
    /// Whether a dictionary has had many keys.
    pub(crate) large: bool,
    /// Whether the filter of a shape's names has turned a text away, where the cache of fields is of little use.
    pub(crate) filtered: bool,
}

impl Heap {
    /// `seen`, and where this object may have the key.
    #[inline]
    pub(crate) fn key_places(
        &self,
        seen: KeyPlaces,
        object: ObjectRef,
        key: StringRef,
    ) -> KeyPlaces {
        let (is_short, is_sealed) =
            (key.len() <= MAX_SHORT_KEY_BYTES, self.shapes.is_sealed(object.shape()));
        let is_filtered = |short| !self.shapes.may_have(object.shape(), &short);
        KeyPlaces {
            filtered: seen.filtered
                || (is_sealed || !key.is_symbol()) && Key::of_short(key).is_some_and(is_filtered),
            fields: seen.fields || is_short && self.shapes.has_names(object.shape()),
            dictionary: seen.dictionary || is_sealed,
            long: seen.long || is_sealed && !is_short,
            large: seen.large || object.dictionary().is_some_and(|it| it.places() > FEW_ENTRIES),
        }
    }

    #[inline]
    pub(crate) fn property(&mut self, object: ObjectRef, key: StringRef) -> Word {
        // A key that is made from data is likelier in the dictionary, and its symbol takes a search too.
        let dictionary = object.dictionary();
        if let Some(dictionary) = dictionary.filter(|_| !key.is_symbol()) {
            let found = self.text_entry(dictionary, key);
            if found != Word::HOLE {
                return found;
            }
        }
        if let Some(slot) = self.slot_of(object, key) {
            return object.field(slot);
        }
        dictionary
            .filter(|_| key.is_symbol())
            .map_or(Word::HOLE, |dictionary| self.text_entry(dictionary, key))
    }

    #[inline(always)]
    fn text_entry(&mut self, dictionary: DictionaryRef, key: StringRef) -> Word {
        dictionary.get(&self.text_key(key))
    }

    pub(crate) fn set_property(
        &mut self,
        object: ObjectRef,
        key: StringRef,
        value: Word,
        payment: Payment,
    ) -> Result<(), Growth> {
        if let Some(dictionary) = object.dictionary() {
            let key = self.text_key(key);
            if self.replace_entry(dictionary, &key, value) {
                return Ok(());
            }
        }
        if let Some(slot) = self.slot_of(object, key) {
            self.overwrite_found(object, key.word(), slot, value);
            return Ok(());
        }
        if !self.shapes.is_sealed(object.shape()) {
            let symbol = self.find_symbol(key).or_else(|| self.reserved_name(key));
            if let Some((shape, slot)) =
                symbol.and_then(|it| self.extended_shape(object, it, KeyOrigin::Any))
            {
                self.add_field(object, shape, slot, value);
                return Ok(());
            }
            let sealed = self.shapes.sealed(object.shape());
            // SAFETY: sealing adds no property.
            unsafe { self.change_shape(object, sealed) };
        }
        let (dictionary, key) = (self.own_dictionary(object), self.text_key(key));
        dictionary.check_growth(payment)?;
        self.add_entry(dictionary, key, value);
        Ok(())
    }

    fn reserved_name(&mut self, key: StringRef) -> Option<Word> {
        let prefix = self.conventions.name_prefix?.as_bytes();
        let text = key.flat_bytes().filter(|it| it.len() <= MAX_SHORT_KEY_BYTES)?;
        text.starts_with(prefix).then(|| self.intern(text))
    }

    /// The shape that the object would have with the absent `symbol`, and where its value would go. `None` if that
    /// belongs in the dictionary.
    #[inline]
    pub(crate) fn extended_shape(
        &mut self,
        object: ObjectRef,
        symbol: Word,
        origin: KeyOrigin,
    ) -> Option<(ShapeId, Slot)> {
        let key = self.key_for(symbol);
        self.note_key(&key);
        self.shapes.extended(object.shape(), symbol, object.room(), origin)
    }

    /// Adds a field for a symbol that the object does not have, if a shape can take it as a name.
    pub(crate) fn add_named_field(
        &mut self,
        object: ObjectRef,
        key: StringRef,
        value: Word,
    ) -> bool {
        let place = object.dictionary().and_then(|it| it.place_of(&self.text_key(key)));
        if !key.is_symbol() || place.is_some() || self.slot_of(object, key).is_some() {
            return false;
        }
        let added = self.extended_shape(object, key.word(), KeyOrigin::Named);
        added.map(|(shape, slot)| self.add_field(object, shape, slot, value)).is_some()
    }

    /// For a key that is neither a string nor a small integer.
    #[inline]
    pub(crate) fn other_entry(&mut self, object: ObjectRef, key: Word) -> Word {
        if let Some(slot) = self.slot_of_any(object, key) {
            return object.field(slot);
        }
        object.dictionary().map_or(Word::HOLE, |dictionary| dictionary.get(&Key::of_other(key)))
    }

    #[inline]
    pub(crate) fn set_other_entry(
        &mut self,
        object: ObjectRef,
        key: Word,
        value: Word,
        payment: Payment,
    ) -> Result<(), Growth> {
        if let Some(slot) = self.slot_of_any(object, key) {
            self.overwrite_found(object, key, slot, value);
            return Ok(());
        }
        if key.as_bool().is_some()
            && object.dictionary().is_none()
            && let Some((shape, slot)) = self.extended_shape(object, key, KeyOrigin::Any)
        {
            self.add_field(object, shape, slot, value);
            return Ok(());
        }
        let (dictionary, key) = (self.own_dictionary(object), Key::of_other(key));
        if !self.replace_entry(dictionary, &key, value) {
            dictionary.check_growth(payment)?;
            self.add_entry(dictionary, key, value);
        }
        Ok(())
    }

    /// Makes a key absent without moving any, for an engine where null means that. Returns the value
    /// that it had.
    pub(crate) fn clear(&mut self, object: ObjectRef, key: Word) -> Word {
        if let Some(index) = key.as_int() {
            return self.clear_element(object, index);
        }
        if let Some(slot) = self.slot_of_any(object, key) {
            let cleared = object.field(slot);
            self.overwrite_field(object, slot, Word::NULL);
            return cleared;
        }
        let Some(dictionary) = object.dictionary() else { return Word::HOLE };
        dictionary.clear(&self.key_for(key))
    }

    /// For any value but a small integer.
    #[inline(always)]
    pub(super) fn key_for(&mut self, key: Word) -> Key {
        match key.as_string() {
            Some(string) => self.text_key(string),
            None => Key::of_other(key),
        }
    }

    /// Null if it has none.
    #[inline]
    pub(crate) fn class_of(&self, object: ObjectRef) -> Word {
        match self.shapes.class_slot(object.shape()) {
            Some(slot) => object.field(slot),
            None => self.shapes.fixed_class(object.shape()),
        }
    }

    /// The same for one that can change.
    #[inline]
    pub(crate) fn assigned_class(&self, object: ObjectRef) -> Word {
        self.shapes.class_slot(object.shape()).map_or(Word::NULL, |slot| object.field(slot))
    }

    pub(crate) fn set_class(&mut self, object: ObjectRef, class: Word) {
        if let Some(slot) = self.shapes.class_slot(object.shape()) {
            return self.overwrite_field(object, slot, class);
        }
        let (shape, slot) = self.shapes.with_class_slot(object.shape(), object.room());
        self.add_field(object, shape, slot, class);
    }

    /// What removing this key needs first: a field can go only when all have moved to the dictionary.
    pub(crate) fn growth_to_remove(&mut self, object: ObjectRef, key: Word) -> Result<(), Growth> {
        match (self.slot_of_any(object, key), object.dictionary()) {
            (Some(_), Some(dictionary)) => {
                Payment::Due.covers(dictionary.owned_bytes(), dictionary.owned_bytes())
            }
            _ => Ok(()),
        }
    }

    /// For any key but a small integer.
    pub(crate) fn remove_property(&mut self, object: ObjectRef, key: Word) -> Word {
        if self.slot_of_any(object, key).is_some() {
            self.move_fields_to_dictionary(object);
        }
        let key = self.key_for(key);
        object.dictionary().map_or(Word::HOLE, |dictionary| self.remove_entry(dictionary, &key))
    }

    fn move_fields_to_dictionary(&mut self, object: ObjectRef) {
        let (fields, dictionary) = (self.fields(object), self.own_dictionary(object));
        let class = self.shapes.class_slot(object.shape()).map(|slot| object.field(slot));
        for (_, slot) in self.shapes.properties(object.shape()).collect::<Vec<_>>() {
            self.set_field(object, slot, Word::small(0));
        }
        let entries = fields.into_iter().map(|(key, value)| (self.key_for(key), value)).collect();
        self.prepend_entries(dictionary, entries);

        let shape = self.shapes.sealed(self.shapes.root(object.shape()));
        // SAFETY: the new shape has no properties.
        unsafe { self.change_shape(object, shape) };
        if let Some(class) = class {
            self.set_class(object, class);
        }
    }

    /// The properties that the shape holds, in order of insertion.
    pub(in crate::heap) fn fields(&self, object: ObjectRef) -> Vec<(Word, Word)> {
        let fields = self.shapes.properties(object.shape()).filter(|&(key, _)| key != class_key());
        let mut entries: Vec<_> = fields.map(|(key, slot)| (key, object.field(slot))).collect();
        entries.reverse();
        entries
    }
}
