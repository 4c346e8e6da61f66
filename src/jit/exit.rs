//! What is recorded of each place where machine code can stop or leave.

use std::rc::Rc;

use super::ir::{FrameShape, Reason};
use crate::heap::Word;
use crate::world::Retry;

pub(super) struct Exit {
    pub(super) kind: ExitKind,
    pub(super) frame: Rc<FrameShape>,
    /// Where each value of the frame state is.
    pub(super) values: Box<[Source]>,
    pub(super) objects: Box<[Removed]>,
    /// At a safepoint, every register and slot that may hold a pointer.
    pub(super) roots: Box<[Source]>,
}

impl Exit {
    /// About its memory, with that of its innermost frame's shape.
    pub(super) fn bytes(&self) -> usize {
        let removed = self.objects.iter().map(|object| match object {
            Removed::Cell(_, parts) | Removed::Text(parts) => parts.len() + 2,
        });
        let sources = self.values.len() + self.roots.len() + removed.sum::<usize>();
        size_of::<Self>() + size_of::<FrameShape>() + sources * size_of::<Source>()
    }
}

/// A value that the compiler did not make.
pub(super) enum Removed {
    /// Its header, and its other words.
    Cell(u64, Box<[Source]>),
    /// Its parts, of which none is removed.
    Text(Box<[Source]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ExitKind {
    /// The innermost activation runs its instruction again.
    Guard(Reason),
    /// A safepoint before the instruction, which leaves for an error or for want of stack.
    Poll,
    /// A Rust function has failed. If it may be retried, the state is that before the instruction.
    Failure(Retry),
    /// A safepoint during a call. It leaves when the call returns to invalid code, or fails where
    /// there is a handler.
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    Register(u8),
    Slot(u16),
    /// These two hold an unboxed float.
    FloatRegister(u8),
    FloatSlot(u16),
    Constant(Word),
    Float(u64),
    /// An index into [`Exit::objects`].
    Object(u16),
}
