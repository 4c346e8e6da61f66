//! The process's allocator.

use std::hint::black_box;

#[global_allocator]
static ALLOCATOR: tuber::HugePageAllocator = tuber::HugePageAllocator;

/// Just under the largest block that glibc takes from its heap.
const HEAP_BYTES: usize = 30 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Has small blocks come from huge pages too, since a short run spends up to a tenth of its time on page faults.
///
/// Once glibc has freed a large block, it takes smaller ones from its heap and keeps their address space. So the
/// second block here leaves an empty heap, for which huge pages have been asked. It takes memory only as it is used.
pub(crate) fn prefer_huge_pages() {
    drop(reserve(HEAP_BYTES + (1 << 20)));
    let heap = reserve(HEAP_BYTES);
    let start = heap.as_ptr().addr();
    drop(heap);
    // A huge page is aligned, so what comes before the first would be hundreds of small ones.
    std::mem::forget(reserve(start.next_multiple_of(HUGE_PAGE_BYTES) - start));
}

fn reserve(bytes: usize) -> Vec<u8> {
    let mut block = Vec::new();
    _ = block.try_reserve_exact(bytes);
    black_box(block)
}
