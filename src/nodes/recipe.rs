//! A specialization as data: the steps that the interpreter runs and the compiler translates.
//!
//! [`super::Steps`] makes a recipe and guarantees that:
//!
//! - a step's inputs have the kinds that it needs, by an earlier guard or by construction;
//! - no step can decline after one that changes something, so a recipe that declines, or a
//!   compiled guard that fails, leaves nothing to undo;
//! - a step that runs guest code is the last, and gives the result.

use smallvec::SmallVec;

use super::{Native, Reentrant};
use crate::heap::{Arithmetic, CodeRef, Comparison, Kinds, ShapeId, Slot, Word};
use crate::world::Retry;

/// A value in a recipe: the operands come first, then the name if there is one, then the steps.
pub(crate) type Temp = u32;

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// How many operands there are, the name included.
    pub(crate) inputs: u32,
    pub(crate) steps: Vec<Step>,
    pub(crate) result: Temp,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Immediate(Word),
    /// A value that the miss saw, kept by the node's cache.
    Cached(usize),
    /// Declines unless the test comes out as given.
    Guard(Test, [Temp; 2], bool),
    /// Whether the test comes out as given.
    Test(Test, [Temp; 2], bool),
    /// Declines if the result is not a small integer.
    Int(Arithmetic, [Temp; 2]),
    Float(Arithmetic, [Temp; 2]),
    FloatConstant(f64),
    IntToFloat(Temp),
    NewObject(ShapeId),
    Field(Temp, Slot),
    /// Object, value.
    SetField([Temp; 2], Slot),
    /// Object, value; from the first shape to the second.
    AddField([Temp; 2], u8, [ShapeId; 2]),
    /// Object, integer. Gives the hole if there is no such element.
    Element([Temp; 2]),
    /// Object, integer, value.
    SetElement([Temp; 3]),
    /// Object, string. Gives the hole if there is no such property.
    Property([Temp; 2]),
    /// Object, string, value.
    SetProperty([Temp; 3]),
    StringsEqual([Temp; 2]),
    ClassOf(Temp),
    /// Whether the compiler knows the value. True in the interpreter.
    IsConstant(Temp),
    Native(Native, SmallVec<[Temp; 4]>),
    Reenter(Reentrant, SmallVec<[Temp; 4]>),
    /// The function, then the arguments. With code, which a guard has checked, it is direct.
    Call(Option<CodeRef>, SmallVec<[Temp; 4]>),
}

/// A question about one or two values. A test of one value has it as both inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Kinds(Kinds),
    Truthy,
    Same,
    /// Of two small integers.
    Ints(Comparison),
    /// Of two floats.
    Floats(Comparison),
    /// Any value is an object of this shape.
    Shape(ShapeId),
    /// An object has room for this inline slot.
    Room(u8),
    /// Any value is a function with this code.
    Code(CodeRef),
    /// A function has this many parameters.
    Parameters(u32),
}

impl Test {
    #[inline(always)]
    pub(crate) fn holds(self, a: Word, b: Word) -> bool {
        match self {
            Self::Kinds(kinds) => kinds.intersects(a.kinds()),
            Self::Truthy => a.is_truthy(),
            Self::Same => a == b,
            Self::Ints(comparison) => comparison.holds(a.bits() as i64, b.bits() as i64),
            Self::Floats(comparison) => comparison.holds(a.as_float(), b.as_float()),
            Self::Shape(shape) => a.as_object_of(shape).is_some(),
            Self::Room(slot) => a.as_object().is_some_and(|object| slot < object.room()),
            Self::Code(code) => a.as_function().is_some_and(|function| function.code() == code),
            Self::Parameters(count) => {
                a.as_function().is_some_and(|it| it.code().callee().parameters == count)
            }
        }
    }

    /// The kinds that the first input can have if the test comes out as `outcome`.
    pub(crate) fn implied_kinds(self, outcome: bool) -> Kinds {
        match (self, outcome) {
            (Self::Kinds(kinds), true) => kinds,
            (Self::Kinds(kinds), false) => Kinds::ALL - kinds,
            (Self::Truthy, true) => Kinds::ALL - Kinds::NULL,
            (Self::Truthy, false) => Kinds::NULL | Kinds::BOOL,
            (Self::Shape(_), true) => Kinds::OBJECT,
            (Self::Code(_), true) => Kinds::FUNCTION,
            _ => Kinds::ALL,
        }
    }
}

