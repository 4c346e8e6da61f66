//! Removes the nodes that nothing needs, and leaves every input and state resolved.

use crate::arena::{BitSet, Id};
use crate::bytecode::Instruction;
use crate::jit::ir::{Graph, Op, V};

pub(super) fn run(graph: &mut Graph) -> bool {
    remove_needless_polls(graph);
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

/// Without calls the stack cannot grow, and whoever called has a safepoint of their own. A poll
/// before a return is for a recursion that allocates on its way out.
fn remove_needless_polls(graph: &mut Graph) {
    let calls = super::has(graph, Op::runs_guest_code);
    let allocates = super::has(graph, |op| {
        matches!(op, Op::Allocate(_) | Op::Box | Op::Helper(_) | Op::Native { .. })
    });
    for (position, &block) in graph.order.iter().enumerate() {
        graph.blocks[block].nodes.retain(|&node| {
            let node = &graph.nodes[node];
            let Some(state) = node.state.filter(|_| node.op == Op::Poll) else { return true };
            let frame = &graph.states[state].frame;
            match frame.body.bytecode.instructions[frame.pc] {
                Instruction::Return { .. } => calls && allocates,
                _ => calls || position > 0,
            }
        });
    }
}
