//! Checks a graph after each pass, in debug builds:
//!
//! - each block ends in its one terminator, and edges are listed at both ends and not critical;
//! - a phi has an input for each predecessor;
//! - every input and every value of a state is defined before it on all paths;
//! - a node has a state if it can leave, and a state a value for each register;
//! - each input has the representation that its node takes.

use super::{BlockId, Flow, Graph, Op, V};
use crate::arena::Table;

impl Graph {
    pub(in crate::jit) fn verify(&mut self, after: &str) {
        let flow = Flow::of(self);
        if let Err(fault) = self.check(&flow) {
            panic!("after {after}: {fault}\n{self}");
        }
    }

    fn check(&self, flow: &Flow) -> Result<(), String> {
        let mut home: Table<V, Option<(BlockId, usize)>> = vec![None; self.nodes.len()].into();
        for &id in &self.order {
            let block = &self.blocks[id];
            let nodes = block.phis.iter().map(|it| (0, it)).chain((1..).zip(&block.nodes));
            for (index, &node) in nodes {
                ensure(home[node].replace((id, index)).is_none(), "scheduled twice", node)?;
                ensure(
                    self[node].op.is_terminator() == (index == block.nodes.len()),
                    "misplaced",
                    node,
                )?;
            }
            self.check_edges(id)?;
        }
        for node in self.scheduled() {
            let (block, index) = home[node].unwrap_or_default();
            let is_available = |value: V, block: BlockId, index: usize| match home[value] {
                Some((above, before)) if above == block => before < index,
                Some((above, _)) => flow.dominates(above, block),
                None => !self[value].op.is_scheduled(),
            };
            let (op, predecessors) = (self[node].op, &self.blocks[block].predecessors);
            ensure(
                index > 0 || self[node].inputs.len() == predecessors.len(),
                "a phi's inputs",
                node,
            )?;
            for (position, input) in
                self[node].inputs.iter().map(|&it| self.resolve(it)).enumerate()
            {
                let (block, index) =
                    if index == 0 { (predecessors[position], usize::MAX) } else { (block, index) };
                ensure(is_available(input, block, index), "an undefined input", node)?;
                ensure(
                    !matches!(self[input].op, Op::Virtual(_) | Op::VirtualText | Op::Deferred(_)),
                    "a virtual input",
                    node,
                )?;
                let expected = op.input_representation(self[node].inputs.len() - 1 - position);
                let is_as_expected = self[input].op.representation() == Some(expected);
                ensure(is_as_expected, "an input's representation", node)?;
            }
            let mut is_state_available = true;
            self.for_each_state_value(node, |it| {
                is_state_available &= is_available(it, block, index)
            });
            ensure(is_state_available, "an undefined value in the state", node)?;
            let has_state = self[node].state.is_some();
            ensure(
                if has_state { op.may_have_state() } else { op.exit().is_none() },
                "the state",
                node,
            )?;

            if let Some(state) = self[node].state.map(|state| &self.states[state]) {
                let registers: usize = state.frame.chain().map(|frame| frame.registers.len()).sum();
                ensure(state.values.len() == registers, "the size of the state", node)?;
            }
        }
        Ok(())
    }

    fn check_edges(&self, id: BlockId) -> Result<(), String> {
        let (block, last) = (&self.blocks[id], self.terminator(id));
        let wanted = match self[last].op {
            Op::Jump => 1,
            Op::Branch(_) => 2,
            _ => 0,
        };
        ensure(block.successors.len() == wanted, "the successors", last)?;
        for &next in &block.successors {
            let predecessors = &self.blocks[next].predecessors;
            ensure(
                predecessors.contains(&id) && (wanted == 1 || predecessors.len() == 1),
                "an edge",
                last,
            )?;
        }
        let is_listed = |&from: &BlockId| {
            self.order.contains(&from) && self.blocks[from].successors.contains(&id)
        };
        ensure(block.predecessors.iter().all(is_listed), "the predecessors", last)
    }
}

fn ensure(holds: bool, what: &str, node: V) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{what} at {node:?}")) }
}
