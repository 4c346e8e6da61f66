//! What nodes do. `effects` describes each.

use super::{Check, Condition, Field, Formula, GlobalRef, Literal};
use crate::calls::{CallKind, Speculation};
use crate::heap::{
    Arithmetic, CodeRef, HostRead, KeyPlaces, Kinds, Math, PackedInt, ShapeId, Word, Wrapping,
};
use crate::nodes::Test;
use crate::world::Retry;

/// What [`Op::LookUp`] gives if the caches do not tell. It has the kind of the hole.
pub(in crate::jit) const NOT_CACHED: Word = Word::RESUME;
/// The tag of an [`Op::Number`] that has no word yet. It is a float, and fits in an instruction.
pub(in crate::jit) const UNBOXED: Word =
    Word::immediate_float(f64::from_bits(Word::FLOAT_BIAS.wrapping_neg())).unwrap();

/// The comments list the inputs. A node with a state can leave for the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Op {
    Constant(Literal),
    /// An unboxed float's bits.
    FloatConstant(u64),
    Int64Constant(i64),
    /// A cell with this header that exists only in frame states. Its words.
    Virtual(u64),
    /// A string that exists only in frame states. Its parts, which are not too long to join.
    VirtualText,
    /// An integer that exists only in frame states. Its operands from left to right, unboxed or not.
    Deferred(Wrapping),
    /// The function is number zero.
    Parameter(u16),
    Phi,
    FloatPhi,
    Int64Phi,

    /// Leaves unless the condition holds.
    Guard(Condition, Reason),
    /// Whether the condition holds.
    Test(Condition),
    /// The check's inputs, the value if it holds, and the value if not.
    Select(Check),
    /// Cannot overflow, but into bits that nothing demands, and has no zero divisor. The last passes may give a
    /// division a third input, its divisor's *reciprocal*: the greatest small integer divided by that.
    Int(Arithmetic),
    /// An addition, subtraction or multiplication that leaves if it overflows.
    CheckedInt(Arithmetic, Reason),
    /// A division by `1 << n` whose dividend is not negative, or is a multiple of that.
    ShiftRight(u8),
    /// On unboxed floats.
    Float(FloatOperator),
    /// The same, where guards see to it that no result is used which has been rounded.
    Exact(FloatOperator),
    /// `a - b * c` on unboxed floats, which is rounded only once.
    SubtractProduct,
    /// An unboxed float.
    FloatUnary(FloatUnary),
    /// One or two unboxed floats, for a Rust function that has no effect.
    FloatCall(FloatFunction),
    IntToFloat,
    /// Two to the power of a small integer, as an unboxed float.
    PowerOfTwo,
    /// An unboxed integer.
    Int64ToFloat,
    /// Gives any float, unless its input is a small integer or a float.
    NumberToFloat,
    /// An unboxed float, rounded toward zero. Gives the least unboxed integer if none is that.
    FloatToInt64,
    Box,
    Unbox,
    /// A *tag*, and an unboxed float. Gives the tag, or if that is [`UNBOXED`] the float. That has the tag's value if
    /// the tag is any other float, or a small integer.
    Number,
    /// A bitwise operation on two small integers.
    Bits(Wrapping),
    /// On unboxed integers, of which the operation takes the second.
    Wrapping(Wrapping),
    /// Unboxed integers. The bits of the second that the first lacks.
    AndNot,
    /// An unboxed integer.
    RotateLeft(u8),
    /// Unboxed integers. Rotates the low 32 bits of the first to the left, by the second, and clears the others.
    RotateLowHalf,
    /// An unboxed integer. Takes so many of its low bits, up to 32, as a signed integer.
    SignExtend(u8),
    BoxInt64,
    UnboxInt64,
    /// An unboxed integer. The small one with the same low 63 bits.
    Truncate,
    /// String.
    StringLength,
    /// String. Gives a flat one with the same bytes as `World::readable` does, or the hole. Any Rust function may make
    /// one for a slice, so this is asked anew each time.
    FlatString,
    /// The same, but it leaves if there is none, so its answer lasts. Moved before a loop, it copies no rope: the
    /// loop may never read it.
    CheckedFlatString(Reason),
    /// Flat string, index within it. As for an element, that may come as two terms, here and in the next.
    StringByte,
    /// Flat string, index within it of the integer's last byte. Unboxed. Even without a guard of the first
    /// byte, the load stays within the cell.
    StringInt(PackedInt),
    /// Flat string, start, length. The part is within it, short, and not empty.
    ShortPart,
    /// String. One of the two words of its key, unboxed. If it is not short, they are those of no key.
    KeyWord(u8),
    /// Cell. The bits of its word, unboxed, which a collection may change.
    Address,
    /// The two words of a key. Their hash, unboxed.
    KeyHash,
    /// String, and the words of its key. The same, which the string remembers. It may give the bare `HASH_MARK` for a long
    /// one, but with `true` only for a rope or a huge one.
    TextHash(bool),
    /// List.
    Count,
    /// List.
    Pick(u16),
    /// List, any small integer.
    PickAt,

    /// A cell with this header. Its other words.
    Allocate(u64),
    /// A small cell that nothing uses, which brings the next collection nearer.
    Garbage,
    /// Cell.
    Load(Field),
    /// Cell, value.
    Store(Field),
    /// Vector, index within its capacity. The last passes may give that as two terms, of which the second is constant.
    LoadElement,
    /// Vector, index within its capacity, value.
    StoreElement,
    /// The first and the last value of a loop's counter; a vector and an offset from the counter, for the element that
    /// a turn stores and for each that it loads; and the formula's invariants. It takes what turns it can, from the
    /// first on, and gives the counter's next value. It leaves those with a value that is no float which tags itself.
    Elementwise(Formula),
    /// Vector. Its border, where sequences start at this index.
    Border(u8),
    /// Object, cursor. With `true` that is likely to be in the dictionary.
    KeyAt(bool),
    ValueAt(bool),
    /// Sparse table, integer. The index of that key's value, which is the hole if it is absent.
    Probe,
    /// Object, the words of a key, and their hash. Gives its value, the hole if it is absent, or [`NOT_CACHED`].
    LookUp(KeyPlaces),
    /// Object, value, and the same three. Sets the key if a store is all that takes, and gives whether it has.
    Overwrite(KeyPlaces),
    /// Object. Comes before each store of an element, with a state if a guard may stand there.
    /// It has no code: hoisting removes it.
    BeforeStore,
    /// Comes just before a concatenation, if a guard may stand there. It has no code either.
    BeforeConcatenation,
    /// Object, which goes from the first shape to the second.
    Transition(ShapeId, ShapeId),
    LoadGlobal(GlobalRef),
    StoreGlobal(GlobalRef),
    /// The heap's stamp.
    Stamp,
    /// An unboxed address in the host's memory. A number comes unboxed too.
    Host(HostRead),
    /// The unboxed address and length of one text of the host's, and those of another.
    HostTextsEqual,
    /// Takes this much of the fuel, or leaves if there is less.
    Burn(u32, Reason),
    Helper(Helper),
    /// One of `Graph::natives`. Leaves if it fails.
    Native {
        index: u32,
        writes: bool,
        measures: bool,
        result: Kinds,
        retry: Retry,
    },
    /// One of `Graph::reentrants`.
    Reenter(u32),
    /// Function, arguments. With `true` it stands for the tail call of an inlined activation, whose callers
    /// are its state.
    Call(Destination, bool),
    /// The same inputs. It drops the frame and jumps.
    TailCall(Destination),
    /// Leaves unless the depth limit allows this many more activations, the code's own included.
    CheckDepth(u8),
    /// The safepoint of a prologue, a loop, a return, or the instruction after a Rust function.
    Poll,

    /// One that enters a loop has that place's state, for the guards that are hoisted there.
    Jump,
    Branch(Condition),
    Return,
    Exit(Reason),
}

