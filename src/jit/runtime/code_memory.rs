//! Executable memory. No page is ever writable and executable at once: installing code makes its
//! pages writable only, while the engine's one thread is in Rust.

use std::collections::BTreeMap;
use std::ops::Range;

const ALIGNMENT: usize = 64;
const FIRST_REGION_BYTES: usize = 64 << 10;
const MAX_REGION_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct CodeMemory {
    regions: Vec<Range<usize>>,
    /// The length of each free range, by its start. No two that touch are in one region.
    free: BTreeMap<usize, usize>,
    spare_page: Option<Range<usize>>,
}

fn page_bytes() -> usize {
    // SAFETY: this only reads a setting.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).unwrap_or(4096)
}

fn pointer(address: usize) -> *mut libc::c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

/// Pages that cannot be accessed yet.
fn map(size: usize) -> Option<Range<usize>> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping touches nothing that exists.
    let mapped = unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0) };
    let start = (mapped != libc::MAP_FAILED).then(|| mapped.expose_provenance())?;
    Some(start..start + size)
}

/// Returns whether the system agreed.
///
/// # Safety
/// The pages must come from [`map`], and not be used in a way that they no longer allow.
unsafe fn protect(pages: &Range<usize>, protection: libc::c_int) -> bool {
    // SAFETY: passed on to the caller.
    unsafe { libc::mprotect(pointer(pages.start), pages.len(), protection) == 0 }
}

impl CodeMemory {
    /// The address of a copy of `code`, or `None` if the system refuses.
    pub(super) fn install(&mut self, code: &[u8]) -> Option<usize> {
        let size = code.len().next_multiple_of(ALIGNMENT);
        let fit = self.free.iter().map(|(&start, &length)| (start, length)).find(|it| it.1 >= size);
        let (start, length) = fit.or_else(|| self.map_region(size))?;
        // Other code shares the pages, and must not be left unable to run.
        if !self.may_make_executable() {
            return None;
        }
        let pages = start / page_bytes() * page_bytes()..start + size;
        // SAFETY: the pages are ours, and nothing runs in them until this function returns. The
        // range that is written is free.
        unsafe {
            protect(&pages, libc::PROT_READ | libc::PROT_WRITE).then_some(())?;
            pointer(start).cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), code.len());
            protect(&pages, libc::PROT_READ | libc::PROT_EXEC).then_some(())?;
        }
        self.free.remove(&start);
        self.free.extend((length > size).then_some((start + size, length - size)));
        Some(start)
    }

    fn map_region(&mut self, at_least: usize) -> Option<(usize, usize)> {
        let size = self.mapped_bytes().clamp(FIRST_REGION_BYTES, MAX_REGION_BYTES).max(at_least);
        let region = map(size.next_multiple_of(page_bytes()))?;
        self.free.insert(region.start, region.len());
        self.regions.push(region.clone());
        Some((region.start, region.len()))
    }

    /// Asked each time, since a host may sandbox itself after it has warmed up.
    fn may_make_executable(&mut self) -> bool {
        self.spare_page = self.spare_page.take().or_else(|| map(page_bytes()));
        // SAFETY: the page is ours, and holds nothing.
        self.spare_page.as_ref().is_some_and(|page| unsafe {
            protect(page, libc::PROT_READ | libc::PROT_EXEC) && protect(page, libc::PROT_NONE)
        })
    }

    /// Takes back code that nothing will run again.
    pub(super) fn free(&mut self, address: usize, size: usize) {
        let starts_region =
            |address: usize| self.regions.iter().any(|region| region.start == address);
        let (mut start, mut end) = (address, address + size.next_multiple_of(ALIGNMENT));
        if !starts_region(end) {
            end += self.free.remove(&end).unwrap_or(0);
        }
        if let Some((&before, &length)) = self.free.range(..start).next_back()
            && before + length == start
            && !starts_region(start)
        {
            start = before;
        }
        self.free.insert(start, end - start);
    }

    pub(super) fn mapped_bytes(&self) -> usize {
        self.regions.iter().map(Range::len).sum()
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        for region in self.regions.iter().chain(&self.spare_page) {
            // SAFETY: we mapped it, and the engine that could run it is being dropped.
            unsafe { libc::munmap(pointer(region.start), region.len()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_join_and_are_used_again() {
        let mut memory = CodeMemory::default();
        let [first, second, third] = [0; 3].map(|_| memory.install(&[0xc3; 100]).unwrap());
        memory.free(first, 100);
        memory.free(second, 100);
        assert_eq!(memory.install(&[0xc3; 250]), Some(first));
        assert_eq!(memory.install(&[0xc3; 1]), Some(third + 128));
        assert_eq!(memory.mapped_bytes(), FIRST_REGION_BYTES);
    }
}
