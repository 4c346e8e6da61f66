//! What guards ask of values.

#![deny(clippy::wildcard_enum_match_arm)]

use crate::heap::{CodeRef, Comparison, Kinds, ShapeId, ShapeSet, Tracer, Word};

/// A question about one or two values. A test of one value has it as both inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Kinds(Kinds),
    Truthy,
    Same,
    /// Of two small integers.
    Ints(Comparison),
    /// Of two integers that fit 64 bits.
    Int64s(Comparison),
    /// Of two floats.
    Floats(Comparison),
    /// Any value is an object of this shape.
    Shape(ShapeId),
    /// Any value is an object that has never had a class.
    Classless,
    /// An object has room for this inline slot.
    Room(u8),
    /// Any value is a function with this code.
    Code(CodeRef),
    /// A function has this many parameters.
    Parameters(u32),
    /// A tail call of a function keeps its caller.
    KeepsCaller,
    /// Any value is a view.
    View,
}

impl Test {
    #[inline(always)]
    pub(crate) fn holds(self, a: Word, b: Word) -> bool {
        match self {
            Self::Kinds(kinds) => kinds.intersects(a.kinds()),
            Self::Truthy => a.is_truthy(),
            Self::Same => a == b,
            Self::View => a.as_view().is_some(),
            Self::Ints(comparison) => comparison.holds(a.bits() as i64, b.bits() as i64),
            Self::Int64s(comparison) => comparison.holds(a.as_int64(), b.as_int64()),
            Self::KeepsCaller => a.as_function().is_some_and(|it| it.code().callee().keeps_caller),
            Self::Floats(comparison) => comparison.holds(a.as_float(), b.as_float()),
            Self::Shape(shape) => a.as_object_of(shape).is_some(),
            Self::Classless => a.as_object().is_some_and(|object| object.shape().is_classless()),
            Self::Room(slot) => a.as_object().is_some_and(|object| slot < object.room()),
            Self::Code(code) => a.as_function().is_some_and(|function| function.code() == code),
            Self::Parameters(count) => {
                a.as_function().is_some_and(|it| it.code().callee().parameters == count)
            }
        }
    }

    /// The kinds that the first input can have if the test comes out as `outcome`.
    pub(crate) fn implied_kinds(self, outcome: bool) -> Kinds {
        let (if_true, if_false) = match self {
            Self::Kinds(kinds) => (kinds, Kinds::ALL - kinds),
            Self::Truthy => (Kinds::ALL - Kinds::NULL, Kinds::NULL | Kinds::BOOL),
            Self::Shape(_) | Self::Classless => (Kinds::OBJECT, Kinds::ALL),
            Self::Code(_) => (Kinds::FUNCTION, Kinds::ALL),
            Self::View => (Kinds::FOREIGN, Kinds::ALL),
            Self::Same
            | Self::Ints(_)
            | Self::Int64s(_)
            | Self::KeepsCaller
            | Self::Floats(_)
            | Self::Room(_)
            | Self::Parameters(_) => (Kinds::ALL, Kinds::ALL),
        };
        if outcome { if_true } else { if_false }
    }

    pub(crate) fn retains(self) -> Retains {
        match self {
            Self::Shape(shape) => Retains::Shape(shape),
            Self::Code(code) => Retains::Code(code),
            Self::Kinds(_)
            | Self::Truthy
            | Self::Same
            | Self::Ints(_)
            | Self::Int64s(_)
            | Self::KeepsCaller
            | Self::Floats(_)
            | Self::Room(_)
            | Self::Classless
            | Self::View
            | Self::Parameters(_) => Retains::Nothing,
        }
    }
}

/// What a step or a piece of machine code names, so that the collector must keep it alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Retains {
    Nothing,
    Shape(ShapeId),
    Shapes(ShapeSet),
    Code(CodeRef),
}

impl Retains {
    /// Whether marking has reached the classes of the shapes that it names.
    pub(crate) fn is_alive(self, tracer: &Tracer<'_>) -> bool {
        match self {
            Self::Nothing | Self::Code(_) => true,
            Self::Shape(shape) => tracer.is_shape_alive(shape),
            Self::Shapes(shapes) => shapes.members().all(|shape| tracer.is_shape_alive(shape)),
        }
    }

    pub(crate) fn trace(self, tracer: &mut Tracer<'_>) {
        match self {
            Self::Nothing => {}
            Self::Shape(shape) => tracer.shape(shape),
            Self::Shapes(shapes) => shapes.members().for_each(|shape| tracer.shape(shape)),
            Self::Code(code) => tracer.code(code),
        }
    }
}
