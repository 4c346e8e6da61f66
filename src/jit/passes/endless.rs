//! Finds loops that nothing inside them can end.
//!
//! A loop may wait for a finalizer or a weak entry, and make garbage to bring that on. Once its
//! allocations are removed and the loads of its test are hoisted, it would wait for ever.

use crate::arena::{BitSet, Id};
use crate::jit::ir::{Flow, Graph, Op, V};

pub(in crate::jit) fn has_endless_loop(graph: &Graph, flow: &Flow) -> bool {
    flow.loops.iter().any(|it| {
        let blocks = graph.order[it.span.clone()].iter().map(|&block| &graph.blocks[block]);
        let mut nodes = blocks.flat_map(|block| block.phis.iter().chain(&block.nodes));
        let mut varying = BitSet::new(graph.nodes.len());
        // A Rust function of nothing asks about the engine, such as whether a hook is set.
        let asks = |node: &&V| {
            graph[**node].inputs.is_empty() && matches!(graph[**node].op, Op::Native { .. })
        };
        nodes.clone().filter(|node| !asks(node)).for_each(|node| _ = varying.insert(node.index()));

        // From the second turn on, such a variable has a value from outside the loop.
        let is_settled = |phi: &&V| {
            graph[**phi].inputs[1..].iter().all(|input| !varying.contains(input.index()))
        };
        let settled: Vec<_> = graph.blocks[it.header].phis.iter().filter(is_settled).collect();
        !nodes.any(|&node| match graph[node].op {
            Op::Guard(..) | Op::Branch(_) => graph[node]
                .inputs
                .iter()
                .any(|input| varying.contains(input.index()) && !settled.contains(&input)),
            op => matches!(op, Op::Allocate(_)),
        })
    })
}
