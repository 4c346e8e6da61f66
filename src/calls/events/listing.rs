//! What the compiler shows of its work to those who ask.

use std::fmt;

use crate::calls::TargetId;
use crate::diagnostics::Location;

/// Machine code that has just been made. See
/// [`Targets::listen_to_code`](crate::targets::Targets::listen_to_code).
pub struct Listing<'c> {
    pub(crate) target: TargetId,
    pub(crate) name: String,
    pub(crate) loop_location: Option<Location>,
    pub(crate) address: usize,
    pub(crate) bytes: &'c [u8],
    pub(crate) graph: &'c dyn fmt::Display,
}

impl Listing<'_> {
    /// The target that was compiled.
    pub fn target(&self) -> TargetId {
        self.target
    }

    /// That target's name at the time.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The loop, if the code takes over a running one.
    pub fn loop_location(&self) -> Option<&Location> {
        self.loop_location.as_ref()
    }

    /// Where the code starts. Once it is freed, other code may get the same address.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The instructions, for x86-64.
    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }

    /// Prints the optimized graph that the code was made from, for people to read.
    pub fn graph(&self) -> String {
        self.graph.to_string()
    }
}

impl fmt::Debug for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("name", &self.name).finish_non_exhaustive()
    }
}
