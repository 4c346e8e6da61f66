//! Keeps a graph in SSA form while a pass copies nodes into other blocks.
//!
//! A value with copies has several definitions. Each later use takes the one that reaches it, or a phi of those that
//! do. The pass visits blocks in order and renames as it goes, so it needs no lists of uses.

use smallvec::SmallVec;

use crate::arena::{Id, Map, Set};
use crate::jit::ir::{BlockId, Flow, Graph, Inputs, Op, Representation, StateId, V};

pub(super) struct Reaching {
    /// By index, for the values up to the last that has a copy.
    has_copy: Vec<bool>,
    /// What stands for a copied value at the end of a block.
    at_end: Map<(V, BlockId), V>,
    /// What enters a loop has all its copies before that, so a header needs no phi for them.
    headers: Set<BlockId>,
}

impl Reaching {
    pub(super) fn new(flow: &Flow) -> Self {
        let headers = flow.loops.iter().map(|it| it.header).collect();
        Self { has_copy: Vec::new(), at_end: Map::default(), headers }
    }

    pub(super) fn is_header(&self, block: BlockId) -> bool {
        self.headers.contains(&block)
    }

    /// Every path to a use of `value` must pass a block that defines it.
    pub(super) fn define(&mut self, value: V, block: BlockId, definition: V) {
        self.has_copy.resize(self.has_copy.len().max(value.index() + 1), false);
        self.has_copy[value.index()] = true;
        self.at_end.insert((value, block), definition);
    }

    /// For a block that comes after all the definitions so far.
    pub(super) fn rename_nodes(&mut self, graph: &mut Graph, block: BlockId) {
        if self.at_end.is_empty() {
            return;
        }
        let mut states = Map::default();
        for index in 0..graph.blocks[block].nodes.len() {
            let node = graph.blocks[block].nodes[index];
            substitute(graph, node, &mut states, |graph, value| self.at(graph, value, block));
        }
        for successor in graph.blocks[block].successors.clone() {
            let edge = graph.predecessor_index(successor, block);
            for phi in graph.blocks[successor].phis.clone() {
                let input = graph.resolve(graph[phi].inputs[edge]);
                graph[phi].inputs[edge] = self.at(graph, input, block);
            }
        }
    }

    fn at(&mut self, graph: &mut Graph, value: V, block: BlockId) -> V {
        if self.has_copy.get(value.index()) != Some(&true) {
            return value;
        }
        let mut pending = vec![block];
        while let Some(&next) = pending.last() {
            let known = |block: BlockId| self.at_end.get(&(value, block)).copied();
            if known(next).is_some() {
                pending.pop();
                continue;
            }
            let earlier = &graph.blocks[next].predecessors;
            let earlier = &earlier[..if self.is_header(next) { 1 } else { earlier.len() }];
            match earlier.iter().map(|&it| known(it)).collect::<Option<Inputs>>() {
                Some(inputs) => {
                    let merged = merge(graph, next, value, &inputs);
                    self.at_end.insert((value, next), merged);
                }
                None => pending.extend(earlier),
            }
        }
        self.at_end[&(value, block)]
    }
}

fn merge(graph: &mut Graph, block: BlockId, original: V, inputs: &[V]) -> V {
    let merged = graph.merge_values(block, inputs);
    if merged != inputs[0] {
        graph[merged].kinds = graph[original].kinds;
        graph[merged].op = match graph[original].op.representation() {
            Some(Representation::Float) => Op::FloatPhi,
            Some(Representation::Int64) => Op::Int64Phi,
            _ => Op::Phi,
        };
    }
    merged
}

/// Changes a node's inputs and the values of its state. Other nodes may share that, so it is copied if it changes.
/// `states` has those that were done with the same `new_value`.
pub(super) fn substitute(
    graph: &mut Graph,
    node: V,
    states: &mut Map<StateId, StateId>,
    mut new_value: impl FnMut(&mut Graph, V) -> V,
) {
    for index in 0..graph[node].inputs.len() {
        graph[node].inputs[index] = new_value(graph, graph.resolve(graph[node].inputs[index]));
    }
    let Some(old) = graph[node].state else { return };
    graph[node].state = Some(*states.entry(old).or_insert_with(|| changed(graph, old, new_value)));
}

fn changed(
    graph: &mut Graph,
    old: StateId,
    mut new_value: impl FnMut(&mut Graph, V) -> V,
) -> StateId {
    let state = &graph.states[old];
    let fields = state.objects.iter().flat_map(|&object| &graph[object].inputs);
    let values: SmallVec<[V; 32]> =
        state.values.iter().chain(fields).map(|&it| graph.resolve(it)).collect();
    if values.iter().all(|&value| new_value(graph, value) == value) {
        return old;
    }
    let mut state = graph.states[old].clone();
    let copies: Map<V, V> = state.objects.iter().map(|&it| (it, graph.duplicate(it))).collect();
    let mut own = |graph: &mut Graph, value: V| {
        let value = graph.resolve(value);
        copies.get(&value).copied().unwrap_or_else(|| new_value(graph, value))
    };
    state.values.iter_mut().for_each(|value| *value = own(graph, *value));
    for object in &mut state.objects {
        *object = copies[&*object];
        graph[*object].inputs =
            graph[*object].inputs.clone().into_iter().map(|it| own(graph, it)).collect();
    }
    graph.states.push(state)
}
