//! What a language can learn of its values' lives: identities, weakness and finalizers.

use super::Context;
use crate::diagnostics::Error;
use crate::heap::{Kinds, Weakness, Word};
use crate::nodes::Value;

impl<'a> Context<'a> {
    /// A number that no other value of this engine has or will have, in place of an address. `None` for
    /// a value that is not a cell of the heap. Equal strings or numbers may have different ones.
    pub fn identity(&self, value: Value<'a>) -> Option<u64> {
        value.0.is_pointer().then(|| self.heap().identity(value.0))
    }

    /// The same for a variable that a function has captured. Functions that share it get one number.
    pub fn capture_identity(&self, function: Value<'a>, index: usize) -> Option<u64> {
        let variable: Word = *function.0.as_function()?.captures().get(index)?;
        Some(self.heap().identity(variable))
    }

    /// Lets objects hold their keys or values weakly. In each full collection, an object whose class
    /// has a string under `key` is as weak as `read` says of that string. Only objects, functions,
    /// coroutines and foreign data are ever cleared.
    ///
    /// Call this before any object has that key. From when one first does, the engine collects old space more often,
    /// and its caches hold values weakly.
    ///
    /// # Errors
    /// Without [`Context::use_table_conventions`], under which alone a key can vanish in place.
    pub fn allow_weak_objects(
        &self,
        key: &'static str,
        read: fn(&[u8]) -> Weakness,
    ) -> Result<(), Error> {
        let mut heap = self.heap();
        if !heap.conventions.null_is_absent {
            return Err(Error::usage("Weak objects need the table conventions"));
        }
        heap.set_weakness_rule(key, read);
        Ok(())
    }

    /// Has the [finalizer](crate::Caller::set_finalizer) called with this value, once, after it has
    /// become unreachable. Values that die together are finalized newest first. This does nothing for
    /// a value that has no identity of its own, such as a string.
    pub fn finalize_when_dead(&self, value: Value<'a>) {
        if value.0.kinds().intersects(Kinds::WITH_IDENTITY) {
            self.heap().finalize_when_dead(value.0);
        }
    }

    /// How many bytes count toward the heap limit now, garbage included. During a
    /// [pause](Self::pause_collection) it includes what has been freed since, so that a guest can measure what
    /// it allocates.
    pub fn heap_bytes(&self) -> usize {
        self.heap().apparent_bytes()
    }

    /// While collection is paused, the engine collects only once many megabytes have been allocated,
    /// and runs finalizers or clears weak objects only near the heap limit.
    pub fn pause_collection(&self, is_paused: bool) {
        self.heap().set_paused(is_paused);
    }
}
