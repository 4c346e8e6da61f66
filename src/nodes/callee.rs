//! What a function value leads to.

use std::cell::Cell;

use super::Root;
use crate::arena::Pinned;
use crate::heap::CodeRef;

/// The start of every call target: the part that guards, Rust functions and machine code read.
#[repr(C)]
pub(crate) struct Callee {
    /// Where compiled callers jump: the target's machine code, or a stub that interprets it.
    pub(crate) entry: Cell<usize>,
    pub(crate) parameters: u32,
    /// The root that the target was made from.
    pub(crate) root: Root,
}

impl CodeRef {
    #[inline]
    pub(crate) fn callee(self) -> Pinned<Callee> {
        self.record().part(AsRef::as_ref)
    }
}
