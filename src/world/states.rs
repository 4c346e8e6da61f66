//! What languages keep in an engine: one value of each type.
#![expect(unsafe_code, reason = "a state is lent for longer than the list is borrowed")]

use std::any::{Any, TypeId};
use std::hash::BuildHasher;
use std::ptr::NonNull;

use crate::arena::discard;

/// Each value is a leaked box, so that it stays in place and may be lent while the list grows.
#[derive(Default)]
pub(crate) struct States {
    all: Vec<(TypeId, NonNull<dyn Any + Send>)>,
    /// Where to look first for a type, by its [`bucket`].
    guesses: [u8; BUCKETS],
}

const BUCKETS: usize = 32;

/// It folds to a constant.
#[inline(always)]
fn bucket<T: Any>() -> usize {
    foldhash::fast::FixedState::default().hash_one(TypeId::of::<T>()) as usize % BUCKETS
}

// SAFETY: the list owns its values, and each is `Send`.
unsafe impl Send for States {}

impl States {
    /// The pointer is valid for shared access until the list is dropped.
    #[inline]
    pub(crate) fn get<T: Any>(&self) -> Option<NonNull<T>> {
        let is_it = |(id, _): &&(TypeId, _)| *id == TypeId::of::<T>();
        let guessed = self.all.get(usize::from(self.guesses[bucket::<T>()])).filter(is_it);
        guessed.or_else(|| self.all.iter().find(is_it)).map(|(_, state)| state.cast())
    }

    pub(crate) fn add<T: Any + Send>(&mut self, state: T) {
        let state: &mut (dyn Any + Send) = Box::leak(Box::new(state));
        self.guesses[bucket::<T>()] = self.all.len() as u8;
        self.all.push((TypeId::of::<T>(), NonNull::from(state)));
    }
}

impl Drop for States {
    fn drop(&mut self) {
        for (_, state) in self.all.drain(..) {
            // SAFETY: `add` leaked this box, and no loan of it outlives the list.
            discard(unsafe { Box::from_raw(state.as_ptr()) });
        }
    }
}
