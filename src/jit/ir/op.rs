//! What nodes do.

use super::{Condition, Field, Location, lasting};
use crate::arena::Pinned;
use crate::calls::{CallKind, Global, Speculation, Target};
use crate::heap::{Arithmetic, CellRef, Comparison, Kinds, ShapeId, Word};
use crate::world::Retry;

/// The comments list the inputs. A node with a state can leave for the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Op {
    Constant(Word),
    /// An unboxed float's bits.
    FloatConstant(u64),
    /// A cell with this header that exists only in frame states. Its words.
    Virtual(u64),
    /// A string that exists only in frame states. Its parts, which are not too long to join.
    VirtualText,
    /// The function is number zero.
    Parameter(u16),
    Phi,
    FloatPhi,

    /// Leaves unless the condition holds.
    Guard(Condition, Reason),
    /// Whether the condition holds.
    Test(Condition),
    /// Two integers, the value if they compare so, and the value if not.
    Select(Comparison),
    /// Cannot overflow, and has no zero divisor.
    Int(Arithmetic),
    /// An addition, subtraction or multiplication that leaves if it overflows.
    CheckedInt(Arithmetic, Reason),
    /// A division by `1 << n` whose dividend is not negative, or is a multiple of that.
    ShiftRight(u8),
    /// On unboxed floats.
    Float(Arithmetic),
    IntToFloat,
    Box,
    Unbox,

    /// A cell with this header. Its other words.
    Allocate(u64),
    /// Cell.
    Load(Field),
    /// Cell, value.
    Store(Field),
    /// Vector, index within its capacity.
    LoadElement,
    /// Vector, index within its capacity, value.
    StoreElement,
    /// Sparse table, integer. The index of that key's value, which is the hole if it is absent.
    Probe,
    /// Object. Comes before each store of an element, with a state if a guard may stand there.
    /// It has no code: hoisting removes it.
    BeforeStore,
    /// Comes just before a concatenation, if a guard may stand there. It has no code either.
    BeforeConcatenation,
    /// Object, which goes from the first shape to the second.
    Transition(ShapeId, ShapeId),
    LoadGlobal(Pinned<Global>),
    StoreGlobal(Pinned<Global>),

    Helper(Helper),
    /// One of `Graph::natives`. Leaves if it fails.
    Native {
        index: u32,
        writes: bool,
    },
    /// One of `Graph::reentrants`.
    Reenter(u32),
    /// Function, arguments.
    Call(Pinned<Target>),
    CallIndirect,
    /// Leaves unless the depth limit has room for this many activations, the code's own included.
    CheckDepth(u8),
    /// The safepoint of a prologue, a loop, a return, or the instruction after a Rust function.
    Poll,

    /// One that enters a loop has that place's state, for the guards that are hoisted there.
    Jump,
    Branch(Condition),
    Return,
    Exit(Reason),
}

/// Why machine code leaves for the interpreter, which runs the state's instruction again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    LongStringsEqual(Retry),
    ClassOf,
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
            | Self::LongStringsEqual(retry) => Some(retry),
            Self::ClassOf | Self::IsConstant | Self::CountCall(_) => None,
        }
    }
}

impl Op {
    /// Whether it calls a Rust function that may fail.
    pub(in crate::jit) fn can_fail(self) -> bool {
        match self {
            Self::Helper(helper) => helper.retry().is_some(),
            _ => matches!(self, Self::Native { .. }),
        }
    }
    pub(super) fn result_kinds(self) -> Kinds {
        match self {
            Self::Constant(word) => lasting(word.kinds()),
            Self::Test(_) | Self::Helper(Helper::IsConstant | Helper::LongStringsEqual(_)) => {
                Kinds::BOOL
            }
            Self::Int(_)
            | Self::CheckedInt(..)
            | Self::ShiftRight(_)
            | Self::Probe
            | Self::Load(Field::Capacity | Field::Allowance) => Kinds::INT,
            Self::Box => Kinds::FLOAT,
            Self::Allocate(header) | Self::Virtual(header) => {
                Kinds::of_shape(CellRef::header_shape(header))
            }
            Self::Load(
                Field::Vector | Field::OverflowVector | Field::Sparse | Field::Capture(_),
            ) => Kinds::INTERNAL,
            Self::LoadElement | Self::Helper(Helper::Property(_)) => Kinds::ANY | Kinds::HOLE,
            Self::Helper(Helper::ClassOf) => Kinds::OBJECT | Kinds::NULL,
            Self::Phi | Self::Parameter(_) => Kinds::ALL,
            _ if self.is_unboxed() || !self.has_value() => Kinds::NONE,
            _ => Kinds::ANY,
        }
    }

