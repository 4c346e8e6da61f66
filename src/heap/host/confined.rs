//! Rust data that any thread may hold, but only one engine can use.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::arena::Pinned;
use crate::heap::{Control, Heap};

/// A value that only the heap that it was made for opens, and so only one thread at a time.
pub(crate) struct Confined<T> {
    value: T,
    engine: Arc<Control>,
}

// SAFETY: the value is reached only with its heap, which is not `Sync`, and an engine changes
// threads only between the host's calls, when it has nothing open.
unsafe impl<T: Send> Sync for Confined<T> {}

impl<T> Confined<T> {
    pub(crate) fn new(value: T, engine: &Arc<Control>) -> Self {
        Self { value, engine: Arc::clone(engine) }
    }

    /// `None` for another heap. The reference is good until the engine returns to the host.
    #[inline]
    pub(crate) fn get(&self, heap: &Heap) -> Option<&T> {
        heap.is(&self.engine).then_some(&self.value)
    }
}

impl<T> Confined<UnsafeCell<T>> {
    /// `None` for another heap.
    #[inline]
    pub(crate) fn get_mut<'a>(&'a self, heap: &'a mut Heap) -> Option<&'a mut T> {
        // SAFETY: this is the only way into the cell, and it holds the one heap that opens it.
        Some(unsafe { &mut *self.get(heap)?.get() })
    }
}

/// A [`Pinned`] that the host can hold, on any thread. Like that, it does not keep its record alive.
pub(crate) struct ConfinedRecord<T> {
    address: usize,
    engine: Arc<Control>,
    record: PhantomData<fn() -> T>,
}

impl<T> ConfinedRecord<T> {
    pub(crate) fn new(record: Pinned<T>, heap: &Heap) -> Self {
        Self { address: record.address(), engine: Arc::clone(&heap.control), record: PhantomData }
    }

    /// `None` for another heap.
    #[inline]
    pub(crate) fn get(&self, heap: &Heap) -> Option<Pinned<T>> {
        // SAFETY: this gives back the pointer that it was made of, to the engine that gave it.
        heap.is(&self.engine).then(|| unsafe { Pinned::from_address(self.address) })
    }
}

impl<T> Clone for ConfinedRecord<T> {
    fn clone(&self) -> Self {
        Self { engine: Arc::clone(&self.engine), ..*self }
    }
}