/// What a call knows of its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Destination {
    /// This target, which gets exactly its parameters.
    Target(CodeRef),
    Function,
    /// Any function, and the one argument is the list of its arguments.
    Application,
}

/// Why machine code leaves for the interpreter, which runs the state's instruction again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::jit) enum Reason {
    /// The profile did not foresee this. The interpreter adds to it, and the code is thrown away.
    Unforeseen,
    /// A bet that is logged, so that it is not made again.
    Lost(Speculation),
    /// Only the interpreter raises errors. The code stays, unless the instruction's body has
    /// respecialized since it had this version.
    Raises(u32),
    /// The loop that the code was compiled for has ended. Nothing has gone wrong.
    LoopEnd,
    /// A call might exceed the depth limit. The interpreter finds out whether one does.
    Depth,
}

/// A function of the heap's, for a primitive that is too long to emit. It takes the step's inputs.
///
/// One with a [`Retry`] checks the limits itself, and leaves if it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Helper {
    SetElement(Retry),
    Property(Retry),
    SetProperty(Retry),
    Entry,
    SetEntry(Retry),
    LongStringsEqual(Retry),
    Advance,
    ClassOf,
    AssignedClass,
    /// Address, length, and the owner that keeps them valid. Escape analysis puts this off, and often does without it.
    HostText,
    /// Address and length. It stands where escape analysis has found them valid, and must stay there.
    CopyHostText,
    /// False, since it has not folded to true.
    IsConstant,
    /// Adds a call of the function to the call profile.
    CountCall(CallKind),
}

