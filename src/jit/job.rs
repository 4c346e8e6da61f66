//! The middle phase of a compilation, which is a function of its input and can run on any thread.

use bumpalo::Bump;

use super::exit::Exit;
use super::ir::{Flow, Graph, LostBets};
use super::lower::{Settings, lower};
use super::machine::MachineCode;
use super::{allocate, cpu, passes};

/// The interpreter leaves more native stack than this before it enters machine code.
const MAX_FRAME_SLOTS: usize = 2000;
/// About how much scratch memory a node takes.
const SCRATCH_BYTES_PER_NODE: usize = 320;

pub(super) struct Job {
    pub(super) graph: Graph,
    pub(super) lost_bets: LostBets,
    /// No limit refuses a string of up to this many bytes.
    pub(super) longest_string: usize,
    /// Whether the guest can see what dies.
    pub(super) is_heap_observed: bool,
    pub(super) settings: Settings,
}

/// Code that is not installed yet.
pub(super) struct Artifact {
    pub(super) code: MachineCode,
    pub(super) frame_bytes: usize,
    pub(super) exits: Vec<Exit>,
    /// It tells what the code names and what it assumes.
    pub(super) graph: Graph,
}

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<(Job, Artifact)>();
};

impl Job {
    /// `None` if the function is too large, or has a loop that must stay interpreted.
    pub(super) fn compile(self) -> Option<Artifact> {
        let Self { mut graph, settings, is_heap_observed, .. } = self.optimized();
        let flow = Flow::of(&mut graph);
        if is_heap_observed && passes::has_endless_loop(&graph, &flow) {
            return None;
        }
        let scratch = Bump::with_capacity(graph.nodes.len() * SCRATCH_BYTES_PER_NODE);
        let allocation = allocate::allocate(&graph, &flow, &scratch);
        if allocation.slots > MAX_FRAME_SLOTS {
            return None;
        }
        if cfg!(debug_assertions)
            && let Err(fault) = allocate::check(&graph, &allocation)
        {
            panic!("after register allocation: {fault}\n{graph}");
        }
        let lowered = lower(&graph, &flow, &allocation, &settings, &scratch);
        let code = cpu::encode(lowered.parts.iter().flatten(), lowered.labels);
        Some(Artifact { code, frame_bytes: lowered.frame_bytes, exits: allocation.exits, graph })
    }

    pub(super) fn optimized(mut self) -> Self {
        passes::optimize(&mut self.graph, &self.lost_bets, self.longest_string);
        self
    }
}
