//! The form of bytecode that the interpreter dispatches on and rewrites.

use super::{Instruction, Opcode, Pc, any_operator, with_operators};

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
            Instruction::NewCell { to, from, is_final } => {
                Self { small: is_final.into(), ..of(Opcode::NewCell, to.0, from.0) }
            }
            Instruction::LoadCapture { to, index } => of(Opcode::LoadCapture, to.0, index),
            Instruction::Return { from, is_tail: true } => of(Opcode::TailReturn, from.0, 0),
            Instruction::Burn { amount } => {
                Self { opcode: Opcode::Burn, wide: amount.into(), ..general }
            }
            Instruction::Jump { target } => jump(Opcode::Jump, target),
            Instruction::Repeat { header } => jump(Opcode::Repeat, header),
            Instruction::Branch { condition, when, target, .. } => {
                Self { a: condition.0, small: when.into(), ..jump(Opcode::Branch, target) }
            }
            _ => general,
        }
    }

    /// The highest register that its handler reads or writes, or some higher one.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(crate) fn highest_register(&self) -> usize {
        use Opcode::*;
        let [a, b, c] = [self.a, self.b, self.c].map(usize::from);
        let others = match self.opcode {
            General | Load | CheckAssigned | LoadGlobal | StoreGlobal | LoadCapture | Burn
            | Jump | Branch | Repeat | Return | TailReturn | Evaluate | NewObject => 0,
            Move | LoadCell | StoreCell | NewCell | Is | BranchIs | Pick | LoadPresentField
            | LoadLastingField | LoadField | LoadFields | LoadChains | Border | StringLength
            | CalculateConstant | WrappingIntWord | WrappingInt64Word | CallNewObject
            | MoveBool | BranchBool => b,
            with_operators!(any_operator! {})
            | EvaluatePair
            | Calculate
            | FusedRemainderInts
            | FusedRemainderIntWord
            | StoreField
            | StorePresentField
            | StorePresentFields
            | WrappingInts
            | WrappingInt64s
            | MoveInt
            | AddField
            | LoadElement
            | LoadElementWord
            | LoadIntElement
            | LoadIntElementWord
            | LoadSparse
            | Same
            | BranchSame
            | EqualStrings
            | EqualStringWord => b.max(c),
            StoreElement | StoreSparse => b.max(c).max(self.wide as usize),
            StoreElementByShape => b.max(c).max(usize::from(self.wide as u16)),
            CallIs => b + 1,
            CallCode | CallFunction | CallFunctions | CallCodes | CallIndirect => b + c,
            EvaluateRange => (b + c).saturating_sub(1),
            // It also writes the register before `b`.
            CallMethod => b.checked_sub(1).map_or(usize::MAX, |function| b.max(function + c)),
        };
        a.max(others)
    }

    /// How far a jump goes.
    #[inline(always)]
    pub(crate) fn offset(&self) -> isize {
        (u32::from(self.b) | u32::from(self.c) << 16) as i32 as isize
    }

    /// Whether the first and the second operand of a wrapping operation must be small integers.
    #[inline(always)]
    pub(crate) fn small_operands(&self) -> [bool; 2] {
        [self.small & 1 << 6 != 0, self.small & 1 << 7 != 0]
    }

    pub(crate) fn with_small_operands(self, [first, second]: [bool; 2]) -> Self {
        Self { small: self.small | u8::from(first) << 6 | u8::from(second) << 7, ..self }
    }

    /// Whether a `Return` has given a tuple in the interpreter.
    #[cfg(compiler)]
    pub(crate) fn has_returned_tuple(&self) -> bool {
        self.small != 0
    }

    pub(crate) fn after_returning_tuple(self) -> Self {
        Self { small: 1, ..self }
    }

    /// How often a branch fell through, and how often it jumped.
    pub(crate) fn branch_counts(&self) -> [u32; 2] {
        [self.wide as u32, (self.wide >> 32) as u32]
    }

    #[cfg(compiler)]
    pub(crate) fn with_branch_counts(self, [fell, jumped]: [u32; 2]) -> Self {
        Self { wide: u64::from(jumped) << 32 | u64::from(fell), ..self }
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
