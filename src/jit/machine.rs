//! Machine-level instructions: what `lower` makes of the graph, and all that an encoder must know.
//!
//! They work on registers and memory, and know nothing of values. None changes a register that it
//! does not name, unless its comment says so. The processor's convention gives the registers' roles.

use super::ir::{CellId, FloatOperator, Origin};
use crate::arena::define_id;
use crate::heap::Comparison;

pub(super) type Register = u8;
/// A bit for each register.
pub(super) type Registers = u64;

pub(super) fn members(mut registers: Registers) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let first = (registers != 0).then(|| registers.trailing_zeros() as Register)?;
        registers &= registers - 1;
        Some(first)
    })
}

define_id!(Label, "l");

#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Label(Label),
    /// The start of an innermost loop, which may be worth padding.
    AlignLoop,
    /// Makes a frame of this many bytes below the return address.
    Enter(i32),
    /// Drops such a frame.
    Leave(i32),
    Return,

    /// Copies 64 bits, also between a general register and a float register.
    Move {
        to: Register,
        from: Register,
    },

    Constant {
        to: Register,
        bits: u64,
    },
    /// The word of a constant cell, which is filled in when the code is installed.
    Cell {
        to: Register,
        cell: CellId,
    },
    /// Extends with zeros.
    Load {
        width: Width,
        to: Register,
        from: Address,
    },
    /// `from` is not in memory.
    Store {
        width: Width,
        to: Address,
        from: Operand,
    },

    Compute(Computation),
    Shift {
        kind: Shift,
        to: Register,
        from: Register,
        count: u8,
    },
    /// The count is from 0 to 63. It changes the scratch register, which is none of the three.
    ShiftBy {
        kind: Shift,
        to: Register,
        from: Register,
        count: Register,
    },
    /// `to = !a & b`. Only where `cpu::has_and_not`.
    AndNot {
        to: Register,
        a: Register,
        b: Register,
    },
    /// Reverses the order of all eight.
    SwapBytes(Register),
    /// Copies the low 32 bits, and clears the others.
    LowHalf {
        to: Register,
        from: Register,
    },
    /// The same, but the others become copies of the highest of those.
    SignedLowHalf {
        to: Register,
        from: Register,
    },
    /// Divides signed integers toward zero. The convention's `TEMPORARIES`, which neither input is
    /// in, get the quotient and the remainder.
    Divide {
        dividend: Register,
        divisor: Register,
    },
    /// The same if neither is negative or has more than 32 bits, which on many processors is three times as fast.
    /// Otherwise it jumps.
    DivideShort {
        dividend: Register,
        divisor: Register,
        otherwise: Label,
    },
    /// The second of the `TEMPORARIES` gets the high half of a signed product, and the first is lost.
    MultiplyHigh {
        a: Register,
        b: u64,
    },
    /// Replaces the `TEMPORARIES` by the low and the high half of their unsigned product.
    MultiplyWide,
    /// `to = a operator b`, where `b` is `to` only if `a` is.
    Float {
        operator: FloatOperator,
        to: Register,
        a: Register,
        b: FloatOperand,
    },
    /// `from -= a * b`, with one rounding.
    SubtractProduct {
        from: Register,
        a: Register,
        b: Register,
    },
    /// Flips the bits of a float that the mask has, or else keeps only those.
    MaskFloat {
        flips: bool,
        to: Register,
        mask: Register,
    },
    /// Rotates 64 bits left, into a float register. Only where `cpu::can_rotate_floats`, as is the next.
    RotateBits {
        to: Register,
        from: Operand,
        count: u8,
    },
    /// Adds or subtracts as integers, in float registers.
    AddBits {
        subtracts: bool,
        to: Register,
        a: Register,
        b: Address,
    },
    IntToFloat {
        to: Register,
        from: Register,
    },
    /// From the 32-bit float in the register's low half.
    WidenFloat(Register),
    /// Rounds toward zero. A float that is out of range gives the least integer.
    FloatToInt {
        to: Register,
        from: Register,
    },
    SquareRoot {
        to: Register,
        from: Register,
    },
    /// To a whole number, down or up.
    Round {
        is_up: bool,
        to: Register,
        from: Register,
    },
    /// Only where `cpu::has_lanes`.
    Lanes(Lanes),

    Jump(Label),
    Branch(Predicate, Label),
    /// One if the predicate holds, and otherwise zero.
    Set(Predicate, Register),
    /// A conditional move. The predicate is no equality of floats, and `from` is no immediate.
    Select {
        when: Predicate,
        to: Register,
        from: Operand,
    },

    /// Jumps to the address in memory.
    JumpTo(Address),
    CallLabel(Label),
    /// Calls the address in a register or in memory.
    Call(Operand),
    /// Calls the address in memory, but the processor is to expect no return. It changes the scratch register.
    CallUnpaired(Address),
    /// Calls a Rust function with the machine and two arguments, for a slow path. It changes only
    /// the scratch register, which gets the result.
    ColdCall {
        function: usize,
        arguments: [Operand; 2],
    },
    /// Records that the present address stands for this exit when it is on the stack.
    ReturnAddress(usize),
    /// The same, where the code that takes the exit begins. These come in the order of the exits.
    ExitStart(usize),
    /// Records where the following code comes from, and whether it starts by storing that as the mark.
    Origin(Option<Origin>, bool),
    /// Is never reached.
    Trap,
}

