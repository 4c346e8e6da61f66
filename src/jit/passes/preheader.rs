//! Adds a bet's guards to the block before a loop.

use crate::calls::Speculation;
use crate::heap::{Arithmetic, Comparison, Word};
use crate::jit::ir::{BlockId, Condition, Graph, Loop, Op, Reason, StateId, V};
use crate::nodes::Test;

pub(super) struct Preheader<'p> {
    pub(super) graph: &'p mut Graph,
    block: BlockId,
    /// The state in which the loop is entered.
    pub(super) entry: StateId,
}

impl<'p> Preheader<'p> {
    /// `None` if no guard can stand there.
    pub(super) fn of(graph: &'p mut Graph, it: &Loop) -> Option<Self> {
        let entry = graph[graph.terminator(it.preheader)].state?;
        Some(Self { graph, block: it.preheader, entry })
    }

    pub(super) fn int(&mut self, int: i32) -> V {
        self.graph.constant(Word::small(int))
    }

    pub(super) fn compute(&mut self, operation: Arithmetic, inputs: [V; 2]) -> V {
        let node = self.graph.add(Op::Int(operation), &inputs);
        self.graph.fold(node).unwrap_or_else(|| {
            self.graph.append(self.block, node);
            node
        })
    }

    pub(super) fn guard(&mut self, comparison: Comparison, inputs: [V; 2], bet: Speculation) {
        let condition = Condition::test(Test::Ints(comparison), true);
        let guard = self.graph.add(Op::Guard(condition, Reason::Lost(bet)), &inputs);
        self.graph[guard].state = Some(self.entry);
        self.graph.append(self.block, guard);
    }
}
