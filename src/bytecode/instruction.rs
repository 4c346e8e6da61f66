//! The instruction set.

use std::fmt;

use smallvec::SmallVec;

use crate::nodes::{ConstantId, GlobalId};

/// The index of an instruction.
pub(crate) type Pc = usize;

/// A slot of a frame: the running function, then the locals, then the temporaries.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Register(pub(crate) u16);

impl Register {
    pub(crate) const FUNCTION: Self = Self(0);

    pub(crate) fn local(slot: u16) -> Self {
        Self(slot + 1)
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand {
    Register(Register),
    Constant(ConstantId),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Instruction {
    Move {
        to: Register,
        from: Register,
    },
    Constant {
        to: Register,
        constant: ConstantId,
    },
    Null {
        to: Register,
    },
    /// Fails if the local holds the hole.
    CheckAssigned {
        local: Register,
    },
    LoadGlobal {
        to: Register,
        global: GlobalId,
    },
    StoreGlobal {
        global: GlobalId,
        from: Register,
        defines: bool,
    },
    NewCell {
        to: Register,
        from: Register,
        is_final: bool,
    },
    LoadCell {
        to: Register,
        cell: Register,
    },
    StoreCell {
        cell: Register,
        from: Register,
    },
    /// Gives one of the running function's cells.
    LoadCapture {
        to: Register,
        index: u16,
    },
    Closure {
        to: Register,
        nested: u32,
        cells: Box<[Register]>,
    },
    /// The node's name, if it has one, is the last operand.
    ///
    /// A variadic operation has its operands in consecutive temporaries, above a spare one and
    /// with none in use above them, so that a callee's frame can start there.
    Operate {
        to: Register,
        operands: SmallVec<[Operand; 3]>,
    },
    /// Takes this much of the fuel, or fails.
    Burn {
        amount: u32,
    },
    /// Always forward.
    Jump {
        target: Pc,
    },
    /// Jumps forward if the condition's truth is `when`. If it `consumes` the condition, nothing
    /// reads that register afterwards.
    Branch {
        condition: Register,
        when: bool,
        target: Pc,
        consumes: bool,
    },
    /// A loop's back edge, and a safepoint.
    Repeat {
        header: Pc,
    },
    /// If it `is_tail`, it follows an operation whose callee may replace this activation.
    Return {
        from: Register,
        is_tail: bool,
    },
    Throw {
        from: Register,
    },
    /// Raises again the error that a cleanup's handler has saved.
    Rethrow {
        from: Register,
    },
}

impl Instruction {
    pub(crate) fn written(&self) -> Option<Register> {
        match *self {
            Self::Move { to, .. }
            | Self::Constant { to, .. }
            | Self::Null { to }
            | Self::LoadGlobal { to, .. }
            | Self::NewCell { to, .. }
            | Self::LoadCell { to, .. }
            | Self::LoadCapture { to, .. }
            | Self::Closure { to, .. }
            | Self::Operate { to, .. } => Some(to),
            _ => None,
        }
    }

    pub(crate) fn for_each_read(&self, mut read: impl FnMut(Register)) {
        match self {
            Self::Move { from, .. }
            | Self::CheckAssigned { local: from }
            | Self::StoreGlobal { from, .. }
            | Self::NewCell { from, .. }
            | Self::LoadCell { cell: from, .. }
            | Self::Branch { condition: from, .. }
            | Self::Return { from, .. }
            | Self::Throw { from }
            | Self::Rethrow { from } => read(*from),
            Self::StoreCell { cell, from } => [*cell, *from].into_iter().for_each(read),
            Self::LoadCapture { .. } => read(Register::FUNCTION),
            Self::Closure { cells, .. } => cells.iter().copied().for_each(read),
            Self::Operate { operands, .. } => {
                for operand in operands {
                    if let Operand::Register(register) = *operand {
                        read(register);
                    }
                }
            }
            _ => {}
        }
    }

    /// Where control can go from this instruction at `pc`, handlers aside.
    pub(crate) fn successors(&self, pc: Pc) -> impl Iterator<Item = Pc> {
        let both = match *self {
            Self::Jump { target } | Self::Repeat { header: target } => [Some(target), None],
            Self::Branch { target, .. } => [Some(pc + 1), Some(target)],
            Self::Return { .. } | Self::Throw { .. } | Self::Rethrow { .. } => [None, None],
            _ => [Some(pc + 1), None],
        };
        both.into_iter().flatten()
    }
}
