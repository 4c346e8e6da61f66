//! Has the checks of indices read the capacity themselves, where that saves a load.

use crate::arena::Set;
use crate::jit::ir::{Check, Condition, Field, Graph, Op};

/// Needs resolved inputs. Returns whether there may be dead code.
pub(super) fn run(graph: &mut Graph) -> bool {
    let mut has_folded = false;
    for block in graph.order.clone() {
        let mut loaded = Set::default();
        for node in graph.blocks[block].nodes.clone() {
            let op = graph[node].op;
            loaded.extend((op == Op::Load(Field::Capacity)).then_some(node));
            let Some(Condition { check: Check::InBounds, outcome }) = op.condition() else {
                continue;
            };
            let [index, capacity] = [0, 1].map(|input| graph[node].inputs[input]);
            // A comparison of memory with a constant cannot be fused with its jump.
            if loaded.contains(&capacity) && !graph.is_constant(index) {
                graph[node].op = op.with_condition(Condition::new(Check::InVector, outcome));
                (graph[node].inputs[1], has_folded) = (graph[capacity].inputs[0], true);
            }
        }
    }
    has_folded
}
