//! Regroups a loop's sums and bitwise chains, so that the operand that is ready last comes last.
//!
//! In `b = f(b) + x + k[i] + w[i]` each turn waits for three additions. As `f(b) + (x + k[i] + w[i])` it waits for
//! one. The partial results that frame states have are left to `defer`.

use smallvec::SmallVec;

use crate::arena::{BitSet, Id, Table};
use crate::heap::Wrapping;
use crate::jit::ir::{Flow, Graph, Loop, Nodes, Op, V};

/// About how many nodes a processor starts in a cycle. A loop with more than that is not kept waiting.
const NODES_PER_CYCLE: i32 = 8;
/// Only so many of a chain's last operands are moved.
const MAX_OPERANDS: usize = 8;
/// The time of a value that the loop does not compute.
const LONG_AGO: i32 = i32::MIN / 2;

/// Needs resolved inputs. Returns whether it has changed anything.
pub(super) fn run(graph: &mut Graph) -> bool {
    if !super::has(graph, is_associative) {
        return false;
    }
    let (flow, count) = (Flow::of(graph), graph.nodes.len());
    let uses = super::count_uses(graph);
    let mut pass = Reassociation { graph, uses, ready: vec![LONG_AGO; count].into() };
    for (index, it) in flow.loops.iter().enumerate() {
        if flow.loops.get(index + 1).is_none_or(|next| !it.span.contains(&next.span.start)) {
            pass.innermost_loop(it);
        }
    }
    graph.nodes.len() > count
}

fn is_associative(op: Op) -> bool {
    matches!(op, Op::Wrapping(operation) | Op::Bits(operation) if operation.is_associative())
}

fn latency(op: Op) -> i32 {
    match op {
        Op::LoadElement | Op::Load(_) | Op::StringByte | Op::StringInt(_) => 5,
        Op::Wrapping(Wrapping::Multiply) => 3,
        _ => 1,
    }
}

struct Reassociation<'r> {
    graph: &'r mut Graph,
    /// As an input, not in a state.
    uses: Table<V, u32>,
    /// The cycle of a turn in which each value is there.
    ready: Table<V, i32>,
}

impl Reassociation<'_> {
    fn innermost_loop(&mut self, it: &Loop) {
        let phis = self.graph.blocks[it.header].phis.clone();
        let nodes: Vec<_> = it.nodes(self.graph).map(|(_, node)| node).collect();
        phis.iter().for_each(|&phi| self.ready[phi] = 0);
        // A variable is as early in the next turn as its new value is in this one.
        let mut period = 0;
        for _ in 0..3 {
            nodes.iter().for_each(|&node| self.time(node));
            let next: Vec<_> =
                phis.iter().map(|&phi| self.ready[self.graph[phi].inputs[1]]).collect();
            period = next.iter().copied().max().unwrap_or(0).max(0);
            phis.iter().zip(next).for_each(|(&phi, ready)| self.ready[phi] = ready - period);
        }
        if period * NODES_PER_CYCLE >= nodes.len() as i32 {
            for position in it.span.clone() {
                let block = self.graph.order[position];
                let nodes = std::mem::take(&mut self.graph.blocks[block].nodes);
                self.graph.blocks[block].nodes = self.regrouped(&nodes);
            }
        }
        phis.iter().chain(&nodes).for_each(|&node| self.ready[node] = LONG_AGO);
    }

    fn time(&mut self, node: V) {
        let inputs = self.graph[node].inputs.iter().map(|&input| self.ready[input]);
        self.ready[node] = inputs.max().unwrap_or(LONG_AGO) + latency(self.graph[node].op);
    }

    fn regrouped(&mut self, nodes: &[V]) -> Nodes {
        let mut regrouped = Nodes::new();
        let mut parts = BitSet::new(self.graph.nodes.len());
        for &user in nodes {
            let inputs = self.graph[user].inputs.iter().filter(|&&input| self.is_part(input, user));
            inputs.for_each(|part| _ = parts.insert(part.index()));
        }
        for &node in nodes {
            self.time(node);
            if is_associative(self.graph[node].op) && !parts.contains(node.index()) {
                self.regroup(node, &mut regrouped);
            }
            regrouped.push(node);
        }
        regrouped
    }

    /// Whether an input of `user` is only a part of the same chain.
    fn is_part(&self, input: V, user: V) -> bool {
        self.graph[input].op == self.graph[user].op
            && self.uses[input] == 1
            && self.ready[input] > LONG_AGO
    }

    /// Joins the two earliest operands again and again, if the end of the chain is then ready sooner.
    fn regroup(&mut self, end: V, nodes: &mut Nodes) {
        let mut operands = SmallVec::<[V; MAX_OPERANDS]>::from_slice(&self.graph[end].inputs);
        while operands.len() < MAX_OPERANDS
            && let Some(index) = operands.iter().position(|&it| self.is_part(it, end))
        {
            let part = operands.swap_remove(index);
            operands.extend_from_slice(&self.graph[part].inputs);
        }
        let mut times: SmallVec<[i32; MAX_OPERANDS]> =
            operands.iter().map(|&it| self.ready[it]).collect();
        while times.len() > 1 {
            times.sort_unstable();
            times.remove(0);
            times[0] += 1;
        }
        if times[0] >= self.ready[end] {
            return;
        }
        loop {
            operands.sort_by_key(|&it| self.ready[it]);
            // A constant is the earliest, and is cheapest as the second input.
            let inputs = [operands[1], operands.remove(0)];
            if operands.len() == 1 {
                self.graph[end].inputs.copy_from_slice(&inputs);
                return self.time(end);
            }
            operands[0] = self.graph.duplicate(end);
            self.graph[operands[0]].inputs.copy_from_slice(&inputs);
            self.uses.push(1);
            self.ready.push(LONG_AGO);
            self.time(operands[0]);
            nodes.push(operands[0]);
        }
    }
}
