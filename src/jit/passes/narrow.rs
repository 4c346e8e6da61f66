//! Bets that the loaded integers which a loop multiplies are narrow, as in a dot product.
//!
//! Their guards then test the high bits along with the tag, which costs nothing more, and range
//! analysis drops the product's overflow check. One bet covers a target, so wide or negative
//! factors cost it one deoptimization.

use crate::calls::Speculation;
use crate::heap::{Arithmetic, Kinds};
use crate::jit::ir::{Check, Condition, Flow, Graph, LostBets, Op, Reason, V};
use crate::nodes::Test;

/// How many nodes before a product its factors' guards are looked for, which keeps the pass linear.
const MAX_DISTANCE: usize = 32;

pub(super) fn run(graph: &mut Graph, lost: &LostBets) -> bool {
    let bet = Speculation::NarrowFactors;
    let is_product = |op| matches!(op, Op::CheckedInt(Arithmetic::Multiply, _));
    if !lost.allows(bet) || !super::has(graph, is_product) {
        return false;
    }
    let (flow, mut guards) = (Flow::of(graph), Vec::new());
    for &block in graph.order.iter().filter(|&&block| flow.loop_of(block).is_some()) {
        let nodes = &graph.blocks[block].nodes;
        for (position, &node) in nodes.iter().enumerate().filter(|it| is_product(graph[*it.1].op)) {
            let before = &nodes[position.saturating_sub(MAX_DISTANCE)..position];
            let found = [0, 1].map(|index| element_guard(graph, before, graph[node].inputs[index]));
            if let [Some(first), Some(second)] = found {
                guards.extend([first, second]);
            }
        }
    }
    for &guard in &guards {
        graph[guard].op = Op::Guard(Condition::new(Check::Narrow, true), Reason::Lost(bet));
    }
    !guards.is_empty()
}

/// The guard among `nodes` that `value` is an integer, if it was loaded from a vector.
fn element_guard(graph: &Graph, nodes: &[V], value: V) -> Option<V> {
    let value = graph.resolve(value);
    let is_int = Op::Guard(Condition::test(Test::Kinds(Kinds::INT), true), Reason::Unforeseen);
    let guards =
        |&node: &V| graph[node].op == is_int && graph.resolve(graph[node].inputs[0]) == value;
    nodes.iter().copied().find(guards).filter(|_| graph[value].op == Op::LoadElement)
}
