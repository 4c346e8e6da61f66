//! Moves a computation on floats to the one block that needs it, if that is seldom run.

use crate::arena::Table;
use crate::jit::ir::{BlockId, Flow, Graph, Op, V};

/// Of the runs of the block that the computation is in.
const MAX_SHARE: f32 = 0.1;

#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    In(BlockId),
    Several,
}

fn note_use(users: &mut Table<V, Users>, value: V, block: BlockId) {
    let is_alone = [Users::None, Users::In(block)].contains(&users[value]);
    users[value] = if is_alone { Users::In(block) } else { Users::Several };
}

/// Needs resolved inputs.
pub(super) fn run(graph: &mut Graph) -> bool {
    if !super::has(graph, |op| op == Op::FloatToInt) {
        return false;
    }
    let (flow, mut users) = (Flow::of(graph), Table::from(vec![Users::None; graph.nodes.len()]));
    for block in graph.order.iter().map(|&block| &graph.blocks[block]) {
        for (&input, &from) in
            block.phis.iter().flat_map(|&phi| graph[phi].inputs.iter().zip(&block.predecessors))
        {
            note_use(&mut users, input, from);
        }
    }
    for position in (0..graph.order.len()).rev() {
        let block = graph.order[position];
        for index in (0..graph.blocks[block].nodes.len()).rev() {
            let (node, most) =
                (graph.blocks[block].nodes[index], graph.blocks[block].frequency * MAX_SHARE);
            let home = match (graph[node].op, users[node]) {
                (Op::Float(_) | Op::FloatUnary(_) | Op::IntToFloat, Users::In(user))
                    if graph.blocks[user].frequency < most
                        && flow.innermost[user] == flow.innermost[block] =>
                {
                    graph.blocks[block].nodes.remove(index);
                    graph.blocks[user].nodes.insert(0, node);
                    user
                }
                _ => block,
            };
            graph[node].inputs.iter().for_each(|&input| note_use(&mut users, input, home));
            graph.for_each_state_value(node, |value| note_use(&mut users, value, home));
        }
    }
    true
}
