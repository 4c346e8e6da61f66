//! Records where a frame state's values are, and at a safepoint every pointer.

use std::rc::Rc;

use super::{Allocator, Place};
use crate::arena::Id;
use crate::heap::Kinds;
use crate::jit::exit::{Exit, ExitKind, Removed, Source};
use crate::jit::ir::{Op, Reason, State, V};
use crate::jit::registers::FIRST_FLOAT;

impl Allocator<'_> {
    fn source(&self, state: &State, value: V) -> Source {
        if let Some(object) = state.objects.iter().position(|&object| object == value) {
            return Source::Object(object as u16);
        }
        match self.place(value) {
            Place::Register(register @ FIRST_FLOAT..) => Source::FloatRegister(register),
            Place::Register(register) => Source::Register(register),
            Place::Slot(slot) if self.graph[value].op.is_unboxed() => Source::FloatSlot(slot),
            Place::Slot(slot) => Source::Slot(slot),
            Place::Constant(word) => Source::Constant(word),
            Place::Float(bits) => Source::Float(bits),
            Place::Argument(_) => unreachable!("no value stays in the buffer"),
        }
    }

    /// The index of the node's exit, if it has one.
    pub(super) fn record_exit(&mut self, node: V) -> usize {
        let graph = self.graph;
        let Some(state) = graph[node].state.map(|state| &graph.states[state]) else {
            return usize::MAX;
        };
        let kind = match graph[node].op {
            Op::Guard(_, reason) | Op::CheckedInt(_, reason) | Op::Exit(reason) => {
                ExitKind::Guard(reason)
            }
            Op::CheckDepth(_) => ExitKind::Guard(Reason::Depth),
            Op::Poll => ExitKind::Poll,
            Op::Native { index, .. } => ExitKind::Failure(graph.natives[index as usize].retry),
            Op::Helper(helper) => {
                ExitKind::Failure(helper.retry().expect("only one that can fail has a state"))
            }
            _ => ExitKind::Call,
        };
        let sources =
            |values: &[V]| values.iter().map(|&value| self.source(state, value)).collect();
        let objects = state.objects.iter().map(|&object| match graph[object].op {
            Op::Virtual(header) => Removed::Cell(header, sources(&graph[object].inputs)),
            _ => Removed::Text(sources(&graph[object].inputs)),
        });
        let roots = if matches!(kind, ExitKind::Poll | ExitKind::Call) {
            self.roots()
        } else {
            Box::default()
        };
        let (frame, values) = (Rc::clone(&state.frame), sources(&state.values));
        self.exits.push(Exit { kind, frame, values, objects: objects.collect(), roots });
        self.exits.len() - 1
    }

    fn roots(&self) -> Box<[Source]> {
        let may_point = |value: &V| self.graph[*value].kinds.intersects(Kinds::POINTERS);
        let mut roots = Vec::new();
        for value in self.live.iter().map(V::from_index).filter(may_point) {
            roots.extend(self.now.register_of(value).map(Source::Register));
            roots.extend(
                self.slot_of[value]
                    .filter(|_| self.now.stored.contains(value.index()))
                    .map(Source::Slot),
            );
        }
        roots.into()
    }
}
