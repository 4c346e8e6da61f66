//! Executable memory. No page is ever writable and executable at once, and none that holds code
//! ever stops being executable.
//!
//! So pages are replaced, not changed. A copy is made elsewhere, given the new code and made
//! executable, and then one `mremap` moves it over the original. Whichever step the system
//! refuses, the original is as it was.

use std::collections::BTreeMap;
use std::ops::Range;

const ALIGNMENT: usize = 64;
const FIRST_REGION_BYTES: usize = 64 << 10;
const MAX_REGION_BYTES: usize = 4 << 20;
/// Pages that were moved stay a mapping of their own, and a process may have only so many. So this
/// much is replaced at a time, and a small engine has just one.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct CodeMemory {
    regions: Vec<Region>,
    /// The length of each free range, by its start. No two that touch are in one region.
    free: BTreeMap<usize, usize>,
}

/// Pages that are always readable and executable.
struct Region {
    pages: Mapping,
    /// How many bytes from the start have ever held code, in whole pages.
    written: usize,
}

/// Anonymous pages, which are unmapped when this is dropped.
struct Mapping {
    start: usize,
    size: usize,
}

fn page_bytes() -> usize {
    // SAFETY: this only reads a setting.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).unwrap_or(4096)
}

fn pointer(address: usize) -> *mut libc::c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

impl Mapping {
    fn new(size: usize, protection: libc::c_int) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping touches nothing that exists.
        let mapped = unsafe { libc::mmap(std::ptr::null_mut(), size, protection, flags, -1, 0) };
        (mapped != libc::MAP_FAILED).then(|| Self { start: mapped.expose_provenance(), size })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: we mapped it. It is an unused copy, or the engine that could run it is being dropped.
        unsafe { libc::munmap(pointer(self.start), self.size) };
    }
}

impl Region {
    /// Changes nothing if the system refuses.
    fn write(&mut self, offset: usize, code: &[u8]) -> Option<()> {
        let end = offset + code.len();
        let written = self.written.max(end.next_multiple_of(page_bytes()));
        let chunks = offset / CHUNK_BYTES * CHUNK_BYTES..end.next_multiple_of(CHUNK_BYTES);
        self.replace(chunks.start..chunks.end.min(self.pages.size), written, |copy| {
            copy[offset - chunks.start..][..code.len()].copy_from_slice(code);
        })?;
        self.written = written;
        Some(())
    }

    /// Makes one mapping of all the chunks, if the system agrees.
    fn join_chunks(&self) {
        if self.written > CHUNK_BYTES {
            _ = self.replace(0..self.pages.size, self.written, |_| {});
        }
    }

    /// Puts an edited copy in the place of some whole pages. Those from `written` on take no memory. `edit` must
    /// leave live code as it is.
    fn replace(
        &self,
        offsets: Range<usize>,
        written: usize,
        edit: impl FnOnce(&mut [u8]),
    ) -> Option<()> {
        assert!(offsets.end <= self.pages.size, "free ranges are within their regions");
        let (original, size) = (pointer(self.pages.start + offsets.start), offsets.len());
        let copy = Mapping::new(size, libc::PROT_READ | libc::PROT_WRITE)?;
        let used = written.min(offsets.end) - offsets.start;
        let start = pointer(copy.start);
        // SAFETY: the original is readable and within the region. The copy is writable, as large,
        // and known to nothing else.
        unsafe {
            // One call is cheaper than a fault for each page. An old kernel refuses it, which does no harm.
            libc::madvise(start, used, libc::MADV_POPULATE_WRITE);
            start.copy_from_nonoverlapping(
                original,
                used.min(self.written.saturating_sub(offsets.start)),
            );
            edit(std::slice::from_raw_parts_mut(start.cast(), used));
        }
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the copy is written no more. It has the same live code as the pages that it
        // replaces, and Linux checks the process's limits before it unmaps those.
        let is_moved = unsafe {
            libc::mprotect(start, size, libc::PROT_READ | libc::PROT_EXEC) == 0
                && libc::mremap(start, size, size, flags, original) == original
        };
        // Once it has moved, its old address may be somebody else's.
        is_moved.then(|| std::mem::forget(copy))
    }
}

