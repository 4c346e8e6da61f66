//! The middle phase of a compilation, which is a function of its input and can run on any thread.

use bumpalo::Bump;

use super::ir::{CellFacts, Flow, Graph, LostBets, Node, Op};
use super::lower::{Settings, lower};
use super::machine::MachineCode;
use super::packed_exits::PackedExits;
use super::{allocate, cpu, passes};
use crate::arena::Set;
use crate::calls::Obstacle;
use crate::heap::{CodeRef, ShapeId};
use crate::nodes::{Native, Reentry, Retains};

/// The interpreter leaves more native stack than this before it enters machine code.
const MAX_FRAME_SLOTS: usize = 2000;
/// About how much scratch memory a node takes.
const SCRATCH_BYTES_PER_NODE: usize = 320;

pub(super) struct Job {
    pub(super) graph: Graph,
    pub(super) lost_bets: LostBets,
    /// No limit refuses a string of up to this many bytes.
    pub(super) longest_string: usize,
    /// What has outlived the nursery.
    pub(super) heap_bytes: usize,
    /// Whether the guest can see what dies.
    pub(super) is_heap_observed: bool,
    /// Whether someone will want to see the graph.
    pub(super) is_listed: bool,
    pub(super) settings: Settings,
}

/// Code that is not installed yet.
pub(super) struct Artifact {
    pub(super) code: MachineCode,
    pub(super) frame_bytes: usize,
    pub(super) exits: PackedExits,
    pub(super) needs: Needs,
    /// Only for a listing, since an idle engine may leave this waiting for long.
    pub(super) graph: Option<Graph>,
}

/// What the code names and what it assumes.
pub(super) struct Needs {
    /// The targets of the functions that must not be redefined.
    pub(super) bindings: Vec<CodeRef>,
    /// The shapes that no object may leave.
    pub(super) stable_shapes: Vec<ShapeId>,
    pub(super) stores_inline: bool,
    /// The strings that passes have made, which follow the engine's cells.
    pub(super) texts: Vec<Box<str>>,
    pub(super) shapes_and_targets: Vec<Retains>,
    pub(super) checked_depth: u8,
    pub(super) functions: (Vec<Native>, Vec<Reentry>),
}

impl Needs {
    fn of(graph: &mut Graph, given_cells: usize) -> Self {
        let text = |made: &CellFacts| made.text().expect("a pass makes only strings").into();
        let checked_depth =
            |node: &Node| if let Op::CheckDepth(depth) = node.op { Some(depth) } else { None };
        // The code points into these very vectors.
        let mut functions = (graph.natives.clone(), graph.reentrants.clone());
        std::mem::swap(&mut functions.0, &mut graph.natives);
        std::mem::swap(&mut functions.1, &mut graph.reentrants);
        let stores_inline = graph.scheduled().any(|node| graph[node].op.stores_inline());
        Self {
            bindings: graph.bindings.iter().copied().collect(),
            stable_shapes: graph.stable_shapes.iter().filter(|it| *it.1).map(|it| *it.0).collect(),
            stores_inline,
            texts: graph.cells.iter().skip(given_cells).map(text).collect(),
            shapes_and_targets: named_by(graph).collect::<Set<_>>().into_iter().collect(),
            checked_depth: graph.nodes.iter().find_map(checked_depth).unwrap_or(1),
            functions,
        }
    }
}

pub(super) fn named_by(graph: &Graph) -> impl Iterator<Item = Retains> {
    graph.nodes.iter().map(|node| node.op.retains()).filter(|&named| named != Retains::Nothing)
}

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<(Job, Artifact)>();
};

impl Job {
    pub(super) fn compile(self) -> Result<Artifact, Obstacle> {
        let given_cells = self.graph.cells.len();
        let Self { mut graph, settings, is_listed, .. } = self.optimized();
        let flow = Flow::of(&mut graph);
        let scratch = Bump::with_capacity(graph.nodes.len() * SCRATCH_BYTES_PER_NODE);
        let allocation = allocate::allocate(&graph, &flow, &scratch);
        if allocation.slots > MAX_FRAME_SLOTS {
            return Err(Obstacle::TooComplex);
        }
        if cfg!(debug_assertions)
            && let Err(fault) = allocate::check(&graph, &allocation)
        {
            panic!("after register allocation: {fault}\n{graph}");
        }
        let lowered = lower(&graph, &flow, &allocation, &settings, &scratch);
        let code = cpu::encode(lowered.parts.iter().flatten(), lowered.labels);
        let (frame_bytes, needs) = (lowered.frame_bytes, Needs::of(&mut graph, given_cells));
        Ok(Artifact {
            code,
            frame_bytes,
            exits: PackedExits::new(allocation.exits),
            needs,
            graph: is_listed.then_some(graph),
        })
    }

    pub(super) fn optimized(mut self) -> Self {
        let Self { longest_string, heap_bytes, is_heap_observed, .. } = self;
        passes::optimize(
            &mut self.graph,
            &self.lost_bets,
            longest_string,
            heap_bytes,
            is_heap_observed,
        );
        self
    }
}