impl Instruction {
    pub(super) fn is_call(self) -> bool {
        matches!(
            self,
            Self::CallLabel(_) | Self::Call(_) | Self::CallUnpaired(_) | Self::ColdCall { .. }
        )
    }
}

/// On all the `cpu::LANES` of float registers, which have 64 bits each. Other instructions use only the first.
#[derive(Clone, Copy, Debug)]
pub(super) enum Lanes {
    /// Copies the first to the others.
    Spread(Register),
    Load {
        to: Register,
        from: Address,
    },
    Store {
        to: Address,
        from: Register,
    },
    Compute {
        operator: LaneOperator,
        to: Register,
        a: Register,
        b: Register,
    },
    /// To the left. It changes the float scratch register.
    Rotate {
        to: Register,
        from: Register,
        count: u8,
    },
    /// Must follow the last of these, or other instructions on floats would be slow.
    Release,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum LaneOperator {
    Float(FloatOperator),
    /// These three work on integers.
    AddBits,
    SubtractBits,
    And,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Width {
    Bits8,
    /// Only for a load, and for comparing memory with an immediate, which changes the scratch register.
    Bits16,
    Bits32,
    Bits64,
}

/// `base + (index << shift) + offset`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Address {
    pub(super) base: Register,
    pub(super) index: Option<(Register, u8)>,
    pub(super) offset: i32,
}

impl Address {
    pub(super) const fn at(base: Register, offset: i32) -> Self {
        Self { base, index: None, offset }
    }

    pub(super) const fn indexed(self, index: Register, shift: u8) -> Self {
        Self { index: Some((index, shift)), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    Reg(Register),
    /// Its sign is extended.
    Imm(i32),
    Mem(Address),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum FloatOperand {
    Reg(Register),
    /// Its bits.
    Constant(u64),
}

/// `to = a operator b`, on 64 bits. `b` uses `to` only if `a` is `to`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Computation {
    pub(super) operator: Operator,
    pub(super) to: Register,
    pub(super) a: Register,
    pub(super) b: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Shift {
    Left,
    Right,
    RightSigned,
    RotateLeft,
    /// To the left. It clears the other half.
    RotateLowHalf,
}

/// That `question` has this `answer`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Predicate {
    pub(super) question: Question,
    pub(super) answer: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Question {
    /// `a` is no immediate, and at most one of the two is in memory.
    Ints {
        comparison: Comparison,
        is_signed: bool,
        width: Width,
        a: Operand,
        b: Operand,
    },
    /// Whether the operand has none of the mask's bits.
    MaskIsClear(Operand, i32),
    /// Whether a constant has the bit that a register numbers, which is below 64.
    BitIsSet(u64, Register),
    Floats(Comparison, Register, Register),
    /// Whether each lane of the first has all the bits of the second's.
    LanesHave(Register, Register),
    /// Does a signed addition, subtraction or multiplication, and asks whether it wrapped around.
    Overflows(Computation),
}

impl Question {
    pub(super) fn holds(self) -> Predicate {
        Predicate { question: self, answer: true }
    }
}

impl Predicate {
    pub(super) fn signed(comparison: Comparison, a: Operand, b: Operand) -> Self {
        Question::Ints { comparison, is_signed: true, width: Width::Bits64, a, b }.holds()
    }

    pub(super) fn unsigned(comparison: Comparison, width: Width, a: Operand, b: Operand) -> Self {
        Question::Ints { comparison, is_signed: false, width, a, b }.holds()
    }

    pub(super) fn equal(a: Operand, b: Operand) -> Self {
        Self::signed(Comparison::Equal, a, b)
    }

    pub(super) fn is_clear(operand: Operand, mask: i32) -> Self {
        Question::MaskIsClear(operand, mask).holds()
    }

    /// This predicate if `holds`, and otherwise its opposite.
    pub(super) fn when(self, holds: bool) -> Self {
        Self { answer: self.answer == holds, ..self }
    }
}

impl std::ops::Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        self.when(false)
    }
}

/// What an encoder makes. It does not depend on its address.
pub(super) struct MachineCode {
    pub(super) bytes: Vec<u8>,
    /// Every return address that can be on the stack, in order, with the index of its exit.
    pub(super) returns: Vec<(u32, u32)>,
    /// For each exit, the code that takes it. A call's return address is patched to this.
    pub(super) exit_offsets: Vec<u32>,
    /// Where the eight bytes of each constant cell's word belong.
    pub(super) relocations: Vec<(u32, CellId)>,
    /// Each [`Instruction::Origin`], after its offset.
    pub(super) origins: Vec<(u32, Option<Origin>, bool)>,
}
