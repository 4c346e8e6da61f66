//! What holds under every strategy, for random trees, call graphs and sequences of calls.

mod language;
mod session;

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tuber::targets::{CallTarget, Splitting};

use crate::kit::Shorthands;
use language::{FUNCTIONS, Tree};
use session::{Action, Call, FUEL, Function, Session, Setup};

const CASES: u32 = 48;

/// `property` returns how many clones it saw made: a run without any would show nothing.
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for other cases.
fn for_every_strategy<S: Strategy>(
    inputs: impl Fn() -> S,
    property: impl Fn(Setup, S::Value) -> u64,
) {
    for &strategy in Splitting::ALL {
        let mut config = Config { failure_persistence: None, ..Config::default() };
        if std::env::var_os("PROPTEST_CASES").is_none() {
            config.cases = CASES;
        }
        if config.rng_seed == RngSeed::Random {
            config.rng_seed = RngSeed::Fixed(3);
        }
        let clones = Cell::new(0);
        let outcome =
            TestRunner::new(config).run(&(session::setup(strategy), inputs()), |(setup, input)| {
                clones.set(clones.get() + property(setup, input));
                Ok(())
            });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
        assert!(strategy == Splitting::Off || clones.get() > 0, "{strategy} made no clone");
    }
}

fn functions() -> impl Strategy<Value = Vec<Function>> {
    vec(session::function(), FUNCTIONS)
}

fn unlimited(setup: Setup) -> Setup {
    Setup { growth: 1e6, max_size: 1000, ..setup }
}

#[test]
fn splitting_changes_no_result_error_or_effect() {
    for_every_strategy(
        || (functions(), session::actions()),
        |setup, (functions, actions)| {
            let (mut plain, mut split) =
                (Session::new(&Setup::PLAIN, &functions), Session::new(&setup, &functions));
            for action in &actions {
                let expected =
                    if let Action::Force(_) = action { Vec::new() } else { plain.perform(action) };
                assert_eq!(split.perform(action), expected);
            }
            split.engine.stats().clones_created()
        },
    );
}

#[test]
fn sites_are_counted_and_splits_stay_within_their_limits() {
    for_every_strategy(
        || (functions(), session::actions()),
        |setup, (functions, actions)| {
            let mut session = Session::new(&setup, &functions);
            for action in &actions {
                session.perform(action);
                session.audit_splits();
            }
            session.audit_sites();
            session.engine.collect_garbage();
            session.audit_sites();
            session.engine.stats().clones_created()
        },
    );
}

#[test]
fn a_redefinition_reaches_every_clone() {
    let inputs = || (functions(), vec(session::call(), 8), 0..FUNCTIONS, session::function());
    for_every_strategy(inputs, |setup, (functions, calls, redefined, function)| {
        let [mut plain, mut split] = [Setup::PLAIN, unlimited(setup)].map(|setup| {
            let mut session = Session::new(&setup, &functions);
            calls.iter().for_each(|call| _ = session.perform(&Action::Call(call.clone(), 4)));
            session.perform(&Action::Redefine(redefined, function.clone()));
            session
        });
        let originals = plain.all_targets();
        let (mut clones, mut position) = (0, 0);
        for target in split.all_targets() {
            let is_clone = split.engine.targets().at(&target).source().is_some();
            position += usize::from(!is_clone);
            clones += u64::from(is_clone);
            let expected = effects_of(&mut plain, &originals[position - 1], &calls[0]);
            assert_eq!(effects_of(&mut split, &target, &calls[0]), expected);
        }
        clones
    });
}

/// What the target does with the arguments of `call`.
fn effects_of(session: &mut Session, target: &CallTarget, call: &Call) -> (Vec<String>, String) {
    let arguments = session.arguments(&call.arguments, FUEL);
    let result = session.engine.targets().at(target).call(&arguments);
    (
        language::take_effects(&mut session.engine),
        format!("{:?}", result.map_err(|it| it.message().to_owned())),
    )
}

