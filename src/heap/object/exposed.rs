//! A dictionary's table, with what a search needs of it where machine code can read that.
//!
//! A small table moves with its cell. The collector then traces it, which counts as a change.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::{Deref, DerefMut};

use super::key_index::KeyIndex;
use super::key_table::KeyTable;
use crate::heap::Word;

pub(super) struct ExposedTable {
    table: RefCell<KeyTable>,
    /// Of the entries.
    pub(super) address: Cell<usize>,
    pub(super) places: Cell<usize>,
    /// As [`KeyIndex::exposed`](super::key_index::KeyIndex::exposed).
    pub(super) index: Cell<[usize; 2]>,
    /// Whether those slots may lack some keys.
    pub(super) is_partial: Cell<bool>,
}

impl Default for ExposedTable {
    #[inline]
    fn default() -> Self {
        let (index, table) = (KeyIndex::exposed_without_keys().into(), RefCell::default());
        Self { table, address: 0.into(), places: 0.into(), index, is_partial: false.into() }
    }
}

impl ExposedTable {
    #[inline]
    pub(super) fn borrow(&self) -> Ref<'_, KeyTable> {
        self.table.borrow()
    }

    /// This changes nothing that is exposed.
    #[inline]
    pub(super) fn replace_value(&self, place: usize, value: Word) -> Word {
        self.table.borrow_mut().replace_value(place, value)
    }

    #[inline]
    pub(super) fn borrow_mut(&self) -> Change<'_> {
        Change { table: self.table.borrow_mut(), exposed: self }
    }
}

/// Brings what is exposed up to date as it ends.
pub(super) struct Change<'t> {
    table: RefMut<'t, KeyTable>,
    exposed: &'t ExposedTable,
}

impl Deref for Change<'_> {
    type Target = KeyTable;

    #[inline]
    fn deref(&self) -> &KeyTable {
        &self.table
    }
}

impl DerefMut for Change<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut KeyTable {
        &mut self.table
    }
}

impl Drop for Change<'_> {
    #[inline]
    fn drop(&mut self) {
        self.exposed.address.set(self.table.address());
        self.exposed.places.set(self.table.len());
        self.exposed.index.set(self.table.index().exposed());
        self.exposed
            .is_partial
            .set(self.table.index().is_huge() || !self.table.unindexed().is_empty());
    }
}
