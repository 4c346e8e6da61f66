//! The process's allocator.

use std::hint::black_box;

#[global_allocator]
static ALLOCATOR: tuber::HugePageAllocator = tuber::HugePageAllocator;

/// Just under the largest block that glibc takes from its heap.
const HEAP_BYTES: usize = 30 << 20;

/// Has small blocks come from huge pages too, since a short run spends up to a tenth of its time on page faults.
///
/// Once glibc has freed a large block, it takes smaller ones from its heap and keeps their address space. So the
/// second block here leaves an empty heap, for which huge pages have been asked. It takes memory only as it is used.
pub(crate) fn prefer_huge_pages() {
    for bytes in [HEAP_BYTES + (1 << 20), HEAP_BYTES] {
        let mut block = Vec::<u8>::new();
        _ = block.try_reserve_exact(bytes);
        black_box(block);
    }
}
