//! The object whose keys are a language's globals, if it keeps them in one.

use super::World;
use crate::heap::{Handle, ObjectRef, ShapeId, Slot, Word};

pub(crate) struct GlobalsObject {
    object: Handle,
    /// The key that the host has last found, and its slot while the object has that shape. Both a symbol's
    /// address and a shape's number mean the same until the next full collection, which is counted last.
    recent: Option<(Word, ShapeId, Slot, u64)>,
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

    /// The value of a symbol in it, or null.
    #[inline(always)]
    pub(crate) fn global_property(&mut self, key: Word) -> Word {
        if let Some(object) = self.globals_object()
            && let Some(GlobalsObject { recent: Some((known, shape, slot, epoch)), .. }) =
                &self.globals
            && (object.shape(), self.heap.full_collections) == (*shape, *epoch)
            && *known == key
        {
            return object.field(*slot);
        }
        self.search_globals(key).unwrap_or(Word::NULL)
    }

    #[inline(never)]
    fn search_globals(&mut self, key: Word) -> Option<Word> {
        let (object, name) = (self.globals_object()?, key.as_string()?);
        let Some(slot) = self.heap.slot_of(object, name) else {
            return self.heap.property(object, name).present();
        };
        let recent = (key, object.shape(), slot, self.heap.full_collections);
        self.globals.as_mut()?.recent = Some(recent);
        Some(object.field(slot))
    }
}
