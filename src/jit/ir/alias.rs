//! The words of cells that nodes read and write, and their alias classes.

use super::{CellId, GlobalRef};
use crate::heap::{HostRead, Kinds, ShapeId, ShapeSet, ViewPart, layout};

use crate::nodes::Test;

/// A word of a cell. Properties carry their key, since different keys never alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Field {
    Inline(u8, CellId),
    /// Of the vector of overflow properties.
    Overflow(u16, CellId),
    /// An object's vector.
    Vector,
    /// An object's vector of overflow properties, which is reached through its vector.
    OverflowVector,
    /// A vector's table of sparse elements, which is a vector too.
    Sparse,
    /// How many keys a sparse table can take. A store to it comes with each new key.
    Allowance,
    Capacity,
    Variable,
    /// Of a coroutine. Only guest code changes it.
    Status,
    Capture(u16),
    /// The same of a function that guest code may give another variable to share.
    ReboundCapture(u16),
    View(ViewPart),
    /// The word at this index of a new cell, which points to one that is allocated after it. Its
    /// allocation has the hole there, and this store follows before any other access.
    Cyclic(u16),
}

impl Field {
    pub(in crate::jit) fn word_index(self) -> usize {
        match self {
            Self::Inline(slot, _) => layout::OBJECT_SLOTS + usize::from(slot),
            Self::Overflow(slot, _) => layout::VECTOR_ELEMENTS + usize::from(slot),
            Self::Vector => layout::OBJECT_VECTOR,
            Self::OverflowVector => layout::VECTOR_OVERFLOW,
            Self::Sparse => layout::VECTOR_SPARSE,
            Self::Allowance => layout::SPARSE_ALLOWANCE,
            Self::Capacity => layout::VECTOR_CAPACITY,
            Self::Variable | Self::Status => layout::PAYLOAD,
            Self::Capture(index) | Self::ReboundCapture(index) => {
                layout::FUNCTION_CAPTURES + usize::from(index)
            }
            Self::View(part) => part as usize,
            Self::Cyclic(index) => index.into(),
        }
    }

    /// What a load of it can give.
    pub(super) fn kinds(self) -> Kinds {
        match self {
            Self::Inline(..) | Self::Overflow(..) | Self::Variable | Self::Cyclic(_) => Kinds::ANY,
            Self::Vector
            | Self::OverflowVector
            | Self::Sparse
            | Self::Capture(_)
            | Self::ReboundCapture(_) => Kinds::INTERNAL,
            Self::View(ViewPart::Parent | ViewPart::Step) => Kinds::ANY,
            Self::Allowance | Self::Capacity | Self::Status | Self::View(_) => Kinds::INT,
        }
    }

    /// A vector may grow in place, but only where `Vector` is clobbered too. So its capacity is
    /// constant for each load of `Vector`, which no pass may reuse across such a store.
    pub(in crate::jit) fn is_immutable(self) -> bool {
        matches!(self, Self::Capacity | Self::Capture(_) | Self::View(_))
    }
}

/// Memory that a node can read and others can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum AliasClass {
    Field(Field),
    Element,
    /// Which keys a sparse table has, and where.
    SparseKeys,
    Global(GlobalRef),
    /// Whether an object has this shape.
    Shape(ShapeId),
    Shapes(ShapeSet),
    Classless,
    /// Whether a function passes this test, which defining it can change.
    Function(Test),
    /// The heap's stamp. What changes it may also change or free any of the host's memory.
    Stamp,
    Host(HostRead),
    /// Whether a text of the host's is this constant.
    HostText(CellId),
}
