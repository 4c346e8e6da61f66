//! The optimizations. None knows a guest language; each leaves a graph that verifies.

mod bounds;
mod carry;
mod dead_code;
mod escape;
mod facts;
mod hoist;
mod memory;
mod phis;
mod ranges;
mod reduce;
mod select;
mod strengthen;
#[cfg(test)]
mod tests;
mod unbox;
mod unwritten;

use super::ir::{Graph, Op};
use crate::calls::Target;

/// `target` has the log of the speculations that have failed.
pub(super) fn optimize(graph: &mut Graph, target: &Target) {
    let mut run = |name: &str, pass: &dyn Fn(&mut Graph) -> bool| {
        let has_changed = pass(graph);
        if cfg!(debug_assertions) {
            graph.verify(name);
        }
        has_changed
    };
    // Each run of `reduce` can use the kinds that the one before found for phis.
    let reduce = |graph: &mut Graph| reduce::run(graph) && reduce::run(graph);
    run("building", &|graph| phis::remove_trivial(graph) | phis::infer_kinds(graph, |_, _| None));
    run("reduction", &reduce::run);
    if run("escape analysis", &escape::run) {
        run("reduction", &reduce::run);
    }
    if run("hoisting", &|graph| hoist::run(graph, target)) {
        run("reduction", &reduce);
    }
    run("bounds checks", &|graph| bounds::run(graph, target));
    if run("unboxing", &unbox::unbox_phis) {
        run("reduction", &reduce::run);
    }
    run("guard strengthening", &strengthen::run);
    run("range analysis", &ranges::run);
    run("sinking", &unbox::sink_boxes);
    run("dead code removal", &dead_code::run);
    if run("selection", &select::run) {
        run("dead code removal", &dead_code::run);
    }
}

fn has(graph: &Graph, wanted: impl Fn(Op) -> bool) -> bool {
    graph.scheduled().any(|node| wanted(graph[node].op))
}
