//! Asks the operating system whether it would give more memory.

/// Maps the memory and gives it back untouched, which is what `RLIMIT_AS`, `RLIMIT_DATA` and strict
/// overcommit judge. A container's cap on resident memory does not show in this way.
#[cfg(all(unix, not(miri)))]
pub(in crate::heap) fn has_memory(bytes: usize) -> bool {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: a new anonymous mapping touches nothing that exists, and only that one is unmapped.
    unsafe {
        let mapped = libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0);
        mapped != libc::MAP_FAILED && libc::munmap(mapped, bytes) == 0
    }
}

#[cfg(not(all(unix, not(miri))))]
pub(in crate::heap) fn has_memory(bytes: usize) -> bool {
    let mut block = Vec::<u8>::new();
    let is_granted = block.try_reserve_exact(bytes).is_ok();
    // Otherwise the optimizer takes an unused allocation to succeed.
    std::hint::black_box(block);
    is_granted
}
