//! Where a value is, once registers are allocated.

use super::ir::Literal;
use super::machine::Register;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Register(Register),
    /// A word of the frame, from the stack pointer up.
    Slot(u16),
    /// A word of the buffer for arguments.
    Argument(u16),
    Constant(Literal),
    /// The bits of an unboxed float or integer.
    Unboxed(u64),
}

impl Place {
    /// The bits of a constant that fits an instruction.
    pub(super) fn immediate(self) -> Option<i32> {
        match self {
            Self::Constant(Literal::Immediate(word)) => (word.bits() as i64).try_into().ok(),
            Self::Unboxed(bits) => (bits as i64).try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn as_int(self) -> Option<i64> {
        if let Self::Constant(Literal::Immediate(word)) = self { word.as_int() } else { None }
    }

    /// Of an input that the constraints put in a register.
    pub(super) fn register(self) -> Register {
        let Self::Register(register) = self else { unreachable!("{self:?} should be a register") };
        register
    }
}
