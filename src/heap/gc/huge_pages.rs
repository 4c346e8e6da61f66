//! Asks for huge pages for large blocks of memory. They spare most page faults and TLB misses.

use std::alloc::{GlobalAlloc, Layout, System};

pub(in crate::heap) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The system's allocator, which also asks Linux for huge pages for blocks of 2 MiB and more.
///
/// An engine does that by itself for its heap. But the tables of objects with very many text keys
/// come from the global allocator, and a million keys take about a fifth less time with this one.
/// The `tuber` command uses it.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: tuber::HugePageAllocator = tuber::HugePageAllocator;
///
/// let mut zeros = vec![0_u8; 5 << 20];
/// zeros.push(1);
/// assert_eq!(zeros.iter().position(|&byte| byte == 1), Some(5 << 20));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct HugePageAllocator;

// SAFETY: every block is the system's, and advice changes no contents.
unsafe impl GlobalAlloc for HugePageAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller.
        prefer_huge_pages(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller.
        prefer_huge_pages(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: passed on to the caller.
        prefer_huge_pages(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Returns the block. The system may ignore the advice.
#[inline]
pub(in crate::heap) fn prefer_huge_pages(block: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= HUGE_PAGE_BYTES && !block.is_null() {
        #[cfg(target_os = "linux")]
        advise(block, bytes);
    }
    block
}

/// Advises every page that the block touches, since a mapping that is split cannot grow in place.
#[cfg(target_os = "linux")]
#[cold]
fn advise(block: *mut u8, bytes: usize) {
    // SAFETY: this only reads a setting, and gives advice that changes no contents.
    unsafe {
        let offset = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(block.wrapping_sub(offset).cast(), offset + bytes, libc::MADV_HUGEPAGE);
    }
}
