//! Goes through an object's keys by a cursor, and works on its sequence of elements.

use super::Context;
use super::objects::object;
use crate::diagnostics::Error;
use crate::nodes::Value;

impl<'a> Context<'a> {
    /// The cursor of the key that follows `cursor`, or with a negative one of the first key. `None`
    /// after the last. A cursor is a [`Kind::Int`](crate::Kind::Int); that of a
    /// [dense element](crate::nodes::Steps::dense_element) is its key.
    ///
    /// A traversal may set the keys that exist. Under [`Context::use_table_conventions`] it may also
    /// remove them. After any other change, keys may be left out or repeated.
    ///
    /// ```
    /// tuber::Engine::default().scope(|cx| {
    ///     let record = cx.new_record(&[(cx.float(0.5), cx.int(1)), (true.into(), cx.int(2))])?;
    ///     let (mut cursor, mut sum) = (-1, 0);
    ///     while let Some(next) = cx.advance(record, cursor)? {
    ///         sum += cx.value_at(record, next).and_then(|value| value.as_int()).unwrap_or(0);
    ///         cursor = next;
    ///     }
    ///     assert_eq!(sum, 3);
    ///     Ok::<(), tuber::Error>(())
    /// })?;
    /// # Ok::<(), tuber::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `of` is no object, or a limit is reached among many vacant places.
    #[inline]
    pub fn advance(&self, of: Value<'a>, cursor: i64) -> Result<Option<i64>, Error> {
        self.world().advance(object(of)?, cursor)
    }

    /// The key at a cursor.
    #[inline]
    pub fn key_at(&self, object: Value<'a>, cursor: i64) -> Option<Value<'a>> {
        self.heap().key_at(object.0.as_object()?, cursor).map(Value::new)
    }

    /// The value at a cursor. A weak entry may be gone by the operation after the one that found it.
    #[inline]
    pub fn value_at(&self, object: Value<'a>, cursor: i64) -> Option<Value<'a>> {
        self.heap().value_at(object.0.as_object()?, cursor).present().map(Value::new)
    }

    /// The cursor from which a traversal goes on after `key`. `None` if the object has no place for
    /// that key.
    ///
    /// # Errors
    /// If `of` is no object, or reading the key would reach a limit.
    pub fn cursor_of(&self, of: Value<'a>, key: Value<'a>) -> Result<Option<i64>, Error> {
        let (of, mut world) = (object(of)?, self.world());
        let key = match key.0.as_string() {
            Some(string) => world.scanned(string)?.word(),
            None => key.0,
        };
        Ok(world.heap.cursor_of(of, key))
    }

    pub(super) fn count_by_traversal(&self, object: Value<'a>) -> Result<usize, Error> {
        let (mut cursor, mut count) = (-1, 0);
        while let Some(next) = self.advance(object, cursor)? {
            self.world().poll()?;
            (cursor, count) = (next, count + 1);
        }
        Ok(count)
    }

    /// A count of an object's elements from the first index on, such that the last of them is present
    /// and the next absent. Without gaps that is the length. It takes constant time while a sequence
    /// grows or shrinks at its end.
    #[inline]
    pub fn border(&self, object: Value<'a>) -> Option<usize> {
        Some(self.heap().border(object.0.as_object()?.vector()))
    }

    /// An object with no class, and these elements from the first index on. If the last is present,
    /// its [border](Context::border) is their number, even with gaps among them.
    ///
    /// # Errors
    /// If the limits leave no room for it.
    pub fn new_sequence(&self, elements: &[Value<'a>]) -> Result<Value<'a>, Error> {
        let sequence = self.new_object();
        self.alias().set_elements(sequence, 0, elements).map(|()| sequence)
    }

    /// Stores elements that follow the first `skipped` of an object's sequence, and makes all those
    /// dense. The sequence is taken to end after them.
    ///
    /// # Errors
    /// If `of` is no object, or the limits leave no room.
    pub fn set_elements(
        &mut self,
        of: Value<'a>,
        skipped: usize,
        elements: &[Value<'a>],
    ) -> Result<(), Error> {
        let (of, mut world) = (object(of)?, self.world());
        let first = skipped.saturating_add(world.heap.conventions.first_index);
        world.fill(of, first, Value::words(elements))
    }
}
