//! Merges a guard into an earlier, weaker one on the same value in its block, as when an element
//! is checked to be present and then to be an integer, or a vector to have one constant index and then
//! a higher one. Of the indices `i + 1`, `i + 2` and so on, only the ends are checked.
//!
//! Leaving sooner is always right, and the interpreter still gets to the instruction that has something to learn.

use super::offsets::base_and_offset;
use crate::arena::{Map, Set};
use crate::heap::{Arithmetic, Word};
use crate::jit::ir::{Check, Condition, Graph, Nodes, Op, Reason, V};
use crate::nodes::Test;

/// Only so many of a block's last spans are searched.
const MAX_SPANS: usize = 16;

pub(super) fn run(graph: &mut Graph) -> bool {
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        // The guards of kinds so far, in order, each with whether memory has changed since.
        let mut weak: Vec<(V, bool)> = Vec::new();
        let (mut spans, mut needless) = (Vec::new(), Set::default());
        nodes.retain(|&mut node| {
            graph.resolve_inputs(node);
            if graph[node].op.writes_memory() {
                weak.iter_mut().for_each(|(_, is_stale)| *is_stale = true);
            }
            let Op::Guard(condition, reason @ (Reason::Unforeseen | Reason::Lost(_))) =
                graph[node].op
            else {
                return true;
            };
            // A bet keeps its reason wherever it goes, so that its loss is logged.
            let is_bet = reason != Reason::Unforeseen;
            if condition == Condition::new(Check::InBounds, true) && !is_bet {
                return !merge_into_span(graph, node, &mut spans);
            }
            let is_implied = |&(guard, is_stale): &(V, bool)| {
                graph[guard].inputs[0] == graph[node].inputs[0]
                    && implies(graph, node, condition, graph[guard].op)
                    && !(is_stale && condition.alias_class().is_some())
            };
            // Only the earliest can do the work of all, since what follows it relies on it.
            let place = weak.iter().position(is_implied).unwrap_or(weak.len());
            let mut implied = weak.extract_if(place.., |it| is_implied(it));
            let (kept, is_stale) = implied.next().unwrap_or((node, false));
            needless.extend(implied.map(|(guard, _)| guard));
            (graph[kept].op, graph[kept].inputs) = (graph[node].op, graph[node].inputs.clone());
            // Leaving at the guard of a Rust function's result runs that again, which would burn its fuel twice.
            let follows_rust = matches!(graph[graph[node].inputs[0]].op, Op::Native { .. });
            if matches!(condition.check, Check::Test(Test::Kinds(_)))
                && condition.alias_class().is_none()
                && !follows_rust
                && !is_bet
            {
                weak.insert(place, (kept, is_stale));
            }
            kept == node
        });
        nodes.retain(|node| !needless.contains(node));
        graph.blocks[block].nodes = check_ends(graph, &spans, nodes);
    }
    true
}

/// The indices of one vector or string that are at constant offsets from one base.
struct Span {
    base: V,
    capacity: V,
    /// An offset that needs no further check: that of the first guard, which stays as it is.
    first: i32,
    /// The first guard of a lower offset, with the lowest of all; and the same for the higher ones.
    ends: [Option<(V, i32)>; 2],
}

/// Returns whether the guard of one end does this one's work now.
fn merge_into_span(graph: &mut Graph, guard: V, spans: &mut Vec<Span>) -> bool {
    let [index, capacity] = graph[guard].inputs[..] else { return false };
    // Constants are offsets from zero. No lower end needs a check, so even the first guard is that of the higher one.
    let constant = graph.as_int(index).and_then(|it| i32::try_from(it).ok()).filter(|&it| it >= 0);
    let (base, offset) = match constant {
        Some(offset) => (graph.constant(Word::small(0)), offset),
        None => base_and_offset(graph, index),
    };
    if constant.is_none() && graph.is_constant(base) {
        return false;
    }
    let mut recent = spans.iter_mut().rev().take(MAX_SPANS);
    let Some(span) = recent.find(|it| (it.base, it.capacity) == (base, capacity)) else {
        let higher = constant.map(|offset| (guard, offset));
        let first = if constant.is_some() { -1 } else { offset };
        spans.push(Span { base, capacity, first, ends: [None, higher] });
        return false;
    };
    if offset == span.first {
        return true;
    }
    let is_higher = offset > span.first;
    let (kept, end) = span.ends[usize::from(is_higher)].get_or_insert((guard, offset));
    *end = if is_higher { offset.max(*end) } else { offset.min(*end) };
    *kept != guard
}

/// Gives the guard of each end its index. The first guard has shown that the base is far from overflowing.
fn check_ends(graph: &mut Graph, spans: &[Span], nodes: Nodes) -> Nodes {
    let mut sums = Map::default();
    for span in spans {
        for (guard, end) in span.ends.into_iter().flatten() {
            if base_and_offset(graph, graph[guard].inputs[0]) != (span.base, end) {
                let offset = graph.constant(Word::small(end));
                let sum = graph.add(Op::Int(Arithmetic::Add), &[span.base, offset]);
                graph[guard].inputs[0] =
                    graph.fold(sum).unwrap_or_else(|| *sums.entry(guard).or_insert(sum));
            }
        }
    }
    if sums.is_empty() {
        return nodes;
    }
    nodes.into_iter().flat_map(|node| sums.get(&node).copied().into_iter().chain([node])).collect()
}

/// Whether `node`, with this condition, can take the place of `guard`: it implies it, and needs nothing of it.
fn implies(graph: &Graph, node: V, condition: Condition, guard: Op) -> bool {
    let kinds = match (condition.check, &graph[node].inputs[..]) {
        (Check::Shapes(_) | Check::Test(Test::Kinds(_) | Test::Shape(_) | Test::Code(_)), _) => {
            condition.implied_kinds()
        }
        (Check::Test(Test::Same), &[_, other]) if condition.outcome && graph.is_constant(other) => {
            graph[other].kinds
        }
        _ => return false,
    };
    guard.condition().is_some_and(|weak| kinds.is_within(weak.implied_kinds()))
}
