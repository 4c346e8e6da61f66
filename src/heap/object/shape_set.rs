//! A few shapes with nearby ids, which machine code can test for at once.

use crate::heap::ShapeId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ShapeSet {
    /// The id that the lowest bit stands for.
    pub(crate) first: u32,
    pub(crate) bits: u64,
}

impl ShapeSet {
    pub(crate) fn of(shape: ShapeId) -> Self {
        Self { first: shape.bits(), bits: 1 }
    }

    /// `None` if the shape is too far from the others.
    pub(crate) fn with(self, shape: ShapeId) -> Option<Self> {
        let first = self.first.min(shape.bits());
        let moved = self.first - first;
        let added = 1_u64
            .checked_shl(shape.bits() - first)
            .filter(|_| moved <= self.bits.leading_zeros())?;
        Some(Self { first, bits: self.bits << moved | added })
    }

    pub(crate) fn members(self) -> impl Iterator<Item = ShapeId> {
        (0..u64::BITS)
            .filter(move |bit| self.bits >> bit & 1 != 0)
            .map(move |bit| ShapeId::from_bits(self.first + bit))
    }

    pub(crate) fn contains(self, shape: ShapeId) -> bool {
        self.bits
            .checked_shr(shape.bits().wrapping_sub(self.first))
            .is_some_and(|bits| bits & 1 != 0)
    }
}

impl std::fmt::Debug for ShapeSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.members()).finish()
    }
}
