//! Describes the virtual cells in frame states.

use super::Escape;
use super::cells::{Cell, Cells, find};
use crate::arena::Map;
use crate::jit::ir::{FrameShape, Graph, Nodes, Op, State, StateId, V};

/// Once states have described this many words of virtual cells, a state has its cells allocated.
const MAX_DESCRIBED_WORDS: usize = 8000;

impl Escape<'_> {
    /// Allocates what a state cannot describe: everything once the budget is spent, and during a
    /// call what is in observable frames, since whoever inspects them must find real objects.
    pub(super) fn allocate_for_state(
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
    pub(super) fn describe_state(&mut self, state: StateId, cells: &Cells) -> StateId {
        self.graph.resolve_state(state);
        let State { values, objects, .. } = &self.graph.states[state];
        let words = objects.iter().flat_map(|&object| &self.graph[object].inputs);
        if values.iter().chain(words).all(|&it| find(cells, self.graph.resolve(it)).is_none()) {
            return state;
        }
        let mut described = State { objects: Vec::new(), ..self.graph.states[state].clone() };
        let mut objects = Map::default();
        let describe = |graph: &mut Graph, objects: &mut Map<V, V>, value: V| {
            let value = graph.resolve(value);
            match find(cells, value) {
                // An earlier run has described it, but its words may be tracked now.
                None if matches!(graph[value].op, Op::Virtual(_)) => {
                    *objects.entry(value).or_insert_with(|| graph.duplicate(value))
                }
                None => value,
                Some(&Cell::Allocated(real)) => real,
                Some(Cell::Virtual(header, words)) => {
                    *objects.entry(value).or_insert_with(|| graph.add(Op::Virtual(*header), words))
                }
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
}
