//! What the compiler shows of its work to those who ask.

use std::fmt;

use crate::calls::{GuestFrame, TargetId};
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
    pub(crate) stretches: Vec<Stretch>,
}

/// The instructions of a [`Listing`] that come from one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stretch {
    /// Where it starts among the bytes. It ends at the next.
    pub offset: usize,
    /// The function, which may be inlined, and the line. `None` for the ways back to the interpreter.
    pub frame: Option<GuestFrame>,
    /// Whether its first instruction is there only to tell the sampler of the line.
    pub is_marked: bool,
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

    /// The source of each part of the instructions, in their order.
    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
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
