//! Takes the cells from one block to the next.

use super::Escape;
use super::cells::{Cell, Cells, find, is_virtual};
use crate::jit::ir::{BlockId, Flow, Inputs, Nodes, V};

impl Escape<'_> {
    /// Drops the cells that nothing from the block at `position` on can reach.
    fn drop_dead(&self, cells: &mut Cells, position: usize) {
        let mut live: Vec<_> =
            cells.iter().map(|it| it.0).filter(|&it| self.last_use[it] >= position).collect();
        let mut scanned = 0;
        while let Some(&value) = live.get(scanned) {
            scanned += 1;
            if let Some(Cell::Virtual(_, words)) = find(cells, value) {
                for &word in words {
                    live.extend(
                        (find(cells, word).is_some() && !live.contains(&word)).then_some(word),
                    );
                }
            }
        }
        cells.retain(|(allocation, _)| live.contains(allocation));
    }

    /// Allocates what the successor's phis take, and before a loop whatever is live.
    pub(super) fn leave(
        &mut self,
        block: BlockId,
        flow: &Flow,
        cells: &mut Cells,
        nodes: &mut Nodes,
    ) {
        let successor = self.graph.blocks[block].successors[0];
        let index = self.graph.predecessor_index(successor, block);
        for phi in self.graph.blocks[successor].phis.clone() {
            let input = self.graph.resolve(self.graph[phi].inputs[index]);
            self.graph[phi].inputs[index] = self.allocate(input, cells, nodes);
        }
        if flow.loop_at(successor).is_some_and(|it| it.preheader == block) {
            let mut live = cells.clone();
            self.drop_dead(&mut live, flow.position[successor]);
            live.into_iter()
                .for_each(|(allocation, _)| _ = self.allocate(allocation, cells, nodes));
        }
    }

    /// The cells at the start of a block.
    pub(super) fn merge(&mut self, block: BlockId, position: usize, flow: &Flow) -> Cells {
        let mut predecessors = self.graph.blocks[block].predecessors.clone();
        predecessors.retain(|it| flow.position[*it] < position);
        let mut paths: Vec<_> =
            predecessors.iter().map(|&it| self.cells_after[it].clone()).collect();
        if paths.len() < 2 {
            let mut cells = paths.pop().unwrap_or_default();
            self.drop_dead(&mut cells, position);
            return cells;
        }
        let merged = loop {
            let (merged, unmergeable) = self.plan_merge(&paths, position);
            if unmergeable.is_empty() {
                break merged;
            }
            for (path, value) in unmergeable {
                let mut nodes = Nodes::new();
                self.allocate(value, &mut paths[path], &mut nodes);
                nodes.into_iter().for_each(|node| self.graph.append(predecessors[path], node));
            }
        };
        let real = |cells: &Cells, value: V| {
            if let Some(&Cell::Allocated(real)) = find(cells, value) { real } else { value }
        };
        let mut merge_values = |values: Inputs, is_kept: bool| {
            let reals: Inputs =
                paths.iter().zip(&values).map(|(cells, &value)| real(cells, value)).collect();
            if is_kept { values[0] } else { self.graph.merge_values(block, &reals) }
        };
        let cells = merged.iter().map(|&allocation| {
            let cell = match find(&paths[0], allocation) {
                Some(Cell::Virtual(header, words)) => {
                    let merged_words = (0..words.len()).map(|index| {
                        let values = words_at(&paths, allocation, index);
                        let is_kept =
                            values.iter().all(|&it| it == values[0]) && merged.contains(&values[0]);
                        merge_values(values, is_kept)
                    });
                    Cell::Virtual(*header, merged_words.collect())
                }
                _ => {
                    Cell::Allocated(merge_values(Inputs::from_elem(allocation, paths.len()), false))
                }
            };
            (allocation, cell)
        });
        cells.collect()
    }

    /// The cells that are live after a merge, and the values that some path must allocate first.
    fn plan_merge(&self, paths: &[Cells], position: usize) -> (Vec<V>, Vec<(usize, V)>) {
        let is_everywhere = |value: V| paths.iter().all(|cells| find(cells, value).is_some());
        let allocations = paths[0].iter().map(|it| it.0);
        let mut live: Vec<_> =
            allocations.filter(|&it| self.last_use[it] >= position && is_everywhere(it)).collect();
        let (mut unmergeable, mut scanned) = (Vec::new(), 0);
        let mut require = |values: Inputs| {
            unmergeable.extend(
                values.into_iter().enumerate().filter(|&(path, it)| is_virtual(&paths[path], it)),
            );
        };
        while let Some(&allocation) = live.get(scanned) {
            scanned += 1;
            let layout = |cells| match find(cells, allocation) {
                Some(Cell::Virtual(header, words)) => Some((*header, words.len())),
                _ => None,
            };
            let common =
                layout(&paths[0]).filter(|&first| paths.iter().all(|it| layout(it) == Some(first)));
            let Some((_, count)) = common else {
                require(Inputs::from_elem(allocation, paths.len()));
                continue;
            };
            for values in (0..count).map(|index| words_at(paths, allocation, index)) {
                if values.iter().any(|&value| value != values[0]) {
                    require(values);
                } else if is_everywhere(values[0]) && !live.contains(&values[0]) {
                    live.push(values[0]);
                }
            }
        }
        (live, unmergeable)
    }
}

/// One word of a cell that is virtual on every path.
fn words_at(paths: &[Cells], allocation: V, index: usize) -> Inputs {
    let word = |cells| {
        if let Some(Cell::Virtual(_, words)) = find(cells, allocation) {
            Some(words[index])
        } else {
            None
        }
    };
    paths.iter().filter_map(word).collect()
}
