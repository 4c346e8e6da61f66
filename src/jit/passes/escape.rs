//! Partial escape analysis.
//!
//! A new cell stays *virtual*, with its words in SSA values, until something needs its address.
//! It is allocated only there, with all the stores so far folded in, and on other paths never. A
//! frame state describes the cells that are still virtual, for deoptimization to build them.
//! Whatever is virtual and live at a loop's header is allocated before the loop.
//!
//! The copy of a host's text is such a cell too, and is compared where it lies. It is made before
//! anything that may take the original away.

use crate::arena::{Id, Map, Table, with_stack};
use crate::heap::{CellRef, Kinds, ShapeId, Word, layout};

use crate::jit::ir::{
    AliasClass, BlockId, Check, Condition, Field, Flow, FrameShape, Graph, HOST_TEXT, Helper,
    Inputs, Literal, Nodes, Op, State, StateId, V,
};
use crate::nodes::Test;

/// Beyond this many live cells, new ones are allocated where they stand.
const MAX_TRACKED: usize = 64;
/// Once states have described this many words of virtual cells, a state has its cells allocated.
const MAX_DESCRIBED_WORDS: usize = 8000;
/// A longer constant is not compared with a text of the host's in place.
const MAX_COMPARED_BYTES: usize = 64;

#[derive(Clone, PartialEq)]
enum Cell {
    /// The header, and the other words.
    Virtual(u64, Inputs),
    Allocated(V),
}

/// The cells that one path has made, by their original allocation.
type Cells = Vec<(V, Cell)>;

fn find(cells: &Cells, value: V) -> Option<&Cell> {
    cells.iter().find(|(allocation, _)| *allocation == value).map(|(_, cell)| cell)
}

fn find_mut(cells: &mut Cells, value: V) -> Option<&mut Cell> {
    cells.iter_mut().find(|(allocation, _)| *allocation == value).map(|(_, cell)| cell)
}

fn is_virtual(cells: &Cells, value: V) -> bool {
    matches!(find(cells, value), Some(Cell::Virtual(..)))
}

/// The address and the length of a text that has not been copied.
fn host_text(cells: &Cells, value: V) -> Option<[V; 2]> {
    let Cell::Virtual(HOST_TEXT, words) = find(cells, value)? else { return None };
    Some([words[0], words[1]])
}

