//! Records where a frame state's values are, and at a safepoint every pointer.

use super::{Allocator, Place};
use crate::arena::Id;

use crate::jit::exit::{Exit, Removed, Source, Suspect};
use crate::jit::ir::{ExitKind, HOST_TEXT, NUMBER, Op, Representation, State, V};

impl Allocator<'_, '_> {
    fn source(&self, state: &State, value: V) -> Source {
        if let Some(object) = state.objects.iter().position(|&object| object == value) {
            return Source::Object(object as u16);
        }
        let representation = self.graph[value].op.representation();
        let (is_float, is_int64) = (
            representation == Some(Representation::Float),
            representation == Some(Representation::Int64),
        );
        match self.place(value) {
            Place::Register(register) if is_float => Source::FloatRegister(register),
            Place::Register(register) if is_int64 => Source::Int64Register(register),
            Place::Register(register) => Source::Register(register),
            Place::Slot(slot) if is_float => Source::FloatSlot(slot),
            Place::Slot(slot) if is_int64 => Source::Int64Slot(slot),
            Place::Slot(slot) => Source::Slot(slot),
            Place::Constant(literal) => Source::Constant(literal),
            Place::Unboxed(bits) if is_float => Source::Float(bits),
            Place::Unboxed(bits) => Source::Int64(bits as i64),
            Place::Argument(_) => unreachable!("no value stays in the buffer"),
        }
    }

    /// The index of the node's exit, if it has one.
    pub(super) fn record_exit(&mut self, node: V) -> Option<usize> {
        let graph = self.graph;
        let kind = graph[node].op.exit()?;
        let state = &graph.states[graph[node].state.expect("a node that can leave has a state")];
        let sources =
            |values: &[V]| values.iter().map(|&value| self.source(state, value)).collect();
        let objects = state.objects.iter().map(|&object| match graph[object].op {
            Op::Virtual(HOST_TEXT) => Removed::HostText(sources(&graph[object].inputs)),
            Op::Virtual(NUMBER) => Removed::Number(sources(&graph[object].inputs)),
            Op::Virtual(header) => Removed::Cell(header, sources(&graph[object].inputs)),
            Op::Deferred(operation) => Removed::Int(operation, sources(&graph[object].inputs)),
            _ => Removed::Text(sources(&graph[object].inputs)),
        });
        let roots = if kind.is_safepoint() { self.roots() } else { Box::default() };
        let (frame, values) = (state.frame.clone(), sources(&state.values));
        let is_explained = graph.is_watched && matches!(kind, ExitKind::Guard(_));
        let suspect = is_explained.then(|| Box::new(self.suspect(node, state)));
        self.exits.push(Exit { kind, frame, values, objects: objects.collect(), roots, suspect });
        Some(self.exits.len() - 1)
    }

    fn suspect(&self, guard: V, state: &State) -> Suspect {
        let (graph, inputs) = (self.graph, &self.graph[guard].inputs);
        // A guard looks only at a number's tag.
        let has_tag = |&&it: &&V| {
            graph[it].op == Op::Virtual(NUMBER) && graph[it].inputs.first() == inputs.first()
        };
        let first = state.objects.iter().find(has_tag).or(inputs.first());
        let value = state.values.iter().rposition(|value| first == Some(value));
        let constant = inputs.get(1).and_then(|&second| match graph[second].op {
            Op::Constant(literal) => Some(literal),
            _ => None,
        });
        let is_word = |&&first: &&V| {
            matches!(graph[guard].op, Op::Guard(..))
                && graph[first].op.representation() == Some(Representation::Tagged)
        };
        let input = first.filter(is_word).map(|&first| self.source(state, first));
        Suspect { guard: graph[guard].op, input, value, constant }
    }

    fn roots(&self) -> Box<[Source]> {
        let mut roots = Vec::new();
        for value in self.live.iter().map(V::from_index).filter(|&value| self.graph.may_move(value))
        {
            roots.extend(self.now.register_of(value).map(Source::Register));
            roots.extend(
                self.slots
                    .of(value)
                    .filter(|_| self.now.stored.contains(value.index()))
                    .map(Source::Slot),
            );
        }
        roots.into()
    }
}
