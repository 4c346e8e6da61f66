//! Checks the indices of a counted loop once, before it.
//!
//! In `while (i < n) { ... a[i + c] ...; i = i + step; }` every index is in bounds if the first and
//! the last possible one are. Like hoisting, that is a bet.

use crate::arena::{BitSet, Id};
use crate::calls::{Speculation, Target};
use crate::heap::{Arithmetic, Comparison, Word};
use crate::jit::ir::{Check, Condition, Flow, Graph, Loop, Op, Reason, StateId, V};
use crate::nodes::Test;

/// An access that runs in fewer of the turns than this probably has a condition of its own.
const MIN_SHARE: f32 = 0.4;

/// `counter` only rises, from `first`, and is at most `limit - gap` once past the header.
#[derive(Clone, Copy)]
struct Counted {
    counter: V,
    first: V,
    limit: V,
    gap: i32,
}

/// Also drops the states of loop entries, which nothing later needs.
pub(super) fn run(graph: &mut Graph, target: &Target) -> bool {
    let flow = Flow::of(graph);
    for it in &flow.loops {
        if let Some(entry) = graph[graph.terminator(it.preheader)].state {
            check_before(graph, target, it, entry);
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

fn nodes_in<'g>(graph: &'g Graph, it: &Loop) -> impl Iterator<Item = V> + use<'g> {
    let blocks = graph.order[it.span.clone()].iter().map(|&block| &graph.blocks[block]);
    blocks.flat_map(|block| block.phis.iter().chain(&block.nodes)).copied()
}

/// The constant that `value` is above `base`, if it is small.
fn offset_from(graph: &Graph, base: V, value: V) -> Option<i32> {
    let value = graph.resolve(value);
    let sign = match graph[value].op {
        _ if value == base => return Some(0),
        Op::Int(Arithmetic::Add) | Op::CheckedInt(Arithmetic::Add, _) => 1,
        Op::Int(Arithmetic::Subtract) | Op::CheckedInt(Arithmetic::Subtract, _) => -1,
        _ => return None,
    };
    let [left, right] = [0, 1].map(|index| graph.resolve(graph[value].inputs[index]));
    let constant = i16::try_from(graph.as_int(right)?).ok()?;
    (left == base).then_some(i32::from(constant) * sign)
}

fn counted(graph: &Graph, it: &Loop, inside: &BitSet) -> Option<Counted> {
    let (header, branch) = (&graph.blocks[it.header], graph.terminator(it.header));
    let Op::Branch(Condition { check: Check::Test(Test::Ints(comparison)), outcome }) =
        graph[branch].op
    else {
        return None;
    };
    let stays = [0, 1].map(|side| graph.order[it.span.clone()].contains(&header.successors[side]));
    let gap = match comparison.when(outcome == stays[0]) {
        Comparison::Less => 1,
        Comparison::LessOrEqual => 0,
        _ => return None,
    };
    let [counter, limit] = [0, 1].map(|index| graph.resolve(graph[branch].inputs[index]));
    let is_counted = stays[0] != stays[1]
        && header.phis.contains(&counter)
        && !inside.contains(limit.index())
        && offset_from(graph, counter, graph[counter].inputs[1])? > 0;
    is_counted.then(|| Counted {
        counter,
        first: graph.resolve(graph[counter].inputs[0]),
        limit,
        gap,
    })
}

fn check_before(graph: &mut Graph, target: &Target, it: &Loop, entry: StateId) {
    let mut inside = BitSet::new(graph.nodes.len());
    nodes_in(graph, it).for_each(|node| _ = inside.insert(node.index()));
    let Some(Counted { counter, first, limit, gap }) = counted(graph, it, &inside) else {
        return;
    };
    for position in it.span.clone().skip(1) {
        let block = graph.order[position];
        if graph.blocks[block].frequency < graph.blocks[it.header].frequency * MIN_SHARE {
            continue;
        }
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&node| {
            let in_bounds = Op::Guard(Condition::new(Check::InBounds, true), Reason::Unforeseen);
            let Some(state) = graph[node].state.filter(|_| graph[node].op == in_bounds) else {
                return true;
            };
            let (frame, capacity) =
                (&graph.states[state].frame, graph.resolve(graph[node].inputs[1]));
            let bet = Speculation::Hoisting(frame.body.address(), frame.pc);
            let offset = offset_from(graph, counter, graph[node].inputs[0]);
            let Some(offset) =
                offset.filter(|_| !inside.contains(capacity.index()) && target.may_speculate(bet))
            else {
                return true;
            };
            // The last index, `limit - gap + offset`, must be at most `capacity - 1`.
            let [lowest, excess] =
                [-offset, offset - gap + 1].map(|it| graph.constant(Word::small(it)));
            let highest = graph.add(Op::Int(Arithmetic::Subtract), &[capacity, excess]);
            let highest = graph.fold(highest).unwrap_or_else(|| {
                graph.append(it.preheader, highest);
                highest
            });
            for (comparison, inputs) in [
                (Comparison::GreaterOrEqual, [first, lowest]),
                (Comparison::LessOrEqual, [limit, highest]),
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
