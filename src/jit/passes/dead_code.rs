//! Removes the nodes that nothing needs, and leaves every input and state resolved.

use crate::arena::{BitSet, Id};

use crate::jit::ir::{Graph, V};

pub(super) fn run(graph: &mut Graph) -> bool {
    let mut pending: Vec<V> =
        graph.scheduled().filter(|&node| !graph[node].op.is_removable()).collect();
    let (mut needed, mut seen_states) =
        (BitSet::new(graph.nodes.len()), BitSet::new(graph.states.len()));
    pending.iter().for_each(|node| _ = needed.insert(node.index()));
    while let Some(node) = pending.pop() {
        graph.resolve_inputs(node);
        pending.extend(graph[node].inputs.iter().filter(|input| needed.insert(input.index())));
        if let Some(state) = graph[node].state.filter(|state| seen_states.insert(state.index())) {
            graph.resolve_state(state);
            pending.extend(
                graph.states[state].values.iter().filter(|value| needed.insert(value.index())),
            );
        }
    }
    for &block in &graph.order {
        graph.blocks[block].phis.retain(|phi| needed.contains(phi.index()));
        graph.blocks[block].nodes.retain(|node| needed.contains(node.index()));
    }
    true
}
