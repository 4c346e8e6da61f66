//! The optimizations. None knows a guest language; each leaves a graph that verifies.

mod bounds;
mod capacities;
mod concatenate;
mod counted;
mod dead_code;
mod defer;
mod escape;
mod facts;
mod garbage;
mod hoist;
mod key_changes;
mod magnitudes;
mod memory;
mod narrow;
mod offsets;
mod phis;
mod polls;
mod preheader;
mod promote_scalars;
mod ranges;
mod reaching;
mod reassociate;
mod reciprocals;
mod recurrence;
mod reduce;
mod select;
mod share_floats;
mod sink_allocations;
mod speculate_no_alias;
mod strengthen;
#[cfg(test)]
mod tests;
mod thread_jumps;
mod unbox;
mod vectorize;

use super::ir::{Graph, LostBets, Op, V};
use crate::arena::Table;

/// Each round takes an object through one more phi.
const MAX_ESCAPE_ROUNDS: usize = 4;

pub(super) fn optimize(
    graph: &mut Graph,
    lost: &LostBets,
    longest_string: usize,
    heap_bytes: usize,
    is_heap_observed: bool,
) {
    let allocating =
        if is_heap_observed { garbage::allocating_blocks(graph) } else { Default::default() };
    let mut run = |name: &str, pass: &mut dyn FnMut(&mut Graph) -> bool| {
        let has_changed = pass(graph);
        if cfg!(debug_assertions) {
            graph.verify(name);
        }
        has_changed
    };
    // Each run of `reduce` can use the kinds that the one before found for phis.
    let mut reduce = |graph: &mut Graph| reduce::run(graph) && reduce::run(graph);
    run("building", &mut |graph| {
        phis::remove_trivial(graph) | phis::infer_kinds(graph, |_, _| None)
    });
    run("reduction", &mut reduce::run);
    for round in 1..=MAX_ESCAPE_ROUNDS {
        if run("escape analysis", &mut escape::run) {
            run("reduction", &mut reduce::run);
        }
        if round == MAX_ESCAPE_ROUNDS || !run("sinking of allocations", &mut sink_allocations::run)
        {
            break;
        }
    }
    if run("concatenation", &mut |graph| concatenate::run(graph, lost, longest_string)) {
        run("reduction", &mut reduce::run);
    }
    if run("hoisting", &mut |graph| hoist::run(graph, lost)) {
        run("reduction", &mut reduce);
        if run("recurrences", &mut |graph| recurrence::run(graph, lost)) {
            run("reduction", &mut reduce);
        }
    }
    run("magnitudes", &mut |graph| magnitudes::run(graph, lost));
    run("bounds checks", &mut |graph| bounds::run(graph, lost));
    // It comes after the passes that want a loop's accesses to run in every turn.
    if run("jump threading", &mut |graph| thread_jumps::run(graph, &allocating)) {
        run("reduction", &mut reduce::run);
    }
    if run("sharing of floats", &mut share_floats::run) | run("unboxing", &mut unbox::unbox_phis) {
        run("reduction", &mut reduce::run);
    }
    run("guard strengthening", &mut strengthen::run);
    if run("range analysis", &mut ranges::run) {
        run("reduction", &mut reduce::run);
    }
    if run("narrowing", &mut narrow::run) {
        run("reduction", &mut reduce::run);
    }
    run("sinking", &mut unbox::sink_boxes);
    run("poll removal", &mut polls::run);
    run("dead code removal", &mut dead_code::run);
    if !allocating.is_empty() {
        run("tokens of garbage", &mut |graph| garbage::run(graph, &allocating));
    }
    if run("reassociation", &mut reassociate::run)
        | run("selection", &mut |graph| select::run(graph, heap_bytes))
    {
        run("dead code removal", &mut dead_code::run);
    }
    run("vectorization", &mut vectorize::run);
    if run("deferral", &mut defer::run) | run("capacities", &mut capacities::run) {
        run("dead code removal", &mut dead_code::run);
    }
    run("reciprocals", &mut reciprocals::run);
    run("joining of guards", &mut unbox::join_guards);
}

fn has(graph: &Graph, wanted: impl Fn(Op) -> bool) -> bool {
    graph.scheduled().any(|node| wanted(graph[node].op))
}

/// How often each value is an input. Frame states do not count.
fn count_uses(graph: &Graph) -> Table<V, u32> {
    let mut uses = Table::from(vec![0; graph.nodes.len()]);
    let inputs = graph.scheduled().flat_map(|node| &graph[node].inputs);
    inputs.for_each(|&input| uses[graph.resolve(input)] += 1);
    uses
}
