//! A dictionary's table, with its entries' address and number where machine code can read them.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::{Deref, DerefMut};

use super::key_table::KeyTable;

#[derive(Default)]
pub(super) struct ExposedTable {
    table: RefCell<KeyTable>,
    pub(super) address: Cell<usize>,
    pub(super) places: Cell<usize>,
}

impl ExposedTable {
    #[inline]
    pub(super) fn borrow(&self) -> Ref<'_, KeyTable> {
        self.table.borrow()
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
    }
}
