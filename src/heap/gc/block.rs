//! The memory of the nursery, of old space's chunks and of large cells.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::huge_pages::prefer_huge_pages;

/// A block can be read this far past its end, so that short copies can have a fixed size.
pub(in crate::heap) const OVERREAD_BYTES: usize = 64;
/// A smaller nursery may change its size so often that faulting its pages in again would show.
const MIN_RELEASED_BYTES: usize = 8 << 20;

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

    /// The allocator may keep the pages of a block that is only dropped, and find no use for a large one.
    pub(super) fn release(self) {
        if self.size() >= MIN_RELEASED_BYTES {
            // SAFETY: the block ends here.
            unsafe { discard_pages(self.start..self.end) };
        }
    }

    pub(in crate::heap) fn size(&self) -> usize {
        self.end - self.start
    }

    /// Overwrites the block, so that a stale pointer into it fails loudly.
    pub(in crate::heap) fn poison(&mut self, bytes: usize) {
        self.memory.spare_capacity_mut()[..bytes / 8].fill(MaybeUninit::new(MaybeUninit::new(!6)));
    }
}

/// For memory that is about to be filled: one call costs less than a fault for each page.
pub(super) fn populate(range: Range<usize>) {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: this advice changes no contents, wherever it is given.
    unsafe {
        advise(range, libc::MADV_POPULATE_WRITE);
    }
    #[cfg(not(all(target_os = "linux", not(miri))))]
    let _ = range;
}

/// Lets the system take back the whole pages in this range.
///
/// # Safety
/// The range must be in a block, and its contents must never be read again.
pub(super) unsafe fn discard_pages(range: Range<usize>) {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: passed on to the caller.
    unsafe {
        advise(range, libc::MADV_DONTNEED);
    }
    #[cfg(not(all(target_os = "linux", not(miri))))]
    let _ = range;
}

/// The system may ignore the advice.
///
/// # Safety
/// The contents of the range must be able to bear it.
#[cfg(all(target_os = "linux", not(miri)))]
unsafe fn advise(range: Range<usize>, advice: libc::c_int) {
    // SAFETY: the pages lie within the range; the caller promises the rest.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (start, end) = (range.start.next_multiple_of(page), range.end / page * page);
        if start < end {
            libc::madvise(std::ptr::with_exposed_provenance_mut(start), end - start, advice);
        }
    }
}
