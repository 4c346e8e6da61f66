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
    /// A variadic function's last one takes its extra arguments.
    pub(crate) parameters: u32,
    /// A call with fewer arguments must adapt them first. So must every call of a variadic function.
    pub(crate) least_arguments: u32,
    pub(crate) keeps_caller: bool,
    /// The root that the target was made from.
    pub(crate) root: Root,
}

impl Callee {
    pub(crate) fn new(root: Root, entry: usize) -> Self {
        let parameters = root.0.parameters.into();
        let least_arguments = if root.0.is_variadic { u32::MAX } else { parameters };
        Self {
            entry: Cell::new(entry),
            parameters,
            least_arguments,
            keeps_caller: root.0.keeps_caller,
            root,
        }
    }

    #[inline]
    pub(crate) fn is_variadic(&self) -> bool {
        self.least_arguments == u32::MAX
    }
}

impl CodeRef {
    #[inline]
    pub(crate) fn callee(self) -> Pinned<Callee> {
        self.record().part(AsRef::as_ref)
    }
}
