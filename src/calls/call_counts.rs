//! The counters behind the call profile.

use std::cell::Cell;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallKind {
    Direct,
    Inlined,
    Indirect,
}

impl CallKind {
    pub(crate) const ALL: [Self; 3] = [Self::Direct, Self::Inlined, Self::Indirect];
}

/// The calls of one target and all its clones. They exist only if `CallTargetProfiling` was on when
/// the target was made, and then live as long as the engine.
#[derive(Default)]
pub(crate) struct CallCounts {
    pub(crate) name: Arc<str>,
    /// For each [`CallKind`].
    pub(crate) calls: [Cell<u64>; 3],
    /// Those of the calls that began in the interpreter.
    pub(crate) interpreted: Cell<u64>,
    pub(crate) invalidations: Cell<u64>,
}
