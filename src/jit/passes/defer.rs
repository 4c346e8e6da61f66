//! Leaves to deoptimization the integers that only frame states need.
//!
//! These are the partial results of a chain that was regrouped, and indices such as `i - 1`, whose constant goes into
//! the address of the load.

use super::offsets::terms_of;
use crate::arena::{Map, Table};
use crate::heap::{Arithmetic, Word, Wrapping};
use crate::jit::ir::{Graph, Inputs, Op, State, V};

/// Each must be kept for as long as the result would have been.
const MAX_OPERANDS: usize = 6;

/// Needs resolved inputs and states. Returns whether there may be dead code.
pub(super) fn run(graph: &mut Graph) -> bool {
    let mut uses = super::count_uses(graph);
    let nodes: Vec<_> = graph.scheduled().collect();
    for &node in &nodes {
        if let Op::LoadElement | Op::StringByte | Op::StringInt(_) = graph[node].op {
            displace(graph, node, &mut uses);
        }
    }
    // A part comes before the chain that has it.
    let mut unused = Map::default();
    for &node in nodes.iter().rev() {
        let Some(operation) = chained(graph[node].op).filter(|_| uses[node] == 0) else { continue };
        let is_part = |&&input: &&V| {
            operation.is_associative() && chained(graph[input].op) == Some(operation)
        };
        graph[node].inputs.iter().filter(is_part).for_each(|&part| uses[part] -= 1);
        unused.insert(node, operation);
    }
    let mut deferred = Map::<V, V>::default();
    for (&node, &operation) in unused.iter().rev() {
        let mut operands = Inputs::new();
        for input in graph[node].inputs.clone() {
            match deferred.get(&input) {
                Some(&part) => operands.extend_from_slice(&graph[part].inputs),
                None => operands.push(input),
            }
        }
        if operands.len() <= MAX_OPERANDS {
            deferred.insert(node, graph.add(Op::Deferred(operation), &operands));
        }
    }
    for id in graph.states.ids().filter(|_| !deferred.is_empty()) {
        let State { values, objects, .. } = &mut graph.states[id];
        for value in values {
            let Some(&later) = deferred.get(value) else { continue };
            *value = later;
            objects.extend(Some(later).filter(|later| !objects.contains(later)));
        }
    }
    !unused.is_empty()
}

/// What the node does to its integers, if that cannot fail.
fn chained(op: Op) -> Option<Wrapping> {
    match op {
        Op::Int(Arithmetic::Add) => Some(Wrapping::Add),
        Op::Int(Arithmetic::Subtract) => Some(Wrapping::Subtract),
        Op::Wrapping(operation) | Op::Bits(operation) if operation.is_associative() => {
            Some(operation)
        }
        _ => None,
    }
}

/// Gives a load the two terms of its index, if nothing else needs their sum.
fn displace(graph: &mut Graph, load: V, uses: &mut Table<V, u32>) {
    let index = graph[load].inputs[1];
    if let (Op::Int(_), 1) = (graph[index].op, uses[index])
        && let Some((base, offset)) = terms_of(graph, index)
    {
        let offset = graph.constant(Word::small(offset));
        graph[load].inputs[1] = base;
        graph[load].inputs.push(offset);
        (uses[base], uses[index]) = (uses[base] + 1, 0);
    }
}
