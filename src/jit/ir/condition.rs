//! What guards, tests and branches ask.

use super::Location;
use crate::heap::{Arithmetic, Kinds, ShapeId, ShapeSet};
use crate::nodes::Test;

/// The product of two such integers is small, and a mask for one's tagged form fits an immediate.
pub(in crate::jit) const MAX_NARROW: i32 = (1 << 30) - 1;

/// That `check` comes out as `outcome`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) struct Condition {
    pub(in crate::jit) check: Check,
    pub(in crate::jit) outcome: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Check {
    /// With an input for each value that it is about. Floats are unboxed.
    Test(Test),
    /// An index is within a capacity.
    InBounds,
    /// The result of this on two integers is not small. A divisor is not zero.
    Overflows(Arithmetic),
    /// An integer is a multiple of `1 << n`.
    MultipleOfPower(u8),
    /// Any value is an integer from zero to [`MAX_NARROW`].
    Narrow,
    StringsEqual,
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
        match self.check {
            Check::Test(test) => test.implied_kinds(self.outcome),
            Check::Shapes(_) if self.outcome => Kinds::OBJECT,
            Check::Narrow if self.outcome => Kinds::INT,
            _ => Kinds::ALL,
        }
    }

    /// Whether it holds for an object of this shape, if it is about shapes.
    pub(in crate::jit) fn holds_for_shape(self, shape: ShapeId) -> Option<bool> {
        match self.check {
            Check::Test(Test::Shape(wanted)) => Some((shape == wanted) == self.outcome),
            Check::Shapes(wanted) => Some(wanted.contains(shape) == self.outcome),
            _ => None,
        }
    }

    /// The memory that the answer depends on, if it can change.
    pub(in crate::jit) fn location(self) -> Option<Location> {
        match self.check {
            Check::Test(Test::Shape(shape)) => Some(Location::Shape(shape)),
            Check::Shapes(shapes) => Some(Location::Shapes(shapes)),
            Check::Test(test @ (Test::Code(_) | Test::Parameters(_))) => {
                Some(Location::Function(test))
            }
            Check::Test(test @ Test::Kinds(kinds))
                if kinds.intersects(Kinds::FUNCTION)
                    != kinds.intersects(Kinds::UNDEFINED_FUNCTION) =>
            {
                Some(Location::Function(test))
            }
            _ => None,
        }
    }
}
