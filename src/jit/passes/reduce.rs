//! One walk in block order that folds constants, numbers values, forwards loads and stores, drops
//! the guards that earlier ones imply, and removes the branches that are decided. These feed each
//! other, which is why they share the walk.

use super::facts::Facts;
use super::memory::{Memory, writes_in};
use super::phis;
use crate::arena::Table;
use crate::heap::{Kinds, Word};
use crate::jit::ir::{BlockId, Check, Condition, Flow, Graph, Op, V, lasting};
use crate::nodes::Test;

/// Returns whether it learned something that another run could use.
pub(super) fn run(graph: &mut Graph) -> bool {
    let flow = Flow::of(graph);
    let count = graph.nodes.len();
    let mut walk = Walk {
        flow: &flow,
        block: graph.order[0],
        kinds: Facts::new(count),
        conditions: Facts::new(count),
        users: Facts::new(count),
        memory: Memory::default(),
        graph,
    };
    let mut memory_after =
        Table::<BlockId, Memory>::from(vec![Memory::default(); walk.graph.blocks.len()]);
    let mut reachable = Vec::new();
    for position in 0..walk.graph.order.len() {
        walk.block = walk.graph.order[position];
        if position == 0 || walk.enter_block(&mut memory_after) {
            walk.reduce_block();
            memory_after[walk.block] = std::mem::take(&mut walk.memory);
            reachable.push(walk.block);
        } else {
            walk.remove_edges_from(0);
        }
    }
    let kinds = walk.kinds;
    graph.order = reachable;
    phis::remove_trivial(graph)
        | phis::infer_kinds(graph, |value, block| kinds.at(value, block, &flow).next())
}

struct Walk<'w> {
    graph: &'w mut Graph,
    flow: &'w Flow,
    block: BlockId,
    kinds: Facts<Kinds>,
    /// Conditions that hold, by their first input, with their last.
    conditions: Facts<(Condition, V)>,
    /// Pure nodes, by their first input.
    users: Facts<V>,
    memory: Memory,
}