impl Helper {
    /// `None` if it cannot fail.
    pub(in crate::jit) fn retry(self) -> Option<Retry> {
        match self {
            Self::SetElement(retry)
            | Self::Property(retry)
            | Self::SetProperty(retry)
            | Self::SetEntry(retry)
            | Self::LongStringsEqual(retry) => Some(retry),
            Self::Entry
            | Self::Advance
            | Self::ClassOf
            | Self::AssignedClass
            | Self::HostText
            | Self::CopyHostText
            | Self::IsConstant
            | Self::CountCall(_) => None,
        }
    }
}

/// Why and how machine code can stop at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::jit) enum ExitKind {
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

impl ExitKind {
    /// Whether the collector can run, and so needs a stack map.
    pub(in crate::jit) fn is_safepoint(self) -> bool {
        matches!(self, Self::Poll | Self::Call)
    }
}

impl Op {
    pub(in crate::jit) fn condition(self) -> Option<Condition> {
        match self {
            Self::Guard(condition, _) | Self::Test(condition) | Self::Branch(condition) => {
                Some(condition)
            }
            _ => None,
        }
    }

    /// What its input must be, if it unboxes a number.
    pub(in crate::jit) fn unboxed_kinds(self) -> Option<Kinds> {
        match self {
            Self::Unbox => Some(Kinds::FLOAT),
            Self::NumberToFloat => Some(Kinds::FLOAT | Kinds::INT),
            Self::UnboxInt64 => Some(Kinds::INT64),
            _ => None,
        }
    }

    /// Whether it is a guard of just the kinds that `unboxing` takes.
    pub(in crate::jit) fn is_guard_for(self, unboxing: Self) -> bool {
        unboxing.unboxed_kinds().is_some_and(|kinds| self.is_guard_of(kinds))
    }

    pub(in crate::jit) fn is_guard_of(self, kinds: Kinds) -> bool {
        matches!(self, Self::Guard(it, _) if it == Condition::test(Test::Kinds(kinds), true))
    }

    /// The same guard, test or branch with another condition.
    pub(in crate::jit) fn with_condition(self, condition: Condition) -> Self {
        match self {
            Self::Guard(_, reason) => Self::Guard(condition, reason),
            Self::Branch(_) => Self::Branch(condition),
            _ => Self::Test(condition),
        }
    }
}

/// What processors can do to two floats in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum FloatOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The first if it is less, and otherwise the second.
    Least,
    /// The first if it is greater, and otherwise the second.
    Greatest,
}

impl FloatOperator {
    const ALL: [Self; 4] = [Self::Add, Self::Subtract, Self::Multiply, Self::Divide];

    /// `None` if a Rust function must compute it.
    pub(in crate::jit) fn of(operation: Arithmetic) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.meaning() == Some(operation))
    }

    /// `None` for those that stand for a branch.
    pub(in crate::jit) fn meaning(self) -> Option<Arithmetic> {
        Some(match self {
            Self::Add => Arithmetic::Add,
            Self::Subtract => Arithmetic::Subtract,
            Self::Multiply => Arithmetic::Multiply,
            Self::Divide => Arithmetic::Divide,
            Self::Least | Self::Greatest => return None,
        })
    }
}

/// What processors can do to one float with no call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum FloatUnary {
    Negate,
    Absolute,
    Floor,
    Ceiling,
    SquareRoot,
}

impl FloatUnary {
    const ALL: [Self; 5] =
        [Self::Negate, Self::Absolute, Self::Floor, Self::Ceiling, Self::SquareRoot];

    pub(in crate::jit) fn of(function: Math) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.meaning() == function)
    }

    pub(in crate::jit) fn rounds(self) -> bool {
        matches!(self, Self::Floor | Self::Ceiling)
    }

    pub(super) fn meaning(self) -> Math {
        match self {
            Self::Negate => Math::Negate,
            Self::Absolute => Math::Absolute,
            Self::Floor => Math::Floor,
            Self::Ceiling => Math::Ceiling,
            Self::SquareRoot => Math::SquareRoot,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum FloatFunction {
    Math(Math),
    Arithmetic(Arithmetic),
}
