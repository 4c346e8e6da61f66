//! Counts of what an engine has done.

use std::time::Duration;

use crate::heap::{LongestPauses, Pause};
use crate::vm::Machine;

/// What an [`Engine`](crate::Engine) has done since it was made.
///
/// ```
/// let mut engine = tuber::Engine::default();
/// engine.collect_garbage();
/// assert_eq!(engine.stats().full_collections(), 1);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stats {
    compilations: u64,
    inlined_calls: u64,
    osr_entries: u64,
    deoptimizations: u64,
    deepest_deoptimization: u64,
    invalidations: u64,
    clones_created: u64,
    clones_live: u64,
    copied_nodes: u64,
    compile_time: Duration,
    longest_compile_time: Duration,
    collections: u64,
    full_collections: u64,
    incremental_collections: u64,
    pauses: LongestPauses,
    heap_bytes: usize,
    memory_bytes: usize,
    code_bytes: usize,
    most_uncharged: Option<(usize, usize)>,
}

impl Stats {
    /// Functions and loops compiled to machine code.
    pub fn compilations(&self) -> u64 {
        self.compilations
    }

    /// Calls that those compilations inlined.
    pub fn inlined_calls(&self) -> u64 {
        self.inlined_calls
    }

    /// Times that a running loop entered machine code.
    pub fn osr_entries(&self) -> u64 {
        self.osr_entries
    }

    /// Times that a compiled frame continued in the interpreter.
    pub fn deoptimizations(&self) -> u64 {
        self.deoptimizations
    }

    /// The most activations that one such frame held: one, and one more for each inlined call.
    pub fn deepest_deoptimization(&self) -> u64 {
        self.deepest_deoptimization
    }

    /// Pieces of machine code that were thrown away.
    pub fn invalidations(&self) -> u64 {
        self.invalidations
    }

    /// Clones of call targets that were made.
    pub fn clones_created(&self) -> u64 {
        self.clones_created
    }

    /// Those of them that have not been freed. A full collection frees the unused ones.
    pub fn clones_live(&self) -> u64 {
        self.clones_live
    }

    /// The nodes in all the clones that were made.
    pub fn copied_nodes(&self) -> u64 {
        self.copied_nodes
    }

    /// The time spent compiling, on any thread.
    pub fn compile_time(&self) -> Duration {
        self.compile_time
    }

    /// The longest that the compiler has paused the guest: to prepare a job, to install its code, or without
    /// background compilation for all of it.
    pub fn longest_compile_time(&self) -> Duration {
        self.longest_compile_time
    }

    /// Garbage collections.
    pub fn collections(&self) -> u64 {
        self.collections
    }

    /// Those of them that covered the whole heap.
    pub fn full_collections(&self) -> u64 {
        self.full_collections
    }

    /// Those of the full collections that marked and swept in steps, between which the guest ran.
    pub fn incremental_collections(&self) -> u64 {
        self.incremental_collections
    }

    /// The longest that the collector has stopped the guest for this kind of work.
    pub fn longest_pause(&self, kind: Pause) -> Duration {
        self.pauses.of(kind)
    }

    /// What counts toward the heap limit, but for the newest values. Right after
    /// [`Engine::collect_garbage`](crate::Engine::collect_garbage), all of it is alive.
    pub fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    /// About all the memory that the engine holds: its heap with the free space in it, its stacks, its functions
    /// with what they have learned, and its machine code. The [`Program`](crate::Program)s that engines share are left out.
    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// The executable memory that is mapped.
    pub fn code_bytes(&self) -> usize {
        self.code_bytes
    }

    /// The most work that was done between two looks at the limits without being charged first, in
    /// instructions, elements and words of text. `None` without
    /// [`Options::meter_polls`](crate::Options::meter_polls).
    pub fn most_uncharged_work(&self) -> Option<usize> {
        self.most_uncharged.map(|(work, _)| work)
    }

    /// The same for the memory that counts toward the heap limit.
    pub fn most_uncharged_bytes(&self) -> Option<usize> {
        self.most_uncharged.map(|(_, bytes)| bytes)
    }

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
            incremental_collections: heap.incremental_collections,
            pauses: heap.pauses,
            heap_bytes: heap.tenured_bytes(),
            memory_bytes: size_of::<Machine>() + heap.occupied_bytes() + machine.registry.bytes(),
            most_uncharged: heap.most_unpaid(),
            code_bytes: machine.backend.as_ref().map_or(0, |backend| backend.code_bytes()),
        }
    }
}
