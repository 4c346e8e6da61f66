//! The memory of the nursery, of old space's chunks and of large cells.

use std::mem::MaybeUninit;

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
        let start = memory.as_mut_ptr().expose_provenance();
        #[cfg(target_os = "linux")]
        prefer_huge_pages(start..start + bytes);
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

/// A large block is filled at once or soon, so huge pages waste nothing, and they spare most of
/// its page faults and TLB misses. The system may ignore the advice.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(block: std::ops::Range<usize>) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let start = block.start.next_multiple_of(HUGE_PAGE_BYTES);
    let bytes = block.end.saturating_sub(start) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if bytes > 0 {
        let start = std::ptr::with_exposed_provenance_mut(start);
        // SAFETY: the range lies within a block of ours, and this advice changes no contents.
        unsafe { libc::madvise(start, bytes, libc::MADV_HUGEPAGE) };
    }
}
