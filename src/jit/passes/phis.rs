//! Removes phis that merge one value, and finds the kinds of the others.

use crate::heap::Kinds;
use crate::jit::ir::{BlockId, Graph, Op, V};

/// Returns whether any was removed.
pub(super) fn remove_trivial(graph: &mut Graph) -> bool {
    let mut removed_any = false;
    loop {
        let mut removed = false;
        for position in 0..graph.order.len() {
            let block = graph.order[position];
            let mut phis = std::mem::take(&mut graph.blocks[block].phis);
            phis.retain(|&mut phi| {
                let only = only_input(graph, phi).inspect(|&only| graph.replace(phi, only));
                removed |= only.is_some();
                only.is_none()
            });
            graph.blocks[block].phis = phis;
        }
        if !removed {
            return removed_any;
        }
        removed_any = true;
    }
}

pub(super) fn only_input(graph: &mut Graph, phi: V) -> Option<V> {
    graph.resolve_inputs(phi);
    let mut others = graph[phi].inputs.iter().copied().filter(|&input| input != phi);
    others.next().filter(|&first| others.all(|other| other == first))
}

/// Starts from the guess that a phi can be nothing, so that a loop's variable has only the kinds
/// that come into it. `known_at` tells what guards have shown of a value by the end of a block.
/// Returns whether some phi's kinds got narrower.
pub(super) fn infer_kinds(
    graph: &mut Graph,
    known_at: impl Fn(V, BlockId) -> Option<Kinds>,
) -> bool {
    let (mut before, mut flows) = (Vec::new(), Vec::new());
    for &block in &graph.order {
        for &phi in graph.blocks[block].phis.iter().filter(|&&phi| graph[phi].op == Op::Phi) {
            before.push((phi, graph[phi].kinds));
            for (&input, &from) in graph[phi].inputs.iter().zip(&graph.blocks[block].predecessors) {
                let input = graph.resolve(input);
                flows.push((
                    phi,
                    input,
                    known_at(input, from).unwrap_or(Kinds::ALL) & graph[phi].kinds,
                ));
            }
        }
    }
    before.iter().for_each(|&(phi, _)| graph[phi].kinds = Kinds::NONE);
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &(phi, input, bound) in &flows {
            let kinds = graph[phi].kinds | graph[input].kinds & bound;
            has_grown |= std::mem::replace(&mut graph[phi].kinds, kinds) != kinds;
        }
    }
    before.iter().any(|&(phi, kinds)| graph[phi].kinds != kinds)
}
