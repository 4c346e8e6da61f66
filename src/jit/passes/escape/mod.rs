//! Partial escape analysis.
//!
//! A new cell stays *virtual*, with its words in SSA values, until something needs its address.
//! It is allocated only there, with all the stores so far folded in, and on other paths never. A
//! frame state describes the cells that are still virtual, for deoptimization to build them.
//! Whatever is virtual and live at a loop's header is allocated before the loop, and so is what a phi
//! takes, but `sink_allocations` can move that past the phi for another run.

mod cells;
mod host_texts;
mod merge;
mod states;

use cells::{Cell, Cells, find, find_mut, host_text, is_virtual};

use crate::arena::{Id, Table, with_stack};
use crate::heap::{CellRef, ShapeId, Word, layout};
use crate::jit::ir::{
    BlockId, Check, Condition, Field, Flow, Graph, HOST_TEXT, Helper, Inputs, Nodes, Op, V,
};
use crate::nodes::Test;

/// Beyond this many live cells, new ones are allocated where they stand.
const MAX_TRACKED: usize = 64;

/// Returns whether it removed a load, so that there may be more to fold.
pub(super) fn run(graph: &mut Graph) -> bool {
    if !super::has(graph, |op| matches!(op, Op::Allocate(_) | Op::Helper(Helper::HostText))) {
        return false;
    }
    let flow = Flow::of(graph);
    let mut pass = Escape {
        last_use: last_uses(graph),
        cells_after: vec![Cells::new(); graph.blocks.len()].into(),
        has_simplified: false,
        described_words: 0,
        graph,
    };
    for position in 0..pass.graph.order.len() {
        let block = pass.graph.order[position];
        let mut cells = pass.merge(block, position, &flow);
        let mut nodes = Nodes::new();
        for node in std::mem::take(&mut pass.graph.blocks[block].nodes) {
            if pass.graph[node].op == Op::Jump {
                pass.leave(block, &flow, &mut cells, &mut nodes);
            }
            if pass.visit(node, &mut cells, &mut nodes) {
                nodes.push(node);
            }
        }
        pass.graph.blocks[block].nodes = nodes;
        pass.cells_after[block] = cells;
    }
    pass.has_simplified
}

/// For each value, the position of the last block that uses it.
fn last_uses(graph: &Graph) -> Table<V, usize> {
    let mut last_use = Table::from(vec![0; graph.nodes.len()]);
    for (position, &block) in graph.order.iter().enumerate() {
        let block_data = &graph.blocks[block];
        for &node in &block_data.nodes {
            graph[node].inputs.iter().for_each(|&input| last_use[graph.resolve(input)] = position);
            graph.for_each_state_value(node, |value| last_use[value] = position);
        }
        for &successor in &block_data.successors {
            let index = graph.predecessor_index(successor, block);
            let inputs = graph.blocks[successor].phis.iter().map(|&phi| graph[phi].inputs[index]);
            inputs.for_each(|input| last_use[graph.resolve(input)] = position);
        }
    }
    last_use
}

struct Escape<'g> {
    graph: &'g mut Graph,
    last_use: Table<V, usize>,
    cells_after: Table<BlockId, Cells>,
    has_simplified: bool,
    described_words: usize,
}

