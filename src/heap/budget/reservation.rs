//! Memory outside the heap's cells that counts toward the heap limit.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Memory of Rust's that counts toward an engine's heap limit until this is dropped. Keep it beside
/// the memory that it stands for. See [`Context::charge_bytes`](crate::Context::charge_bytes).
#[must_use = "the memory counts only until this is dropped"]
pub struct Reservation {
    bytes: usize,
    /// The sum of all the reservations of one heap.
    total: Arc<AtomicUsize>,
}

impl Reservation {
    pub(in crate::heap) fn first() -> Self {
        Self { bytes: 0, total: Arc::default() }
    }

    /// An empty reservation with the same heap.
    pub(crate) fn sibling(&self) -> Self {
        Self { bytes: 0, total: Arc::clone(&self.total) }
    }

    pub(crate) fn is_sibling_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.total, &other.total)
    }

    #[inline]
    pub(in crate::heap) fn total(&self) -> usize {
        self.total.load(Relaxed)
    }

    /// How much it stands for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// This checks no limit and asks for no collection.
    pub(crate) fn resize(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.total.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
            self.bytes = bytes;
        }
    }

    pub(crate) fn of_size(mut self, bytes: usize) -> Self {
        self.resize(bytes);
        self
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reservation").field(&self.bytes).finish()
    }
}
