//! Finds loops that nothing inside them can end.
//!
//! A loop may wait for a finalizer or a weak entry, and make garbage to bring that on. Once its
//! allocations are removed and its test is hoisted, it would wait for ever.

use crate::jit::ir::{Flow, Graph, Op};

pub(in crate::jit) fn has_endless_loop(graph: &Graph, flow: &Flow) -> bool {
    flow.loops.iter().any(|it| {
        let mut nodes =
            graph.order[it.span.clone()].iter().flat_map(|&block| &graph.blocks[block].nodes);
        !nodes
            .any(|&node| matches!(graph[node].op, Op::Guard(..) | Op::Branch(_) | Op::Allocate(_)))
    })
}
