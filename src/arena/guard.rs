//! Guards against panicking destructors.

/// Drops a value that may own a user's data. A panic in its destructor must not unwind through
/// machine code, or through a collection that is half done.
pub(crate) fn discard<T>(value: T) {
    if let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(value))) {
        // Dropping the payload could panic again.
        std::mem::forget(payload);
    }
}
