//! What languages keep in an engine: one value of each type.
#![expect(unsafe_code, reason = "a state is lent for longer than the list is borrowed")]

use std::any::{Any, TypeId};
use std::ptr::NonNull;

use crate::arena::discard;

/// Each value is a leaked box, so that it stays in place and may be lent while the list grows.
#[derive(Default)]
pub(crate) struct States(Vec<(TypeId, NonNull<dyn Any + Send>)>);

// SAFETY: the list owns its values, and each is `Send`.
unsafe impl Send for States {}

impl States {
    /// The pointer is valid for shared access until the list is dropped.
    #[inline]
    pub(crate) fn get<T: Any>(&self) -> Option<NonNull<T>> {
        self.0.iter().find(|(id, _)| *id == TypeId::of::<T>()).map(|(_, state)| state.cast())
    }

    pub(crate) fn add<T: Any + Send>(&mut self, state: T) {
        let state: &mut (dyn Any + Send) = Box::leak(Box::new(state));
        self.0.push((TypeId::of::<T>(), NonNull::from(state)));
    }
}

impl Drop for States {
    fn drop(&mut self) {
        for (_, state) in self.0.drain(..) {
            // SAFETY: `add` leaked this box, and no loan of it outlives the list.
            discard(unsafe { Box::from_raw(state.as_ptr()) });
        }
    }
}
