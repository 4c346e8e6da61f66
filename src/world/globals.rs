//! The object whose keys are a language's globals, if it keeps them in one.

use super::World;
use crate::heap::{CodeRef, Handle, ObjectRef, ShapeId, Slot, Word};

pub(crate) struct GlobalsObject {
    object: Handle,
    recent: Option<Found>,
}

/// The function that the host has last found, and where that is while the object has this shape.
struct Found {
    /// Stands for the key. No two look-ups of the host's have the same number.
    number: u64,
    /// The addresses and the shape's number mean the same while this is [`World::epoch`].
    epoch: u64,
    object: ObjectRef,
    shape: ShapeId,
    slot: Slot,
    function: Word,
    code: CodeRef,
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

    /// What [`Self::global_property`] last gave, if that was a function, for this number, and is still there.
    #[inline(always)]
    pub(crate) fn recent_global(&self, number: u64) -> Option<(Word, CodeRef)> {
        let found = self.globals.as_ref()?.recent.as_ref()?;
        let is_current = found.number == number
            && found.epoch == self.epoch()
            && found.object.shape() == found.shape
            && found.object.field(found.slot) == found.function;
        is_current.then_some((found.function, found.code))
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
        let (function, shape, epoch) = (object.field(slot), object.shape(), self.epoch());
        let found = |code| Found { number, epoch, object, shape, slot, function, code };
        self.globals.as_mut()?.recent = function.as_function().map(|it| found(it.code()));
        function.present()
    }
}
