//! Makes, reads and joins strings, within the limits on their length.

use crate::heap::StringRef;
use std::ops::Range;

use dashu_int::ops::BitTest;

use super::{Context, misuse};
use crate::diagnostics::{Error, Limit};
use crate::heap::{Heap, JoinError, MAX_STRING_BYTES, Shortage};
use crate::nodes::Value;

/// Joining is never refused for a result up to this long.
const UNCHECKED_BYTES: usize = 1 << 16;

/// Of [`Context::join_elements`], which visits each twice.
const NANOSECONDS_PER_PART: usize = 10;

/// The length up to which no limit refuses a string.
pub(crate) fn longest_string(heap: &Heap) -> usize {
    heap.max_bytes().clamp(UNCHECKED_BYTES, MAX_STRING_BYTES)
}

#[cold]
fn too_long() -> Error {
    let what = format_args!("A string is longer than {MAX_STRING_BYTES} bytes");
    Error::limit(Limit::StringLength, what)
}

impl<'a> Context<'a> {
    /// A string.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    #[inline]
    pub fn string(&self, text: &str) -> Result<Value<'a>, Error> {
        self.check_length(text.len())?;
        Ok(Value::new(self.heap().string(text)))
    }

    /// A string of any bytes.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    #[inline(always)]
    pub fn byte_string(&self, bytes: &[u8]) -> Result<Value<'a>, Error> {
        self.check_length(bytes.len())?;
        Ok(Value::new(self.heap().raw_string(bytes)))
    }

    /// A string of `length` bytes, which start as zeros and are written by `fill`. So a long one needs no copy.
    ///
    /// ```
    /// tuber::Engine::default().scope(|cx| {
    ///     let rule = cx.byte_string_with(3, |bytes| bytes.fill(b'-'))?;
    ///     assert_eq!(cx.text(rule), Some("---"));
    ///     Ok::<(), tuber::Error>(())
    /// })?;
    /// # Ok::<(), tuber::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    #[inline]
    pub fn byte_string_with(
        &self,
        length: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<Value<'a>, Error> {
        // A single byte has a symbol.
        if length == 1 {
            let mut only = [0];
            fill(&mut only);
            return self.byte_string(&only);
        }
        self.check_length(length)?;
        self.charge_work(length)?;
        let (string, bytes) = self.heap().zeroed_string(length);
        #[expect(unsafe_code, reason = "lends the bytes of a new string")]
        // SAFETY: nothing else knows the string yet, and no context has a safepoint.
        fill(unsafe { &mut *bytes });
        Ok(Value::new(string))
    }

    /// A string's bytes, or `None` for any other value.
    ///
    /// # Errors
    /// If the string was joined from others, and the limits leave no room to copy it into one piece.
    #[inline(always)]
    pub fn bytes(&self, string: Value<'a>) -> Result<Option<&'a [u8]>, Error> {
        let Some(string) = string.0.as_string() else { return Ok(None) };
        match string.contiguous_bytes() {
            None => Ok(self.world().flatten(string)?.flat_bytes()),
            bytes => Ok(bytes),
        }
    }

    /// These bytes of a string, or `None` if it is no string or they are not all in it. A long part is not copied.
    ///
    /// # Errors
    /// If the limits leave no room for a copy.
    #[inline(always)]
    pub fn slice(&self, string: Value<'a>, part: Range<usize>) -> Result<Option<Value<'a>>, Error> {
        // A single byte has a symbol.
        let whole = string.0.as_string().filter(|_| part.len() > 1);
        match whole.and_then(|whole| self.heap().part_in_nursery(whole, part.clone())) {
            Some(short) => Ok(Some(Value::new(short))),
            None => self.any_slice(string, part),
        }
    }

    #[inline(never)]
    fn any_slice(&self, string: Value<'a>, part: Range<usize>) -> Result<Option<Value<'a>>, Error> {
        let bytes = self.bytes(string)?.and_then(|bytes| bytes.get(part.clone()));
        let (Some(whole), Some(bytes)) = (string.0.as_string(), bytes) else { return Ok(None) };
        let slice = self.heap().slice(whole, part, None);
        slice.map_or_else(|| self.byte_string(bytes), |slice| Ok(Value::new(slice))).map(Some)
    }

    /// Gives a string that was joined or sliced its own copy of its bytes.
    #[inline]
    pub(crate) fn flatten(&self, string: Value<'a>) -> Result<(), Error> {
        string.0.as_string().map_or(Ok(()), |string| self.world().flatten(string).map(drop))
    }

    /// To be called for a read of a few bytes that steps have declined. A [slice](Context::slice) that is read often
    /// gets its own copy of its bytes, which [`Steps::byte`](crate::nodes::Steps::byte) needs.
    ///
    /// # Errors
    /// If the limits leave no room for that.
    #[inline]
    pub fn note_read(&self, string: Value<'a>) -> Result<(), Error> {
        let is_due = string.0.as_string().is_some_and(|string| string.count_read());
        if is_due { self.flatten(string) } else { Ok(()) }
    }

    /// A string for a property's name that the language knows, as opposed to one made from data.
    /// Such keys become part of shapes, where inline caches find them, as those in trees do.
    ///
    /// # Errors
    /// If it is longer than a string or the heap may be.
    pub fn symbol(&self, text: &str) -> Result<Value<'a>, Error> {
        self.check_length(text.len())?;
        Ok(Value::new(self.heap().intern(text)))
    }

    /// As [`Context::symbol`], for a name in Rust's source. No guest chooses it, so no limit refuses it.
    #[inline]
    pub fn name(&self, text: &'static str) -> Value<'a> {
        Value::new(self.world().symbol_of(text))
    }

    /// A string's text if it is UTF-8, for a host. A string that was joined from others is copied into one piece
    /// first, whatever the limits; a function that guests call uses [`Context::try_text`].
    #[inline]
    pub fn text(&self, string: Value<'a>) -> Option<&'a str> {
        self.heap().flatten(string.0.as_string()?).flat_text()
    }

    /// A string's text, or `None` for any other value.
    ///
    /// # Errors
    /// If the string is not UTF-8, or was joined from others and the limits leave no room to copy it
    /// into one piece.
    #[inline(always)]
    pub fn try_text(&self, string: Value<'a>) -> Result<Option<&'a str>, Error> {
        let Some(string) = string.0.as_string() else { return Ok(None) };
        if let Some(text) = string.contiguous_text() {
            return Ok(Some(text));
        }
        let flat = self.world().flatten(string)?;
        if flat.is_raw() {
            return self.checked_text(flat).map(Some);
        }
        Ok(flat.flat_text())
    }

    #[cold]
    fn checked_text(&self, flat: StringRef) -> Result<&'a str, Error> {
        self.charge_work(flat.len())?;
        flat.flat_text()
            .ok_or_else(|| Error::conversion("Expected text, found bytes that are not UTF-8"))
    }

    /// The text of a string or an integer as a message should show it: whole if it is short, and
    /// otherwise its start and its size. `None` for any other value.
    pub fn excerpt(&self, value: Value<'a>, max_bytes: usize) -> Option<String> {
        if let Some(string) = value.0.as_string() {
            let start = string.prefix(max_bytes);
            let is_whole = string.len() <= max_bytes;
            return Some(if is_whole {
                start
            } else {
                format!("{start}... ({} bytes)", string.len())
            });
        }
        let bits = value.0.as_integer()?.bit_len();
        // A digit holds more than three bits.
        if bits / 3 <= max_bytes {
            value.integer_text()
        } else {
            Some(format!("... ({bits} bits)"))
        }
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
        self.concatenate_list(&parts)
    }

    /// The same for a number of values that is not known beforehand.
    ///
    /// # Errors
    /// As for [`Context::concatenate`].
    #[inline(always)]
    pub fn concatenate_list(&self, parts: &[Value<'a>]) -> Result<Value<'a>, Error> {
        let joined = self.heap().join(Value::words(parts));
        let string = match joined {
            Ok(string) => string,
            Err(error) => return self.join_slowly(error, parts),
        };
        if string.len() > UNCHECKED_BYTES {
            self.check_rope(string.len())?;
        }
        self.world().poll()?;
        Ok(Value::new(string.word()))
    }

    /// An object's elements with these keys as one string, with `separator` between each two. It is a shortcut, and gives
    /// `None` unless they are all [dense](crate::nodes::Steps::dense_element), and strings in one piece.
    ///
    /// # Errors
    /// If the limits leave no time or room for it.
    pub fn join_elements(
        &self,
        object: Value<'a>,
        keys: Range<usize>,
        separator: &[u8],
    ) -> Result<Option<Value<'a>>, Error> {
        let vector = object.0.as_object().map(|object| object.vector());
        let Some(parts) = vector.and_then(|it| it.elements().get(keys)) else { return Ok(None) };
        self.charge_work(NANOSECONDS_PER_PART * parts.len())?;
        let Some(length) = Heap::separated_length(parts, separator) else { return Ok(None) };
        self.check_length(length)?;
        Ok(Some(Value::new(self.heap().join_separated(parts, separator, length))))
    }

    #[cold]
    #[inline(never)]
    fn join_slowly(&self, error: JoinError, parts: &[Value<'a>]) -> Result<Value<'a>, Error> {
        match error {
            JoinError::NoText(part) => Err(misuse("a string or an integer", Value::new(part))),
            JoinError::TooLong => Err(too_long()),
            JoinError::LongInteger => parts.iter().try_fold(self.string("")?, |joined, &part| {
                let part = match self.try_integer_text(part)? {
                    Some(digits) => self.string(&digits)?,
                    None => part,
                };
                self.concatenate(joined, part)
            }),
        }
    }

    /// A rope takes little memory, but one that could never be read is refused at once.
    #[cold]
    fn check_rope(&self, bytes: usize) -> Result<(), Error> {
        let world = self.world();
        if bytes > world.heap.max_bytes() {
            Err(world.out_of_memory(Shortage::Limit))
        } else {
            Ok(())
        }
    }

    /// To be called before a string of this length is made.
    #[inline(always)]
    pub(crate) fn check_length(&self, bytes: usize) -> Result<(), Error> {
        if bytes > MAX_STRING_BYTES {
            return Err(too_long());
        }
        self.world().charge(bytes / 2, bytes)
    }
}
