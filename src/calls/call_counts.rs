//! The counters behind the call profile.

use std::cell::Cell;
use std::sync::Arc;

/// The calls of one target and all its clones. They exist only while `CallTargetProfiling` is on,
/// and then live as long as the engine, so machine code may add to them in place.
#[derive(Default)]
pub(crate) struct CallCounts {
    pub(crate) name: Arc<str>,
    pub(crate) direct: Cell<u64>,
    pub(crate) inlined: Cell<u64>,
    pub(crate) indirect: Cell<u64>,
    /// Those of the three above that began in the interpreter.
    pub(crate) interpreted: Cell<u64>,
    pub(crate) invalidations: Cell<u64>,
}
