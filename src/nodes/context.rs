//! A Rust function's access to its engine.

use std::any::Any;
use std::cell::{OnceCell, RefCell, RefMut};
use std::cmp::Ordering;
use std::fmt;
use std::time::Duration;

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::{Value, World};
use crate::diagnostics::{Error, Limit};
use crate::heap::{
    AllocationSite, Arithmetic, Handle, Heap, JoinError, MAX_STRING_BYTES, ObjectRef, ShapeId, Word,
};

/// Reads and makes guest values. Nothing is collected while a context exists.
///
/// What a function can do follows from how it takes its context, so the compiler need not trust
/// a claim: with `&Context` it reads and allocates, and only with `&mut Context` can it change an
/// object. Neither runs guest code; that takes a [`Caller`](super::Caller).
///
/// ```
/// tuber::Engine::default().scope(|cx| {
///     let (point, x) = (cx.new_object(), cx.symbol("x")?);
///     cx.set(point, x, cx.int(3))?;
///     assert_eq!(cx.get(point, x).and_then(|x| x.as_int()), Some(3));
///     Ok::<(), tuber::Error>(())
/// })?;
/// # Ok::<(), tuber::Error>(())
/// ```
pub struct Context<'a> {
    /// This also ties values to the context, since `'a` can neither grow nor shrink.
    world: &'a RefCell<&'a mut World>,
}

impl World {
    /// Runs `work` with a context whose values cannot leave it.
    #[inline]
    pub(crate) fn scope<R>(&mut self, work: impl for<'a> FnOnce(&mut Context<'a>) -> R) -> R {
        work(&mut Context { world: &RefCell::new(self) })
    }
}

/// A shorter string cannot overshoot the heap limit by much before a collection sees it.
const UNCHECKED_BYTES: usize = 1 << 16;

/// The length up to which no limit refuses a string.
pub(crate) fn longest_string(heap: &Heap) -> usize {
    heap.max_bytes().clamp(UNCHECKED_BYTES, MAX_STRING_BYTES)
}

#[cold]
fn too_long() -> Error {
    let what = format_args!("A string is longer than {MAX_STRING_BYTES} bytes");
    Error::limit(Limit::StringLength, what)
}

/// Arithmetic on integers above this size takes long enough to look at the time first.
const LONG_INTEGER_BITS: usize = 1 << 12;

impl<'a> Context<'a> {
    /// The same context, to be put in a struct. It must not be lent mutably to a user.
    #[inline]
    pub(crate) fn alias(&self) -> Self {
        Self { world: self.world }
    }

