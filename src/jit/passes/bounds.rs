//! Checks the indices of a counted loop once, before it.
//!
//! In `while (i < n) { ... a[i + c] ...; i = i + step; }` every index is in bounds if the first and
//! the last possible one are. Like hoisting, that is a bet.

use super::counted::{Counted, counted, values_in};
use super::offsets::offset_from;
use super::preheader::Preheader;
use crate::arena::{Id, Map};
use crate::calls::Speculation;
use crate::heap::Arithmetic::{Add, FloorModulo, Subtract};
use crate::heap::Comparison;
use crate::jit::ir::{Check, Condition, Flow, Graph, Loop, LostBets, Op, Reason, V};

/// An access that runs in fewer of the turns than this probably has a condition of its own.
const MIN_SHARE: f32 = 0.4;

/// Also drops the states of loop entries, which nothing later needs.
pub(super) fn run(graph: &mut Graph, lost: &LostBets) -> bool {
    let flow = Flow::of(graph);
    for it in &flow.loops {
        if let Some(preheader) = Preheader::of(graph, it) {
            check_before(preheader, lost, it);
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

/// One access, and the bet that moves its check.
#[derive(Clone, Copy)]
struct Access {
    /// Of its index from the counter.
    offset: i32,
    bet: Speculation,
}

fn check_before(mut preheader: Preheader<'_>, lost: &LostBets, it: &Loop) {
    let graph = &mut *preheader.graph;
    let inside = values_in(graph, it);
    let Some(counted) = counted(graph, it, &inside) else { return };
    // For each capacity, the accesses with the least and the greatest offset.
    let mut extremes = Map::<V, [Access; 2]>::default();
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
            let offset = offset_from(graph, counted.counter, graph[node].inputs[0]);
            let Some(offset) =
                offset.filter(|_| !inside.contains(capacity.index()) && lost.allows(bet))
            else {
                return true;
            };
            let access = Access { offset, bet };
            let [least, greatest] = extremes.entry(capacity).or_insert([access; 2]);
            if offset < least.offset {
                *least = access;
            } else if offset > greatest.offset {
                *greatest = access;
            }
            false
        });
        graph.blocks[block].nodes = nodes;
    }
    for (capacity, accesses) in extremes {
        preheader.check_ends(counted, capacity, accesses);
    }
}

impl Preheader<'_> {
    /// The counter lies between `first` and `limit - gap`. With each offset, it must be from 0 to below the capacity.
    fn check_ends(&mut self, counted: Counted, capacity: V, [least, greatest]: [Access; 2]) {
        let Counted { first, limit, gap, step, .. } = counted;
        let ends = [(first, 0), (limit, gap)];
        let [(low, low_gap), (high, high_gap)] = if step > 0 { ends } else { [ends[1], ends[0]] };
        let lowest = self.int(low_gap - least.offset);
        self.guard(Comparison::GreaterOrEqual, [low, lowest], least.bet);

        let excess = self.int(greatest.offset - high_gap + 1);
        let mut highest = self.compute(Subtract, [capacity, excess]);
        if step > 1 {
            // The last turn stops short of the limit, as in a loop over the blocks of a string. So the limit may
            // be anything before the first value of the counter that is too high.
            let [step, offset] = [step, greatest.offset].map(|it| self.int(it));
            let phase = self.compute(FloorModulo, [first, step]);
            let phase = self.compute(Add, [phase, offset]);
            let distance = self.compute(Subtract, [phase, capacity]);
            let slack = self.compute(FloorModulo, [distance, step]);
            highest = self.compute(Add, [highest, slack]);
        }
        self.guard(Comparison::LessOrEqual, [high, highest], greatest.bet);
    }
}
