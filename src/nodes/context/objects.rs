//! Makes, reads and changes objects and arrays.

use std::cell::OnceCell;

use super::{Context, misuse};
use crate::diagnostics::Error;
use crate::heap::{AllocationSite, Entries, Handle, ObjectRef, ShapeId, Word};
use crate::nodes::Value;
use crate::world::Retry;

/// What collecting and sorting takes for each of a million keys.
const SORT_NANOSECONDS: usize = 60;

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

    /// An array: an object with these elements from the first index on, which knows that it is one.
    /// This is how a host passes a sequence, whatever the language.
    pub fn new_array(&self, elements: &[Value<'a>]) -> Value<'a> {
        let class = self.state::<ArrayClass>().0.get_or_init(|| self.keep(self.new_object()));
        let class = self.heap().open(class).and_then(Word::as_object).expect("kept by this engine");
        let shape = self.heap().instance_shape(class);
        let mut heap = self.heap();
        let array = heap.object(shape, AllocationSite::default());
        let first = heap.conventions.first_index;
        heap.fill(array, first, elements.iter().map(|element| element.0));
        Value::new(array.word())
    }

    /// As [`Context::new_array`], for a length that a guest chooses.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    pub fn try_new_array(&self, elements: &[Value<'a>]) -> Result<Value<'a>, Error> {
        let bytes = size_of_val(elements);
        self.world().charge(bytes, bytes)?;
        Ok(self.new_array(elements))
    }

    /// An object with these keys and values, and no class.
    ///
    /// # Errors
    /// If a key is null, or the heap limit has no room.
    pub fn new_record(&self, entries: &[(Value<'a>, Value<'a>)]) -> Result<Value<'a>, Error> {
        // Nobody else has the object yet, so filling it changes nothing that the compiler knows.
        let record = Value::new(self.heap().record(entries.len()).word());
        let mut context = self.alias();
        entries.iter().try_for_each(|&(key, value)| context.set(record, key, value))?;
        Ok(record)
    }

    /// The key for a text, where keys are texts: the [`Kind::Int`](crate::nodes::Kind::Int) that it spells
    /// with no plus sign or leading zero. The maps that a host passes have their keys so.
    #[inline]
    pub fn index_key(&self, text: &str) -> Option<Value<'a>> {
        Word::int(Self::starts_canonically(text).then(|| text.parse().ok())??).map(Value::new)
    }

    /// Whether a text starts as the one spelling of an integer key does: with no plus sign or leading zero.
    #[inline]
    pub(crate) fn starts_canonically(text: &str) -> bool {
        matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..])
    }

    /// The number of elements, if the value is an array. Once a guest has left gaps in it, this
    /// counts up to one of them.
    pub fn array_length(&self, array: Value<'a>) -> Option<usize> {
        let (is_marked, array) = (self.is_marked_array(array), array.0.as_object()?);
        let heap = self.heap();
        // Where null is absent, a guest has no other way to make an array than to fill an object.
        let is_array =
            is_marked || heap.conventions.null_is_absent && heap.has_only_sequence(array);
        is_array.then(|| heap.border(array.vector()))
    }

    /// Whether [`Context::new_array`] has made it.
    pub(crate) fn is_marked_array(&self, value: Value<'a>) -> bool {
        let (class, heap) = (self.state::<ArrayClass>().0.get(), self.heap());
        let own = value.0.as_object().map(|object| heap.shapes.fixed_class(object.shape()));
        own.is_some() && own == class.and_then(|class| heap.open(class))
    }

    /// An object's class; null if it has none or is no object.
    pub fn class_of(&self, object: Value<'a>) -> Value<'a> {
        let class = |object: ObjectRef| Value::new(self.heap().class_of(object));
        object.0.as_object().map_or(Value::NULL, class)
    }

    /// The class that [`Context::set_class`] gave an object; otherwise null.
    #[inline]
    pub fn assigned_class(&self, object: Value<'a>) -> Value<'a> {
        object.0.as_object().map_or(Value::NULL, |it| Value::new(self.heap().assigned_class(it)))
    }

    /// Gives an object a class, or with null none, in place of any that it has.
    ///
    /// Such a class is a field, not part of the shape. So objects that each have a class of their own
    /// still share their shapes, and [`Miss::assigned_class`](crate::nodes::Miss::assigned_class) loads it.
    ///
    /// # Errors
    /// If `target` is no object, `class` neither an object nor null, or the heap limit has no room.
    pub fn set_class(&mut self, target: Value<'a>, class: Value<'a>) -> Result<(), Error> {
        let target = object(target)?;
        if !class.is(Value::NULL) {
            object(class)?;
        }
        let mut world = self.world();
        world.admit_store(Some(target.word()), Word::NULL, class.0)?;
        world.heap.set_class(target, class.0);
        Ok(())
    }

    /// Sets the conventions of a language like Lua, for the whole engine and for good: sequences start at
    /// key 1, and storing null removes a key. A key that is removed so can still be the place from which a
    /// [traversal](Context::advance) goes on. A tuple that a host function returns is several results.
    pub fn use_table_conventions(&mut self) {
        let conventions = &mut self.heap().conventions;
        (conventions.first_index, conventions.null_is_absent) = (1, true);
    }

    /// Has each key of up to 15 bytes that starts with `prefix` become a field, as the names in a program do. Otherwise
    /// a key that is put together, such as Lua's `"__" .. operator`, is one that no inline cache can hold.
    pub fn reserve_names(&mut self, prefix: &'static str) {
        self.heap().conventions.name_prefix = Some(prefix);
    }

    /// The key of a sequence's first element.
    pub fn first_index(&self) -> i32 {
        self.heap().conventions.first_index as i32
    }

    /// A property's value. Strings, floats and integers of up to 64 bits are the same key if they have
    /// the same kind and the same bytes or bits. Any other key goes by its identity. For a key that a
    /// guest chooses, use [`Context::try_get`].
    #[inline(always)]
    pub fn get(&self, object: Value<'a>, key: Value<'a>) -> Option<Value<'a>> {
        let object = object.0.as_object()?;
        let dense = object.vector().element_at(key.0);
        self.if_present(dense.unwrap_or_else(|| self.look_up(object, key.0)))
    }

    fn look_up(&self, object: ObjectRef, key: Word) -> Word {
        match (key.as_int(), key.as_string()) {
            (Some(index), _) => self.heap().element(object, index),
            (_, Some(name)) => self.heap().property(object, name),
            _ => self.heap().other_entry(object, key),
        }
    }

    #[inline]
    pub(super) fn if_present(&self, value: Word) -> Option<Value<'a>> {
        value
            .present()
            .filter(|&it| it != Word::NULL || !self.heap().conventions.null_is_absent)
            .map(Value::new)
    }

    /// As [`Context::get`], for a key that may be very long.
    ///
    /// # Errors
    /// If reading the key would reach a limit.
    #[inline(always)]
    pub fn try_get(&self, object: Value<'a>, key: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        let (Some(holder), Some(name)) = (object.0.as_object(), key.0.as_string()) else {
            return Ok(self.get(object, key));
        };
        let value = self.world().property(holder, name)?;
        Ok(self.if_present(value))
    }

    /// Sets or adds a property.
    ///
    /// # Errors
    /// If `target` is no object, `key` is null, or the heap limit has no room for the change.
    #[inline]
    pub fn set(
        &mut self,
        target: Value<'a>,
        key: Value<'a>,
        value: Value<'a>,
    ) -> Result<(), Error> {
        self.world().poll()?;
        self.store([target, key, value], Retry::Never)
    }

    #[inline(always)]
    pub(crate) fn store(
        &mut self,
        [target, key, value]: [Value<'a>; 3],
        retry: Retry,
    ) -> Result<(), Error> {
        let target = object(target)?;
        if value.is(Value::NULL) && self.heap().conventions.null_is_absent {
            return self.world().remove(target, key.0).map(drop);
        }
        match (key.0.as_int(), key.0.as_string()) {
            (Some(index), _) => self.world().set_element(target, index, value.0, retry).map(drop),
            (_, Some(name)) => self.world().set_property(target, name, value.0, retry),
            _ if key.is(Value::NULL) => Err(misuse("a key", key)),
            _ => self.world().set_other_entry(target, key.0, value.0, retry),
        }
    }

    /// As [`Context::set`], for an object, a symbol that a program names, and a value. Even a large object gives
    /// it a field.
    ///
    /// # Errors
    /// As there.
    pub fn set_named(&mut self, [target, key, value]: [Value<'a>; 3]) -> Result<(), Error> {
        let (holder, mut heap) = (object(target)?, self.heap());
        if !heap.is_full()
            && key.0.as_string().is_some_and(|key| heap.add_named_field(holder, key, value.0))
        {
            return Ok(());
        }
        drop(heap);
        self.set(target, key, value)
    }

    /// Removes a property, and returns the value that it had.
    ///
    /// # Errors
    /// If the key is very long, or the object must be rearranged first, and that would reach a limit.
    pub fn remove(
        &mut self,
        object: Value<'a>,
        key: Value<'a>,
    ) -> Result<Option<Value<'a>>, Error> {
        let Some(object) = object.0.as_object() else { return Ok(None) };
        let removed = self.world().remove(object, key.0)?;
        Ok(self.if_present(removed))
    }

    /// An object's keys and values, for a host: integers in ascending order, then others oldest
    /// first. A function that guests call uses [`Context::for_each_entry`], which keeps to the limits.
    pub fn entries(&self, object: Value<'a>) -> Vec<(Value<'a>, Value<'a>)> {
        let Some(object) = object.0.as_object() else { return Vec::new() };
        let mut heap = self.heap();
        let mut entries = Entries::of(object, &heap);
        let places = std::iter::from_fn(|| entries.next_place(&mut heap));
        places.flatten().map(|(key, value)| (Value::new(key), Value::new(value))).collect()
    }

    /// Shows `visit` each key of an object with its value, in the order of [`Context::entries`].
    ///
    /// # Errors
    /// The first error of `visit`, or a limit that is reached on the way.
    pub fn for_each_entry(
        &self,
        object: Value<'a>,
        mut visit: impl FnMut(Value<'a>, Value<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(object) = object.0.as_object() else { return Ok(()) };
        let sorted = Entries::sorted_keys(object);
        let _scratch = self.charge_bytes(sorted * size_of::<(i64, Word)>())?;
        self.charge_work(sorted.saturating_mul(SORT_NANOSECONDS))?;
        let mut entries = Entries::of(object, &self.heap());
        loop {
            self.world().poll()?;
            let Some(place) = entries.next_place(&mut self.heap()) else { return Ok(()) };
            if let Some((key, value)) = place {
                visit(Value::new(key), Value::new(value))?;
            }
        }
    }

    /// How many [`Context::entries`] an object has, or `None` for any other value. One that is no
    /// array is rearranged if it is asked often, so that this takes constant time on average.
    ///
    /// # Errors
    /// If counting would reach a limit.
    pub fn entry_count(&mut self, object: Value<'a>) -> Result<Option<usize>, Error> {
        if object.0.as_object().is_some() && self.heap().conventions.null_is_absent {
            return self.count_by_traversal(object).map(Some);
        }
        let is_array = self.array_length(object).is_some();
        let Some(object) = object.0.as_object() else { return Ok(None) };
        let mut world = self.world();
        // An array is read by index and has its length without a count, so it stays dense.
        if !is_array {
            world.prepare_count(object);
        }
        world.charge(object.words_to_count(), 0)?;
        Ok(Some(world.heap.entry_count(object)))
    }
}

#[derive(Default)]
struct ArrayClass(OnceCell<Handle>);

#[inline]
pub(super) fn object(value: Value<'_>) -> Result<ObjectRef, Error> {
    value.0.as_object().ok_or_else(|| misuse("an object", value))
}
