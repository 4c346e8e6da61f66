//! The checker against allocations that were damaged on purpose.

use bumpalo::Bump;

use super::{Action, Allocation, allocate, check};
use crate::jit::exit::Source;
use crate::jit::ir::{Flow, Graph, Op};
use crate::jit::place::Place;
use crate::jit::tests::with_warm_function;

/// Objects and integers stay alive across polls and calls, and round a loop.
const SOURCE: &str = r#"
    function f(o, code, n) {
        i = 0;
        while (i < n) { o.x = eval("sl", code) + eval("sl", code) + o.x; i = i + 1; }
        return o;
    }"#;
const WARM_UP: &str = r#"o = new(); o.x = 0; f(o, "function main() { return 1; }", 3);"#;

/// Damages one allocation for each number from zero, until `damage` finds nothing more to do, and
/// gives what the checker said of each.
fn verdicts(
    damage: fn(&Graph, &mut Allocation<'_>, usize) -> Option<()>,
) -> Vec<Result<(), String>> {
    with_warm_function(SOURCE, WARM_UP, move |machine, body| {
        let (job, _) = crate::jit::runtime::prepare(machine, body, None).unwrap();
        let mut graph = job.optimized().graph;
        let (flow, scratch) = (Flow::of(&mut graph), Bump::new());
        assert_eq!(check(&graph, &allocate(&graph, &flow, &scratch)), Ok(()));
        let verdict = |number| {
            let mut allocation = allocate(&graph, &flow, &scratch);
            damage(&graph, &mut allocation, number).map(|()| check(&graph, &allocation))
        };
        (0..).map_while(verdict).collect()
    })
}

#[track_caller]
fn assert_all_caught(verdicts: &[Result<(), String>], fault: &str) {
    assert!(verdicts.len() >= 3, "{verdicts:?}");
    assert!(
        verdicts.iter().all(|verdict| verdict.as_ref().is_err_and(|it| it.contains(fault))),
        "{verdicts:#?}"
    );
}

#[test]
fn a_register_that_is_clobbered_before_its_use_is_caught() {
    let verdicts = verdicts(|graph, allocation, number| {
        let mut uses = Vec::new();
        for &block in &graph.order {
            for (index, action) in allocation.actions[block].iter().enumerate() {
                if let &Action::Node { inputs: &[to @ Place::Register(_), ..], .. } = action {
                    uses.push((block, index, to));
                }
            }
        }
        let &(block, index, to) = uses.get(number)?;
        allocation.actions[block].insert(index, Action::Move { to, from: Place::Unboxed(7) });
        Some(())
    });
    assert_all_caught(&verdicts, "does not hold");
}

#[test]
fn a_lost_move_is_caught() {
    let verdicts = verdicts(|graph, allocation, number| {
        let mut loads = Vec::new();
        for &block in &graph.order {
            for (index, pair) in allocation.actions[block].windows(2).enumerate() {
                if let &[Action::Move { to: Place::Register(_), .. }, Action::Node { node, .. }] =
                    pair
                    && matches!(
                        graph[node].op,
                        Op::Call(crate::jit::ir::Destination::Function, false)
                            | Op::Return
                            | Op::Guard(..)
                            | Op::Load(_)
                    )
                {
                    loads.push((block, index));
                }
            }
        }
        let &(block, index) = loads.get(number)?;
        allocation.actions[block].remove(index);
        Some(())
    });
    assert!(!verdicts.is_empty() && verdicts.iter().all(Result::is_err), "{verdicts:#?}");
}

#[test]
fn a_pointer_that_is_missing_from_a_stack_map_is_caught() {
    let verdicts = verdicts(|_, allocation, number| {
        let mut listed = Vec::new();
        for (index, exit) in allocation.exits.iter().enumerate() {
            // A second copy that nothing reads again is no fault to leave out.
            listed.extend(
                exit.roots
                    .iter()
                    .filter(|root| exit.values.contains(root))
                    .map(|&root| (index, root)),
            );
        }
        let &(index, missing) = listed.get(number)?;
        let roots = &mut allocation.exits[index].roots;
        *roots = roots.iter().copied().filter(|&root| root != missing).collect();
        Some(())
    });
    assert_all_caught(&verdicts, "does not hold");
}

#[test]
fn a_stack_map_that_lists_a_dead_register_is_caught() {
    let verdicts = verdicts(|_, allocation, number| {
        let exit =
            allocation.exits.iter_mut().filter(|exit| exit.kind.is_safepoint()).nth(number)?;
        exit.roots = Box::new([Source::Register(crate::jit::cpu::SCRATCH)]);
        Some(())
    });
    assert_all_caught(&verdicts, "holds no word");
}
