//! Judges a store before it is made, so that data which outlives a call stays within the limit.
//!
//! In a full heap, the cells that the latest collection found alive are *counted*. A store that adds
//! a key or a new cell to a counted one needs space under the limit. Any other store is free, so a
//! guest can still read, remove, relink what it has, and use temporary objects.

use super::Shortage;
use crate::heap::{CellRef, Heap, Word, flag};

/// An object grows by less than this without asking first.
pub(in crate::heap) const SMALL_GROWTH_BYTES: usize = 8 << 10;

/// A large allocation that an object needs before it can take another key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Growth {
    /// The size of the new storage.
    pub(crate) bytes: usize,
    /// The size of the storage that it replaces.
    pub(in crate::heap) replaced_bytes: usize,
}

/// Whether a store has been charged for the [`Growth`] that it may need.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Payment {
    Due,
    Made,
}

impl Payment {
    #[inline]
    pub(in crate::heap) fn covers(self, bytes: usize, replaced_bytes: usize) -> Result<(), Growth> {
        if self == Self::Made || bytes <= SMALL_GROWTH_BYTES {
            return Ok(());
        }
        Err(Growth { bytes, replaced_bytes })
    }
}

/// `None` stands for a global, which is always counted.
fn is_counted(holder: Option<Word>) -> bool {
    holder.and_then(Word::as_cell).is_none_or(|cell| cell.has(flag::COUNTED))
}

impl Heap {
    /// For a full heap: whether `holder` may have `new` in place of `old`, which is the hole if it
    /// has no such key yet.
    #[cold]
    pub(crate) fn admit_store(
        &mut self,
        holder: Option<Word>,
        old: Word,
        new: Word,
    ) -> Result<(), Shortage> {
        if self.is_aside || !is_counted(holder) {
            return Ok(());
        }
        let uncounted = new.as_cell().filter(|cell| !cell.has(flag::COUNTED));
        if uncounted.is_some() || old == Word::HOLE {
            self.wanted_bytes = uncounted.map_or(0, CellRef::own_bytes) + SMALL_GROWTH_BYTES;
            if self.used_bytes() + SMALL_GROWTH_BYTES > self.budget.limit {
                return Err(self.budget.shortage());
            }
        }
        if old.is_pointer() && old != new {
            self.note_release();
        }
        Ok(())
    }

    /// Whether `holder` may grow. Garbage counts against it, so this is only for a store that is
    /// tried again after a collection, or that must not add to a full heap.
    pub(crate) fn admit_growth(&mut self, holder: Word, growth: Growth) -> Result<(), Shortage> {
        let most = if is_counted(Some(holder)) { self.budget.limit } else { self.budget.allowed() };
        self.wanted_bytes = growth.bytes.saturating_sub(growth.replaced_bytes);
        if self.used_bytes().saturating_add(self.wanted_bytes) > most {
            return Err(self.budget.shortage());
        }
        Ok(())
    }

    /// Whether `bytes` more can be kept, without counting on a collection.
    pub(crate) fn admit_bytes(&mut self, bytes: usize) -> Result<(), Shortage> {
        self.wanted_bytes = bytes;
        if self.used_bytes().saturating_add(bytes) > self.budget.limit {
            return Err(self.budget.shortage());
        }
        self.afford(bytes)
    }

    pub(crate) fn is_counted(&self, word: Word) -> bool {
        self.is_full() && is_counted(Some(word))
    }

    /// To be called when something may have become garbage.
    #[inline]
    pub(crate) fn note_release(&mut self) {
        if let Some(full) = &mut self.budget.full {
            full.live = None;
        }
    }

    /// The live data of a full heap, if none of it can have died since it was measured.
    pub(crate) fn known_live_bytes(&self) -> Option<usize> {
        self.budget.full?.live.filter(|_| !self.handles.has_dropped_old())
    }

    /// Whether a full collection could make space for what was refused last. Otherwise each call
    /// that a full heap refuses would pay for one.
    pub(crate) fn may_collection_help(&self) -> bool {
        // Nor is it worth collecting again and again to fill the last of the limit.
        let most = self.budget.limit - self.budget.limit / 256;
        self.known_live_bytes().is_none_or(|live| live.saturating_add(self.wanted_bytes) <= most)
    }
}
