//! Checks the indices of a counted loop once, before it.
//!
//! In `while (i < n) { ... a[i + c] ...; i = i + step; }` every index is in bounds if the first and
//! the last possible one are. Like hoisting, that is a bet.

use super::counted::{Counted, counted, offset_from, values_in};
use crate::arena::Id;
use crate::heap::{Arithmetic, Comparison, Word};
use crate::jit::ir::{Check, Condition, Flow, Graph, Loop, LostBets, Op, Reason, StateId};
use crate::nodes::Test;

/// An access that runs in fewer of the turns than this probably has a condition of its own.
const MIN_SHARE: f32 = 0.4;

/// Also drops the states of loop entries, which nothing later needs.
pub(super) fn run(graph: &mut Graph, lost: &LostBets) -> bool {
    let flow = Flow::of(graph);
    for it in &flow.loops {
        if let Some(entry) = graph[graph.terminator(it.preheader)].state {
            check_before(graph, lost, it, entry);
        }
    }

    for position in 0..graph.order.len() {
        let last = graph.terminator(graph.order[position]);
        if graph[last].op == Op::Jump {
            graph[last].state = None;
        }
    }
    true
}

fn check_before(graph: &mut Graph, lost: &LostBets, it: &Loop, entry: StateId) {
    let inside = values_in(graph, it);
    let Some(Counted { counter, first, limit, gap, step }) = counted(graph, it, &inside) else {
        return;
    };
    for position in it.span.clone().skip(1) {
        let block = graph.order[position];
        if graph.blocks[block].frequency < graph.blocks[it.header].frequency * MIN_SHARE {
            continue;
        }
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&mut node| {
            let in_bounds = Op::Guard(Condition::new(Check::InBounds, true), Reason::Unforeseen);
            let Some(state) = graph[node].state.filter(|_| graph[node].op == in_bounds) else {
                return true;
            };
            let (bet, capacity) =
                (graph.states[state].hoisting(), graph.resolve(graph[node].inputs[1]));
            let offset = offset_from(graph, counter, graph[node].inputs[0]);
            let Some(offset) =
                offset.filter(|_| !inside.contains(capacity.index()) && lost.allows(bet))
            else {
                return true;
            };
            // The index lies between `first + offset` and `limit - gap + offset`, and must be below the capacity.
            let ends = [(first, offset), (limit, offset - gap)];
            let [(low, low_offset), (high, high_offset)] =
                if step > 0 { ends } else { [ends[1], ends[0]] };
            let [lowest, excess] =
                [-low_offset, high_offset + 1].map(|it| graph.constant(Word::small(it)));
            let highest = graph.add(Op::Int(Arithmetic::Subtract), &[capacity, excess]);
            let highest = graph.fold(highest).unwrap_or_else(|| {
                graph.append(it.preheader, highest);
                highest
            });
            for (comparison, inputs) in [
                (Comparison::GreaterOrEqual, [low, lowest]),
                (Comparison::LessOrEqual, [high, highest]),
            ] {
                let guard = graph.add(
                    Op::Guard(Condition::test(Test::Ints(comparison), true), Reason::Lost(bet)),
                    &inputs,
                );
                graph[guard].state = Some(entry);
                graph.append(it.preheader, guard);
            }

            false
        });
        graph.blocks[block].nodes = nodes;
    }
}
