//! Leaves a token of the garbage that was optimized away, for a guest that can see what dies.
//!
//! Such a guest may wait for a finalizer or a weak entry, and make garbage to bring that on. With all its
//! allocations removed, it would wait for ever.

use super::counted::{counted, values_in};
use crate::arena::Set;
use crate::heap::Kinds;
use crate::jit::ir::{BlockId, Flow, Graph, Op, V};

/// Tuples and boxes do not count, since a guest cannot know of them.
fn makes_garbage(graph: &Graph, node: V) -> bool {
    match graph[node].op {
        Op::Allocate(_) => graph[node].kinds.intersects(Kinds::OBJECT | Kinds::FUNCTION),
        _ => graph.is_concatenation(node),
    }
}

pub(super) fn allocating_blocks(graph: &Graph) -> Set<BlockId> {
    let allocates =
        |&block: &BlockId| graph.blocks[block].nodes.iter().any(|&it| makes_garbage(graph, it));
    graph.order.iter().copied().filter(allocates).collect()
}

/// `built` are the blocks that allocated before any pass ran. Returns whether it has added a token.
pub(super) fn run(graph: &mut Graph, built: &Set<BlockId>) -> bool {
    let left = allocating_blocks(graph);
    let has_lost = |block: &BlockId| built.contains(block) && !left.contains(block);
    if !graph.order.iter().any(has_lost) {
        return false;
    }
    let flow = Flow::of(graph);
    // A loop that only counts to its end waits for nothing, so one token before it will do.
    let mut homes: Vec<_> = graph.order.iter().copied().filter(has_lost).collect();
    for it in flow.loops.iter().rev() {
        let is_own = |home: &BlockId| flow.loop_of(*home).is_some_and(|of| of.header == it.header);
        if homes.iter().any(is_own)
            && !graph.breakable_loops.contains(&it.header)
            && counted(graph, it, &values_in(graph, it)).is_some()
        {
            homes.iter_mut().filter(|home| is_own(home)).for_each(|home| *home = it.preheader);
        }
    }
    let mut covered: Vec<_> =
        graph.order.iter().copied().filter(|block| left.contains(block)).collect();
    let count = covered.len();
    for home in homes {
        let covers = |&other: &BlockId| {
            flow.innermost[other] == flow.innermost[home] && flow.dominates(other, home)
        };
        if !covered.iter().any(covers) {
            let token = graph.add(Op::Garbage, &[]);
            graph.append(home, token);
            covered.push(home);
        }
    }
    covered.len() > count
}
