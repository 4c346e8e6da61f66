//! Lets a language keep what is costly to make, for as long as that pays.

use super::Context;
use crate::diagnostics::Error;
use crate::heap::MemoKey;
use crate::nodes::Value;

fn size_of_key(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| size_of::<&[u8]>() + part.len()).sum()
}

impl<'a> Context<'a> {
    /// Keeps a value that could be made again, such as the code of a text, for [`Context::recall`]. The engine drops it
    /// when it goes unused, when memory is short, and at a collection that the host or the guest asks for.
    ///
    /// ```
    /// let (mut engine, key) = (tuber::Engine::default(), [&b"defaults"[..], b"2"]);
    /// engine.scope(|cx| cx.memo_key(&key).map(|key| cx.memoize(key, cx.new_object())))?;
    /// assert!(engine.scope(|cx| cx.recall(&key).map(|value| value.is_some()))?);
    /// engine.collect_garbage();
    /// assert!(engine.scope(|cx| cx.recall(&key).map(|value| value.is_none()))?);
    /// # Ok::<(), tuber::Error>(())
    /// ```
    pub fn memoize(&self, key: MemoKey, value: Value<'a>) {
        self.heap().memoize(key, value.0);
    }

    /// A copy of a key's parts.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    pub fn memo_key(&self, parts: &[&[u8]]) -> Result<MemoKey, Error> {
        self.charge_work(size_of_key(parts))?;
        Ok(MemoKey::new(parts, self.charge_bytes(size_of_key(parts))?))
    }

    /// The value that was [memoized](Context::memoize) for the key with these parts, if the engine still has it.
    ///
    /// # Errors
    /// If the guest is out of time.
    pub fn recall(&self, parts: &[&[u8]]) -> Result<Option<Value<'a>>, Error> {
        self.charge_work(size_of_key(parts))?;
        Ok(self.heap().recall(parts).map(Value::new))
    }
}
