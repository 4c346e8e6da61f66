//! The form of bytecode that the interpreter dispatches on and rewrites.

use super::{Instruction, Pc};

/// In the comments, `a`, `b` and `c` are registers unless said otherwise.
///
/// An opcode from `AddInts` on is a quickened operation, which puts its result in `a`. If its
/// checks fail it does nothing, and the instruction runs as `General`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Opcode {
    /// Runs the [`Instruction`] at this place.
    General,
    /// `a = b`
    Move,
    /// `a = wide`, a word that never moves.
    Load,
    CheckAssigned,
    /// `wide` is the address of the global.
    LoadGlobal,
    StoreGlobal,
    /// `a` is the value and `b` the cell.
    LoadCell,
    StoreCell,
    /// `b` is the index.
    LoadCapture,
    Jump,
    /// Jumps if the truth of `a` is `small`. Counts in `wide`: see [`Packed::branch_counts`].
    Branch,
    /// Counts in `wide`: see [`Packed::repeat_counts`].
    Repeat,
    Return,

    /// `b + c`; an opcode that ends in `Word` has the word `wide` in place of `c`.
    AddInts,
    AddIntWord,
    SubtractInts,
    SubtractIntWord,
    MultiplyInts,
    MultiplyIntWord,
    DivideInts,
    DivideIntWord,
    /// A division that also runs the next two instructions, with which it is `b - b / c * c`.
    RemainderInts,
    RemainderIntWord,
    AddFloats,
    AddFloatWord,
    SubtractFloats,
    SubtractFloatWord,
    MultiplyFloats,
    MultiplyFloatWord,
    DivideFloats,
    DivideFloatWord,
    /// `small` has a bit for each order of `b` and `c` that makes the result true: less, equal,
    /// greater, unordered. The `Branch` forms instead take the branch that follows on those.
    CompareInts,
    CompareIntWord,
    CompareFloats,
    CompareFloatWord,
    BranchFloats,
    BranchFloatWord,
    /// These take the branch that follows if the integers compare so.
    BranchLess,
    BranchAtMost,
    BranchEqual,
    BranchUnequal,
    BranchLessWord,
    BranchGreaterWord,
    BranchEqualWord,
    BranchUnequalWord,
    /// Of the object `b`, with the shape in `wide` and the inline slot in `small`.
    LoadField,
    StoreField,
    /// The same, with the next shape in the high half of `wide`.
    AddField,
    /// `b[c]`
    LoadElement,
    LoadElementWord,
    /// `b[c] = wide`, a register.
    StoreElement,
    /// The same for a key in the sparse table, or with `small` among the dense elements too.
    LoadSparse,
    StoreSparse,
    /// Calls the function `b` with the `c` registers after it. `wide` is the address of the case.
    CallCode,
    /// The same, if `b` is the case's first cached value.
    CallFunction,
    /// Calls the case's first cached value with `c` registers from `b` on, if the register `b`
    /// has the case's shape.
    CallMethod,
    /// `LoadField` for `small` cases, whose list `wide` points to.
    LoadFields,
    /// `CallFunction` for such a list.
    CallFunctions,
    /// These stand for a builtin, if `b` is that function: see `CallFunction`. One makes a plain
    /// object. The other says whether the register after `b` has one of the kinds in `c`.
    CallNewObject,
    CallIs,
    /// `a = b`, if that is a boolean.
    MoveBool,
    /// Takes the branch that follows if the boolean `b` is `small`.
    BranchBool,
    /// Whether `b` and `c` are the same, or with `small` not, if `c` has one of the kinds in `wide`.
    Same,
    BranchSame,
    /// Whether the strings `b` and `c` are equal, or with `small` not.
    EqualStrings,
    EqualStringWord,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Packed {
    pub(crate) opcode: Opcode,
    pub(crate) small: u8,
    pub(crate) a: u16,
    pub(crate) b: u16,
    pub(crate) c: u16,
    pub(crate) wide: u64,
}

impl Packed {
    /// Every form of an instruction that writes a register names it in `a`.
    pub(crate) fn general(instruction: &Instruction) -> Self {
        let a = instruction.written().map_or(0, |register| register.0);
        Self { opcode: Opcode::General, small: 0, a, b: 0, c: 0, wide: 0 }
    }

    /// A `Return` starts on the general path too, which profiles its first results.
    pub(super) fn new(instruction: &Instruction, pc: Pc) -> Self {
        let general = Self::general(instruction);
        let of = |opcode, a, b| Self { opcode, a, b, ..general };
        let jump = |opcode, target: Pc| {
            let offset = target.wrapping_sub(pc);
            Self { opcode, b: offset as u16, c: (offset >> 16) as u16, ..general }
        };
        match *instruction {
            Instruction::Move { to, from } => of(Opcode::Move, to.0, from.0),
            Instruction::CheckAssigned { local } => of(Opcode::CheckAssigned, local.0, 0),
            Instruction::LoadCell { to, cell } => of(Opcode::LoadCell, to.0, cell.0),
            Instruction::StoreCell { cell, from } => of(Opcode::StoreCell, from.0, cell.0),
            Instruction::LoadCapture { to, index } => of(Opcode::LoadCapture, to.0, index),
            Instruction::Jump { target } => jump(Opcode::Jump, target),
            Instruction::Repeat { header } => jump(Opcode::Repeat, header),
            Instruction::Branch { condition, when, target, .. } => {
                Self { a: condition.0, small: when.into(), ..jump(Opcode::Branch, target) }
            }
            _ => general,
        }
    }

    /// How far a jump goes.
    #[inline(always)]
    pub(crate) fn offset(&self) -> isize {
        (u32::from(self.b) | u32::from(self.c) << 16) as i32 as isize
    }

    /// How often a branch fell through, and how often it jumped.
    pub(crate) fn branch_counts(&self) -> [u32; 2] {
        [self.wide as u32, (self.wide >> 32) as u32]
    }

    /// How often a back edge was taken, and the count at which to ask about compiling its loop.
    #[inline(always)]
    pub(crate) fn repeat_counts(&self) -> (u32, u32) {
        (self.wide as u32, (self.wide >> 32) as u32)
    }

    pub(crate) fn with_repeat_counts(self, count: u32, next_check: u32) -> Self {
        Self { wide: u64::from(next_check) << 32 | u64::from(count), ..self }
    }
}