/// Returns whether it removed a load, so that there may be more to fold.
pub(super) fn run(graph: &mut Graph) -> bool {
    if !super::has(graph, |op| matches!(op, Op::Allocate(_) | Op::Helper(Helper::CopyHostText))) {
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
        let (op, inputs) = (self.graph[node].op, self.graph[node].inputs.clone());
        let can_track = cells.len() < MAX_TRACKED;
        let first = inputs.first().and_then(|&first| find_mut(cells, first));
        match (op, first) {
            (Op::Allocate(header), _) if can_track => {
                cells.push((node, Cell::Virtual(header, inputs)));
                return false;
            }
            (Op::Helper(Helper::CopyHostText), _) if can_track => {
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
                let index =
                    self.graph.as_int(inputs[1]).and_then(|index| usize::try_from(index).ok());
                if let Some(&word) =
                    index.and_then(|index| words.get(layout::VECTOR_ELEMENTS - 1 + index))
                {
                    return self.forward(node, word);
                }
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
            // The next reduction removes it.
            let constant = self.graph.constant(Word::bool(holds));
            self.graph[node].op = op.with_condition(Condition::test(Test::Truthy, true));
            self.graph[node].inputs = Inputs::from_slice(&[constant]);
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

    /// Rewrites a comparison of a host's text with a constant or with another.
    fn compare_in_place(&mut self, node: V, cells: &Cells, nodes: &mut Nodes) {
        let op = self.graph[node].op;
        let Some(Condition { check: Check::StringsEqual, outcome }) = op.condition() else {
            return;
        };
        let [a, b] = [0, 1].map(|index| self.graph[node].inputs[index]);
        let (check, inputs) = match (host_text(cells, a), host_text(cells, b), a, b) {
            (Some(a), Some(b), ..) => {
                let texts = self.unboxed(&[a, b].concat(), nodes);
                let equal = self.graph.add(Op::HostTextsEqual, &texts);
                nodes.push(equal);
                (Check::Test(Test::Truthy), Inputs::from_elem(equal, 1))
            }
            (Some(text), None, _, other) | (None, Some(text), other, _) => {
                let Op::Constant(Literal::Cell(cell)) = self.graph[other].op else { return };
                if self.graph.cells[cell].text().is_none_or(|it| it.len() > MAX_COMPARED_BYTES) {
                    return;
                }
                (Check::HostTextIs(cell), self.unboxed(&text, nodes))
            }
            (None, None, ..) => return,
        };
        let this = &mut self.graph[node];
        (this.op, this.inputs, this.known) =
            (op.with_condition(Condition::new(check, outcome)), inputs, Kinds::ALL);
    }

    fn unboxed(&mut self, ints: &[V], nodes: &mut Nodes) -> Inputs {
        let unboxed: Inputs =
            ints.iter().map(|&it| self.graph.add(Op::UnboxInt64, &[it])).collect();
        nodes.extend_from_slice(&unboxed);
        self.has_simplified = true;
        unboxed
    }

    /// Copies the texts that could be gone after the node: all if it may change the stamp, and at a poll
    /// those that its state does not keep alive. Dead code removal takes the copies that nothing uses.
    fn copy_endangered_texts(&mut self, node: V, cells: &mut Cells, nodes: &mut Nodes) {
        let (op, state) = (self.graph[node].op, self.graph[node].state);
        let kept = match state {
            Some(state) if op == Op::Poll => &self.graph.states[state].values[..],
            _ if op.changes(AliasClass::Stamp) => &[],
            _ => return,
        };
        let is_kept = |text: V| kept.iter().any(|&value| self.graph.resolve(value) == text);
        let texts = cells.iter().map(|it| it.0).filter(|&it| host_text(cells, it).is_some());
        for text in texts.filter(|&text| !is_kept(text)).collect::<Vec<_>>() {
            self.allocate(text, cells, nodes);
        }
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

    /// Allocates what a state cannot describe: everything once the budget is spent, and during a
    /// call what is in observable frames, since whoever inspects them must find real objects.
    fn allocate_for_state(
        &mut self,
        state: StateId,
        is_call: bool,
        cells: &mut Cells,
        nodes: &mut Nodes,
    ) {
        let State { frame, values, .. } = &self.graph.states[state];
        let is_spent = self.described_words > MAX_DESCRIBED_WORDS;
        let observable = |it: &FrameShape| match () {
            () if is_spent || is_call && it.is_observable => it.registers.len(),
            // The function's register is the first.
            () => usize::from(is_call && it.keeps_function),
        };
        let values: Vec<_> = frame
            .chain()
            .flat_map(|it| &values[it.first_value..][..observable(it)])
            .copied()
            .collect();
        values
            .into_iter()
            .for_each(|value| _ = self.allocate(self.graph.resolve(value), cells, nodes));
    }

    /// The state with each tracked cell as it is now.
    fn describe_state(&mut self, state: StateId, cells: &Cells) -> StateId {
        self.graph.resolve_state(state);
        if self.graph.states[state].values.iter().all(|&value| find(cells, value).is_none()) {
            return state;
        }
        let mut described = self.graph.states[state].clone();
        let mut objects = Map::default();
        let describe =
            |graph: &mut Graph, objects: &mut Map<V, V>, value: V| match find(cells, value) {
                None => value,
                Some(&Cell::Allocated(real)) => real,
                Some(Cell::Virtual(header, words)) => {
                    *objects.entry(value).or_insert_with(|| graph.add(Op::Virtual(*header), words))
                }
            };
        described
            .values
            .iter_mut()
            .for_each(|value| *value = describe(self.graph, &mut objects, *value));
        while let Some((_, &object)) = objects.get_index(described.objects.len()) {
            let words = std::mem::take(&mut self.graph[object].inputs);
            self.graph[object].inputs =
                words.into_iter().map(|word| describe(self.graph, &mut objects, word)).collect();
            self.described_words += self.graph[object].inputs.len();
            described.objects.push(object);
        }
        self.graph.states.push(described)
    }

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
    fn leave(&mut self, block: BlockId, flow: &Flow, cells: &mut Cells, nodes: &mut Nodes) {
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
    fn merge(&mut self, block: BlockId, position: usize, flow: &Flow) -> Cells {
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

/// Whether the field is one of a virtual cell's words. In dead code it may not be.
fn is_own_word(field: Field, words: &[V]) -> bool {
    field != Field::OverflowVector && field.word_index() <= words.len()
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
