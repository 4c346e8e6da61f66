//! Finds whether a loop can add a key to an object, or remove one. If not, lengths are invariant there.

use crate::heap::Kinds;
use crate::jit::ir::{BlockId, Check, Condition, Field, Flow, Graph, Helper, Loop, Op, V};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum KeyChanges {
    None,
    /// Only by stores of elements, which may all go to other objects.
    Elements,
    Any,
}

impl KeyChanges {
    pub(super) fn in_loop(graph: &Graph, flow: &Flow, it: &Loop) -> Self {
        if !it
            .nodes(graph)
            .any(|(_, node)| matches!(graph[node].op, Op::Native { measures: true, .. }))
        {
            return Self::Any;
        }
        let first_input = |node: V| graph.resolve(graph[node].inputs[0]);
        let mut present: Vec<(BlockId, [V; 2])> = Vec::new();
        let mut allocated = Vec::new();
        let changes = |(block, node): (BlockId, V)| match graph[node].op {
            Op::Guard(Condition { check: Check::Test(test), outcome }, _) => {
                let load = first_input(node);
                if graph[load].op == Op::LoadElement
                    && !test.implied_kinds(outcome).intersects(Kinds::HOLE)
                {
                    present.push((block, place(graph, load)));
                }
                Self::None
            }
            Op::Allocate(_) => {
                allocated.push(node);
                Self::None
            }
            Op::StoreElement => {
                let place = place(graph, node);
                let overwrites =
                    present.iter().any(|it| it.1 == place && flow.dominates(it.0, block));
                let removes =
                    graph[graph.resolve(graph[node].inputs[2])].kinds.intersects(Kinds::HOLE);
                if overwrites && !removes { Self::None } else { Self::Elements }
            }
            Op::Store(Field::Allowance) | Op::Helper(Helper::SetElement(_)) => Self::Elements,
            Op::Transition(..) if allocated.contains(&first_input(node)) => Self::None,
            Op::Store(_) | Op::StoreGlobal(_) | Op::Native { measures: true, .. } => Self::None,
            op if op.writes_memory() => Self::Any,
            _ => Self::None,
        };
        it.nodes(graph).map(changes).max().unwrap_or(Self::None)
    }
}

/// The vector and the index that an element's load or store takes.
fn place(graph: &Graph, access: V) -> [V; 2] {
    [0, 1].map(|input| graph.resolve(graph[access].inputs[input]))
}
