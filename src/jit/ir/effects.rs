//! The one table that describes every kind of node, and the questions that passes ask of it.

#![deny(clippy::wildcard_enum_match_arm)]

use super::Destination;
use super::{AliasClass, Condition, ExitKind, Field, Helper, Literal, Op, Reason};
use crate::heap::{CellRef, Kinds, ShapeId};
use crate::nodes::Retains;

/// How a value is held, in a register or a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Representation {
    /// A word, which stack maps list if it can be a pointer.
    Tagged,
    /// The 64 bits of a float, which the collector never sees.
    Float,
    /// The same for an integer.
    Int64,
}

struct Description {
    output: Output,
    inputs: Representation,
    role: Role,
    /// The memory that it reads and that others can change.
    reads: Option<AliasClass>,
    writes: Writes,
    state: State,
    retains: Retains,
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    None,
    Tagged(Kinds),
    Float,
    Int64,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It is in no block.
    Unscheduled,
    /// With the same inputs and the same memory to read, it gives the same value.
    Function,
    /// Each one gives a value of its own, and can go if nothing uses that.
    Fresh,
    /// It stays even if nothing uses its value.
    Effect,
    Terminator,
}

#[derive(Clone, Copy, PartialEq)]
enum Writes {
    Nothing,
    Class(AliasClass),
    /// An object's shape, from the first to the second.
    Shape(ShapeId, ShapeId),
    /// Any object's elements, and the vectors that hold them.
    Elements,
    /// Any object, but no global, function or captured variable.
    Objects,
    /// It runs guest code.
    Anything,
}

/// What a node has a frame state for.
#[derive(Clone, Copy, PartialEq)]
enum State {
    None,
    Exit(ExitKind),
    /// It may have one, for guards that a pass puts in its place.
    ForGuards,
}

impl Description {
    fn new(role: Role, output: Output) -> Self {
        Self {
            output,
            inputs: Representation::Tagged,
            role,
            reads: None,
            writes: Writes::Nothing,
            state: State::None,
            retains: Retains::Nothing,
        }
    }

    fn store(writes: Writes) -> Self {
        Self { writes, ..Self::new(Role::Effect, Output::None) }
    }

    fn load(class: AliasClass, kinds: Kinds) -> Self {
        Self { reads: Some(class), ..Self::new(Role::Function, Output::Tagged(kinds)) }
    }

    fn guest_call() -> Self {
        Self { output: Output::Tagged(Kinds::ANY), ..Self::store(Writes::Anything) }
            .leaving(ExitKind::Call)
    }

    fn of_floats(self) -> Self {
        Self { inputs: Representation::Float, ..self }
    }

    fn of_int64s(self) -> Self {
        Self { inputs: Representation::Int64, ..self }
    }

    #[inline(always)]
    fn asking(self, condition: Condition) -> Self {
        let check = condition.check.describe();
        Self { inputs: check.inputs, reads: check.reads, retains: check.retains, ..self }
    }

    fn leaving(self, exit: ExitKind) -> Self {
        Self { state: State::Exit(exit), ..self }
    }

    fn retaining(self, retains: Retains) -> Self {
        Self { retains, ..self }
    }
}

impl Destination {
    fn retains(self) -> Retains {
        match self {
            Self::Target(target) => Retains::Code(target),
            Self::Function | Self::Application => Retains::Nothing,
        }
    }
}

