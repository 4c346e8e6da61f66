//! The memory of the nursery, of old space's chunks and of large cells.

use std::mem::MaybeUninit;

use super::huge_pages::prefer_huge_pages;

/// A block can be read this far past its end, so that short copies can have a fixed size.
pub(super) const OVERREAD_BYTES: usize = 64;

/// Memory that only raw pointers reach.
#[derive(Default)]
pub(super) struct Block {
    memory: Vec<MaybeUninit<u64>>,
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Block {
    pub(super) fn new(bytes: usize) -> Self {
        let mut memory =
            Vec::<MaybeUninit<u64>>::with_capacity((bytes + OVERREAD_BYTES).div_ceil(8));
        // A large block is filled at once or soon, so huge pages waste nothing.
        let start = prefer_huge_pages(memory.as_mut_ptr().cast(), bytes).expose_provenance();
        Self { memory, start, end: start + bytes }
    }

    pub(super) fn size(&self) -> usize {
        self.end - self.start
    }

    /// Overwrites the block, so that a stale pointer into it fails loudly.
    pub(super) fn poison(&mut self, bytes: usize) {
        self.memory.spare_capacity_mut()[..bytes / 8].fill(MaybeUninit::new(MaybeUninit::new(!6)));
    }
}
