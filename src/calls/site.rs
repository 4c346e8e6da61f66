//! Direct call sites.

use std::cell::Cell;

use super::Target;
use crate::arena::Pinned;

/// A place that always calls the same code.
pub(crate) struct Site {
    /// The target that the called function has.
    pub(crate) original: Pinned<Target>,
    /// The target that runs: the original, or a clone of it.
    pub(crate) current: Cell<Pinned<Target>>,
    /// How often the interpreter has called from here.
    pub(crate) calls: Cell<u64>,
}

impl Site {
    pub(crate) fn new(target: Pinned<Target>) -> Self {
        Self { original: target, current: Cell::new(target), calls: Cell::new(0) }
    }
}
