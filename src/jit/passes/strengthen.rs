//! Merges a guard into an earlier, weaker one on the same value in its block, as when an element
//! is checked to be present and then to be an integer, or a vector to have one constant index and then
//! a higher one. Leaving sooner is always right, and the
//! interpreter still gets to the instruction that has something to learn.

use crate::jit::ir::{Check, Condition, Graph, Op, Reason, V};
use crate::nodes::Test;

pub(super) fn run(graph: &mut Graph) -> bool {
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        // The guards of kinds so far, each with whether memory has changed since.
        let mut weak: Vec<(V, bool)> = Vec::new();
        let mut bounds = Vec::new();
        nodes.retain(|&mut node| {
            graph.resolve_inputs(node);
            if graph[node].op.writes_memory() {
                weak.iter_mut().for_each(|(_, is_stale)| *is_stale = true);
            }
            let Op::Guard(condition, reason @ (Reason::Unforeseen | Reason::Lost(_))) =
                graph[node].op
            else {
                return true;
            };
            // A bet keeps its reason wherever it goes, so that its loss is logged.
            let is_bet = reason != Reason::Unforeseen;
            if condition == Condition::new(Check::InBounds, true) && !is_bet {
                return !merge_bounds(graph, node, &mut bounds);
            }
            let earlier = weak.iter().rposition(|&(guard, is_stale)| {
                graph[guard].inputs[0] == graph[node].inputs[0]
                    && implies(graph, node, condition, graph[guard].op)
                    && !(is_stale && condition.alias_class().is_some())
            });
            let (kept, is_stale) = earlier.map_or((node, false), |index| weak.remove(index));
            (graph[kept].op, graph[kept].inputs) = (graph[node].op, graph[node].inputs.clone());
            // Leaving at the guard of a Rust function's result runs that again, which would burn its fuel twice.
            let follows_rust = matches!(graph[graph[node].inputs[0]].op, Op::Native { .. });
            if matches!(condition.check, Check::Test(Test::Kinds(_)))
                && condition.alias_class().is_none()
                && !follows_rust
                && !is_bet
            {
                weak.push((kept, is_stale));
            }
            kept == node
        });
        graph.blocks[block].nodes = nodes;
    }
    true
}

/// `earlier` are the guards of constant indices. Returns whether one of them does this one's work now.
fn merge_bounds(graph: &mut Graph, guard: V, earlier: &mut Vec<V>) -> bool {
    let [index, capacity] = graph[guard].inputs[..] else { return false };
    let Some(wanted @ 0..) = graph.as_int(index) else { return false };
    let Some(&kept) = earlier.iter().rfind(|&&it| graph[it].inputs[1] == capacity) else {
        earlier.push(guard);
        return false;
    };
    if graph.as_int(graph[kept].inputs[0]) < Some(wanted) {
        graph[kept].inputs[0] = index;
    }
    true
}

/// Whether `node`, with this condition, can take the place of `guard`: it implies it, and needs nothing of it.
fn implies(graph: &Graph, node: V, condition: Condition, guard: Op) -> bool {
    let kinds = match (condition.check, &graph[node].inputs[..]) {
        (Check::Shapes(_) | Check::Test(Test::Kinds(_) | Test::Shape(_) | Test::Code(_)), _) => {
            condition.implied_kinds()
        }
        (Check::Test(Test::Same), &[_, other]) if condition.outcome && graph.is_constant(other) => {
            graph[other].kinds
        }
        _ => return false,
    };
    guard.condition().is_some_and(|weak| kinds.is_within(weak.implied_kinds()))
}
