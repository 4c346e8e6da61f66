//! Makes tuples and coroutines.

use super::{Context, misuse};
use crate::diagnostics::Error;
use crate::nodes::Value;

impl<'a> Context<'a> {
    /// A tuple of these values.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    #[inline]
    pub fn tuple(&self, values: &[Value<'a>]) -> Result<Value<'a>, Error> {
        self.joined_tuple(values, &[])
    }

    /// A tuple of the `first` values, and then the `rest`.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    #[inline]
    pub fn joined_tuple(
        &self,
        first: &[Value<'a>],
        rest: &[Value<'a>],
    ) -> Result<Value<'a>, Error> {
        let (bytes, mut world) = (size_of_val(first) + size_of_val(rest), self.world());
        world.charge(bytes, bytes)?;
        Ok(Value::new(world.heap.joined_tuple(Value::words(first), Value::words(rest))))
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
