//! Dominators and loops.

use std::ops::Range;

use super::{BlockId, Graph, V};
use crate::arena::{BitSet, Id, Table};

/// A block is cold if it runs less than this often, for each turn of its loop or each entry.
const COLD_SHARE: f32 = 0.03;

pub(in crate::jit) struct Flow {
    /// Each block's index in `Graph::order`.
    pub(in crate::jit) position: Table<BlockId, usize>,
    /// The numbers, in a preorder of the dominator tree, of the blocks that each one dominates.
    dominated: Table<BlockId, Range<u32>>,
    /// Outer loops before the loops in them.
    pub(in crate::jit) loops: Vec<Loop>,
    /// The index in `loops` of the innermost loop around each block.
    pub(in crate::jit) innermost: Table<BlockId, Option<usize>>,
}

pub(in crate::jit) struct Loop {
    pub(in crate::jit) header: BlockId,
    pub(in crate::jit) preheader: BlockId,
    /// The part of `Graph::order` from the header to the latch.
    pub(in crate::jit) span: Range<usize>,
}

fn positions(graph: &Graph) -> Table<BlockId, usize> {
    let mut position = Table::from(vec![usize::MAX; graph.blocks.len()]);
    graph.order.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    position
}

impl Loop {
    /// Its nodes in order, each with its block. Phis are not among them.
    pub(in crate::jit) fn nodes<'g>(
        &self,
        graph: &'g Graph,
    ) -> impl Iterator<Item = (BlockId, V)> + use<'g> {
        let blocks = graph.order[self.span.clone()].iter();
        blocks.flat_map(|&block| graph.blocks[block].nodes.iter().map(move |&node| (block, node)))
    }
}

impl Flow {
    /// Also moves the blocks that leave a loop for good to after its latch. Every block in the
    /// order must be reachable.
    pub(in crate::jit) fn of(graph: &mut Graph) -> Self {
        let mut position = positions(graph);
        let latch = |graph: &Graph, position: &Table<_, usize>, header: BlockId| {
            graph.blocks[header]
                .predecessors
                .get(1)
                .copied()
                .filter(|&it| position[it] >= position[header])
        };
        for header in graph.order.clone().into_iter().rev() {
            if let Some(latch) = latch(graph, &position, header) {
                gather_loop(graph, &mut position, header, latch);
            }
        }
        let (mut loops, mut innermost) = (Vec::new(), Table::from(vec![None; graph.blocks.len()]));
        for &header in &graph.order {
            let Some(latch) = latch(graph, &position, header) else { continue };
            let span = position[header]..position[latch] + 1;
            graph.order[span.clone()]
                .iter()
                .for_each(|&block| innermost[block] = Some(loops.len()));
            loops.push(Loop { header, preheader: graph.blocks[header].predecessors[0], span });
        }
        Self { dominated: dominator_ranges(graph, &position), position, loops, innermost }
    }

    /// Stays true when edges are removed.
    #[inline]
    pub(in crate::jit) fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.dominated[above].contains(&self.dominated[below].start)
    }

    pub(in crate::jit) fn loop_of(&self, block: BlockId) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.loops[index])
    }

    /// The loop whose header this is.
    pub(in crate::jit) fn loop_at(&self, header: BlockId) -> Option<&Loop> {
        self.loop_of(header).filter(|it| it.header == header)
    }

    pub(in crate::jit) fn is_cold(&self, graph: &Graph, block: BlockId) -> bool {
        let reference = self.loop_of(block).map_or(graph.order[0], |it| it.header);
        graph.blocks[block].frequency < graph.blocks[reference].frequency * COLD_SHARE
    }
}

/// Makes the blocks that reach the latch contiguous.
fn gather_loop(
    graph: &mut Graph,
    position: &mut Table<BlockId, usize>,
    header: BlockId,
    latch: BlockId,
) {
    let (mut members, mut pending) = (BitSet::new(graph.blocks.len()), vec![latch]);
    members.insert(header.index());
    while let Some(block) = pending.pop() {
        if members.insert(block.index()) {
            pending.extend(&graph.blocks[block].predecessors);
        }
    }
    let (start, end) = (position[header], position[latch]);
    graph.order[start..=end].sort_by_key(|block| !members.contains(block.index()));
    (start..=end).for_each(|index| position[graph.order[index]] = index);
}

fn dominator_ranges(graph: &Graph, position: &Table<BlockId, usize>) -> Table<BlockId, Range<u32>> {
    // All by position. The graph is reducible, so back edges add nothing.
    let mut parent = vec![0; graph.order.len()];
    for (index, &block) in graph.order.iter().enumerate().skip(1) {
        let forward = graph.blocks[block]
            .predecessors
            .iter()
            .map(|&it| position[it])
            .filter(|&it| it < index);
        let common = forward.reduce(|mut a, mut b| {
            while a != b {
                if a > b { a = parent[a] } else { b = parent[b] }
            }
            a
        });
        parent[index] = common.expect("every block is reachable");
    }
    let mut size = vec![1; parent.len()];
    (1..parent.len()).rev().for_each(|index| size[parent[index]] += size[index]);
    let (mut ranges, mut next_child) =
        (Table::from(vec![0..0; graph.blocks.len()]), vec![0; parent.len()]);
    for (index, &block) in graph.order.iter().enumerate() {
        let start = next_child[parent[index]];
        next_child[parent[index]] += size[index];
        next_child[index] = start + 1;
        ranges[block] = start..start + size[index];
    }
    ranges
}
