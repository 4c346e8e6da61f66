//! Turns a branch that goes both ways often, and only picks a value, into a conditional move.
//!
//! Such a branch, as in a minimum or a step down a search tree, is mispredicted often. The profile
//! cannot tell a pattern from chance, but a branch that follows one loses little by this.

use super::phis;
use crate::heap::{Arithmetic, Comparison};
use crate::jit::ir::{BlockId, Check, Condition, Field, Graph, Op};
use crate::nodes::Test;

/// The rarer side must run in this share of the cases.
const MIN_SHARE: f32 = 0.15;
const MAX_SELECTS: usize = 2;

/// Needs resolved inputs. Returns whether it changed something.
pub(super) fn run(graph: &mut Graph) -> bool {
    let mut removed = Vec::new();
    // From the end, so that a chain of `else if`s becomes one block.
    for position in (0..graph.order.len()).rev() {
        let block = graph.order[position];
        if let Some(comparison) = convertible(graph, block) {
            removed.extend(convert(graph, block, comparison));
        }
    }
    graph.order.retain(|block| !removed.contains(block));
    if !removed.is_empty() {
        phis::remove_trivial(graph);
    }
    !removed.is_empty()
}

/// What holds on the first side of the block's branch, if the branch is worth converting.
fn convertible(graph: &Graph, block: BlockId) -> Option<Comparison> {
    let Op::Branch(Condition { check: Check::Test(Test::Ints(comparison)), outcome }) =
        graph[graph.terminator(block)].op
    else {
        return None;
    };
    let sides = [0, 1].map(|side| graph.blocks[block].successors[side]);
    // An order of integers proves no shape, so these are as safe before the branch as after it.
    let is_cheap = |op| {
        matches!(
            op,
            Op::Int(Arithmetic::Add | Arithmetic::Subtract)
                | Op::Load(Field::Inline(..))
                | Op::Select(_)
        )
    };
    let merge_of = |side: BlockId| {
        let side = &graph.blocks[side];
        let (&last, work) = side.nodes.split_last()?;
        let qualifies = graph[last].op == Op::Jump
            && side.phis.is_empty()
            && side.frequency >= graph.blocks[block].frequency * MIN_SHARE
            && work.len() <= 1
            && work.iter().all(|&node| is_cheap(graph[node].op));
        qualifies.then(|| side.successors[0])
    };
    let merge = merge_of(sides[0]).filter(|&merge| Some(merge) == merge_of(sides[1]))?;
    let [first, second] = sides.map(|side| graph.predecessor_index(merge, side));
    let phis = graph.blocks[merge].phis.iter().map(|&phi| &graph[phi]);
    let picking = phis.filter(|phi| phi.inputs[first] != phi.inputs[second]);
    (picking.clone().count() <= MAX_SELECTS && picking.clone().all(|phi| phi.op == Op::Phi))
        .then(|| comparison.when(outcome))
}

/// The block does the work of both sides. Returns those, which are now unreachable.
fn convert(graph: &mut Graph, block: BlockId, comparison: Comparison) -> [BlockId; 2] {
    let branch = graph.terminator(block);
    let sides = [0, 1].map(|side| graph.blocks[block].successors[side]);
    let merge = graph.blocks[sides[0]].successors[0];
    let [first, second] = sides.map(|side| graph.predecessor_index(merge, side));
    for side in sides {
        if let [work, _] = graph.blocks[side].nodes[..] {
            graph.append(block, work);
        }
    }
    let compared = std::mem::take(&mut graph[branch].inputs);
    for phi in graph.blocks[merge].phis.clone() {
        let [holds, fails] = [first, second].map(|index| graph[phi].inputs[index]);
        if holds != fails {
            let select =
                graph.add(Op::Select(comparison), &[compared[0], compared[1], holds, fails]);
            (graph[select].kinds, graph[phi].inputs[first]) = (graph[phi].kinds, select);
            graph.append(block, select);
        }
    }
    graph[branch].op = Op::Jump;
    graph.blocks[block].successors = [merge].into_iter().collect();
    graph.blocks[merge].predecessors[first] = block;
    graph.remove_predecessor(merge, sides[1]);
    sides
}