macro_rules! inputs_of {
    ($step:expr, $one:ident $(, $mutable:tt)?) => {
        match $step {
            Step::Immediate(_) | Step::Cached(_) | Step::FloatConstant(_) | Step::NewObject(_) => {
                &$($mutable)? []
            }
            Step::IntToFloat(input) | Step::Field(input, _) | Step::ClassOf(input) | Step::IsConstant(input) => {
                std::slice::$one(input)
            }
            Step::Guard(_, inputs, _)
            | Step::Test(_, inputs, _)
            | Step::Int(_, inputs)
            | Step::Float(_, inputs)
            | Step::SetField(inputs, _)
            | Step::AddField(inputs, ..)
            | Step::Element(inputs)
            | Step::Property(inputs)
            | Step::StringsEqual(inputs) => inputs,
            Step::SetElement(inputs) | Step::SetProperty(inputs) => inputs,
            Step::Native(_, inputs) | Step::Reenter(_, inputs) | Step::Call(_, inputs) => inputs,
        }
    };
}

impl Step {
    pub(super) fn can_decline(&self) -> bool {
        matches!(self, Self::Guard(..) | Self::Int(..))
    }

    pub(super) fn runs_guest_code(&self) -> bool {
        matches!(self, Self::Reenter(..) | Self::Call(..))
    }

    /// Whether nobody could tell if it ran twice.
    pub(super) fn is_repeatable(&self) -> bool {
        match self {
            Self::Native(native, _) => native.concatenates,
            _ => !self.writes() && !self.runs_guest_code(),
        }
    }

    pub(crate) fn writes(&self) -> bool {
        match self {
            Self::SetField(..)
            | Self::AddField(..)
            | Self::SetElement(_)
            | Self::SetProperty(_) => true,
            Self::Native(native, _) => native.writes,
            _ => false,
        }
    }

    pub(crate) fn inputs(&self) -> &[Temp] {
        inputs_of!(self, from_ref)
    }

    pub(super) fn inputs_mut(&mut self) -> &mut [Temp] {
        inputs_of!(self, from_mut, mut)
    }

    /// The kinds that the step's own value can have.
    pub(super) fn result_kinds(&self) -> Kinds {
        match self {
            Self::Immediate(word) => word.kinds(),
            Self::Test(..) | Self::StringsEqual(_) | Self::IsConstant(_) => Kinds::BOOL,
            Self::Int(..) => Kinds::INT,
            Self::Float(..) | Self::FloatConstant(_) | Self::IntToFloat(_) => Kinds::FLOAT,
            Self::NewObject(_) => Kinds::OBJECT,
            Self::ClassOf(_) => Kinds::OBJECT | Kinds::NULL,
            Self::Element(_) | Self::Property(_) => Kinds::ANY | Kinds::HOLE,
            Self::Native(native, _) => native.result,
            _ => Kinds::ANY,
        }
    }
}

impl Recipe {
    /// The step that gives this temp, unless it is an input.
    pub(crate) fn step(&self, temp: Temp) -> Option<&Step> {
        self.steps.get(temp.checked_sub(self.inputs)? as usize)
    }

    /// Whether the steps before `index` have had no effect, so that the case can start again there.
    pub(crate) fn can_restart_at(&self, index: usize) -> bool {
        self.steps[..index].iter().all(Step::is_repeatable)
    }

    /// What follows if the heap limit refuses the step at `index`.
    pub(crate) fn retry_at(&self, index: usize) -> Retry {
        match &self.steps[index] {
            Step::Native(native, _) => native.retry,
            _ if self.can_restart_at(index) => Retry::AfterCollection,
            _ => Retry::Never,
        }
    }

    /// The code that the recipe calls directly, if it does.
    pub(crate) fn direct_callee(&self) -> Option<CodeRef> {
        match self.steps.last()? {
            Step::Call(code, _) => *code,
            _ => None,
        }
    }
}
