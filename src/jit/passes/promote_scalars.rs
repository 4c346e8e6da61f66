//! Scalar promotion: carries in phis the globals, captured variables and fields that a loop both
//! reads and writes.
//!
//! The stores stay, so memory is always up to date. But the next turn no longer waits for them,
//! nor tests the value's kind or unboxes it again.
//!
//! The first value is loaded before the loop. For a field that is safe once hoisting has left no
//! test of its object inside, since those that made the loop's own loads safe are then before it.

use super::hoist::MIN_SHARE;
use super::memory::are_distinct;
use crate::arena::{BitSet, Id, Map};
use crate::heap::Kinds;
use crate::jit::ir::{AliasClass, BlockId, Field, Flow, Graph, Loop, Op, V};

/// Each takes a register for the whole loop.
const MAX_CARRIED: usize = 8;
/// Each takes a walk over the loop's writes.
const MAX_CANDIDATES: usize = 64;

/// One word of memory.
#[derive(Clone, Copy, PartialEq)]
struct MemoryWord {
    load: Op,
    alias_class: AliasClass,
    /// A global has none.
    cell: Option<V>,
}

impl MemoryWord {
    /// What a load reads or a store writes, if it can be carried.
    fn of(graph: &Graph, node: V) -> Option<Self> {
        let (load, cell) = match graph[node].op {
            Op::LoadGlobal(global) | Op::StoreGlobal(global) => (Op::LoadGlobal(global), None),
            Op::Load(field) | Op::Store(field)
                if matches!(field, Field::Inline(..) | Field::Overflow(..) | Field::Variable) =>
            {
                (Op::Load(field), Some(graph.resolve(graph[node].inputs[0])))
            }
            _ => return None,
        };
        Some(Self { load, alias_class: load.reads()?, cell })
    }

    /// The cell, and for an overflow field also its object, whose shape tells how long that vector is. `None` if the
    /// object is not known.
    fn holders(self, graph: &Graph) -> Option<[Option<V>; 2]> {
        let (Op::Load(Field::Overflow(..)), Some(vector)) = (self.load, self.cell) else {
            return Some([self.cell, None]);
        };
        (graph[vector].op == Op::Load(Field::OverflowVector))
            .then(|| [self.cell, Some(graph.resolve(graph[vector].inputs[0]))])
    }

    /// Whether a write to another word, or to an unknown one, may change this one.
    fn is_clobbered_by(self, graph: &Graph, write: V) -> bool {
        let is_known = |stored: Self| {
            stored == self
                || stored.cell.zip(self.cell).is_some_and(|(a, b)| are_distinct(graph, a, b))
        };
        graph[write].op.changes(self.alias_class) && !Self::of(graph, write).is_some_and(is_known)
    }
}

/// Outer loops come first, since what they carry goes through the loops in them too. Returns
/// whether anything is carried.
pub(super) fn run(graph: &mut Graph, flow: &Flow) -> bool {
    let mut has_changed = false;
    for it in &flow.loops {
        for word in words_to_carry(graph, it) {
            carry(graph, flow, it, word);
            has_changed = true;
        }
    }
    has_changed
}

fn words_to_carry(graph: &Graph, it: &Loop) -> Vec<MemoryWord> {
    let min_frequency = graph.blocks[it.header].frequency * MIN_SHARE;
    let (mut read, mut writes) = (Vec::new(), Vec::new());
    // The values that the loop defines, tests or reshapes.
    let mut unsettled = BitSet::new(graph.nodes.len());
    for block in graph.order[it.span.clone()].iter().map(|&block| &graph.blocks[block]) {
        for &node in block.phis.iter().chain(&block.nodes) {
            let op = graph[node].op;
            unsettled.insert(node.index());
            if op.condition().is_some() || matches!(op, Op::Transition(..)) {
                for &input in &graph[node].inputs {
                    unsettled.insert(graph.resolve(input).index());
                }
            }
            if op.writes_memory() {
                writes.push(node);
            } else if block.frequency >= min_frequency && read.len() < MAX_CANDIDATES {
                read.extend(MemoryWord::of(graph, node).filter(|word| !read.contains(word)));
            }
        }
    }
    read.retain(|&word| {
        word.holders(graph)
            .is_some_and(|it| it.iter().flatten().all(|it| !unsettled.contains(it.index())))
            && writes.iter().any(|&write| MemoryWord::of(graph, write) == Some(word))
            && !writes.iter().any(|&write| word.is_clobbered_by(graph, write))
    });
    read.truncate(MAX_CARRIED);
    read
}

fn carry(graph: &mut Graph, flow: &Flow, it: &Loop, word: MemoryWord) {
    let first = graph.add(word.load, word.cell.as_slice());
    graph.append(it.preheader, first);
    let mut after = Map::<BlockId, V>::from_iter([(it.preheader, first)]);
    let mut loop_phis = Vec::new();
    for position in it.span.clone() {
        let block = graph.order[position];
        let predecessors = graph.blocks[block].predecessors.clone();
        let inputs: Vec<_> = predecessors.iter().filter_map(|it| after.get(it).copied()).collect();
        let mut value = if flow.loop_at(block).is_some() {
            let phi = graph.add_phi(block, &inputs);
            graph[phi].kinds = Kinds::ANY;
            loop_phis.push((phi, predecessors[1]));
            phi
        } else {
            graph.merge_values(block, &inputs)
        };
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&mut node| {
            let is_access = MemoryWord::of(graph, node) == Some(word);
            let is_load = is_access && graph[node].op == word.load;
            if is_load {
                graph.replace(node, value);
            } else if is_access {
                value = graph.resolve(graph[node].inputs[usize::from(word.cell.is_some())]);
            }
            !is_load
        });
        graph.blocks[block].nodes = nodes;
        after.insert(block, value);
    }
    loop_phis.into_iter().for_each(|(phi, latch)| graph[phi].inputs.push(after[&latch]));
}