    pub(in crate::jit) fn is_scheduled(self) -> bool {
        !matches!(
            self,
            Self::Constant(_) | Self::FloatConstant(_) | Self::Virtual(_) | Self::VirtualText
        )
    }

    pub(in crate::jit) fn is_unboxed(self) -> bool {
        matches!(
            self,
            Self::FloatConstant(_)
                | Self::FloatPhi
                | Self::Float(_)
                | Self::IntToFloat
                | Self::Unbox
        )
    }

    pub(in crate::jit) fn is_terminator(self) -> bool {
        matches!(self, Self::Jump | Self::Branch(_) | Self::Return | Self::Exit(_))
    }

    fn is_store(self) -> bool {
        matches!(
            self,
            Self::Store(_)
                | Self::StoreElement
                | Self::Transition(..)
                | Self::StoreGlobal(_)
                | Self::Helper(
                    Helper::SetElement(_) | Helper::SetProperty(_) | Helper::CountCall(_)
                )
        )
    }

    pub(in crate::jit) fn has_value(self) -> bool {
        !(self.is_store()
            || self.is_terminator()
            || matches!(
                self,
                Self::Guard(..)
                    | Self::Poll
                    | Self::CheckDepth(_)
                    | Self::BeforeStore
                    | Self::BeforeConcatenation
            ))
    }

    /// Whether it can go if nothing uses its value.
    pub(in crate::jit) fn is_removable(self) -> bool {
        self.has_value()
            && !self.runs_guest_code()
            && !matches!(self, Self::CheckedInt(..) | Self::Native { .. })
    }

    /// Whether the same inputs always give the same value.
    pub(in crate::jit) fn is_pure(self) -> bool {
        match self {
            Self::Int(_) | Self::CheckedInt(..) | Self::ShiftRight(_) => true,
            Self::Float(_) | Self::IntToFloat | Self::Box | Self::Unbox => true,
            Self::Helper(helper) => matches!(helper, Helper::ClassOf | Helper::IsConstant),
            Self::Load(field) => field.is_immutable(),
            Self::Test(condition) => condition.location().is_none(),
            _ => false,
        }
    }

    /// Such a node is a safepoint, and the code may be invalid when it returns.
    pub(in crate::jit) fn runs_guest_code(self) -> bool {
        matches!(self, Self::Call(_) | Self::CallIndirect | Self::Reenter(_))
    }

    pub(in crate::jit) fn condition(self) -> Option<Condition> {
        match self {
            Self::Guard(condition, _) | Self::Test(condition) | Self::Branch(condition) => {
                Some(condition)
            }
            _ => None,
        }
    }

    /// The same guard, test or branch with another condition.
    pub(in crate::jit) fn with_condition(self, condition: Condition) -> Self {
        match self {
            Self::Guard(_, reason) => Self::Guard(condition, reason),
            Self::Branch(_) => Self::Branch(condition),
            _ => Self::Test(condition),
        }
    }

    /// The changing memory that a load or a condition reads.
    pub(in crate::jit) fn reads(self) -> Option<Location> {
        match self {
            Self::Load(field) if !field.is_immutable() => Some(Location::Field(field)),
            Self::LoadElement => Some(Location::Element),
            Self::Probe => Some(Location::SparseKeys),
            Self::LoadGlobal(global) => Some(Location::Global(global)),
            _ => self.condition()?.location(),
        }
    }

    pub(in crate::jit) fn writes_memory(self) -> bool {
        self.is_store()
            || self.runs_guest_code()
            || matches!(self, Self::Native { writes: true, .. })
    }

    pub(in crate::jit) fn changes(self, location: Location) -> bool {
        match (self, location) {
            (Self::Store(Field::Allowance), Location::SparseKeys) => true,
            (Self::Store(stored), _) => location == Location::Field(stored),
            (Self::StoreElement, _) => location == Location::Element,
            (Self::StoreGlobal(stored), _) => location == Location::Global(stored),
            (Self::Transition(from, to), Location::Shapes(set)) => {
                set.contains(from) || set.contains(to)
            }
            (Self::Transition(from, to), _) => [from, to].map(Location::Shape).contains(&location),
            (Self::Helper(Helper::SetElement(_)), _) => {
                matches!(
                    location,
                    Location::Element
                        | Location::SparseKeys
                        | Location::Field(Field::Vector | Field::Sparse | Field::Allowance)
                )
            }
            (_, Location::Global(_) | Location::Function(_) | Location::Field(Field::Variable)) => {
                self.runs_guest_code()
            }
            _ => self.writes_memory(),
        }
    }
}
