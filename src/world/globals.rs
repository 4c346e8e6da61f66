//! The object whose keys are a language's globals, if it keeps them in one.

use super::World;
use crate::heap::{Handle, ObjectRef, ShapeId, Slot, Word};

pub(crate) struct GlobalsObject {
    object: Handle,
    recent: Option<Found>,
}

/// Where the global that the host has last found is, while the object has this shape.
struct Found {
    /// Stands for the key. No two look-ups of the host's have the same number.
    number: u64,
    /// The addresses and the shape's number mean the same while this is [`World::epoch`].
    epoch: u64,
    object: ObjectRef,
    shape: ShapeId,
    slot: Slot,
}

impl GlobalsObject {
    pub(crate) fn new(object: Handle) -> Self {
        Self { object, recent: None }
    }
}

impl World {
    #[inline]
    pub(crate) fn globals_object(&self) -> Option<ObjectRef> {
        self.heap.open(&self.globals.as_ref()?.object)?.as_object()
    }

    /// The present value of what [`Self::global_property`] last found, if that was for this number.
    #[inline(always)]
    pub(crate) fn recent_global(&self, number: u64) -> Option<Word> {
        let found = self.globals.as_ref()?.recent.as_ref()?;
        let is_current = found.number == number
            && found.epoch == self.epoch()
            && found.object.shape() == found.shape;
        is_current.then(|| found.object.field(found.slot))
    }

    /// Grows whenever a cell may have moved or a shape been freed.
    #[inline(always)]
    fn epoch(&self) -> u64 {
        self.heap.collections + self.heap.full_collections
    }

    /// The value of a symbol in it.
    pub(crate) fn global_property(&mut self, key: Word, number: u64) -> Option<Word> {
        let (object, name) = (self.globals_object()?, key.as_string()?);
        let Some(slot) = self.heap.slot_of(object, name) else {
            return self.heap.property(object, name).present();
        };
        let found = Found { number, epoch: self.epoch(), object, shape: object.shape(), slot };
        self.globals.as_mut()?.recent = Some(found);
        object.field(slot).present()
    }
}
