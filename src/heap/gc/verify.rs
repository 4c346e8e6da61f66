//! Checks old space after a full collection, in debug builds:
//!
//! - every pointer in a cell leads to a cell;
//! - every cell needs the write barrier, and is neither marked nor remembered;
//! - every object's shape is alive and fits its room.

use crate::heap::Word;
use std::collections::HashSet;

use crate::heap::{Heap, VectorRef, flag};

impl Heap {
    pub(in crate::heap) fn verify(&self) {
        let mut cells: HashSet<_, foldhash::fast::RandomState> =
            self.old.cells().map(|cell| cell.word()).collect();
        cells.extend([
            VectorRef::empty().word(),
            VectorRef::empty().sparse().0.word(),
            Word::empty_tuple(),
        ]);
        for cell in self.old.cells() {
            assert!(cell.has(flag::NEEDS_BARRIER) && !cell.has(flag::MARKED | flag::REMEMBERED));
            for index in cell.extent().1 {
                // SAFETY: the index is within `extent`.
                let word = unsafe { cell.get(index) };
                assert!(!word.is_pointer() || cells.contains(&word), "a dangling pointer");
            }
            if cell.shape().is_object() {
                let inline_count = self.shapes.live_inline_count(cell.shape());
                assert!(inline_count.is_some_and(|count| count <= cell.room()), "a bad shape");
            }
        }
    }
}