impl Walk<'_> {
    /// Sets up what holds at the block's start. Returns whether the block is reachable.
    fn enter_block(&mut self, memory_after: &mut Table<BlockId, Memory>) -> bool {
        let (block, flow) = (self.block, self.flow);
        let predecessors = self.graph.blocks[block].predecessors.clone();
        let mut forward =
            predecessors.iter().copied().filter(|&it| flow.position[it] < flow.position[block]);
        let Some(first) = forward.next() else { return false };
        // A block with one successor has no further use for what it knew.
        self.memory = match self.graph.blocks[first].successors.len() {
            1 => std::mem::take(&mut memory_after[first]),
            _ => memory_after[first].successor(),
        };
        forward.for_each(|other| self.memory.intersect(&memory_after[other]));
        if let Some(it) = flow.loop_at(block) {
            self.memory.forget_changes(self.graph, &writes_in(self.graph, it));
        }
        if let Some((condition, branch)) = self.graph.edge_condition(first, block) {
            self.assume(condition, branch);
        }
        let mut phis = std::mem::take(&mut self.graph.blocks[block].phis);
        phis.retain(|&mut phi| {
            if let Some(only) = phis::only_input(self.graph, phi) {
                self.graph.replace(phi, only);
                return false;
            }
            if self.graph[phi].op == Op::Phi && flow.loop_at(block).is_none() {
                let inputs = self.graph[phi].inputs.iter().zip(&predecessors);
                let kinds = inputs
                    .fold(Kinds::NONE, |all, (&input, &from)| all | self.kinds_in(input, from));
                self.graph[phi].kinds = self.graph[phi].kinds & kinds;
            }
            true
        });
        self.graph.blocks[block].phis = phis;
        true
    }

    fn reduce_block(&mut self) {
        let mut nodes = std::mem::take(&mut self.graph.blocks[self.block].nodes);
        let mut has_ended = false;
        nodes.retain(|&mut node| {
            let stays = !has_ended && self.reduce(node);
            has_ended |= stays && self.graph[node].op.is_terminator();
            stays
        });
        self.graph.blocks[self.block].nodes = nodes;
    }

    /// Keeps only the first `kept` of the block's successors.
    fn remove_edges_from(&mut self, kept: usize) {
        let removed: Vec<_> = self.graph.blocks[self.block].successors.drain(kept..).collect();
        removed
            .into_iter()
            .for_each(|successor| self.graph.remove_predecessor(successor, self.block));
    }

    fn kinds_in(&self, value: V, block: BlockId) -> Kinds {
        let value = self.graph.tag_of(value);
        self.graph[value].kinds
            & self.kinds.at(value, block, self.flow).next().unwrap_or(Kinds::ALL)
    }

    /// Returns whether the node stays.
    fn reduce(&mut self, node: V) -> bool {
        self.graph.resolve_inputs(node);
        if self.graph.has_numbers {
            self.take_tags(node);
        }
        let op = self.graph[node].op;
        if let Some(condition) = op.condition() {
            return self.reduce_condition(node, condition);
        }
        if let Op::UnboxInt64 | Op::NumberToFloat | Op::Count | Op::Pick(_) = op {
            let input = self.graph[node].inputs[0];
            self.graph[node].known = self.kinds_in(input, self.block);
        }
        let equal = match op.reads() {
            None if let Op::Select(_) = op => {
                self.decide_select(node).or_else(|| self.number(node))
            }
            Some(alias_class) => self.memory.load(self.graph, node, alias_class),
            None if op.is_pure() => self.graph.fold(node).or_else(|| self.number(node)),
            None => None,
        };
        if let Some(equal) = equal {
            self.graph.replace(node, equal);
            return false;
        }
        if op.writes_memory() || matches!(op, Op::Allocate(_)) {
            self.memory.apply(self.graph, node);
        }
        if let (Op::Store(_) | Op::StoreElement, Some(&stored)) =
            (op, self.graph[node].inputs.last())
        {
            self.graph[node].known = self.kinds_in(stored, self.block);
        }
        true
    }

    /// With what guards have shown of the values that it compares.
    fn decide_select(&mut self, node: V) -> Option<V> {
        let kinds = [0, 1].map(|index| self.kinds_in(self.graph[node].inputs[index], self.block));
        self.graph.decide_select(node, kinds)
    }

    /// For the inputs that are known to be no floats.
    fn take_tags(&mut self, node: V) {
        for index in 0..self.graph[node].inputs.len() {
            let input = self.graph[node].inputs[index];
            if self.graph[input].op == Op::Number
                && !self.kinds_in(input, self.block).intersects(Kinds::FLOAT)
            {
                self.graph[node].inputs[index] = self.graph.tag_of(input);
            }
        }
    }

    /// An earlier node that computes the same. Without one, this node is remembered.
    fn number(&mut self, node: V) -> Option<V> {
        let this = &self.graph[node];
        let is_same = |&other: &V| {
            let other = &self.graph[other];
            other.inputs == this.inputs
                && match (this.op, other.op) {
                    (Op::CheckedInt(a, _) | Op::Int(a), Op::CheckedInt(b, _)) => a == b,
                    (Op::CheckedFlatString(_), Op::CheckedFlatString(_)) => true,
                    (a, b) => a == b,
                }
        };
        let earlier = self.users.at(this.inputs[0], self.block, self.flow).find(is_same);
        if earlier.is_none() {
            self.users.add(this.inputs[0], self.block, node);
        }
        earlier
    }

    fn reduce_condition(&mut self, node: V, mut condition: Condition) -> bool {
        let mut inputs = std::mem::take(&mut self.graph[node].inputs);
        self.graph.simplify_condition(&mut condition, &mut inputs);
        let (first, last) = (inputs[0], inputs[inputs.len() - 1]);
        let kinds = [first, last].map(|input| self.kinds_in(input, self.block));
        let holds = self.graph.decide(condition, &inputs, kinds).or_else(|| {
            let mut earlier = self.conditions.at(first, self.block, self.flow);
            let earlier = earlier.find(|it| it.0.check == condition.check && it.1 == last);
            earlier
                .map(|(it, _)| it.outcome == condition.outcome)
                .or_else(|| self.memory.decide(self.graph, condition, first))
        });
        let this = &mut self.graph[node];
        (this.op, this.known) = (this.op.with_condition(condition), kinds[0]);
        let Some(holds) = holds else {
            this.inputs = inputs;
            if matches!(this.op, Op::Guard(..)) {
                self.assume(condition, node);
            }
            return true;
        };
        match this.op {
            Op::Guard(..) if holds => return false,
            Op::Guard(_, reason) => {
                this.op = Op::Exit(reason);
                self.remove_edges_from(0);
            }
            Op::Branch(_) => {
                this.op = Op::Jump;
                self.graph.blocks[self.block].successors.swap(0, usize::from(!holds));
                self.remove_edges_from(1);
            }
            _ => {
                let constant = self.graph.constant(Word::bool(holds));
                self.graph.replace(node, constant);
                return false;
            }
        }
        true
    }

    /// Records that the condition holds of the node's inputs, from here on.
    fn assume(&mut self, condition: Condition, node: V) {
        let inputs = &self.graph[node].inputs;
        let (first, last) = (inputs[0], inputs[inputs.len() - 1]);
        let implied = match condition.check {
            Check::Test(Test::Same) if condition.outcome => self.kinds_in(last, self.block),
            _ => condition.implied_kinds(),
        };
        let before = self.kinds_in(first, self.block);
        if !before.is_within(implied) {
            self.kinds.add(first, self.block, lasting(before & implied));
        }
        if condition.alias_class().is_some() {
            self.memory.assume(condition, first);
        } else if !matches!(condition.check, Check::Test(Test::Kinds(_))) {
            self.conditions.add(first, self.block, (condition, last));
        }
    }
}