impl Op {
    /// Inlined, so that each question below computes only its own column.
    #[inline(always)]
    fn describe(self) -> Description {
        use Description as D;
        use Output::{Float, Int64, Tagged};
        use Role::{Effect, Fresh, Function, Terminator, Unscheduled};
        let cell = |role, header| {
            let shape = CellRef::header_shape(header);
            D::new(role, Tagged(Kinds::of_shape(shape))).retaining(Retains::Shape(shape))
        };
        let marker = |role| D { state: State::ForGuards, ..D::new(role, Output::None) };
        let check = |exit| D::new(Effect, Output::None).leaving(exit);
        match self {
            Self::Constant(Literal::Immediate(word)) => D::new(Unscheduled, Tagged(word.kinds())),
            Self::Constant(Literal::Cell(_)) => D::new(Unscheduled, Tagged(Kinds::POINTERS)),
            Self::FloatConstant(_) => D::new(Unscheduled, Float),
            Self::Int64Constant(_) => D::new(Unscheduled, Int64),
            Self::Virtual(header) => cell(Unscheduled, header),
            Self::VirtualText => D::new(Unscheduled, Tagged(Kinds::STRING)),
            Self::Deferred(_) => D::new(Unscheduled, Tagged(Kinds::INT64)),
            Self::Parameter(_) | Self::Phi => D::new(Fresh, Tagged(Kinds::ALL)),
            Self::FloatPhi => D::new(Fresh, Float).of_floats(),

            Self::Int64Phi => D::new(Fresh, Int64).of_int64s(),
            Self::Guard(condition, reason) => check(ExitKind::Guard(reason)).asking(condition),
            Self::Test(condition) => D::new(Function, Tagged(Kinds::BOOL)).asking(condition),
            Self::Select(check) => {
                D::new(Function, Tagged(Kinds::ALL)).asking(Condition::new(check, true))
            }
            Self::Int(_)
            | Self::ShiftRight(_)
            | Self::Bits(_)
            | Self::StringLength
            | Self::StringByte
            | Self::Count => D::new(Function, Tagged(Kinds::INT)),
            Self::CheckedInt(_, reason) => {
                D::new(Function, Tagged(Kinds::INT)).leaving(ExitKind::Guard(reason))
            }
            Self::Float(_)
            | Self::Exact(_)
            | Self::SubtractProduct
            | Self::FloatUnary(_)
            | Self::FloatCall(_) => D::new(Function, Float).of_floats(),
            Self::FloatToInt64 => D::new(Function, Int64).of_floats(),
            Self::Wrapping(_)
            | Self::AndNot
            | Self::RotateLeft(_)
            | Self::RotateLowHalf
            | Self::SignExtend(_)
            | Self::KeyHash => D::new(Function, Int64).of_int64s(),
            Self::BoxInt64 => D::new(Function, Tagged(Kinds::INT64)).of_int64s(),
            Self::Truncate => D::new(Function, Tagged(Kinds::INT)).of_int64s(),
            Self::Address => D::new(Fresh, Int64),
            Self::ShortPart => D::new(Fresh, Tagged(Kinds::STRING)),
            Self::UnboxInt64 | Self::StringInt(_) | Self::KeyWord(_) | Self::TextHash(_) => {
                D::new(Function, Int64)
            }
            Self::FlatString => D::new(Fresh, Tagged(Kinds::STRING | Kinds::HOLE)),
            Self::CheckedFlatString(reason) => {
                D::new(Function, Tagged(Kinds::STRING)).leaving(ExitKind::Guard(reason))
            }
            Self::Pick(_) | Self::PickAt => D::new(Function, Tagged(Kinds::ANY)),
            Self::IntToFloat | Self::PowerOfTwo | Self::NumberToFloat | Self::Unbox => {
                D::new(Function, Float)
            }
            Self::Int64ToFloat => D::new(Function, Float).of_int64s(),
            Self::Box => D::new(Function, Tagged(Kinds::FLOAT)).of_floats(),
            Self::Number => D::new(Function, Tagged(Kinds::ALL)),

            Self::Allocate(header) => cell(Fresh, header),
            Self::Garbage => D::new(Effect, Tagged(Kinds::FLOAT)),
            Self::Load(field) if field.is_immutable() => D::new(Function, Tagged(field.kinds())),
            Self::Load(field) => D::load(AliasClass::Field(field), field.kinds()),
            Self::Store(field) => D::store(Writes::Class(AliasClass::Field(field))),
            Self::LoadElement => D::load(AliasClass::Element, Kinds::ANY | Kinds::HOLE),
            Self::StoreElement => D::store(Writes::Class(AliasClass::Element)),
            Self::Elementwise(_) => {
                D { output: Tagged(Kinds::INT), ..D::store(Writes::Class(AliasClass::Element)) }
            }
            Self::Border(_) => D::load(AliasClass::Element, Kinds::INT),
            Self::Probe => D::load(AliasClass::SparseKeys, Kinds::INT),
            Self::KeyAt(_) | Self::ValueAt(_) => D::new(Fresh, Tagged(Kinds::ANY)),
            Self::LookUp(_) => D::new(Fresh, Tagged(Kinds::ANY | Kinds::HOLE)),
            Self::Overwrite(_) => D { output: Tagged(Kinds::BOOL), ..D::store(Writes::Objects) },
            Self::BeforeStore | Self::BeforeConcatenation => marker(Effect),
            Self::Transition(from, to) => {
                D::store(Writes::Shape(from, to)).retaining(Retains::Shape(to))
            }
            Self::LoadGlobal(global) => D::load(AliasClass::Global(global), Kinds::ANY),
            Self::StoreGlobal(global) => D::store(Writes::Class(AliasClass::Global(global))),

            Self::Stamp => D::load(AliasClass::Stamp, Kinds::INT),
            Self::Host(read) => {
                let output = match read.result_kinds() {
                    Kinds::FLOAT => Float,
                    Kinds::INT | Kinds::INT64 => Int64,
                    kinds => Tagged(kinds),
                };
                D { reads: Some(AliasClass::Host(read)), ..D::new(Function, output).of_int64s() }
            }
            Self::HostTextsEqual => D::new(Fresh, Tagged(Kinds::BOOL)).of_int64s(),
            Self::Burn(_, reason) => check(ExitKind::Guard(reason)),
            Self::Helper(helper) => {
                let call = match helper {
                    Helper::SetElement(_) => D::store(Writes::Elements),
                    Helper::SetProperty(_) | Helper::SetEntry(_) | Helper::CountCall(_) => {
                        D::store(Writes::Objects)
                    }
                    Helper::Property(_) | Helper::Entry => {
                        D::new(Fresh, Tagged(Kinds::ANY | Kinds::HOLE))
                    }
                    Helper::Advance => {
                        D::new(Fresh, Tagged(Kinds::INT | Kinds::NULL | Kinds::HOLE))
                    }
                    Helper::LongStringsEqual(_) => D::new(Fresh, Tagged(Kinds::BOOL)),
                    Helper::ClassOf | Helper::AssignedClass => {
                        D::new(Fresh, Tagged(Kinds::OBJECT | Kinds::NULL))
                    }

                    Helper::HostText | Helper::CopyHostText => D::new(Fresh, Tagged(Kinds::STRING)),
                    Helper::IsConstant => D::new(Function, Tagged(Kinds::BOOL)),
                };
                let exit = helper.retry().map(ExitKind::Failure);
                D { state: exit.map_or(State::None, State::Exit), ..call }
            }
            Self::Native { writes, measures, result, retry, index: _ } => {
                let writes = match (writes, measures) {
                    (false, _) => Writes::Nothing,
                    (true, true) => Writes::Elements,
                    (true, false) => Writes::Objects,
                };
                D { writes, ..D::new(Effect, Tagged(result)) }.leaving(ExitKind::Failure(retry))
            }
            Self::Reenter(_) => D::guest_call(),
            Self::Call(destination, _) => D::guest_call().retaining(destination.retains()),
            Self::TailCall(destination) => D { role: Terminator, ..D::store(Writes::Anything) }
                .retaining(destination.retains()),
            Self::CheckDepth(_) => check(ExitKind::Guard(Reason::Depth)),
            Self::Poll => check(ExitKind::Poll),

            Self::Jump => marker(Terminator),
            Self::Branch(condition) => D::new(Terminator, Output::None).asking(condition),
            Self::Return => D::new(Terminator, Output::None),
            Self::Exit(reason) => D::new(Terminator, Output::None).leaving(ExitKind::Guard(reason)),
        }
    }

