//! Cells that own Rust data.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Heap, ShapeId, Word, layout};

pub(super) type Foreign = Box<dyn Any + Send>;

impl Heap {
    pub(crate) fn foreign(&mut self, data: Foreign) -> Word {
        self.allocate_owner(ShapeId::FOREIGN, data).word()
    }
}

impl Word {
    /// The reference is good until the next safepoint.
    pub(crate) fn as_foreign<'a>(self) -> Option<&'a (dyn Any + Send)> {
        let cell = self.as_cell_of(ShapeId::FOREIGN)?;
        // SAFETY: the shape says what the cell holds, and nobody borrows it mutably.
        Some(unsafe { &**cell.place::<Foreign>(layout::PAYLOAD) })
    }
}

/// Drops a user's data. A panic must not unwind through a collection that is half done.
pub(super) fn release(data: Foreign) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(data))) {
        // Dropping the payload could panic again.
        std::mem::forget(payload);
    }
}
