//! Makes tuples and coroutines.

use std::ops::Range;

use super::objects::object;
use super::{Context, misuse};
use crate::diagnostics::Error;
use crate::heap::{Heap, Word};
use crate::nodes::Value;

impl<'a> Context<'a> {
    /// A tuple of these values.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    #[inline(always)]
    pub fn tuple(&self, values: &[Value<'a>]) -> Result<Value<'a>, Error> {
        self.joined_tuple(values, &[])
    }

    /// A tuple of the `first` values, and then the `rest`.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    #[inline(always)]
    pub fn joined_tuple(
        &self,
        first: &[Value<'a>],
        rest: &[Value<'a>],
    ) -> Result<Value<'a>, Error> {
        let (bytes, mut world) = (size_of_val(first) + size_of_val(rest), self.world());
        world.charge(bytes, bytes)?;
        Ok(Value::new(world.heap.joined_tuple(Value::words(first), Value::words(rest))))
    }

    /// A tuple of the bytes, each as an integer.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    pub fn tuple_of_bytes(&self, bytes: &[u8]) -> Result<Value<'a>, Error> {
        self.tuple_with(bytes.len(), |_, index| Word::small(bytes[index].into()))
    }

    /// A tuple of an object's elements at these keys, with null for those that it lacks. Its class is not asked.
    ///
    /// # Errors
    /// If `of` is no object, or the limits leave no room.
    pub fn tuple_of_elements(&self, of: Value<'a>, keys: Range<i32>) -> Result<Value<'a>, Error> {
        let (of, first) = (object(of)?, i64::from(keys.start));
        let dense = usize::try_from(first)
            .ok()
            .and_then(|first| of.vector().elements().get(first..)?.get(..keys.len()));
        let present = |element: Word| element.present().unwrap_or(Word::NULL);
        match dense {
            Some(elements) => self.tuple_with(elements.len(), |_, index| present(elements[index])),
            None => self.tuple_with(keys.len(), |heap, index| {
                present(heap.element(of, first + index as i64))
            }),
        }
    }

    #[inline]
    fn tuple_with(
        &self,
        length: usize,
        value: impl Fn(&Heap, usize) -> Word,
    ) -> Result<Value<'a>, Error> {
        let (bytes, mut world) = (length.saturating_mul(size_of::<Word>()), self.world());
        world.charge(bytes, bytes)?;
        Ok(Value::new(world.heap.tuple_with(length, value)))
    }

    /// A coroutine that calls `function` when it is first [resumed](crate::nodes::Steps::resume).
    ///
    /// # Errors
    /// If that is no function.
    pub fn coroutine(&self, function: Value<'a>) -> Result<Value<'a>, Error> {
        function.0.as_function().ok_or_else(|| misuse("a function", function))?;
        Ok(Value::new(self.heap().coroutine(function.0)))
    }

    /// The coroutine that is running, if any is.
    #[inline]
    pub fn running_coroutine(&self) -> Option<Value<'a>> {
        self.heap().active_coroutines.last().copied().map(Value::new)
    }

    /// How many coroutines are active: the one that is running, and those that wait for it.
    #[inline]
    pub fn coroutine_depth(&self) -> usize {
        self.heap().active_coroutines.len()
    }
}