#[test]
fn a_clone_is_isolated_and_starts_afresh() {
    let calls = || vec(session::call(), 1..6);
    let inputs = || (functions(), language::tree(), calls(), calls(), any::<prop::sample::Index>());
    for_every_strategy(inputs, |setup, (mut functions, body, warm_up, calls, node)| {
        // A split of a callee would rightly change the sites of all its callers.
        functions.iter_mut().for_each(|function| function.allows_cloning = false);
        let (mut session, root) =
            (Session::new(&setup, &functions), language::root("subject", &body, true));
        let clone_of = |session: &mut Session, target| {
            session.engine.targets().at(target).clone_uninitialized().unwrap()
        };
        let state = |session: &mut Session, target: &CallTarget| {
            let mut targets = session.engine.targets();
            let mut target = targets.at(target);
            (target.dump(), target.is_compiled(), target.failed_speculations())
        };
        let [source, never_run] = [(); 2].map(|()| session.engine.targets().create(&root));
        let fresh = state(&mut session, &never_run);
        let sibling = clone_of(&mut session, &source);
        for call in &warm_up {
            effects_of(&mut session, &source, call);
            effects_of(&mut session, &sibling, call);
        }
        let clone = clone_of(&mut session, &source);
        assert_eq!(state(&mut session, &clone), fresh, "a clone of a warm target is not fresh");

        let before = [&source, &sibling].map(|target| state(&mut session, target));
        let exercise = |session: &mut Session| {
            calls.iter().cycle().take(8).for_each(|call| _ = effects_of(session, &clone, call));
        };
        exercise(&mut session);
        let mut targets = session.engine.targets();
        // Without its counter, a loop or a recursion would not end.
        let mut nodes = targets.at(&clone).nodes();
        let body = nodes[0].clone();
        nodes.retain(|it| ["call", "emit", "loop", "get a", "get b"].contains(&&*it.to_string()));
        nodes.push(body);
        targets.at(&clone).replace(node.get(&nodes), "a test", |tree| tree.int(0)).unwrap();
        exercise(&mut session);
        assert_ne!(state(&mut session, &clone), fresh);
        assert_eq!([&source, &sibling].map(|target| state(&mut session, target)), before);
        for ancestor in [&source, &clone] {
            let later = clone_of(&mut session, ancestor);
            assert_eq!(state(&mut session, &later), fresh, "the uninitialized arena has changed");
        }
        session.engine.stats().clones_created()
    });
}

/// Runs the calls round after round, in two phases that each have their number of rounds and their
/// fuel. The second must make no clone. Returns how many the first made.
fn check_settles(session: &mut Session, calls: &[Call], phases: [(usize, i32); 2]) -> u64 {
    let mut arguments: Vec<_> =
        calls.iter().map(|it| session.arguments(&it.arguments, 0)).collect();
    let [first, second] = phases.map(|(rounds, fuel)| {
        arguments.iter_mut().for_each(|arguments| arguments[2] = fuel.into());
        for _ in 0..rounds {
            calls
                .iter()
                .zip(&arguments)
                .for_each(|(call, arguments)| _ = session.call(call, arguments));
        }
        session.engine.stats().clones_created()
    });
    assert_eq!(first, second);
    first
}

/// A setup in which nothing but the strategy's own rules ends splitting.
fn steady(setup: Setup) -> Setup {
    Setup { tier: tuber::Tier::Interpreter, gc_stress: 0, ..unlimited(setup) }
}

#[test]
fn under_a_steady_workload_the_clones_stop_growing() {
    for_every_strategy(
        || (functions(), vec(session::call(), 2..6)),
        |setup, (functions, calls)| {
            let mut session = Session::new(&steady(setup), &functions);
            check_settles(&mut session, &calls, [(20, 2); 2])
        },
    );
}

#[test]
fn recursion_splits_finitely_however_deep_it_goes() {
    let argument =
        || prop_oneof![3 => (0..2_usize).prop_map(Tree::Parameter), 1 => language::constant()];
    let links = || vec((0..FUNCTIONS, argument(), argument()), FUNCTIONS);
    for_every_strategy(
        || (links(), vec(session::call(), 2..4)),
        |setup, (links, calls)| {
            // Each function calls one other, so every chain of calls ends in a cycle.
            let function = |(callee, a, b): (usize, Tree, Tree)| {
                let polymorphic = Tree::Unboxed(Tree::Parameter(0).into());
                let body = Tree::Sequence(
                    [polymorphic, Tree::Call([Tree::Function(callee), a, b].into())].into(),
                );
                Function { body, allows_cloning: true }
            };
            let functions: Vec<_> = links.into_iter().map(function).collect();
            let mut session = Session::new(&steady(setup), &functions);
            check_settles(&mut session, &calls, [(45, 40), (10, 120)])
        },
    );
}
