//! One call in the plan of a compilation, as a host sees it.

use crate::calls::TargetId;

/// A direct call site that a compilation met, in the compiled target or in one that it inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlannedCall {
    pub(crate) caller: TargetId,
    pub(crate) callee: TargetId,
    pub(crate) depth: usize,
    pub(crate) is_inlined: bool,
}

impl PlannedCall {
    /// The target that holds the site.
    pub fn caller(&self) -> TargetId {
        self.caller
    }

    /// The site's original target.
    pub fn callee(&self) -> TargetId {
        self.callee
    }

    /// One for a site of the compiled target, and one more for each inlined call around it.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether the call was inlined.
    pub fn is_inlined(&self) -> bool {
        self.is_inlined
    }
}
