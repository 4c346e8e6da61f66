//! Finds loops that nothing inside them can end.
//!
//! A loop may wait for a finalizer or a weak entry, and make garbage to bring that on. Once its
//! allocations are removed, it would wait for ever.

use super::counted::values_in;
use crate::arena::{BitSet, Id};
use crate::jit::ir::{Flow, Graph, Loop, Op, V};

pub(in crate::jit) fn has_endless_loop(graph: &Graph, flow: &Flow) -> bool {
    flow.loops.iter().any(|it| {
        let blocks = graph.order[it.span.clone()].iter().map(|&block| &graph.blocks[block]);
        let nodes: Vec<V> =
            blocks.flat_map(|block| block.phis.iter().chain(&block.nodes)).copied().collect();
        let varying = varying_among(graph, it, &nodes);
        !nodes.iter().any(|&node| match graph[node].op {
            Op::Guard(..) | Op::Branch(_) => varying.contains(node.index()),
            op => matches!(op, Op::Allocate(_)) || op.runs_guest_code(),
        })
    })
}

/// The nodes of a loop that may come out differently from its second turn on.
fn varying_among(graph: &Graph, it: &Loop, nodes: &[V]) -> BitSet {
    let (inside, header_phis) = (values_in(graph, it), &graph.blocks[it.header].phis);
    let is_inside = |node: &V| inside.contains(node.index());
    let writes: Vec<V> = nodes.iter().copied().filter(|&it| graph[it].op.writes_memory()).collect();

    let mut varying = BitSet::new(graph.nodes.len());
    for &node in nodes {
        let (op, inputs) = (graph[node].op, &graph[node].inputs);
        // Two cells that the loop gets from outside are taken to differ, since an error on this side
        // only leaves the loop interpreted.
        let is_elsewhere = |write: V| match (graph[write].op, &graph[write].inputs[..]) {
            (Op::Store(_), [cell, _]) => !is_inside(cell) && inputs.first() != Some(cell),
            _ => false,
        };
        let varies = match op {
            Op::Phi | Op::FloatPhi | Op::Int64Phi => {
                !header_phis.contains(&node) || inputs[1..].iter().any(is_inside)
            }
            // A Rust function of nothing asks about the engine, such as whether a hook is set.
            Op::Native { .. } | Op::Helper(_) => !inputs.is_empty(),
            _ => {
                inputs.iter().any(|input| varying.contains(input.index()))
                    || op.reads().is_some_and(|class| {
                        writes.iter().any(|&it| graph[it].op.changes(class) && !is_elsewhere(it))
                    })
            }
        };
        if varies {
            varying.insert(node.index());
        }
    }
    varying
}