    /// `None` if it has no value.
    pub(in crate::jit) fn representation(self) -> Option<Representation> {
        match self.describe().output {
            Output::None => None,
            Output::Tagged(_) => Some(Representation::Tagged),
            Output::Float => Some(Representation::Float),
            Output::Int64 => Some(Representation::Int64),
        }
    }

    pub(in crate::jit) fn has_value(self) -> bool {
        self.representation().is_some()
    }

    /// Of an input that has this many after it.
    pub(in crate::jit) fn input_representation(self, further: usize) -> Representation {
        if matches!(self, Self::Select(_)) && further < 2 {
            Representation::Tagged
        } else if self == Self::Number && further == 0
            || matches!(self, Self::Elementwise(formula) if further < formula.invariants())
        {
            Representation::Float
        } else if matches!(self, Self::LookUp(_) | Self::Overwrite(_)) && further < 3
            || matches!(self, Self::TextHash(_)) && further < 2
        {
            Representation::Int64
        } else {
            self.describe().inputs
        }
    }

    pub(super) fn result_kinds(self) -> Kinds {
        match self.describe().output {
            Output::Tagged(kinds) => kinds,
            Output::None | Output::Float | Output::Int64 => Kinds::NONE,
        }
    }

    #[inline]
    pub(in crate::jit) fn is_scheduled(self) -> bool {
        self.describe().role != Role::Unscheduled
    }

