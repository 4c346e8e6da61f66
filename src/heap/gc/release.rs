//! Gives back the memory that an idle engine does not need.

use crate::heap::Heap;

/// With less freed than this, it is not worth searching the allocator for unused pages.
const MIN_TRIMMED_BYTES: usize = 4 << 20;

impl Heap {
    /// To be called right after a full collection. The nursery starts small again when it is next used.
    pub(crate) fn release_memory(&mut self) {
        if self.young_bytes() != 0 {
            return;
        }
        let freed_bytes = self.old.release() + self.nursery.size();
        self.reset_nursery(0);
        self.forget_nursery_size();
        self.remembered.shrink_to_fit();
        self.young_owners.shrink_to_fit();
        self.identities.shrink();
        if freed_bytes >= MIN_TRIMMED_BYTES {
            trim_allocator();
        }
    }
}

/// By itself, glibc keeps the freed pages that lie below one in use.
fn trim_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
    // SAFETY: this touches only memory that has been freed.
    unsafe {
        libc::malloc_trim(0);
    }
}
