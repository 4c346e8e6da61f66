//! Loop strip mining: a small counted loop polls after each strip of turns, not in each turn.
//!
//! ```text
//! while (i < n) { poll; body }    becomes    do {
//!                                                end = min(n, i + STRIP);
//!                                                while (i < end) { body }
//!                                                poll;
//!                                            } while (i < n);
//! ```
//!
//! The strip is sized by the body, so the work between two polls stays bounded.

use super::counted::{Counted, counted, values_in};
use super::polls::is_brief;
use crate::heap::{Arithmetic, Comparison, Kinds, Word};
use crate::jit::ir::{BlockId, Flow, Graph, Loop, Op, V};

/// How many nodes a strip may run.
const STRIP_NODES: usize = 2048;
/// In a larger loop one poll costs less than the mispredicted end of each short strip.
const MAX_LOOP_NODES: usize = 16;
/// A loop that takes fewer turns would lose more on the outer loop than it saves.
const MIN_TURNS: f32 = 24.0;

/// Needs resolved inputs.
pub(super) fn run(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let mut has_changed = false;
    // Last first, so that the new blocks do not move the loops that are still to come.
    for (index, it) in flow.loops.iter().enumerate().rev() {
        let is_innermost =
            flow.loops.get(index + 1).is_none_or(|next| !it.span.contains(&next.span.start));
        if is_innermost
            && let Some(turns) = strip_turns(graph, it)
            && let Some(counted) = counted(graph, it, &values_in(graph, it))
        {
            add_outer_loop(graph, it, counted, turns);
            has_changed = true;
        }
    }
    has_changed
}

/// How many turns make a strip, if the loop is worth dividing and ends only at its header.
fn strip_turns(graph: &Graph, it: &Loop) -> Option<i32> {
    let (header, blocks) = (&graph.blocks[it.header], &graph.order[it.span.clone()]);
    let mut size = header.nodes.len();
    for block in blocks[1..].iter().map(|&block| &graph.blocks[block]) {
        let stays = block.successors.iter().all(|next| blocks.contains(next));
        if !stays || !block.nodes.iter().all(|&node| is_brief(graph[node].op)) {
            return None;
        }
        size += block.nodes.len();
    }
    // The poll keeps its frame state, so nothing may happen between it and the branch.
    let only_polls = matches!(header.nodes[..], [poll, _] if graph[poll].op == Op::Poll);
    let runs_long = header.frequency >= graph.blocks[it.preheader].frequency * MIN_TURNS;
    (only_polls && runs_long && size <= MAX_LOOP_NODES).then(|| (STRIP_NODES / size) as i32)
}

fn add_outer_loop(graph: &mut Graph, it: &Loop, counted: Counted, turns: i32) {
    let blocks = &graph.order[it.span.clone()];
    let exit_side = usize::from(blocks.contains(&graph.blocks[it.header].successors[0]));
    let exit = graph.blocks[it.header].successors[exit_side];
    let entries = graph.blocks[it.preheader].frequency;
    let repeats = graph.blocks[it.header].frequency / turns as f32;
    let [outer, strip_end, latch] =
        [entries + repeats, entries + repeats, repeats].map(|it| graph.add_block(it));

    let mut first = counted.first;
    for phi in graph.blocks[it.header].phis.clone() {
        let outer_phi = graph.add(graph[phi].op, &[graph[phi].inputs[0], phi]);
        graph[outer_phi].kinds = graph[phi].kinds;
        graph.blocks[outer].phis.push(outer_phi);
        graph[phi].inputs[0] = outer_phi;
        if phi == counted.counter {
            first = outer_phi;
        }
    }
    let end = strip_limit(graph, outer, first, counted.limit, turns);
    push(graph, outer, Op::Jump, &[]);

    let poll = graph.blocks[it.header].nodes.remove(0);
    let branch = graph.terminator(it.header);
    graph[branch].inputs[1] = end;
    graph.blocks[strip_end].nodes.push(poll);
    push(graph, strip_end, graph[branch].op, &[counted.counter, counted.limit]);
    push(graph, latch, Op::Jump, &[]);

    graph.blocks[it.preheader].successors[0] = outer;
    graph.blocks[outer].predecessors.extend([it.preheader, latch]);
    graph.blocks[outer].successors.push(it.header);
    graph.blocks[it.header].predecessors[0] = outer;
    graph.blocks[it.header].successors[exit_side] = strip_end;
    graph.blocks[strip_end].predecessors.push(it.header);
    graph.blocks[strip_end].successors.extend([latch; 2]);
    graph.blocks[strip_end].successors[exit_side] = exit;
    graph.blocks[exit].predecessors[0] = strip_end;
    graph.blocks[latch].predecessors.push(strip_end);
    graph.blocks[latch].successors.push(outer);
    graph.order.splice(it.span.end..it.span.end, [strip_end, latch]);
    graph.order.insert(it.span.start, outer);
}

/// The lesser of `limit` and `first + turns`, where that sum may wrap around.
fn strip_limit(graph: &mut Graph, block: BlockId, first: V, limit: V, turns: i32) -> V {
    let turns = graph.constant(Word::small(turns));
    let sum = push(graph, block, Op::Int(Arithmetic::Add), &[first, turns]);
    let lesser = push(graph, block, Op::Select(Comparison::Less), &[sum, limit, sum, limit]);
    let end = push(graph, block, Op::Select(Comparison::Less), &[sum, first, limit, lesser]);
    (graph[lesser].kinds, graph[end].kinds) = (Kinds::INT, Kinds::INT);
    end
}

fn push(graph: &mut Graph, block: BlockId, op: Op, inputs: &[V]) -> V {
    let node = graph.add(op, inputs);
    graph.blocks[block].nodes.push(node);
    node
}
