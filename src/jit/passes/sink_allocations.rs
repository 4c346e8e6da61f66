//! Turns a phi of new cells into one new cell whose words are phis, for escape analysis to remove.
//!
//! That analysis has left the allocation of what a phi takes at the end of the block before. If nothing else uses the
//! cell there, no one can tell that it is made a little later. So the `p` of a loop's `p = p + v` becomes its fields.

use crate::arena::{Id, Table};
use crate::heap::{CellRef, Kinds, ShapeId};
use crate::jit::ir::{BlockId, Graph, Inputs, Op, V};

/// Each word that differs takes a register.
const MAX_WORDS: usize = 24;
/// A phi stays if its cell is needed in a block that runs at least this often, for each run of the phi's.
const MAX_ESCAPING_SHARE: f32 = 0.5;

#[derive(Clone, Copy, Default)]
struct Uses {
    /// Where the value is made, if it is an allocation.
    home: Option<BlockId>,
    count: u32,
    /// The frequency of the hottest block that needs the value's address.
    escapes: f32,
}

/// Returns whether it has moved an allocation.
pub(super) fn run(graph: &mut Graph) -> bool {
    let is_candidate = |&phi: &V| common_header(graph, phi).is_some();
    if !graph.order.iter().flat_map(|&block| &graph.blocks[block].phis).any(is_candidate) {
        return false;
    }
    let (uses, mut has_changed) = (uses(graph), false);
    for block in graph.order.clone() {
        let most = graph.blocks[block].frequency * MAX_ESCAPING_SHARE;
        let mut allocations = Vec::new();
        for phi in graph.blocks[block].phis.clone() {
            if uses[phi].escapes < most {
                sink(graph, &uses, block, phi, &mut allocations);
            }
        }
        has_changed |= !allocations.is_empty();
        graph.blocks[block].nodes.insert_from_slice(0, &allocations);
    }
    has_changed
}

fn uses(graph: &Graph) -> Table<V, Uses> {
    let mut uses = Table::from(vec![Uses::default(); graph.nodes.len()]);
    for &id in &graph.order {
        let block = &graph.blocks[id];
        for &node in block.phis.iter().chain(&block.nodes) {
            let op = graph[node].op;
            uses[node].home = matches!(op, Op::Allocate(_)).then_some(id);
            for (index, &input) in graph[node].inputs.iter().enumerate() {
                let it: &mut Uses = &mut uses[graph.resolve(input)];
                it.count += 1;
                if needs_address(op, index) {
                    it.escapes = it.escapes.max(block.frequency);
                }
            }
            // The guards that get the state of a loop's entry leave before the phi, and keep the old cell for that.
            if op != Op::Jump {
                graph.for_each_state_value(node, |value| uses[value].count += 1);
            }
        }
    }
    uses
}

fn needs_address(op: Op, input: usize) -> bool {
    match op {
        Op::Load(_) | Op::Transition(..) | Op::BeforeStore | Op::Count | Op::Pick(_) => false,
        Op::Store(_) => input > 0,
        _ => op != Op::Phi && op.condition().is_none(),
    }
}

/// If all the phi's inputs are allocations with one layout.
fn common_header(graph: &Graph, phi: V) -> Option<u64> {
    let mut cells = graph[phi].inputs.iter().map(|&input| &graph[graph.resolve(input)]);
    let first = cells.next()?;
    let Op::Allocate(header) = first.op else { return None };
    let shape = CellRef::header_shape(header);
    // Other cells have words that must be constants, such as a function's code.
    let holds_values = shape.is_object() || matches!(shape, ShapeId::VECTOR | ShapeId::TUPLE);
    let is_alike = cells.all(|it| it.op == first.op && it.inputs.len() == first.inputs.len());
    (holds_values && is_alike && first.inputs.len() <= MAX_WORDS).then_some(header)
}

/// Adds the phi's cell to `allocations` if it can, after those of its words.
fn sink(
    graph: &mut Graph,
    uses: &Table<V, Uses>,
    block: BlockId,
    phi: V,
    allocations: &mut Vec<V>,
) {
    let Some(header) = common_header(graph, phi) else { return };
    graph.resolve_inputs(phi);
    let cells = graph[phi].inputs.clone();
    let is_private = |(&cell, &from): (&V, &BlockId)| {
        cell.index() < uses.len() && uses[cell].count == 1 && uses[cell].home == Some(from)
    };
    if !cells.iter().zip(&graph.blocks[block].predecessors).all(is_private) {
        return;
    }
    let mut words = Inputs::new();
    for index in 0..graph[cells[0]].inputs.len() {
        let inputs: Inputs =
            cells.iter().map(|&it| graph.resolve(graph[it].inputs[index])).collect();
        let word = graph.merge_values(block, &inputs);
        // The elements of an array are in a cell of their own.
        if word != inputs[0] && graph[word].kinds == Kinds::INTERNAL {
            sink(graph, uses, block, word, allocations);
        }
        words.push(word);
    }
    let cell = graph.add(Op::Allocate(header), &words);
    graph.blocks[block].phis.retain(|it| *it != phi);
    graph.replace(phi, cell);
    allocations.push(cell);
}
