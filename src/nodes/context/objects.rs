//! Makes, reads and changes objects and arrays.

use std::cell::OnceCell;

use super::{Context, misuse};
use crate::diagnostics::Error;
use crate::heap::{AllocationSite, Handle, ObjectRef, ShapeId, Word};
use crate::nodes::Value;

impl<'a> Context<'a> {
    /// An object with no properties and no class.
    pub fn new_object(&self) -> Value<'a> {
        Value::new(self.heap().object(ShapeId::PLAIN, AllocationSite::default()).word())
    }

    /// An object with no properties whose class is `class`. A class is any object; what it means
    /// is up to the language.
    ///
    /// # Errors
    /// If `class` is no object.
    pub fn new_instance(&self, class: Value<'a>) -> Result<Value<'a>, Error> {
        let shape = self.heap().instance_shape(object(class)?);
        Ok(Value::new(self.heap().object(shape, AllocationSite::default()).word()))
    }

    /// An array: an object with these elements from key 0 on, which knows that it is one. This is
    /// how a host passes a sequence, whatever the language.
    pub fn new_array(&self, elements: &[Value<'a>]) -> Value<'a> {
        let class = self.state::<ArrayClass>().0.get_or_init(|| self.keep(self.new_object()));
        let class = self.heap().open(class).and_then(Word::as_object).expect("kept by this engine");
        let shape = self.heap().instance_shape(class);
        let array = self.heap().object(shape, AllocationSite::default());
        (0..)
            .zip(elements)
            .for_each(|(key, element)| _ = self.heap().set_element(array, key, element.0));
        Value::new(array.word())
    }

    /// An object with these keys and values, and no class.
    ///
    /// # Errors
    /// If a key is no string or [`Kind::Int`](crate::nodes::Kind::Int).
    pub fn new_record(&self, entries: &[(Value<'a>, Value<'a>)]) -> Result<Value<'a>, Error> {
        // Nobody else has the object yet, so filling it changes nothing that the compiler knows.
        let (record, mut context) = (self.new_object(), self.alias());
        entries.iter().try_for_each(|&(key, value)| context.set(record, key, value))?;
        Ok(record)
    }

    /// The key for a text, where keys are texts: the [`Kind::Int`](crate::nodes::Kind::Int) that it spells
    /// with no plus sign or leading zero. The maps that a host passes have their keys so.
    #[inline]
    pub fn index_key(&self, text: &str) -> Option<Value<'a>> {
        let is_canonical =
            matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
        Word::int(is_canonical.then(|| text.parse().ok())??).map(Value::new)
    }

    /// The number of elements, if the value is an array. Once a guest has left gaps in it, this
    /// is the index of one of them.
    pub fn array_length(&self, array: Value<'a>) -> Option<usize> {
        let class = self.state::<ArrayClass>().0.get()?;
        let class = self.heap().open(class)?;
        let array = array.0.as_object().filter(|_| self.class_of(array).0 == class)?;
        Some(self.heap().border(array))
    }

    /// An object's class; null if it has none or is no object.
    pub fn class_of(&self, object: Value<'a>) -> Value<'a> {
        let class = |object: ObjectRef| Value::new(self.heap().shapes.class(object.shape()));
        object.0.as_object().map_or(Value::NULL, class)
    }

    /// A property's value. Keys are strings and [`Kind::Int`](crate::nodes::Kind::Int)s, and no string is
    /// the same key as an integer.
    #[inline]
    pub fn get(&self, object: Value<'a>, key: Value<'a>) -> Option<Value<'a>> {
        let object = object.0.as_object()?;
        let value = match key.0.as_int() {
            Some(index) => self.heap().element(object, index),
            None => self.heap().property(object, key.0.as_string()?),
        };
        value.present().map(Value::new)
    }

    /// Sets or adds a property.
    ///
    /// # Errors
    /// If `target` is no object, or `key` no key.
    #[inline]
    pub fn set(
        &mut self,
        target: Value<'a>,
        key: Value<'a>,
        value: Value<'a>,
    ) -> Result<(), Error> {
        let target = object(target)?;
        match (key.0.as_int(), key.0.as_string()) {
            (Some(index), _) => _ = self.heap().set_element(target, index, value.0),
            (_, Some(name)) => self.heap().set_property(target, name, value.0),
            _ => return Err(misuse("a string or a small integer", key)),
        }
        Ok(())
    }

    /// Removes a property, and returns the value that it had.
    pub fn remove(&mut self, object: Value<'a>, key: Value<'a>) -> Option<Value<'a>> {
        let object = object.0.as_object()?;
        let value = match key.0.as_int() {
            Some(index) => self.heap().remove_element(object, index),
            None => self.heap().remove_property(object, key.0.as_string()?),
        };
        value.present().map(Value::new)
    }

    /// An object's keys and values: integers in ascending order, then strings oldest first.
    pub fn entries(&self, object: Value<'a>) -> Vec<(Value<'a>, Value<'a>)> {
        let entries = object.0.as_object().map(|object| self.heap().entries(object));
        entries.into_iter().flatten().map(|(key, it)| (Value::new(key), Value::new(it))).collect()
    }

    /// How many [`Context::entries`] an object has. One that is no array is rearranged if it is
    /// asked often, so that this takes constant time on average.
    pub fn entry_count(&mut self, object: Value<'a>) -> Option<usize> {
        let (is_array, object) = (self.array_length(object).is_some(), object.0.as_object()?);
        let mut heap = self.heap();
        // An array is read by index and has its length without a count, so it stays dense.
        if !is_array {
            heap.prepare_count(object);
        }
        Some(heap.entry_count(object))
    }
}

#[derive(Default)]
struct ArrayClass(OnceCell<Handle>);

#[inline]
fn object(value: Value<'_>) -> Result<ObjectRef, Error> {
    value.0.as_object().ok_or_else(|| misuse("an object", value))
}
