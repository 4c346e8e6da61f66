//! What is known of memory at one point: the values of loads, and the shapes of objects.

use crate::heap::{CellRef, ShapeId, Word};
use crate::jit::ir::{AliasClass, Condition, Field, Graph, Loop, Op, V};

/// The oldest entries are forgotten beyond this, which keeps a pass linear.
const MAX_ENTRIES: usize = 48;

#[derive(Clone, Default)]
pub(super) struct Memory(Vec<Entry>);

#[derive(Clone, Copy)]
struct Entry {
    alias_class: AliasClass,
    /// The cell, unless it is a global, and for an element the index.
    address: [Option<V>; 2],
    /// What a load gives. An entry for a test has none: it says that the test passes.
    value: Option<V>,
    /// Whether it is of a stable shape, and guest code may have run since.
    is_assumed: bool,
}

fn address(inputs: &[V]) -> [Option<V>; 2] {
    [inputs.first().copied(), inputs.get(1).copied()]
}

/// The distinct nodes of a loop that write to memory. One that runs guest code stands for all such, and comes last.
pub(super) fn writes_in(graph: &Graph, it: &Loop) -> Vec<Op> {
    let (mut writes, mut call) = (Vec::new(), None);
    for (_, node) in it.nodes(graph) {
        match graph[node].op {
            op if op.runs_guest_code() => call = Some(op),
            op if op.writes_memory() && !writes.contains(&op) => writes.push(op),
            _ => {}
        }
    }
    writes.extend(call);
    writes
}

impl Memory {
    /// A copy with capacity for what a block usually adds.
    pub(super) fn successor(&self) -> Self {
        let mut entries = Vec::with_capacity(self.0.len() + 4);
        entries.extend_from_slice(&self.0);
        Self(entries)
    }

    /// Keeps what also holds in `other`.
    pub(super) fn intersect(&mut self, other: &Self) {
        let fact = |entry: &Entry| (entry.alias_class, entry.address, entry.value);
        self.0.retain_mut(|entry| {
            let same = other.0.iter().find(|it| fact(it) == fact(entry));
            same.map(|same| entry.is_assumed |= same.is_assumed).is_some()
        });
    }

    pub(super) fn forget_changes(&mut self, graph: &Graph, writes: &[Op]) {
        self.0.retain_mut(|entry| {
            let class = entry.alias_class;
            writes.iter().filter(|write| write.changes(class)).all(|write| {
                entry.is_assumed = true;
                write.runs_guest_code() && graph.outlasts_calls(class)
            })
        });
    }

    fn add(&mut self, alias_class: AliasClass, inputs: &[V], value: Option<V>) {
        if self.0.len() == MAX_ENTRIES {
            self.0.remove(0);
        }
        self.0.push(Entry { alias_class, address: address(inputs), value, is_assumed: false });
    }

    fn find(&self, alias_class: AliasClass, inputs: &[V]) -> Option<&Entry> {
        let address = address(inputs);
        self.0.iter().rfind(|entry| entry.address == address && entry.alias_class == alias_class)
    }

    /// With whether that is only assumed.
    fn shape_of(&self, object: V) -> Option<(ShapeId, bool)> {
        self.0.iter().rev().find_map(|entry| match entry.alias_class {
            AliasClass::Shape(shape) if entry.address[0] == Some(object) => {
                Some((shape, entry.is_assumed))
            }
            _ => None,
        })
    }

    /// An earlier value that this load would give. Without one, the load itself is remembered.
    pub(super) fn load(&mut self, graph: &Graph, load: V, alias_class: AliasClass) -> Option<V> {
        let known = self.find(alias_class, &graph[load].inputs).and_then(|entry| entry.value);
        if known.is_none() {
            self.add(alias_class, &graph[load].inputs, Some(load));
        }
        known
    }

    /// Whether a condition that reads memory holds.
    pub(super) fn decide(&self, graph: &mut Graph, condition: Condition, value: V) -> Option<bool> {
        let alias_class = condition.alias_class()?;
        if let Some((shape, is_assumed)) = self.shape_of(value)
            && let Some(holds) = condition.holds_for_shape(shape)
        {
            if is_assumed {
                graph.rely_on_stability(shape);
            }
            return Some(holds);
        }
        self.find(alias_class, &[value]).map(|_| condition.outcome)
    }

    pub(super) fn assume(&mut self, condition: Condition, value: V) {
        if let Some(alias_class) = condition.alias_class().filter(|_| condition.outcome) {
            self.add(alias_class, &[value], None);
        }
    }

    /// Takes in the effect of an allocation or a write.
    pub(super) fn apply(&mut self, graph: &Graph, node: V) {
        let (op, inputs) = (graph[node].op, &graph[node].inputs[..]);
        let (alias_class, place) = match op {
            Op::Allocate(header) => {
                return match CellRef::header_shape(header) {
                    ShapeId::VARIABLE if graph.as_immediate(inputs[0]) != Some(Word::HOLE) => {
                        self.add(AliasClass::Field(Field::Variable), &[node], Some(inputs[0]))
                    }
                    shape if shape.is_object() => {
                        self.add(AliasClass::Shape(shape), &[node], None);
                        self.add(AliasClass::Field(Field::Vector), &[node], Some(inputs[0]));
                    }
                    _ => {}
                };
            }
            Op::Store(field) => (AliasClass::Field(field), &inputs[..1]),
            Op::StoreElement => (AliasClass::Element, &inputs[..2]),
            Op::StoreGlobal(global) => (AliasClass::Global(global), &[][..]),
            Op::Transition(_, to) => (AliasClass::Shape(to), inputs),
            _ => return self.forget_changes(graph, &[op]),
        };
        // An object that has the new shape already is not the one that is changing.
        let is_spared = |entry: &Entry| {
            !op.changes(entry.alias_class)
                || entry.value.is_none() && entry.alias_class == alias_class
                || entry
                    .address
                    .iter()
                    .zip(place)
                    .any(|(a, &b)| a.is_some_and(|a| are_distinct(graph, a, b)))
        };
        self.0.retain(is_spared);
        self.add(alias_class, place, inputs.get(place.len()).copied());
    }
}

/// Whether two cells, or two indices, are never the same.
pub(super) fn are_distinct(graph: &Graph, a: V, b: V) -> bool {
    a != b
        && matches!(
            (graph[a].op, graph[b].op),
            (Op::Allocate(_), Op::Allocate(_) | Op::Parameter(_) | Op::Constant(_))
                | (Op::Parameter(_) | Op::Constant(_), Op::Allocate(_))
                | (Op::Constant(_), Op::Constant(_))
        )
}
