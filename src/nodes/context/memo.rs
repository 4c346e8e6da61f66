//! Lets a language keep what is costly to make, for as long as that pays.

use super::Context;
use crate::diagnostics::Error;
use crate::heap::MemoKey;
use crate::nodes::Value;

/// What [`Context::recall`] finds.
#[derive(Debug)]
pub enum Recalled<'a> {
    /// The value that was memoized.
    Known(Value<'a>),
    /// Nothing. If the key is often asked for, it comes with this, for [`Context::memoize`].
    Unknown(Option<MemoKey>),
}

impl<'a> Context<'a> {
    /// Looks for a value that is the same whenever it is made for this key, such as the code of a text.
    ///
    /// ```
    /// use tuber::nodes::Recalled;
    ///
    /// let mut made = 0;
    /// tuber::Engine::default().scope(|cx| {
    ///     for _ in 0..100 {
    ///         if let Recalled::Unknown(key) = cx.recall(&[b"defaults"])? {
    ///             let value = cx.new_object();
    ///             made += 1;
    ///             if let Some(key) = key {
    ///                 cx.memoize(key, value);
    ///             }
    ///         }
    ///     }
    ///     Ok::<(), tuber::Error>(())
    /// })?;
    /// assert!(made < 10);
    /// # Ok::<(), tuber::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the guest is out of time.
    pub fn recall(&self, key: &[&[u8]]) -> Result<Recalled<'a>, Error> {
        self.charge_work(key.iter().map(|part| part.len()).sum())?;
        let (known, key) = self.heap().recall(key);
        Ok(known.map_or(Recalled::Unknown(key), |value| Recalled::Known(Value::new(value))))
    }

    /// Keeps the value for that key. The engine drops it when it goes unused, when memory is short, and at a collection
    /// that the host or the guest asks for.
    pub fn memoize(&self, key: MemoKey, value: Value<'a>) {
        self.heap().memoize(key, value.0);
    }
}
