//! Where keys were last found, in all of a heap's dictionaries.
//!
//! A hint is checked at each use, so nothing has to keep it right. Machine code reads them too.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::dictionary::DictionaryRef;
use crate::heap::Control;
use crate::heap::string::key::Key;

const MIN_HINTS: usize = 128;
const MAX_HINTS: usize = 1 << 16;
/// How many there are for each key of the largest table.
const HINTS_PER_ENTRY: usize = 8;
/// A table with more places would only push out its own hints.
pub(crate) const MAX_HINTED_PLACES: usize = MAX_HINTS / 2;
/// The low bits of a dictionary's address, which tell little.
pub(crate) const HINT_OWNER_SHIFT: u8 = 4;

pub(in crate::heap) struct Hints(Vec<Cell<u16>>);

impl Hints {
    pub(in crate::heap) fn new(control: &Control) -> Self {
        static NONE: u16 = 0;
        control.hints.store((&raw const NONE).expose_provenance(), Relaxed);
        Self(Vec::new())
    }

    #[inline(always)]
    pub(super) fn of(&self, dictionary: DictionaryRef, key: &Key) -> Option<&Cell<u16>> {
        let hash = key.summary() ^ (dictionary.word().bits() >> HINT_OWNER_SHIFT) as usize;
        let hint = self.0.get(hash & self.0.len().wrapping_sub(1));
        hint.filter(|_| dictionary.places() <= MAX_HINTED_PLACES)
    }

    pub(super) fn grow_for(&mut self, entries: usize, control: &Control) {
        let count = (entries * HINTS_PER_ENTRY).next_power_of_two().clamp(MIN_HINTS, MAX_HINTS);
        if count > self.0.len() {
            self.0 = vec![Cell::new(0); count];
            control.hints.store(self.0.as_ptr().expose_provenance(), Relaxed);
            control.hint_mask.store(count - 1, Relaxed);
        }
    }
}
