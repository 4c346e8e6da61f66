//! A small Bloom filter of each shape's names.
//!
//! It tells that most keys which are made from data are in no field, with no search for their symbols. Machine code
//! reads it too.

use std::sync::atomic::Ordering::Relaxed;

use crate::heap::Control;
use crate::heap::string::key::HASH_MARK;

/// The low bits of a hash pick slots and records. The six from here on pick a filter's bit, and the next its word.
pub(crate) const NAME_FILTER_SHIFT: u8 = 24;

/// By the shapes' indices.
#[derive(Default)]
pub(super) struct NameFilters(Vec<[u64; 2]>);

/// The word, and the bit as a mask.
#[inline]
fn place_of(hash: u32) -> (usize, u64) {
    let bits = hash >> NAME_FILTER_SHIFT;
    ((bits >> 6 & 1) as usize, 1 << (bits & 63))
}

impl NameFilters {
    /// For a new shape, with the hash of the name that it adds to its parent's.
    pub(super) fn add(
        &mut self,
        shape: usize,
        parent: usize,
        name: Option<u32>,
        control: &Control,
    ) {
        self.0.resize(self.0.len().max(shape + 1), [0; 2]);
        // Machine code takes the bare mark for the hash of a text that it cannot hash.
        let (word, bit) = place_of(name.unwrap_or(HASH_MARK));
        self.0[shape] = if parent == shape { [0; 2] } else { self.0[parent] };
        self.0[shape][word] |= bit;
        control.name_filters.store(self.0.as_ptr().expose_provenance(), Relaxed);
    }

    #[inline]
    pub(super) fn may_have(&self, shape: usize, hash: u32) -> bool {
        let (word, bit) = place_of(hash);
        self.0[shape][word] & bit != 0
    }
}
