//! Where values are live, where they are used, and which register each would like.

use smallvec::SmallVec;

use super::Place;
use crate::arena::{BitSet, Id, Table};
use crate::jit::constraints::{Need, need};
use crate::jit::ir::{BlockId, Flow, Graph, Loop, V};
use crate::jit::machine::Register;

/// Positions count one for each block's start and one for each node, in order.
pub(super) struct Lifetimes {
    /// Without the block's own phis.
    pub(super) live_in: Table<BlockId, BitSet>,
    pub(super) block_span: Table<BlockId, (u32, u32)>,
    /// The first and last position at which each value may need its slot.
    pub(super) span: Table<V, (u32, u32)>,
    /// The positions at which each value is an input outside cold blocks, last first.
    uses: Table<V, SmallVec<[u32; 4]>>,
    /// A phi and its inputs form a group, which would like one register and one slot.
    pub(super) group: Table<V, V>,
    /// What covers the spans of all the values of each.
    pub(super) group_span: Table<V, (u32, u32)>,
    hints: Table<V, Option<Register>>,
    /// The positions that each loop covers, by its header.
    loop_span: Table<BlockId, (u32, u32)>,
}

/// The values that the successor's phis take from this block.
fn phi_inputs(graph: &Graph, block: BlockId) -> impl Iterator<Item = (V, V)> {
    graph.blocks[block].successors.iter().flat_map(move |&successor| {
        let index = graph.predecessor_index(successor, block);
        let pairs =
            graph.blocks[successor].phis.iter().map(move |&phi| (phi, graph[phi].inputs[index]));
        pairs.filter(|&(_, input)| graph[input].op.is_scheduled())
    })
}

pub(super) fn for_each_use(graph: &Graph, node: V, mut visit: impl FnMut(V)) {
    graph[node]
        .inputs
        .iter()
        .copied()
        .filter(|&input| graph[input].op.is_scheduled())
        .for_each(&mut visit);
    graph.for_each_state_value(node, visit);
}

impl Lifetimes {
    pub(super) fn of(graph: &Graph, flow: &Flow) -> Self {
        let (values, blocks) = (graph.nodes.len(), graph.blocks.len());
        let mut this = Self {
            live_in: vec![BitSet::new(values); blocks].into(),
            block_span: vec![(0, 0); blocks].into(),
            span: vec![(u32::MAX, 0); values].into(),
            uses: graph.nodes.ids().map(|_| SmallVec::new()).collect(),
            group: graph.nodes.ids().collect(),
            group_span: vec![(u32::MAX, 0); values].into(),
            hints: vec![None; values].into(),
            loop_span: vec![(0, 0); blocks].into(),
        };
        graph.order.iter().fold(0, |start, &block| {
            this.block_span[block] = (start, start + graph.blocks[block].nodes.len() as u32);
            this.block_span[block].1 + 1
        });
        for &block in graph.order.iter().rev() {
            this.scan_block(graph, block, flow.is_cold(graph, block));
            if let Some(it) = flow.loop_at(block) {
                this.extend_through(graph, it);
            }
        }
        for value in graph.scheduled() {
            let ((start, end), all) = (this.span[value], &mut this.group_span[this.group[value]]);
            *all = (all.0.min(start), all.1.max(end));
        }
        this
    }

    /// What is live at the block's end, as far as is known of its successors.
    pub(super) fn live_out(&self, graph: &Graph, block: BlockId) -> BitSet {
        let mut live = BitSet::new(graph.nodes.len());
        graph.blocks[block]
            .successors
            .iter()
            .for_each(|&next| live.union_with(&self.live_in[next]));
        for (_, input) in phi_inputs(graph, block) {
            live.insert(input.index());
        }
        live
    }

    fn touch(&mut self, value: V, position: u32) {
        let (start, end) = self.span[value];
        self.span[value] = (start.min(position), end.max(position));
    }

    fn scan_block(&mut self, graph: &Graph, block: BlockId, is_cold: bool) {
        let (start, end) = self.block_span[block];
        let mut live = self.live_out(graph, block);
        for (phi, input) in phi_inputs(graph, block) {
            self.touch(phi, end);
            self.touch(input, end);
            self.uses[input].extend((!is_cold).then_some(end));
            // A loop's variable takes in its next values, but not the one that it starts with.
            let is_entry = self.block_span[graph.blocks[block].successors[0]].0 > end
                && self.loop_span[graph.blocks[block].successors[0]].1 > 0;
            if self.group[input] == input && !is_entry {
                self.group[input] = self.group[phi];
            }
        }
        for (position, &node) in (start + 1..end + 1).zip(&graph.blocks[block].nodes).rev() {
            live.remove(node.index());
            self.touch(node, position);
            for_each_use(graph, node, |value| {
                if live.insert(value.index()) {
                    self.touch(value, position);
                }
            });
            for (index, &input) in graph[node].inputs.iter().enumerate().filter(|_| !is_cold) {
                self.uses[input].push(position);
                if let Need::Copy(Place::Register(register)) = need(graph, &graph[node], index) {
                    self.hints[input] = Some(register);
                }
            }
        }
        for &phi in &graph.blocks[block].phis {
            live.remove(phi.index());
            self.touch(phi, start);
        }
        self.live_in[block] = live;
    }

    /// What is live at a loop's header is live in all of it.
    fn extend_through(&mut self, graph: &Graph, it: &Loop) {
        let live = self.live_in[it.header].clone();
        let (start, end) =
            (self.block_span[it.header].0, self.block_span[graph.order[it.span.end - 1]].1);
        self.loop_span[it.header] = (start, end);
        graph.order[it.span.clone()]
            .iter()
            .for_each(|&block| self.live_in[block].union_with(&live));
        live.iter().for_each(|value| self.touch(V::from_index(value), end));
    }

    /// How far away the value's next use is, going round the loop if need be.
    pub(super) fn next_use(&self, value: V, position: u32, it: Option<&Loop>) -> u32 {
        let from =
            |position: u32| self.uses[value].iter().rev().copied().find(|&it| it >= position);
        let (start, end) = it.map_or((0, u32::MAX), |it| self.loop_span[it.header]);
        let in_next_turn = from(start)
            .filter(|&it| it < position && self.span[value].0 < start && end != u32::MAX);
        match (from(position), in_next_turn) {
            (Some(next), _) if next <= end => next - position,
            (_, Some(next)) => end - position + next - start,
            (Some(next), _) => u32::MAX / 2 + next,
            (None, None) => u32::MAX,
        }
    }

    pub(super) fn hint(&self, value: V) -> Option<Register> {
        self.hints[self.group[value]].or(self.hints[value])
    }

    /// Has the other values of a phi's group try for its register.
    pub(super) fn set_hint(&mut self, value: V, register: Register) {
        self.hints[self.group[value]] = Some(register);
    }
}
