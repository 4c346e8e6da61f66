//! Cells that own Rust data.

use std::any::Any;
use std::rc::Rc;

use super::owner::Owner;
use crate::heap::{Heap, ShapeId, Word, layout};

pub(in crate::heap) enum Foreign {
    /// A language's data, which only that language can look into.
    Opaque(Box<dyn Any + Send>),
    /// Guests see only its views.
    Owner(Rc<Owner>),
}

impl Heap {
    pub(crate) fn foreign(&mut self, data: Box<dyn Any + Send>) -> Word {
        self.allocate_owner(ShapeId::FOREIGN, Foreign::Opaque(data)).word()
    }
}

/// The references are good until the next safepoint.
impl Word {
    #[inline]
    fn foreign<'a>(self) -> Option<&'a Foreign> {
        let cell = self.as_cell_of(ShapeId::FOREIGN)?;
        // SAFETY: the shape says what the cell holds, and nobody borrows it mutably.
        Some(unsafe { &*cell.place::<Foreign>(layout::PAYLOAD) })
    }

    #[inline]
    pub(crate) fn as_foreign<'a>(self) -> Option<&'a (dyn Any + Send)> {
        if let Foreign::Opaque(data) = self.foreign()? { Some(&**data) } else { None }
    }

    #[inline]
    pub(crate) fn as_owner<'a>(self) -> Option<&'a Owner> {
        if let Foreign::Owner(owner) = self.foreign()? { Some(owner) } else { None }
    }

    /// The memory that a foreign cell keeps alive.
    pub(in crate::heap) fn foreign_bytes(self) -> usize {
        match self.foreign() {
            Some(Foreign::Opaque(data)) => size_of_val(&**data),
            Some(Foreign::Owner(owner)) => owner.bytes(),
            None => 0,
        }
    }
}