impl Escape<'_> {
    /// Returns whether the node stays. Allocations that it needs are added to `nodes`.
    fn visit(&mut self, node: V, cells: &mut Cells, nodes: &mut Nodes) -> bool {
        self.graph.resolve_inputs(node);
        self.compare_in_place(node, cells, nodes);
        let (op, mut inputs) = (self.graph[node].op, self.graph[node].inputs.clone());
        let can_track = cells.len() < MAX_TRACKED;
        let first = inputs.first().and_then(|&first| find_mut(cells, first));
        match (op, first) {
            (Op::Allocate(header), _) if can_track => {
                cells.push((node, Cell::Virtual(header, inputs)));
                return false;
            }
            (Op::Helper(Helper::HostText), _) if can_track => {
                cells.push((node, Cell::Virtual(HOST_TEXT, inputs)));
                return false;
            }
            (Op::Load(field), Some(Cell::Virtual(_, words))) if is_own_word(field, words) => {
                return self.forward(node, words[field.word_index() - 1]);
            }
            (Op::Count | Op::Pick(_), Some(Cell::Virtual(header, words))) => {
                let is_tuple = CellRef::header_shape(*header) == ShapeId::TUPLE;
                let word = self.graph.of_list(op, if is_tuple { &words[1..] } else { &inputs });
                return self.forward(node, word);
            }
            (Op::LoadElement, Some(Cell::Virtual(_, words))) => {
                if let Some(&mut word) = element(self.graph, words, inputs[1]) {
                    return self.forward(node, word);
                }
            }
            (Op::StoreElement, Some(Cell::Virtual(_, words))) => {
                if let Some(word) = element(self.graph, words, inputs[1]) {
                    *word = inputs[2];
                    return false;
                }
            }
            // It is newer than any loop around it, so like null it is no object that such a loop starts with.
            (Op::BeforeStore, Some(Cell::Virtual(..))) => {
                inputs[0] = self.graph.constant(Word::NULL);
            }
            (Op::Store(field), Some(Cell::Virtual(_, words))) if is_own_word(field, words) => {
                words[field.word_index() - 1] = inputs[1];
                return false;
            }
            (Op::Transition(_, to), Some(Cell::Virtual(header, _))) => {
                *header = CellRef::header_with_shape(*header, to);
                return false;
            }
            _ => {}
        }
        if let Some(holds) =
            op.condition().and_then(|condition| self.decide(condition, &inputs, cells))
        {
            self.graph.settle_condition(node, holds);
            self.has_simplified = true;
        } else if !cells.is_empty() {
            self.graph[node].inputs =
                inputs.iter().map(|&it| self.allocate(it, cells, nodes)).collect();
        }
        self.copy_endangered_texts(node, cells, nodes);
        if let Some(state) = self.graph[node].state.filter(|_| !cells.is_empty()) {
            self.allocate_for_state(state, op.runs_guest_code(), cells, nodes);
            self.graph[node].state = Some(self.describe_state(state, cells));
        }
        true
    }

    /// Replaces a load by the word that it would give. Returns false, since the load does not stay.
    fn forward(&mut self, load: V, word: V) -> bool {
        if word.index() < self.last_use.len() {
            self.last_use[word] = self.last_use[word].max(self.last_use[load]);
        }
        self.graph.replace(load, word);
        self.has_simplified = true;
        false
    }

    fn decide(&mut self, condition: Condition, inputs: &[V], cells: &Cells) -> Option<bool> {
        let (first, last) = (inputs[0], inputs[inputs.len() - 1]);
        // The copy of a text may well be a symbol that exists already.
        if condition.check == Check::Test(Test::Same)
            && host_text(cells, first).or(host_text(cells, last)).is_some()
        {
            return None;
        }
        if condition.check == Check::Test(Test::Same)
            && (is_virtual(cells, first) || is_virtual(cells, last))
        {
            return Some((first == last) == condition.outcome);
        }
        let &Cell::Virtual(header, _) = find(cells, first)? else { return None };
        let kinds = [first, last].map(|input| self.graph[input].kinds);
        let by_shape = condition.holds_for_shape(CellRef::header_shape(header));
        by_shape.or_else(|| self.graph.decide(condition, inputs, kinds))
    }

    /// The value as a real one, allocated now if it is virtual.
    fn allocate(&mut self, value: V, cells: &mut Cells, nodes: &mut Nodes) -> V {
        let mut cycles = Vec::new();
        let real = self.allocate_reachable(value, cells, nodes, &mut cycles);
        for (cell, index, word) in cycles {
            nodes.push(self.graph.add(Op::Store(Field::Cyclic(index as u16)), &[cell, word]));
        }
        real
    }

    fn allocate_reachable(
        &mut self,
        value: V,
        cells: &mut Cells,
        nodes: &mut Nodes,
        cycles: &mut Vec<(V, usize, V)>,
    ) -> V {
        let Some(cell) = find_mut(cells, value) else { return value };
        let (header, words) = match cell.clone() {
            Cell::Allocated(real) => return real,
            Cell::Virtual(header, words) => (header, words),
        };
        if header == HOST_TEXT {
            let copy = self.graph.add(Op::Helper(Helper::CopyHostText), &words[..2]);
            *cell = Cell::Allocated(copy);
            nodes.push(copy);
            return copy;
        }
        let real = self.graph.add(Op::Allocate(header), &[]);
        *cell = Cell::Allocated(real);
        let mut inputs = Inputs::new();
        for (index, word) in (1..).zip(words) {
            let word = with_stack(|| self.allocate_reachable(word, cells, nodes, cycles));
            let is_unfinished = matches!(self.graph[word].op, Op::Allocate(_))
                && self.graph[word].inputs.is_empty();
            if is_unfinished {
                cycles.push((real, index, word));
            }
            inputs.push(if is_unfinished { self.graph.constant(Word::HOLE) } else { word });
        }
        self.graph[real].inputs = inputs;
        nodes.push(real);
        real
    }
}

/// The word of a virtual vector at a constant index.
fn element<'w>(graph: &Graph, words: &'w mut [V], index: V) -> Option<&'w mut V> {
    words.get_mut(layout::VECTOR_ELEMENTS - 1 + usize::try_from(graph.as_int(index)?).ok()?)
}

/// Whether the field is one of a virtual cell's words. In dead code it may not be.
fn is_own_word(field: Field, words: &[V]) -> bool {
    field != Field::OverflowVector && field.word_index() <= words.len()
}
