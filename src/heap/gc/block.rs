//! The memory of the nursery, of old space's chunks and of large cells.

use std::mem::MaybeUninit;

use super::huge_pages::prefer_huge_pages;

/// A block can be read this far past its end, so that short copies can have a fixed size.
pub(in crate::heap) const OVERREAD_BYTES: usize = 64;

/// Memory that only raw pointers reach.
#[derive(Default)]
pub(in crate::heap) struct Block {
    memory: Vec<MaybeUninit<u64>>,
    pub(in crate::heap) start: usize,
    pub(in crate::heap) end: usize,
}

impl Block {
    pub(in crate::heap) fn new(bytes: usize) -> Self {
        if bytes == 0 {
            return Self::default();
        }
        let mut memory =
            Vec::<MaybeUninit<u64>>::with_capacity((bytes + OVERREAD_BYTES).div_ceil(8));
        // A large block is filled at once or soon, so huge pages waste nothing.
        let start = prefer_huge_pages(memory.as_mut_ptr().cast(), bytes).expose_provenance();
        Self { memory, start, end: start + bytes }
    }

    pub(in crate::heap) fn size(&self) -> usize {
        self.end - self.start
    }

    /// Overwrites the block, so that a stale pointer into it fails loudly.
    pub(in crate::heap) fn poison(&mut self, bytes: usize) {
        self.memory.spare_capacity_mut()[..bytes / 8].fill(MaybeUninit::new(MaybeUninit::new(!6)));
    }
}
