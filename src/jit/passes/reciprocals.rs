//! Gives a loop's divisions by an invariant integer its reciprocal, so that they can multiply instead.

use super::counted::values_in;
use crate::arena::{Id, Map};
use crate::heap::{Arithmetic, Kinds, Word};
use crate::jit::ir::{BlockId, Check, Flow, Graph, Op, V};
use crate::nodes::Test;

/// A reciprocal takes a long division, which so many short ones must repay.
const MIN_DIVISIONS: f32 = 8.0;

/// Needs resolved inputs. Returns whether there was such a division.
pub(super) fn run(graph: &mut Graph) -> bool {
    if !graph.scheduled().any(|node| variable_divisor(graph, node).is_some()) {
        return false;
    }
    let (flow, count) = (Flow::of(graph), graph.nodes.len());
    // Outer loops come first, so each reciprocal is made as seldom as it can be.
    for it in &flow.loops {
        let divisions: Vec<_> = it
            .nodes(graph)
            .filter_map(|(block, node)| Some((block, node, variable_divisor(graph, node)?)))
            .collect();
        if divisions.is_empty() {
            continue;
        }
        let (inside, mut reciprocals) = (values_in(graph, it), Map::<V, V>::default());
        let least = graph.blocks[it.preheader].frequency * MIN_DIVISIONS;
        for (block, node, divisor) in divisions {
            if !inside.contains(divisor.index()) && graph.blocks[block].frequency >= least {
                let make = || reciprocal(graph, it.preheader, divisor);
                let reciprocal = *reciprocals.entry(divisor).or_insert_with(make);
                graph[node].inputs.push(reciprocal);
            }
        }
    }
    graph.nodes.len() > count
}

/// Unless the node has a reciprocal already.
fn variable_divisor(graph: &Graph, node: V) -> Option<V> {
    match (graph[node].op, &graph[node].inputs[..]) {
        (Op::Int(operation), &[dividend, divisor]) if operation.divides() => {
            (!graph.is_constant(divisor) && !graph.is_constant(dividend)).then_some(divisor)
        }
        _ => None,
    }
}

/// The division's guards may stand inside the loop, so here the divisor can be anything. Only zero would do harm.
fn reciprocal(graph: &mut Graph, block: BlockId, divisor: V) -> V {
    let [zero, one] = [0, 1].map(|int| graph.constant(Word::small(int)));
    let most = graph.constant(Word::from_doubled(i64::MAX));
    let not_zero = graph.add(Op::Select(Check::Test(Test::Same)), &[divisor, zero, one, divisor]);
    graph[not_zero].kinds = graph[divisor].kinds | Kinds::INT;
    let reciprocal = graph.add(Op::Int(Arithmetic::Divide), &[most, not_zero]);
    [not_zero, reciprocal].into_iter().for_each(|node| graph.append(block, node));
    reciprocal
}
