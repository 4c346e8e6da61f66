//! Guards against deep recursion and panicking destructors.

/// Runs `work` with room to recurse, on a new stack segment if this one is nearly used up.
pub(crate) fn with_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 2 << 20, work)
}

/// Drops a value that may own a user's data. A panic in its destructor must not unwind through
/// machine code, or through a collection that is half done.
pub(crate) fn discard<T>(value: T) {
    if let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(value))) {
        // Dropping the payload could panic again.
        std::mem::forget(payload);
    }
}
