//! An object's string keys: in its shape or, if that is sealed, perhaps in its dictionary.

use super::ObjectRef;
use super::{Heap, Slot, StringRef, Word};

impl Heap {
    #[inline(always)]
    fn slot_of(&mut self, object: ObjectRef, key: StringRef) -> Option<Slot> {
        if self.shapes.property_count(object.shape()) == 0 {
            return None;
        }
        let symbol = self.find_symbol(key)?;
        self.shapes.find(object.shape(), symbol)
    }

    #[inline]
    pub(crate) fn property(&mut self, object: ObjectRef, key: StringRef) -> Word {
        if let Some(slot) = self.slot_of(object, key) {
            return object.field(slot);
        }
        object.dictionary().map_or(Word::HOLE, |dictionary| dictionary.text(&self.text_key(key)))
    }

    #[inline]
    pub(crate) fn set_property(&mut self, object: ObjectRef, key: StringRef, value: Word) {
        if let Some(slot) = self.slot_of(object, key) {
            return self.set_field(object, slot, value);
        }
        if !self.shapes.is_sealed(object.shape()) {
            let symbol = self.find_symbol(key);
            let extend = |symbol| self.shapes.extended(object.shape(), symbol, object.room());
            if let Some((shape, slot)) = symbol.and_then(extend) {
                return self.add_field(object, shape, slot, value);
            }
            let sealed = self.shapes.sealed(object.shape());
            // SAFETY: sealing adds no property.
            unsafe { object.0.set_shape(sealed) };
        }
        let (dictionary, key) = (self.own_dictionary(object), self.text_key(key));
        self.set_text(dictionary, key, value);
    }

    pub(crate) fn remove_property(&mut self, object: ObjectRef, key: StringRef) -> Word {
        if self.slot_of(object, key).is_some() {
            self.move_fields_to_dictionary(object);
        }
        let key = self.text_key(key);
        object.dictionary().map_or(Word::HOLE, |dictionary| self.remove_text(dictionary, &key))
    }

    fn move_fields_to_dictionary(&mut self, object: ObjectRef) {
        let (properties, dictionary) = (self.properties(object), self.own_dictionary(object));
        for (_, slot) in self.shapes.properties(object.shape()).collect::<Vec<_>>() {
            self.set_field(object, slot, Word::small(0));
        }
        dictionary.clear_texts();
        for (key, value) in properties {
            let key = self.text_key(key.as_string().expect("a property's key is a string"));
            self.set_text(dictionary, key, value);
        }
        let shape = self.shapes.sealed(self.shapes.root(object.shape()));
        // SAFETY: the new shape has no properties.
        unsafe { object.0.set_shape(shape) };
    }

    /// The string keys with their values, in order of insertion.
    pub(super) fn properties(&mut self, object: ObjectRef) -> Vec<(Word, Word)> {
        let fields = self.shapes.properties(object.shape());
        let mut entries: Vec<_> = fields.map(|(key, slot)| (key, object.field(slot))).collect();
        entries.reverse();
        entries.extend(object.dictionary().iter().flat_map(|it| it.text_entries(self)));
        entries
    }
}
