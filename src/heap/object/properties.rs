//! An object's string keys: in its shape or, if that is sealed, perhaps in its dictionary.

use crate::heap::{Growth, Heap, ObjectRef, Payment, Slot, StringRef, Word};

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
    pub(crate) fn set_property(
        &mut self,
        object: ObjectRef,
        key: StringRef,
        value: Word,
        payment: Payment,
    ) -> Result<(), Growth> {
        if let Some(slot) = self.slot_of(object, key) {
            self.set_field(object, slot, value);
            return Ok(());
        }
        if !self.shapes.is_sealed(object.shape()) {
            let symbol = self.find_symbol(key);
            let extend = |symbol| self.shapes.extended(object.shape(), symbol, object.room());
            if let Some((shape, slot)) = symbol.and_then(extend) {
                self.add_field(object, shape, slot, value);
                return Ok(());
            }
            let sealed = self.shapes.sealed(object.shape());
            // SAFETY: sealing adds no property.
            unsafe { object.0.set_shape(sealed) };
        }
        let (dictionary, key) = (self.own_dictionary(object), self.text_key(key));
        dictionary.check_growth(&key, payment)?;
        self.set_text(dictionary, key, value);
        Ok(())
    }

    /// What removing this key needs first: a field can go only when all have moved to the dictionary.
    pub(crate) fn growth_to_remove(
        &mut self,
        object: ObjectRef,
        key: StringRef,
    ) -> Result<(), Growth> {
        match (self.slot_of(object, key), object.dictionary()) {
            (Some(_), Some(dictionary)) => {
                Payment::Due.covers(dictionary.owned_bytes(), dictionary.owned_bytes())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn remove_property(&mut self, object: ObjectRef, key: StringRef) -> Word {
        if self.slot_of(object, key).is_some() {
            self.move_fields_to_dictionary(object);
        }
        let key = self.text_key(key);
        object.dictionary().map_or(Word::HOLE, |dictionary| self.remove_text(dictionary, &key))
    }

    fn move_fields_to_dictionary(&mut self, object: ObjectRef) {
        let (fields, dictionary) = (self.fields(object), self.own_dictionary(object));
        for (_, slot) in self.shapes.properties(object.shape()).collect::<Vec<_>>() {
            self.set_field(object, slot, Word::small(0));
        }
        let mut entries = Vec::new();
        for (key, value) in fields {
            entries
                .push((self.text_key(key.as_string().expect("a field's key is a string")), value));
        }
        self.prepend_texts(dictionary, entries);

        let shape = self.shapes.sealed(self.shapes.root(object.shape()));
        // SAFETY: the new shape has no properties.
        unsafe { object.0.set_shape(shape) };
    }

    /// The properties that the shape holds, in order of insertion.
    pub(in crate::heap) fn fields(&self, object: ObjectRef) -> Vec<(Word, Word)> {
        let fields = self.shapes.properties(object.shape());
        let mut entries: Vec<_> = fields.map(|(key, slot)| (key, object.field(slot))).collect();
        entries.reverse();
        entries
    }
}
