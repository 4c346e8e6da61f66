//! Converts a number to a float once, where many operations would each do so.
//!
//! An operation that has met both integers and floats converts its operands in a branch of its own. So value
//! numbering does not let the next one use that.

use crate::arena::Map;
use crate::heap::Kinds;
use crate::jit::ir::{BlockId, Flow, Graph, Op, V};

/// The conversions must together run this many times as often as the one that takes their place.
const MIN_GAIN: f32 = 1.5;
/// How far above the first conversion a place is looked for.
const MAX_STEPS: usize = 32;

/// Returns whether it has changed anything.
pub(super) fn run(graph: &mut Graph) -> bool {
    let mut conversions = Map::<V, Vec<(BlockId, V)>>::default();
    for &block in &graph.order {
        for &node in &graph.blocks[block].nodes {
            if let Op::NumberToFloat | Op::Unbox | Op::IntToFloat = graph[node].op {
                let number = graph.resolve(graph[node].inputs[0]);
                conversions.entry(number).or_default().push((block, node));
            }
        }
    }
    conversions
        .retain(|&number, all| all.len() > 1 && graph[number].kinds.intersects(Kinds::FLOAT));
    if conversions.is_empty() {
        return false;
    }
    let (flow, count) = (Flow::of(graph), graph.nodes.len());
    for (number, all) in conversions {
        let frequency: f32 = all.iter().map(|&(block, _)| graph.blocks[block].frequency).sum();
        let home = common_dominator(graph, &flow, &all);
        if let Some(home) = home.filter(|&it| graph.blocks[it].frequency * MIN_GAIN <= frequency) {
            share(graph, number, home, &all);
        }
    }
    graph.nodes.len() > count
}

/// The nearest. Every path back to the entry passes it.
fn common_dominator(graph: &Graph, flow: &Flow, nodes: &[(BlockId, V)]) -> Option<BlockId> {
    let earlier = |&block: &BlockId| graph.blocks[block].predecessors.first().copied();
    std::iter::successors(Some(nodes[0].0), earlier)
        .take(MAX_STEPS)
        .find(|&above| nodes.iter().all(|&(block, _)| flow.dominates(above, block)))
}

/// The conversion needs no guard before it: it gives some float for any value.
fn share(graph: &mut Graph, number: V, home: BlockId, conversions: &[(BlockId, V)]) {
    let (shared, nodes) = (graph.add(Op::NumberToFloat, &[number]), &mut graph.blocks[home].nodes);
    let first = conversions.iter().find(|it| it.0 == home).map(|it| it.1);
    let place = nodes.iter().position(|&node| Some(node) == first).unwrap_or(nodes.len() - 1);
    nodes.insert(place, shared);
    for &(block, node) in conversions {
        graph.blocks[block].nodes.retain(|&mut it| it != node);
        graph.replace(node, shared);
    }
}
