//! The heap's operations on objects and strings, with their time and memory charged first. Both
//! tiers and Rust functions use these.

use super::World;
use crate::diagnostics::Error;
use crate::heap::Advance;
use crate::heap::{Growth, ObjectRef, Payment, Stored, StringRef, Word};

/// A string up to this long is compared or hashed without a look at the limits.
pub(crate) const SHORT_TEXT_BYTES: usize = 1 << 10;

/// Whether a store that the heap limit refuses is tried again after a collection.
///
/// If so, it is refused as soon as garbage and live data together would pass the limit. If not, it
/// may pass the limit, and the next safepoint judges what is alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Retry {
    AfterCollection,
    Never,
}

impl World {
    /// The string in one piece. The first time, that copies a rope's text.
    #[inline(always)]
    pub(crate) fn flatten(&mut self, string: StringRef) -> Result<StringRef, Error> {
        match self.heap.flat_form(string) {
            Some(flat) => Ok(flat),
            None => self.flatten_rope(string),
        }
    }

    #[inline(never)]
    fn flatten_rope(&mut self, rope: StringRef) -> Result<StringRef, Error> {
        self.charge(rope.len(), rope.len())?;
        Ok(self.heap.flatten(rope))
    }

    /// The flat string from which steps read its bytes. `None` for a slice, whose copy would make taking the rest of
    /// a string quadratic, and if the limits refuse a rope's: the operation's next case then says so.
    #[inline(always)]
    pub(crate) fn readable(&mut self, string: StringRef) -> Option<StringRef> {
        string.flattened().or_else(|| string.both_halves().and_then(|_| self.flatten(string).ok()))
    }

    /// A flat string that is about to be hashed or compared.
    #[inline(always)]
    pub(crate) fn scanned(&mut self, string: StringRef) -> Result<StringRef, Error> {
        if string.len() <= SHORT_TEXT_BYTES { Ok(string) } else { self.scanned_long(string) }
    }

    #[cold]
    fn scanned_long(&mut self, string: StringRef) -> Result<StringRef, Error> {
        let flat = self.flatten(string)?;
        self.charge(flat.len() / 4, 0).map(|()| flat)
    }

    #[inline]
    pub(crate) fn strings_equal(&mut self, a: StringRef, b: StringRef) -> Result<bool, Error> {
        if a.len() != b.len() {
            return Ok(false);
        }
        let (a, b) = (self.scanned(a)?, self.scanned(b)?);
        Ok(self.heap.strings_equal(a, b))
    }

    /// The hole for an absent key.
    #[inline]
    pub(crate) fn property(&mut self, object: ObjectRef, key: StringRef) -> Result<Word, Error> {
        let key = self.scanned(key)?;
        Ok(self.heap.property(object, key))
    }

    #[inline]
    pub(crate) fn set_property(
        &mut self,
        object: ObjectRef,
        key: StringRef,
        value: Word,
        retry: Retry,
    ) -> Result<(), Error> {
        let key = self.scanned(key)?;
        if !self.heap.is_full() && self.heap.set_property(object, key, value, Payment::Due).is_ok()
        {
            return Ok(());
        }
        self.set_property_with_admission(object, key, value, retry)
    }

