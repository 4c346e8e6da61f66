//! Bets that the integers which a loop counts and computes indices with are small, and checks that before it.
//!
//! Range analysis then drops the overflow checks of such as `i * n + j`, and that of the counter.

use super::counted::{Counted, counted, values_in};
use super::preheader::Preheader;
use crate::arena::{BitSet, Id, Set};
use crate::calls::Speculation;
use crate::heap::Comparison;
use crate::jit::ir::{Flow, Graph, Loop, LostBets, Op, V};

/// The product of two sums of a few such integers is still a small one.
const BOUND: i32 = 1 << 28;
/// How many overflow checks a run of the loop must save for each integer that is checked before it.
const MIN_SAVED_CHECKS: f32 = 8.0;

pub(super) fn run(graph: &mut Graph, lost: &LostBets) -> bool {
    let flow = &Flow::of(graph);
    for it in &flow.loops {
        let Some(mut preheader) = Preheader::of(graph, it) else { continue };
        let frame = &preheader.graph.states[preheader.entry].frame;
        let bet = Speculation::SmallCounts(frame.body_address, frame.pc);
        if !lost.allows(bet) {
            continue;
        }
        for int in worth_checking(preheader.graph, flow, it) {
            for (comparison, bound) in [(Comparison::Less, BOUND), (Comparison::Greater, -BOUND)] {
                let bound = preheader.int(bound);
                preheader.guard(comparison, [int, bound], bet);
            }
        }
    }
    true
}

/// The counter's ends and the invariant integers, from which alone the loop's own blocks compute something checked.
fn worth_checking(graph: &Graph, flow: &Flow, it: &Loop) -> Set<V> {
    let inside = values_in(graph, it);
    let (mut sources, mut saved) = (Set::default(), 0.0);
    let Some(Counted { counter, first, limit, .. }) = counted(graph, it, &inside) else {
        return sources;
    };
    let mut bounded = BitSet::new(graph.nodes.len());
    bounded.insert(counter.index());
    for (block, node) in it.nodes(graph) {
        let Op::CheckedInt(..) = graph[node].op else { continue };
        let inputs = [0, 1].map(|index| graph.resolve(graph[node].inputs[index]));
        let is_invariant = |input: &V| !inside.contains(input.index());
        let is_own = flow.loop_of(block).is_some_and(|own| own.header == it.header);
        if is_own && inputs.iter().all(|it| is_invariant(it) || bounded.contains(it.index())) {
            bounded.insert(node.index());
            sources.extend(inputs.into_iter().filter(is_invariant));
            saved += graph.blocks[block].frequency;
        }
    }
    sources.extend([first, limit]);
    sources.retain(|&source| !graph.is_constant(source));
    let cost = sources.len() as f32 * graph.blocks[it.preheader].frequency;
    if saved < cost * MIN_SAVED_CHECKS { Set::default() } else { sources }
}
