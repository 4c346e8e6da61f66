//! Recognizes a loop that counts up or down to an invariant limit.

use super::offsets::offset_from;
use crate::arena::{BitSet, Id};
use crate::heap::Comparison;
use crate::jit::ir::{Check, Condition, Graph, Loop, Op, V};
use crate::nodes::Test;

/// `counter` goes from `first` by `step`. Once past the header it is at most `limit - gap` if it rises, and at least that
/// if it falls.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub(super) counter: V,
    pub(super) first: V,
    pub(super) limit: V,
    pub(super) gap: i32,
    pub(super) step: i32,
}

/// The phis and nodes of the loop.
pub(super) fn values_in(graph: &Graph, it: &Loop) -> BitSet {
    let mut inside = BitSet::new(graph.nodes.len());
    for block in graph.order[it.span.clone()].iter().map(|&block| &graph.blocks[block]) {
        for node in block.phis.iter().chain(&block.nodes) {
            inside.insert(node.index());
        }
    }
    inside
}

pub(super) fn counted(graph: &Graph, it: &Loop, inside: &BitSet) -> Option<Counted> {
    let (header, branch) = (&graph.blocks[it.header], graph.terminator(it.header));
    let Op::Branch(Condition { check: Check::Test(Test::Ints(comparison)), outcome }) =
        graph[branch].op
    else {
        return None;
    };
    let stays = [0, 1].map(|side| graph.order[it.span.clone()].contains(&header.successors[side]));
    let (gap, direction) = match comparison.when(outcome == stays[0]) {
        Comparison::Less => (1, 1),
        Comparison::LessOrEqual => (0, 1),
        Comparison::Greater => (-1, -1),
        Comparison::GreaterOrEqual => (0, -1),
        _ => return None,
    };
    let [counter, limit] = [0, 1].map(|index| graph.resolve(graph[branch].inputs[index]));
    (stays[0] != stays[1] && header.phis.contains(&counter) && !inside.contains(limit.index()))
        .then_some(())?;
    let step = offset_from(graph, counter, graph[counter].inputs[1])
        .filter(|it| it.signum() == direction)?;
    Some(Counted { counter, first: graph.resolve(graph[counter].inputs[0]), limit, gap, step })
}
