//! Counts of what an engine has done.

use std::time::Duration;

use crate::interpreter::Machine;

/// What an [`Engine`](crate::Engine) has done since it was made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Functions and loops compiled to machine code.
    pub compilations: u64,
    /// Calls that those compilations inlined.
    pub inlined_calls: u64,
    /// Times that a running loop entered machine code.
    pub osr_entries: u64,
    /// Times that a compiled frame continued in the interpreter.
    pub deoptimizations: u64,
    /// The most activations that one such frame held: one, and one more for each inlined call.
    pub deepest_deoptimization: u64,
    /// Pieces of machine code that were thrown away.
    pub invalidations: u64,
    /// Clones of call targets that were made.
    pub clones_created: u64,
    /// Those of them that have not been freed. A full collection frees the unused ones.
    pub clones_live: u64,
    /// The nodes in all the clones that were made.
    pub copied_nodes: u64,
    /// The time spent compiling.
    pub compile_time: Duration,
    /// The longest that one compilation paused the guest.
    pub longest_compile_time: Duration,
    /// Garbage collections.
    pub collections: u64,
    /// Those of them that covered the whole heap.
    pub full_collections: u64,
    /// The size of the heap's old generation. Right after a full collection, all of it is alive.
    pub heap_bytes: usize,
    /// The executable memory that is mapped.
    pub code_bytes: usize,
}

impl Stats {
    pub(super) fn of(machine: &Machine) -> Self {
        let (counters, heap) = (machine.counters, &machine.world.heap);
        Self {
            compilations: counters.compilations,
            inlined_calls: counters.inlined_calls,
            osr_entries: counters.osr_entries,
            deoptimizations: counters.deoptimizations,
            deepest_deoptimization: counters.deepest_deoptimization,
            invalidations: counters.invalidations,
            clones_created: machine.registry.ledger.clones,
            clones_live: machine.registry.clones().len() as u64,
            copied_nodes: machine.registry.ledger.copied_nodes,
            compile_time: counters.compile_time,
            longest_compile_time: counters.longest_compile_time,
            collections: heap.collections,
            full_collections: heap.full_collections,
            heap_bytes: heap.old_bytes(),
            code_bytes: machine.backend.as_ref().map_or(0, |backend| backend.code_bytes()),
        }
    }
}
