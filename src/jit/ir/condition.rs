//! What guards, tests and branches ask.

use super::{AliasClass, CellId, Representation};
use crate::heap::{Arithmetic, Kinds, ShapeId, ShapeSet};
use crate::nodes::{Retains, Test};

/// That `check` comes out as `outcome`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) struct Condition {
    pub(in crate::jit) check: Check,
    pub(in crate::jit) outcome: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Check {
    /// With an input for each value that it is about. Floats and 64-bit integers are unboxed.
    Test(Test),
    /// An index is within a capacity.
    InBounds,
    /// An index is within a vector. Only the last passes make this.
    InVector,
    /// The result of this on two integers is not small. A divisor is not zero.
    Overflows(Arithmetic),
    /// An integer is a multiple of `1 << n`.
    MultipleOfPower(u8),
    /// An unboxed float has no sign, and is below this power of two.
    UnsignedBelow(u16),
    StringsEqual,
    /// The host's text with this unboxed address and length is this constant.
    HostTextIs(CellId),
    /// Any value is a small integer, or a string of at most this many bytes.
    TextWithin(u32),
    /// Any value is an object with one of these shapes.
    Shapes(ShapeSet),
}

impl Condition {
    pub(in crate::jit) fn new(check: Check, outcome: bool) -> Self {
        Self { check, outcome }
    }

    pub(in crate::jit) fn test(test: Test, outcome: bool) -> Self {
        Self::new(Check::Test(test), outcome)
    }

    /// This condition if `holds`, and otherwise its opposite.
    pub(in crate::jit) fn when(self, holds: bool) -> Self {
        Self { outcome: self.outcome == holds, ..self }
    }

    /// The kinds that the first input can have if the condition holds.
    pub(in crate::jit) fn implied_kinds(self) -> Kinds {
        let CheckDescription { kinds_if_true, kinds_if_false, .. } = self.check.describe();
        if self.outcome { kinds_if_true } else { kinds_if_false }
    }

    /// Whether it holds for an object of this shape, if it is about shapes.
    pub(in crate::jit) fn holds_for_shape(self, shape: ShapeId) -> Option<bool> {
        match self.check {
            Check::Test(Test::Shape(wanted)) => Some((shape == wanted) == self.outcome),
            Check::Test(Test::Classless) => Some(shape.is_classless() == self.outcome),
            Check::Shapes(wanted) => Some(wanted.contains(shape) == self.outcome),
            _ => None,
        }
    }

    /// The memory that the answer depends on, if it can change.
    pub(in crate::jit) fn alias_class(self) -> Option<AliasClass> {
        self.check.describe().reads
    }
}

/// A check's part of its node's row in `effects`.
pub(super) struct CheckDescription {
    pub(super) inputs: Representation,
    pub(super) reads: Option<AliasClass>,
    pub(super) retains: Retains,
    /// What the first input can be, for each answer.
    kinds_if_true: Kinds,
    kinds_if_false: Kinds,
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Check {
    #[inline(always)]
    pub(super) fn describe(self) -> CheckDescription {
        let of_values = CheckDescription {
            inputs: Representation::Tagged,
            reads: None,
            retains: Retains::Nothing,
            kinds_if_true: Kinds::ALL,
            kinds_if_false: Kinds::ALL,
        };
        match self {
            Self::Test(test) => CheckDescription {
                inputs: if let Test::Floats(_) = test {
                    Representation::Float
                } else if let Test::Int64s(_) = test {
                    Representation::Int64
                } else {
                    Representation::Tagged
                },
                reads: read_by(test),
                retains: test.retains(),
                kinds_if_true: test.implied_kinds(true),
                kinds_if_false: test.implied_kinds(false),
            },
            Self::Shapes(shapes) => CheckDescription {
                reads: Some(AliasClass::Shapes(shapes)),
                retains: Retains::Shapes(shapes),
                kinds_if_true: Kinds::OBJECT,
                ..of_values
            },
            Self::UnsignedBelow(_) => {
                CheckDescription { inputs: Representation::Float, ..of_values }
            }
            Self::HostTextIs(text) => CheckDescription {
                inputs: Representation::Int64,
                reads: Some(AliasClass::HostText(text)),
                ..of_values
            },
            Self::InBounds
            | Self::InVector
            | Self::Overflows(_)
            | Self::MultipleOfPower(_)
            | Self::StringsEqual
            | Self::TextWithin(_) => of_values,
        }
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
#[inline]
fn read_by(test: Test) -> Option<AliasClass> {
    match test {
        Test::Shape(shape) => Some(AliasClass::Shape(shape)),
        Test::Classless => Some(AliasClass::Classless),
        Test::Code(_) | Test::Parameters(_) | Test::KeepsCaller => Some(AliasClass::Function(test)),
        // Defining a function changes its kind.
        Test::Kinds(kinds) => {
            let tells_apart =
                kinds.intersects(Kinds::FUNCTION) != kinds.intersects(Kinds::UNDEFINED_FUNCTION);
            tells_apart.then_some(AliasClass::Function(test))
        }
        Test::Truthy
        | Test::Same
        | Test::Ints(_)
        | Test::Int64s(_)
        | Test::Floats(_)
        | Test::View
        | Test::Room(_) => None,
    }
}
