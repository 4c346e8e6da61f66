//! Checks old space after a full collection, in debug builds:
//!
//! - every pointer in a cell leads to a cell;
//! - every cell needs the write barrier, and is neither marked nor remembered;
//! - every object's shape is alive and fits its room.
//!
//! And when a cycle's marking ends, that no marked cell holds a cell, a shape or code that is not marked.

use std::collections::HashSet;

use super::weak::is_dead;
use crate::heap::{CodeTracer, Heap, VectorRef, Word, flag};

impl Heap {
    /// Scans each marked cell once more, which must mark nothing.
    pub(super) fn verify_marking(&mut self, code: &mut dyn CodeTracer) {
        assert!(self.young_bytes() == 0 && self.remembered.is_empty());
        let marked: Vec<_> = self.old.cells().filter(|cell| cell.has(flag::MARKED)).collect();
        let (shapes, records) = (self.shapes.marked().count(), code.marked_count());
        for (parent, holds) in self.shapes.marked() {
            let is_sound = !is_dead(holds) && self.shapes.is_marked(parent);
            assert!(is_sound, "a marked shape has an unmarked parent, key or class");
        }
        let mut tracer = self.tracer(true);
        for cell in marked {
            tracer.scan(cell);
            if let Some(missed) = tracer.grey.cells.pop() {
                let (holder, missed) = (cell.shape(), missed.shape());
                panic!("a marked cell of {holder:?} points at an unmarked one of {missed:?}");
            }
        }
        assert!(!tracer.has_dead_keys(), "a marked dictionary has a key that is not marked");
        tracer.finish_marking(code);
        assert_eq!(self.shapes.marked().count(), shapes, "a marked cell has an unmarked shape");
        assert_eq!(code.marked_count(), records, "a marked cell has unmarked code");
    }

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
