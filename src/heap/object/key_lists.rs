//! The keys of the shapes that were traversed lately, by their positions. Machine code reads them too.

use std::sync::atomic::Ordering::Relaxed;

use super::shape::class_key;
use crate::heap::{Heap, ShapeId, Word};

/// A shape's list is at its id modulo this.
pub(crate) const KEY_LISTS: usize = 64;

pub(crate) struct KeyList {
    pub(crate) shape: ShapeId,
    /// How many fields there are, and how many of the first are inline.
    pub(crate) count: u32,
    pub(crate) inline_count: u32,
    /// Of the field that holds the class. Without one it is `count`.
    pub(crate) class_position: u32,
    /// Of the first key.
    pub(crate) address: usize,
    keys: Box<[Word]>,
}

impl Default for KeyList {
    fn default() -> Self {
        let keys = Box::default();
        Self { shape: ShapeId::GAP, count: 0, inline_count: 0, class_position: 0, address: 0, keys }
    }
}

impl KeyList {
    /// `None` for the field of the class, and beyond the last.
    #[inline]
    pub(super) fn key(&self, position: usize) -> Option<Word> {
        self.keys.get(position).copied().filter(|&key| key != class_key())
    }
}

impl Heap {
    #[inline]
    pub(crate) fn key_list(&mut self, shape: ShapeId) -> &KeyList {
        let index = shape.bits() as usize % KEY_LISTS;
        if self.key_lists.get(index).is_none_or(|list| list.shape != shape) {
            self.list_keys(shape, index);
        }
        &self.key_lists[index]
    }

    #[cold]
    fn list_keys(&mut self, shape: ShapeId, index: usize) {
        let mut keys: Box<[_]> = self.shapes.properties(shape).map(|(key, _)| key).collect();
        keys.reverse();
        self.count_work(keys.len());
        let [count, inline_count, class_position] =
            <[_; 3]>::from(self.shapes.field_positions(shape)).map(|it| it as u32);
        self.key_lists.resize_with(KEY_LISTS, KeyList::default);
        let list = &mut self.key_lists[index];
        *list = KeyList { shape, count, inline_count, class_position, address: 0, keys };
        list.address = list.keys.as_ptr().expose_provenance();
        self.control.key_lists.store(self.key_lists.as_ptr().expose_provenance(), Relaxed);
    }

    /// For when shapes and symbols have been freed.
    pub(in crate::heap) fn forget_key_lists(&mut self) {
        self.control.key_lists.store(0, Relaxed);
        self.key_lists.clear();
    }
}
