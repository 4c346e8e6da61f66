//! Carries in a phi the element that one turn of a loop stores and the next loads, as in `a[i] = f(a[i - 1])`.
//!
//! The store stays. But the next turn no longer waits for it, nor for a float to be tagged and untagged.

use super::counted::{Counted, counted, offset_from, values_in};
use crate::arena::Id;
use crate::calls::Speculation;
use crate::heap::{Arithmetic, Kinds, Word};
use crate::jit::ir::{
    AliasClass, Check, Condition, Field, Flow, Graph, Loop, LostBets, Op, Reason, V,
};
use crate::nodes::Test;

/// Returns whether anything is carried.
pub(super) fn run(graph: &mut Graph, flow: &Flow, lost: &LostBets) -> bool {
    flow.loops.iter().filter(|it| carry(graph, flow, lost, it).is_some()).count() > 0
}

fn carry(graph: &mut Graph, flow: &Flow, lost: &LostBets, it: &Loop) -> Option<()> {
    let mut writes =
        it.nodes(graph).filter(|&(_, node)| graph[node].op.changes(AliasClass::Element));
    let (block, store) = writes.next().filter(|&(_, node)| graph[node].op == Op::StoreElement)?;
    (writes.next().is_none() && flow.dominates(block, graph.blocks[it.header].predecessors[1]))
        .then_some(())?;
    drop(writes);
    let input = |node: V, index: usize| graph.resolve(graph[node].inputs[index]);
    let (inside, vector, stored) = (values_in(graph, it), input(store, 0), input(store, 2));
    let Counted { counter, first, .. } =
        counted(graph, it, &inside).filter(|_| !inside.contains(vector.index()))?;
    let offset = offset_from(graph, counter, input(store, 1))?
        - offset_from(graph, counter, input(counter, 1))?;
    let is_carried = |node: V| {
        graph[node].op == Op::LoadElement
            && input(node, 0) == vector
            && offset_from(graph, counter, input(node, 1)) == Some(offset)
    };
    let (home, load) = it.nodes(graph).find(|&(_, node)| is_carried(node))?;

    // The first turn's is loaded before the loop, which is a bet, as hoisting is.
    let entry = graph[graph.terminator(it.preheader)].state?;
    let frame = &graph.states[entry].frame;
    let bet = Some(Speculation::Hoisting(frame.body_address, frame.pc))
        .filter(|&bet| lost.allows(bet))?;
    let (offset, guard) =
        (graph.constant(Word::small(offset)), |condition| Op::Guard(condition, Reason::Lost(bet)));
    let mut add = |op: Op, inputs: &[V]| {
        let node = graph.add(op, inputs);
        graph[node].state = op.exit().map(|_| entry);
        graph.append(it.preheader, node);
        node
    };
    add(guard(Condition::test(Test::Kinds(Kinds::INT), true)), &[first]);
    let index = add(Op::CheckedInt(Arithmetic::Add, Reason::Lost(bet)), &[first, offset]);
    let capacity = add(Op::Load(Field::Capacity), &[vector]);
    add(guard(Condition::new(Check::InBounds, true)), &[index, capacity]);
    let before = add(Op::LoadElement, &[vector, index]);
    let phi = graph.add_phi(it.header, &[before, stored]);
    graph[phi].kinds = graph[load].kinds;
    graph.blocks[home].nodes.retain(|&mut node| node != load);
    graph.replace(load, phi);
    Some(())
}
