//! What is recorded of each place where machine code can stop or leave.

use super::ir::{ExitKind, FrameShape, Literal, Op};
use crate::heap::Wrapping;

pub(super) struct Exit {
    pub(super) kind: ExitKind,
    pub(super) frame: FrameShape,
    /// Where each value of the frame state is.
    pub(super) values: Box<[Source]>,
    pub(super) objects: Box<[Removed]>,
    /// The stack map: at a safepoint, every register and slot that may hold a pointer.
    pub(super) roots: Box<[Source]>,
    /// Present for a guard in code that somebody watches.
    pub(super) suspect: Option<Box<Suspect>>,
}

/// What a guard checks, for explaining its failure.
#[derive(Clone)]
pub(super) struct Suspect {
    pub(super) guard: Op,
    /// Where its first input is, if that is a word.
    pub(super) input: Option<Source>,
    /// The index of that input among the values of the frame state, if it is there.
    pub(super) value: Option<usize>,
    /// Its second input, if that is a constant.
    pub(super) constant: Option<Literal>,
}

/// A value that the compiler did not make.
pub(super) enum Removed {
    /// Its header, and its other words.
    Cell(u64, Box<[Source]>),
    /// Its parts, of which none is removed.
    Text(Box<[Source]>),
    /// The address and the length of a text of the host's, and what keeps that alive.
    HostText(Box<[Source]>),
    /// The inputs of [`Op::Number`].
    Number(Box<[Source]>),
    /// The same of [`Op::Deferred`].
    Int(Wrapping, Box<[Source]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Register(u8),
    Slot(u16),
    /// These two hold an unboxed float.
    FloatRegister(u8),
    FloatSlot(u16),
    /// These two hold an unboxed integer.
    Int64Register(u8),
    Int64Slot(u16),
    Constant(Literal),
    Float(u64),
    Int64(i64),
    /// An index into [`Exit::objects`].
    Object(u16),
}