    #[inline]
    pub(in crate::jit) fn is_terminator(self) -> bool {
        self.describe().role == Role::Terminator
    }

    /// Whether it can go if nothing uses its value. A guard that it has passed may be relied on.
    pub(in crate::jit) fn is_removable(self) -> bool {
        let Description { role, state, .. } = self.describe();
        !matches!(role, Role::Effect | Role::Terminator)
            && !matches!(state, State::Exit(ExitKind::Guard(_)))
    }

    /// Whether the same inputs always give the same value.
    pub(in crate::jit) fn is_pure(self) -> bool {
        let Description { role, reads, .. } = self.describe();
        role == Role::Function && reads.is_none()
    }

    /// How it can leave machine code, if it can.
    pub(in crate::jit) fn exit(self) -> Option<ExitKind> {
        match self.describe().state {
            State::Exit(exit) => Some(exit),
            State::None | State::ForGuards => None,
        }
    }

    pub(super) fn may_have_state(self) -> bool {
        self.describe().state != State::None
    }

    /// Whether it calls a Rust function that may fail.
    pub(in crate::jit) fn can_fail(self) -> bool {
        matches!(self.exit(), Some(ExitKind::Failure(_)))
    }

    /// Unless it is a tail call, such a node is a safepoint, and the code may be invalid when it returns.
    #[inline]
    pub(in crate::jit) fn runs_guest_code(self) -> bool {
        self.describe().writes == Writes::Anything
    }

    pub(in crate::jit) fn retains(self) -> Retains {
        self.describe().retains
    }

    /// The changing memory that a load or a condition reads.
    pub(in crate::jit) fn reads(self) -> Option<AliasClass> {
        self.describe().reads
    }

    #[inline]
    pub(in crate::jit) fn writes_memory(self) -> bool {
        self.describe().writes != Writes::Nothing
    }

    /// Whether it stores without asking the heap limit, which only a heap that is not full allows.
    pub(in crate::jit) fn stores_inline(self) -> bool {
        matches!(self.describe().writes, Writes::Class(_)) || matches!(self, Self::Overwrite(_))
    }

    pub(in crate::jit) fn changes(self, class: AliasClass) -> bool {
        use AliasClass::{Element, Function, Global, Shape, Shapes, SparseKeys};
        match self.describe().writes {
            Writes::Nothing => false,
            // A store to the allowance comes with each new key.
            Writes::Class(written) => {
                written == class
                    || (written, class) == (AliasClass::Field(Field::Allowance), SparseKeys)
            }
            Writes::Shape(from, to) if class == AliasClass::Classless => {
                from.is_classless() != to.is_classless()
            }
            Writes::Shape(from, to) => [from, to].into_iter().any(|shape| {
                class == Shape(shape) || matches!(class, Shapes(set) if set.contains(shape))
            }),
            Writes::Elements => matches!(
                class,
                Element
                    | SparseKeys
                    | AliasClass::Field(Field::Vector | Field::Sparse | Field::Allowance)
            ),
            Writes::Objects => {
                !matches!(class, Global(_) | Function(_) | AliasClass::Field(Field::Variable))
            }
            Writes::Anything => true,
        }
    }
}
