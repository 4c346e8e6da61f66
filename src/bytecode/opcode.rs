//! What the interpreter dispatches on.
//!
//! In the comments, `a`, `b` and `c` are registers unless said otherwise. An opcode whose name ends in
//! `Word` has the word `wide` in place of `c`.
//!
//! An opcode from `Evaluate` on is a quickened operation, which puts its result in `a`. If its checks
//! fail it does nothing, and the instruction runs as `General`.

use super::with_operators;
use crate::heap::{Arithmetic, Comparison};

/// The four forms of one operator.
#[derive(Clone, Copy)]
pub(crate) struct Forms {
    /// With the second operand in a register, and as a word.
    pub(crate) on_ints: [Opcode; 2],
    pub(crate) on_floats: [Opcode; 2],
}

macro_rules! define_opcodes {
    (
        { $($(#[$comment:meta])* $written:ident,)* }
        arithmetic { $($operation:ident: [$($computes:ident)*])* }
        comparisons { $($comparison:ident: [$($compares:ident)*] [$($branches:ident)*])* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Opcode {
            $($(#[$comment])* $written,)*
            $($($computes,)*)*
            $($($compares,)* $($branches,)*)*
        }

        impl Forms {
            #[cfg(test)]
            pub(crate) const ARITHMETIC: &[Arithmetic] = &[$(Arithmetic::$operation),*];
            #[cfg(test)]
            pub(crate) const COMPARISONS: &[Comparison] = &[$(Comparison::$comparison),*];

            pub(crate) fn of_arithmetic(operation: Arithmetic) -> Self {
                match operation {
                    $(Arithmetic::$operation => Self::new([$(Opcode::$computes),*]),)*
                }
            }

            pub(crate) fn of_comparison(comparison: Comparison, branches: bool) -> Self {
                match comparison {
                    $(Comparison::$comparison if branches => Self::new([$(Opcode::$branches),*]),)*
                    $(Comparison::$comparison => Self::new([$(Opcode::$compares),*]),)*
                }
            }
        }
    };
}

impl Forms {
    fn new([ints, int_word, floats, float_word]: [Opcode; 4]) -> Self {
        Self { on_ints: [ints, int_word], on_floats: [floats, float_word] }
    }
}

with_operators!(define_opcodes! {
    /// Runs the [`Instruction`](super::Instruction) at this place.
    General,
    /// `a = b`
    Move,
    /// `a = wide`, a word that never moves.
    Load,
    CheckAssigned,
    /// Takes `wide` of the fuel.
    Burn,
    /// `wide` is the address of the global.
    LoadGlobal,
    StoreGlobal,
    /// `a` is the value and `b` the cell.
    LoadCell,
    StoreCell,
    /// `b` is the index. It also runs a `LoadCell` of that, if one follows.
    LoadCapture,
    NewCell,
    Jump,
    /// Jumps if the truth of `a` is `small`. Counts in `wide`: see `Packed::branch_counts`.
    Branch,
    /// Counts in `wide`: see `Packed::repeat_counts`.
    Repeat,
    /// Sets `small` when it returns a tuple.
    Return,
    /// The same, and it tells the call before it to replace the frame.
    TailReturn,

    /// These evaluate the `small` cases that `wide` points to, whatever their recipes. The operands
    /// are those of the [`Instruction`](super::Instruction), or `b` and `c`, or `c` registers from `b` on.
    Evaluate,
    EvaluatePair,
    EvaluateRange,
    /// Try the calculations of such a list on `b`, and on `c` or the constant at that index. Other cases may come after it.
    Calculate,
    CalculateConstant,
    /// A division that also runs the next two instructions, with which it is `b - b / c * c`.
    FusedRemainderInts,
    FusedRemainderIntWord,
    /// Of the object `b`, with the shape in `wide` and the inline slot in `small`.
    LoadField,
    StoreField,
    /// The same two, if the field is not null.
    LoadPresentField,
    StorePresentField,
    /// Of the object `b` if that is the first cached value of the case in `wide`, from the inline slot in
    /// `small` or with `c` set the overflow's slot `c - 1`, if it is not null.
    LoadLastingField,
    /// `StoreField` that adds the field, with the next shape in the high half of `wide`.
    AddField,
    /// `b[c]`.
    LoadElement,
    LoadElementWord,
    /// The same, if that is a small integer.
    LoadIntElement,
    LoadIntElementWord,
    /// `b[c] = wide`, a register.
    StoreElement,
    /// The same, if `b` has the shape in the high half of `wide` and the value is not null.
    StoreElementByShape,
    /// `LoadElement` and `StoreElement` for a key in the sparse table, or with `small` among the dense elements too.
    /// What it loads must have none of the bits in `wide`, so with 1 it must be a small integer.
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
    /// `StorePresentField` for such a list.
    StorePresentFields,
    /// Follows the chains of such a list from `b`. Other cases may come after it.
    LoadChains,
    /// `CallFunction` for such a list.
    CallFunctions,
    /// `CallCode` for such a list.
    CallCodes,
    /// Calls any function `b`, with the `c` registers after it.
    CallIndirect,
    /// These stand for a builtin, if `b` is that function: see `CallFunction`. One makes a plain
    /// object. The other says whether the register after `b` has one of the kinds in `c`.
    CallNewObject,
    CallIs,
    /// Whether `b` has one of the kinds in `c`. The second takes the branch that follows if it has.
    Is,
    BranchIs,
    /// The value at index `c` of the list `b`.
    Pick,
    /// A plain object, for the allocation site of the case in `wide`.
    NewObject,
    /// Of the object `b`, if it has the shape in `wide`.
    Border,
    StringLength,
    /// The one of `Wrapping::QUICK` at the index `small`, on small integers.
    WrappingInts,
    WrappingIntWord,
    /// The same on integers of 64 bits. One may have to be small: see `Packed::small_operands`.
    WrappingInt64s,
    WrappingInt64Word,
    /// `a = b`, if `b` and `c` are small integers.
    MoveInt,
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
});
