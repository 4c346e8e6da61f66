//! Orders the blocks, and the jumps between them.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::Emitter;
use crate::heap::Control;
use crate::jit::ir::{BlockId, Flow, Op};

const LOOP_ALIGNMENT: usize = 32;
/// No-ops of one to eight bytes.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl Emitter<'_> {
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
        for (index, &block) in order.iter().enumerate() {
            let (next, successors) =
                (order.get(index + 1).copied(), &graph.blocks[block].successors);
            if aligned.contains(&block) {
                self.align();
            }
            emit!(self.asm; =>self.block_labels[block]);
            if self.testing.counts_work {
                const WORK: i32 = std::mem::offset_of!(Control, work) as i32;
                emit!(self.asm; add QWORD [r15 + WORK], graph.blocks[block].nodes.len() as i32);
            }
            let mut actions = self.allocation.actions[block].iter().peekable();
            while let Some(action) = actions.next() {
                if actions.next_if(|second| self.float_pair(action, second)).is_none() {
                    self.action(action, successors, next);
                }
            }
            if graph[graph.terminator(block)].op == Op::Jump {
                self.jump(successors[0], next);
            }
        }
    }

    fn align(&mut self) {
        while let padding @ 1.. = self.asm.offset().0.wrapping_neg() % LOOP_ALIGNMENT {
            self.asm.extend(NOPS[padding.min(NOPS.len()) - 1]);
        }
    }

    /// Skips blocks that would only jump. No cycle is made of them, since a loop polls or branches.
    pub(super) fn destination(&self, mut block: BlockId) -> BlockId {
        while self.allocation.actions[block].is_empty() && block != self.graph.order[0] {
            block = self.graph.blocks[block].successors[0];
        }
        block
    }

    pub(super) fn jump(&mut self, to: BlockId, next: Option<BlockId>) {
        let to = self.destination(to);
        if Some(to) != next {
            emit!(self.asm; jmp =>self.block_labels[to]);
        }
    }
}
