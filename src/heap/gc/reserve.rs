//! Address space that is set aside for one huge vector, so that it grows without being copied.
//!
//! It takes no memory until it is committed. Off 64-bit Linux, or where address space is limited, there is
//! none, and such a vector doubles like any other.

use std::ops::Range;

use super::block::populate;
use super::huge_pages::{HUGE_PAGE_BYTES, prefer_huge_pages};

/// A multiple of every system's ordinary page.
const MAX_PAGE_BYTES: usize = 64 << 10;

pub(super) struct Reserve {
    mapped: Range<usize>,
    /// Where the cell starts, at a huge page. Its cards lie below.
    pub(super) cell_address: usize,
    committed_end: usize,
}

impl Reserve {
    /// For a cell of up to `bytes`, with zeroed cards.
    pub(super) fn new(card_bytes: usize, bytes: usize) -> Option<Self> {
        let mapped = system::map(bytes.checked_add(card_bytes + 3 * HUGE_PAGE_BYTES)?)?;
        let cell_address = (mapped.start + card_bytes).next_multiple_of(HUGE_PAGE_BYTES);
        let cell = std::ptr::with_exposed_provenance_mut(cell_address);
        prefer_huge_pages(cell, mapped.end - cell_address);
        let reserve = Self { mapped, cell_address, committed_end: cell_address };
        // SAFETY: this is part of the new mapping, and starts where that does.
        unsafe { system::commit(reserve.mapped.start..cell_address) }.then_some(reserve)
    }

    /// Makes the first `bytes` of the cell usable, which must be no more than was reserved.
    pub(super) fn commit(&mut self, bytes: usize) -> bool {
        // Only a whole huge page becomes one, so a cell that grows by less gets them once they waste little.
        let unit = if bytes >= 8 * HUGE_PAGE_BYTES { HUGE_PAGE_BYTES } else { MAX_PAGE_BYTES };
        let end = (self.cell_address + bytes).next_multiple_of(unit);
        assert!(end <= self.mapped.end);
        // SAFETY: just checked, and both ends are at pages.
        if end > self.committed_end && unsafe { system::commit(self.committed_end..end) } {
            populate(self.committed_end..end);
            self.committed_end = end;
        }
        end <= self.committed_end
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        // SAFETY: the mapping is this reserve's own, and its cell is dead.
        unsafe { system::unmap(self.mapped.clone()) }
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64", not(miri)))]
mod system {
    use std::ops::Range;
    use std::ptr::with_exposed_provenance_mut;

    /// Address space is taken only while this much of it is left.
    const PLENTY_BYTES: usize = 1 << 40;

    fn map_any(bytes: usize) -> Option<Range<usize>> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new anonymous mapping touches nothing that exists.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| start.expose_provenance()..start.addr() + bytes)
    }

    pub(super) fn map(bytes: usize) -> Option<Range<usize>> {
        let probe = map_any(PLENTY_BYTES)?;
        // SAFETY: it was just mapped.
        unsafe { unmap(probe) };
        map_any(bytes)
    }

    /// # Safety
    /// The range must be whole pages of the caller's own mapping.
    pub(super) unsafe fn commit(range: Range<usize>) -> bool {
        let (start, access) =
            (with_exposed_provenance_mut(range.start), libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: passed on to the caller.
        unsafe { libc::mprotect(start, range.len(), access) == 0 }
    }

    /// # Safety
    /// The range must be the caller's own mapping, which is never used again.
    pub(super) unsafe fn unmap(range: Range<usize>) {
        // SAFETY: passed on to the caller.
        unsafe { libc::munmap(with_exposed_provenance_mut(range.start), range.len()) };
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", not(miri))))]
mod system {
    use std::ops::Range;

    pub(super) fn map(_: usize) -> Option<Range<usize>> {
        None
    }

    pub(super) unsafe fn commit(_: Range<usize>) -> bool {
        false
    }

    pub(super) unsafe fn unmap(_: Range<usize>) {}
}