impl CodeMemory {
    /// The address of a copy of `code`, or `None` if the system refuses.
    pub(super) fn install(&mut self, code: &[u8]) -> Option<usize> {
        let size = code.len().next_multiple_of(ALIGNMENT);
        let fit = self.free.iter().map(|(&start, &length)| (start, length)).find(|it| it.1 >= size);
        let (start, length) = fit.or_else(|| self.map_region(size))?;
        let holds_start =
            |pages: &Mapping| (pages.start..pages.start + pages.size).contains(&start);
        let region = self.regions.iter_mut().find(|region| holds_start(&region.pages))?;
        region.write(start - region.pages.start, code)?;
        self.free.remove(&start);
        self.free.extend((length > size).then_some((start + size, length - size)));
        Some(start)
    }

    fn map_region(&mut self, at_least: usize) -> Option<(usize, usize)> {
        let size = self.mapped_bytes().clamp(FIRST_REGION_BYTES, MAX_REGION_BYTES).max(at_least);
        let size = size.next_multiple_of(page_bytes());
        // Executable from the start, since `perf` learns where code is from this and not from a move.
        let pages = Mapping::new(size, libc::PROT_READ | libc::PROT_EXEC)?;
        if let Some(full) = self.regions.last() {
            full.join_chunks();
        }
        let start = pages.start;
        self.free.insert(start, size);
        self.regions.push(Region { pages, written: 0 });
        Some((start, size))
    }

    /// Takes back code that nothing will run again.
    pub(super) fn free(&mut self, address: usize, size: usize) {
        let starts_region =
            |address: usize| self.regions.iter().any(|region| region.pages.start == address);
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
        self.regions.iter().map(|region| region.pages.size).sum()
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

    /// How many of the process's mappings hold a part of the memory.
    fn mappings(memory: &CodeMemory) -> usize {
        let is_ours = |line: &&str| {
            let bounds = line.split(['-', ' ']).take(2);
            let bounds: Vec<_> =
                bounds.map(|hex| usize::from_str_radix(hex, 16).unwrap()).collect();
            let mut all = memory.regions.iter().map(|region| &region.pages);
            all.any(|pages| pages.start < bounds[1] && bounds[0] < pages.start + pages.size)
        };
        std::fs::read_to_string("/proc/self/maps").unwrap().lines().filter(is_ours).count()
    }

    #[test]
    fn code_stays_intact_dense_and_in_few_mappings() {
        let mut memory = CodeMemory::default();
        let code = |number: usize| {
            vec![
                number as u8;
                if number % 1000 == 999 { 3 * CHUNK_BYTES } else { 1 + number * 37 % 3000 }
            ]
        };
        let mut addresses: Vec<_> = (0..4000).map(|n| memory.install(&code(n)).unwrap()).collect();
        assert_eq!(memory.mapped_bytes(), 8 << 20);
        // One for each region but the last, which has one for each chunk.
        assert!(mappings(&memory) <= 7 + 64, "{}", mappings(&memory));
        for number in (0..4000).step_by(3) {
            memory.free(addresses[number], code(number).len());
            addresses[number] = memory.install(&code(number)).unwrap();
        }
        assert!(mappings(&memory) <= memory.mapped_bytes() / CHUNK_BYTES);
        for (number, &address) in addresses.iter().enumerate() {
            let code = code(number);
            // SAFETY: that much was installed there, and is readable while `memory` lives.
            let found: &[u8] =
                unsafe { std::slice::from_raw_parts(pointer(address).cast(), code.len()) };
            assert!(found == code, "{number}");
        }
    }
}
