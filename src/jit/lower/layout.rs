//! Orders the blocks, and the jumps between them.

use super::{Lowering, block_label, control};
use crate::heap::Kinds;
use crate::jit::allocate::Action;
use crate::jit::cpu::{SCRATCH, is_float};
use crate::jit::ir::{BlockId, Condition, Flow, Op};
use crate::jit::linkage::control_offset;
use crate::jit::machine::{Instruction, Operand, Operator, Register};
use crate::jit::place::Place;

/// Into another general register than this one.
fn loads_constant_beside(action: &Action<'_>, register: Register) -> bool {
    matches!(*action, Action::Move { to: Place::Register(to), from: Place::Constant(_) } if to != register && !is_float(to))
}

impl Lowering<'_, '_> {
    pub(super) fn blocks(&mut self, flow: &Flow) {
        let (graph, mut order, mut aligned) = (self.graph, self.graph.order.clone(), Vec::new());
        let is_emitted = |block: &BlockId| self.destination(*block) == *block;
        for (index, it) in flow.loops.iter().enumerate().rev() {
            // With its test at the bottom, a loop takes one jump in each turn instead of two.
            let leaves = |next: &BlockId| !it.span.contains(&flow.position[*next]);
            if graph.blocks[it.header].successors.iter().any(leaves) {
                order[it.span.clone()].rotate_left(1);
            }
            if flow.loops.get(index + 1).is_none_or(|next| !it.span.contains(&next.span.start)) {
                aligned.extend(order[it.span.clone()].iter().copied().find(is_emitted));
            }
        }
        order.retain(is_emitted);
        order.sort_by_key(|&block| flow.is_cold(graph, block));
        let mut marked_at_end = crate::arena::Map::default();
        for (index, &block) in order.iter().enumerate() {
            let (next, successors) =
                (order.get(index + 1).copied(), &graph.blocks[block].successors);
            if aligned.contains(&block) {
                self.emit(Instruction::AlignLoop);
            }
            self.bind(block_label(block));
            let mut marked = match graph.blocks[block].predecessors[..] {
                [only] => marked_at_end.get(&only).copied(),
                _ => None,
            };
            self.plan_preloads(&self.allocation.actions[block]);
            let mut actions = self.allocation.actions[block].iter().copied().peekable();
            while let Some(action) = actions.next() {
                if self.settings.counts_work && matches!(action, Action::Node { .. }) {
                    self.count_work();
                }
                if graph.is_watched {
                    self.note_origin(action, actions.clone(), &mut marked);
                }
                // The cell that a float is stored in may be a constant, whose load would part the two.
                if let Action::Node { node, output: Some(boxed), .. } = action
                    && graph[node].op == Op::Box
                {
                    while let Some(load) = actions.next_if(|it| loads_constant_beside(it, boxed)) {
                        self.action(load, successors, next);
                    }
                }
                if actions.next_if(|&second| self.pair(action, second)).is_none() {
                    self.action(action, successors, next);
                }
            }
            marked_at_end.extend(marked.map(|origin| (block, origin)));
            if graph[graph.terminator(block)].op == Op::Jump {
                self.go_to(successors[0], next);
            }
        }
    }

    fn count_work(&mut self) {
        let work = control(control_offset!(work));
        self.load(SCRATCH, work);
        self.compute(Operator::Add, SCRATCH, SCRATCH, Operand::Imm(1));
        self.store(work, Place::Register(SCRATCH));
    }

    pub(super) fn branch_to_blocks(
        &mut self,
        condition: Condition,
        known: Kinds,
        inputs: &[Place],
        successors: &[BlockId],
        next: Option<BlockId>,
    ) {
        // Where neither side is next, the likelier one is reached with one jump.
        let falls_to = |side: usize| Some(self.destination(successors[side])) == next;
        let frequency = |side: usize| self.graph.blocks[successors[side]].frequency;
        let falls_to_first = falls_to(0) || !falls_to(1) && frequency(0) < frequency(1);
        let label = block_label(self.destination(successors[usize::from(falls_to_first)]));
        self.jump_if(condition.when(!falls_to_first), known, inputs, label);
        self.go_to(successors[usize::from(!falls_to_first)], next);
    }

    /// Skips blocks that would only jump. No cycle is made of them, since a loop polls or branches.
    fn destination(&self, mut block: BlockId) -> BlockId {
        while self.allocation.actions[block].is_empty() && block != self.graph.order[0] {
            block = self.graph.blocks[block].successors[0];
        }
        block
    }

    fn go_to(&mut self, to: BlockId, next: Option<BlockId>) {
        let to = self.destination(to);
        if Some(to) != next {
            self.jump(block_label(to));
        }
    }
}