    /// To be let go of before the context is used again.
    #[inline(always)]
    pub(crate) fn world(&self) -> RefMut<'a, World> {
        RefMut::map(self.world.borrow_mut(), |world| &mut **world)
    }

    #[inline(always)]
    pub(crate) fn heap(&self) -> RefMut<'a, Heap> {
        RefMut::map(self.world(), |world| &mut world.heap)
    }

    /// An integer.
    #[inline]
    pub fn int(&self, value: i64) -> Value<'a> {
        Value::new(self.heap().int(value))
    }

    /// A float.
    #[inline]
    pub fn float(&self, value: f64) -> Value<'a> {
        Value::new(self.heap().float(value))
    }

    /// A string.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    #[inline]
    pub fn string(&self, text: &str) -> Result<Value<'a>, Error> {
        self.check_length(text.len())?;
        Ok(Value::new(self.heap().string(text)))
    }

    /// A string for a property's name that the language knows, as opposed to one made from data.
    /// Only such keys and those in trees become part of shapes, where inline caches find them.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    pub fn symbol(&self, text: &str) -> Result<Value<'a>, Error> {
        self.check_length(text.len())?;
        Ok(Value::new(self.heap().intern(text)))
    }

    /// A string's text.
    #[inline]
    pub fn text(&self, string: Value<'a>) -> Option<&'a str> {
        Some(self.heap().text(string.0.as_string()?))
    }

    /// Joins two values that are each a string or an integer, which stands for its decimal digits.
    /// Building a long string this way takes linear time.
    ///
    /// # Errors
    /// If a value is of another kind, or the result longer than a string or the heap may be.
    #[inline]
    pub fn concatenate(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>, Error> {
        self.concatenate_all([left, right])
    }

    /// The same for any number of values, with no strings made on the way to a short result.
    ///
    /// # Errors
    /// As for [`Context::concatenate`].
    #[inline(always)]
    pub fn concatenate_all<const N: usize>(
        &self,
        parts: [Value<'a>; N],
    ) -> Result<Value<'a>, Error> {
        let joined = self.heap().join(&parts.map(|part| part.0));
        let string = joined.map_err(|error| match error {
            JoinError::NoText(part) => misuse("a string or an integer", Value::new(part)),
            JoinError::TooLong => too_long(),
        })?;
        self.check_length(string.len())?;
        Ok(Value::new(string.word()))
    }

    #[inline(always)]
    pub(crate) fn check_length(&self, bytes: usize) -> Result<(), Error> {
        if bytes > MAX_STRING_BYTES {
            return Err(too_long());
        }
        if bytes > UNCHECKED_BYTES {
            self.world().check_request(bytes)?;
            self.world().check_time()?;
        }
        Ok(())
    }

    /// Exact arithmetic on integers of any size.
    ///
    /// # Errors
    /// If a value is no integer, the divisor is zero, or the result larger than the engine allows.
    pub fn integer_arithmetic(
        &self,
        operation: Arithmetic,
        a: Value<'a>,
        b: Value<'a>,
    ) -> Result<Value<'a>, Error> {
        let integer =
            |value: Value<'a>| value.0.as_integer().ok_or_else(|| misuse("an integer", value));
        let (a, b) = (integer(a)?, integer(b)?);
        let bits = a.bit_len() + b.bit_len();
        if bits > LONG_INTEGER_BITS {
            self.world().check_time()?;
        }
        if operation == Arithmetic::Multiply {
            self.check_bits(bits.saturating_sub(1))?;
        }
        let result = operation.on_big_ints(&a, &b);
        self.integer(result.ok_or_else(|| Error::guest("Division by zero"))?)
    }

    /// The integer that decimal digits spell, after an optional sign. `None` for any other text.
    ///
    /// # Errors
    /// If it is larger than the engine allows.
    pub fn parse_integer(&self, text: &str) -> Result<Option<Value<'a>>, Error> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(None);
        }
        // Each digit after the first adds more than three bits.
        self.check_bits(digits.trim_start_matches('0').len().saturating_sub(1).saturating_mul(3))?;
        self.world().check_time()?;
        text.parse().ok().map(|integer| self.integer(integer)).transpose()
    }

    pub(crate) fn integer(&self, integer: IBig) -> Result<Value<'a>, Error> {
        self.check_bits(integer.bit_len())?;
        Ok(Value::new(self.heap().integer(integer)))
    }

    fn check_bits(&self, bits: usize) -> Result<(), Error> {
        let max_bits = self.world().max_integer_bits;
        let what = format_args!("An integer is larger than {max_bits} bits");
        if bits > max_bits { Err(Error::limit(Limit::IntegerSize, what)) } else { Ok(()) }
    }

    /// The order of two integers of any size.
    pub fn compare_integers(&self, a: Value<'a>, b: Value<'a>) -> Option<Ordering> {
        Some(a.0.as_integer()?.cmp(&b.0.as_integer()?))
    }

    /// A value that owns Rust data, and drops it when the value is collected.
    pub fn foreign<T: Any + Send>(&self, data: T) -> Value<'a> {
        Value::new(self.heap().foreign(Box::new(data)))
    }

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
    /// If a key is no string or [`Kind::Int`](super::Kind::Int).
    pub fn new_record(&self, entries: &[(Value<'a>, Value<'a>)]) -> Result<Value<'a>, Error> {
        // Nobody else has the object yet, so filling it changes nothing that the compiler knows.
        let (record, mut context) = (self.new_object(), self.alias());
        entries.iter().try_for_each(|&(key, value)| context.set(record, key, value))?;
        Ok(record)
    }

    /// The key for a text, where keys are texts: the [`Kind::Int`](super::Kind::Int) that it spells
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
        array.0.as_object().filter(|_| self.class_of(array).0 == class).map(ObjectRef::border)
    }

    /// An object's class; null if it has none or is no object.
    pub fn class_of(&self, object: Value<'a>) -> Value<'a> {
        let class = |object: ObjectRef| Value::new(self.heap().shapes.class(object.shape()));
        object.0.as_object().map_or(Value::NULL, class)
    }

    /// A property's value. Keys are strings and [`Kind::Int`](super::Kind::Int)s, and no string is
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
        // An array's length is read from its dense elements.
        if !is_array {
            heap.prepare_count(object);
        }
        Some(heap.entry_count(object))
    }

    /// A handle that keeps the value alive after this context.
    #[inline]
    pub fn keep(&self, value: Value<'a>) -> Handle {
        self.heap().keep(value.0)
    }

    /// A handle's value.
    ///
    /// # Errors
    /// If the handle belongs to another engine.
    #[inline]
    pub fn value(&self, handle: &Handle) -> Result<Value<'a>, Error> {
        self.world().open(handle).map(Value::new)
    }

    /// The engine's one value of type `T`, made at its first use. A language keeps its own
    /// state here, in cells.
    pub fn state<T: Any + Send + Default>(&self) -> &'a T {
        let find = |World { states, heap, .. }: &World| {
            states.iter().find_map(|state| Value::new(heap.open(state)?).as_foreign())
        };
        if let Some(state) = find(&self.world()) {
            return state;
        }
        let state = self.keep(self.foreign(T::default()));
        self.world().states.push(state);
        self.state()
    }

    /// Writes to the output that the host granted. Without one, the text is dropped.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write(&self, text: &str) -> Result<(), Error> {
        Ok(self
            .world()
            .output
            .as_mut()
            .map_or(Ok(()), |output| output.write_all(text.as_bytes()))?)
    }

    /// The next line of the input that the host granted, without its end; `None` after the last.
    /// Flushes the output first, so that a prompt shows.
    ///
    /// # Errors
    /// If reading fails, or the line is longer than a string or the heap may be.
    pub fn read_line(&self) -> Result<Option<String>, Error> {
        let Some(line) = self.world().read_line()? else { return Ok(None) };
        self.check_length(line.len())?;
        let line = line.strip_suffix(b"\n").unwrap_or(&line);
        Ok(Some(String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into_owned()))
    }

    /// The time on a monotonic clock, if the host granted one.
    pub fn clock(&self) -> Option<Duration> {
        self.world().epoch.map(|epoch| epoch.elapsed())
    }
}

#[derive(Default)]
struct ArrayClass(OnceCell<Handle>);

#[inline]
fn object(value: Value<'_>) -> Result<ObjectRef, Error> {
    value.0.as_object().ok_or_else(|| misuse("an object", value))
}

#[cold]
fn misuse(expected: &str, found: Value<'_>) -> Error {
    Error::usage(format!("Expected {expected}, found {:?}", found.kind()))
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
