//! The one copy of the stubs, which all engines of the process use.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::code_memory::CodeMemory;
use super::entry_points;
use crate::jit::cpu;
use crate::jit::linkage::Stubs;

pub(super) struct SharedStubs {
    pub(super) base: usize,
    pub(super) stubs: Stubs,
    _memory: CodeMemory,
}

impl SharedStubs {
    /// `None` while the system refuses executable memory.
    ///
    /// A `OnceLock` could be left locked by a fork. So threads that race here each make a copy, and one is kept.
    pub(super) fn get() -> Option<&'static Self> {
        static KEPT: AtomicPtr<SharedStubs> = AtomicPtr::new(std::ptr::null_mut());
        if KEPT.load(Acquire).is_null() {
            let made = Box::into_raw(Box::new(Self::install()?));
            if KEPT.compare_exchange(std::ptr::null_mut(), made, AcqRel, Acquire).is_err() {
                // SAFETY: it comes from a box, and nobody else has seen it.
                drop(unsafe { Box::from_raw(made) });
            }
        }
        // SAFETY: what is kept is never changed or freed.
        unsafe { KEPT.load(Acquire).as_ref() }
    }

    fn install() -> Option<Self> {
        let stubs = cpu::assemble_stubs(&entry_points::helpers());
        let mut memory = CodeMemory::default();
        Some(Self { base: memory.install(&stubs.bytes)?, stubs, _memory: memory })
    }
}