    #[cold]
    fn set_property_with_admission(
        &mut self,
        object: ObjectRef,
        key: StringRef,
        value: Word,
        retry: Retry,
    ) -> Result<(), Error> {
        if self.heap.is_full() {
            let old = self.heap.property(object, key);
            self.admit_store(Some(object.word()), old, value)?;
        }
        let mut payment = Payment::Due;
        while let Err(growth) = self.heap.set_property(object, key, value, payment) {
            payment = self.pay_for(object, growth, retry)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn set_element(
        &mut self,
        object: ObjectRef,
        key: i64,
        value: Word,
        retry: Retry,
    ) -> Result<Stored, Error> {
        if self.heap.is_full() {
            self.admit_store(Some(object.word()), self.heap.element(object, key), value)?;
        }
        let mut payment = Payment::Due;
        loop {
            match self.heap.set_element(object, key, value, payment) {
                Ok(stored) => return Ok(stored),
                Err(growth) => payment = self.pay_for(object, growth, retry)?,
            }
        }
    }

    /// For a key that is neither a string nor a small integer.
    #[inline]
    pub(crate) fn set_other_entry(
        &mut self,
        object: ObjectRef,
        key: Word,
        value: Word,
        retry: Retry,
    ) -> Result<(), Error> {
        if self.heap.is_full() {
            let old = self.heap.other_entry(object, key);
            self.admit_store(Some(object.word()), old, value)?;
        }
        let mut payment = Payment::Due;
        while let Err(growth) = self.heap.set_other_entry(object, key, value, payment) {
            payment = self.pay_for(object, growth, retry)?;
        }
        Ok(())
    }

    /// Stores elements from the key `first` on. A vector that is filled in batches doubles.
    pub(crate) fn fill(
        &mut self,
        object: ObjectRef,
        first: usize,
        elements: &[Word],
    ) -> Result<(), Error> {
        let (end, capacity) =
            (first.saturating_add(elements.len()), object.vector().bytes() / size_of::<Word>());
        if self.heap.is_full() {
            for &element in elements {
                self.admit_store(Some(object.word()), Word::HOLE, element)?;
            }
        }
        if end > capacity && !elements.is_empty() {
            let bytes = end.max(capacity * 2).saturating_mul(size_of::<Word>());
            self.charge(bytes, bytes)?;
            self.heap.reserve_elements(object, bytes / size_of::<Word>());
        }
        self.heap.fill(object, first, elements.iter().copied());
        Ok(())
    }

    /// The cursor of the next key, if there is one.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        object: ObjectRef,
        mut cursor: i64,
    ) -> Result<Option<i64>, Error> {
        loop {
            cursor = match self.heap.advance(object, cursor) {
                Advance::Found(next) => return Ok(Some(next)),
                Advance::Ended => return Ok(None),
                Advance::Paused(last) => last,
            };
            self.poll()?;
        }
    }

    /// To be called before `holder`, or a global if there is none, gets `new` in place of `old`.
    #[inline]
    pub(crate) fn admit_store(
        &mut self,
        holder: Option<Word>,
        old: Word,
        new: Word,
    ) -> Result<(), Error> {
        if !self.heap.is_full() {
            return Ok(());
        }
        self.heap.admit_store(holder, old, new).map_err(|shortage| self.out_of_memory(shortage))
    }

    #[cold]
    fn pay_for(
        &mut self,
        object: ObjectRef,
        growth: Growth,
        retry: Retry,
    ) -> Result<Payment, Error> {
        if retry == Retry::AfterCollection || self.heap.is_counted(object.word()) {
            let admission = self.heap.admit_growth(object.word(), growth);
            admission.map_err(|shortage| self.out_of_memory(shortage))?;
        }
        self.charge(growth.bytes, growth.bytes).map(|()| Payment::Made)
    }

    /// Returns the value that the key had, or the hole.
    pub(crate) fn remove(&mut self, object: ObjectRef, key: Word) -> Result<Word, Error> {
        self.heap.note_release();
        let key = key.as_string().map_or(Ok(key), |key| self.scanned(key).map(StringRef::word))?;
        if self.heap.conventions.null_is_absent {
            return Ok(self.heap.clear(object, key));
        }
        if let Some(index) = key.as_int() {
            return Ok(self.heap.remove_element(object, index));
        }
        if let Err(growth) = self.heap.growth_to_remove(object, key) {
            self.charge(growth.bytes, growth.bytes)?;
        }
        Ok(self.heap.remove_property(object, key))
    }

    /// Rearranges an object that is counted often, if there is time and memory for that.
    pub(crate) fn prepare_count(&mut self, object: ObjectRef) {
        if let Err(growth) = self.heap.prepare_count(object, Payment::Due)
            && !self.heap.is_full()
            && let Ok(payment) = self.pay_for(object, growth, Retry::AfterCollection)
        {
            let prepared = self.heap.prepare_count(object, payment);
            debug_assert!(prepared.is_ok());
        }
    }
}
