//! The promises of the shared strategy.

use tuber::Engine;
use tuber::nodes::NodeCost;
use tuber::targets::{CallTarget, EventKind, Refusal, Splitting, Targets};

use crate::kit::*;

pub(crate) const SORT: &str = include_str!("../../benches/programs/sort.sl");
pub(crate) const PIPELINE: &str = include_str!("../../benches/programs/pipeline.sl");
const DISPATCH: &str = include_str!("../../benches/programs/dispatch.sl");
const ADD: &str = "function add(x) { return x + x; }";

fn shared(code: &str) -> Engine {
    let mut engine = engine(Splitting::Shared, &[]);
    load(&mut engine, code);
    engine
}

/// Runs a benchmark whose main loop has this condition, for three turns.
fn three_turns_of(program: &str, condition: &str) -> (Engine, Log) {
    let (counter, _) = condition.split_once(" < ").unwrap();
    assert!(program.contains(condition));
    let mut engine = shared(&program.replace(condition, &format!("{counter} < 3")));
    let log = Log::of(&mut engine.targets());
    run(&mut engine, "main", &[]);
    (engine, log)
}

fn rounds(engine: &mut Engine, count: usize) {
    (0..count).for_each(|_| _ = run(engine, "round", &[]));
}

/// The targets that calls from `start` reach through the sites as they are now.
pub(crate) fn reachable(targets: &mut Targets<'_>, start: CallTarget) -> Vec<CallTarget> {
    let (mut found, mut pending) = (Vec::new(), vec![start]);
    while let Some(target) = pending.pop() {
        if !found.contains(&target) {
            let sites = targets.at(&target).sites();
            pending.extend(sites.iter().map(|site| targets.on(site).current_target()));
            found.push(target);
        }
    }
    found
}

fn is_monomorphic(targets: &mut Targets<'_>, target: &CallTarget) -> bool {
    targets.at(target).nodes().iter().all(|node| node.cost() <= NodeCost::Monomorphic)
}

#[test]
fn a_thousand_sites_that_each_pass_one_of_two_kinds_share_two_clones() {
    let calls = r#"add(1); add("a");"#.repeat(500);
    let mut engine = shared(&format!("{ADD} function round() {{ {calls} }}"));
    rounds(&mut engine, 20);
    assert_eq!(engine.stats().clones_created(), 2);
    let add = named(&mut engine, "add");
    let mut targets = engine.targets();
    for clone in targets.at(&add).clones() {
        assert_eq!(targets.at(&clone).known_site_count(), 500);
        assert!(is_monomorphic(&mut targets, &clone));
    }
}

#[test]
fn a_thousand_sites_that_each_pass_both_kinds_make_two_clones_and_leave_them() {
    let mut engine = shared(ADD);
    let (add, kinds) = (named(&mut engine, "add"), [int(1), text(&mut engine, "a")]);
    let mut targets = engine.targets();
    let (sites, log) = (targets.sites_to::<1000>(&add), Log::of(&mut targets));
    for site in &sites {
        kinds.iter().cycle().take(6).for_each(|argument| targets.call(site, argument));
    }
    assert_eq!(log.take_refusals(), [Refusal::VariedSite; 1000]);
    assert_eq!(targets.at(&add).known_site_count(), 1000);
    assert_eq!(engine.stats().clones_created(), 2);
}

#[test]
fn a_context_reaches_through_a_chain_of_callers() {
    for (program, condition, clones) in
        [(SORT, "round < 200", 5 + 5), (PIPELINE, "round < 8000", 5 + 4 + 5)]
    {
        let (mut engine, _) = three_turns_of(program, condition);
        assert_eq!(engine.stats().clones_created(), clones);
        let main = named(&mut engine, "main");
        let mut targets = engine.targets();
        let reached = reachable(&mut targets, main);
        let reached_clones = reached.iter().filter(|it| targets.at(it).source().is_some());
        assert_eq!(reached_clones.count() as u64, clones);
        for target in &reached[1..] {
            assert!(is_monomorphic(&mut targets, target), "{}", targets.at(target).dump());
        }
    }
}

#[test]
fn clones_are_keyed_on_the_polymorphic_parameters_alone() {
    let mut engine = shared(
        r#"function inner(ignored, f) { g = f; return g(); }
           function outer(f, ignored) { return inner(ignored, f); }
           function a() {} function b() {}
           function round() { outer(a, 1); outer(b, 1); outer(a, "x"); outer(b, new()); }"#,
    );
    let log = Log::of(&mut engine.targets());
    rounds(&mut engine, 3);
    let flags = log.take().into_iter().filter(|it| matches!(it.kind(), EventKind::Flag { .. }));
    let flags: Vec<_> = flags.map(|event| event.to_string()).collect();
    assert_eq!(flags, ["flag inner on f", "flag outer on f"]);
    assert_eq!(engine.stats().clones_created(), 2 + 2);
}

#[test]
fn shapes_tell_contexts_apart_only_where_a_guard_does() {
    let sites = "f(x); f(y); f(x); f(y); f(1);";
    let objects = "x = new(); x.v = 1; y = new(); y.w = 1; y.v = 1;";
    for (body, clones) in [(r#""" + o;"#, 2), ("if (o != 1) { o.v; }", 3)] {
        let mut engine =
            shared(&format!("function f(o) {{ {body} }} function round() {{ {objects} {sites} }}"));
        rounds(&mut engine, 5);
        engine.collect_garbage();
        assert_eq!(engine.stats().clones_live(), clones, "{body}");
    }
}

#[test]
fn polymorphism_that_no_caller_brings_causes_no_split() {
    let (engine, log) = three_turns_of(DISPATCH, "x < 80000");
    assert!(log.take().iter().any(|event| matches!(event.kind(), EventKind::Report { .. })));
    assert_eq!(engine.stats().clones_created(), 0);
}

#[test]
fn a_site_that_changes_its_context_late_leaves_the_others_a_fresh_clone() {
    let mut engine = shared(&format!(
        r#"{ADD} function round(box) {{ add("a"); add(1); add(box.value); }}
           function box(value) {{ made = new(); made.value = value; return made; }}"#
    ));
    for value in [int(1), text(&mut engine, "a")] {
        let boxed = [run(&mut engine, "box", &[value])];
        (0..50).for_each(|_| _ = run(&mut engine, "round", &boxed));
    }
    let round = named(&mut engine, "round");
    let mut targets = engine.targets();
    let reached = reachable(&mut targets, round);
    assert_eq!(reached.len(), 3);
    assert!(reached.iter().all(|target| is_monomorphic(&mut targets, target)));
}

#[test]
fn recursion_stays_in_the_clone_of_its_context() {
    let mut engine = shared(
        r#"function ping(x, n) { x + x; if (n > 0) { pong(x, n - 1); } }
           function pong(x, n) { ping(x, n); }
           function round() { ping(1, 200); ping("a", 200); }"#,
    );
    rounds(&mut engine, 3);
    assert_eq!(engine.stats().clones_created(), 2 + 2);
    rounds(&mut engine, 30);
    assert_eq!(engine.stats().clones_created(), 2 + 2);
}

#[test]
fn a_clone_that_no_site_uses_is_freed_and_its_budget_returned() {
    let mut engine =
        engine(Splitting::Shared, &[("SplittingBaseBudget", "20"), ("SplittingGrowthLimit", "0")]);
    load(&mut engine, ADD);
    let log = Log::of(&mut engine.targets());
    // The budget has room for two clones at a time.
    for generation in 1..=5 {
        load(&mut engine, r#"function round() { add(1); add("a"); }"#);
        rounds(&mut engine, 2);
        assert_eq!(
            (engine.stats().clones_created(), engine.stats().clones_live()),
            (2 * generation, 2)
        );
        assert_eq!(engine.targets().splitting_summary().used(), 16);
        load(&mut engine, "function round() {}");
        engine.collect_garbage();
        assert_eq!(
            (engine.stats().clones_live(), engine.targets().splitting_summary().used()),
            (0, 0)
        );
    }
    assert_eq!(log.take_refusals(), []);
}

#[test]
fn clones_that_only_call_each_other_are_freed() {
    let mut engine = shared(
        r#"function down(x, n) { x + x; if (n > 0) { down(x, n - 1); } }
           function round() { down(1, 5); down("a", 5); }"#,
    );
    rounds(&mut engine, 3);
    let before = engine.stats().clones_live();
    load(&mut engine, "function round() {} function down() {}");
    engine.collect_garbage();
    assert_eq!((before, engine.stats().clones_live()), (2, 0));
}

#[test]
fn a_large_callee_is_split() {
    let body = "x + x;".repeat(500);
    let mut engine =
        shared(&format!(r#"function f(x) {{ {body} }} function round() {{ f(1); f("a"); }}"#));
    rounds(&mut engine, 2);
    assert_eq!(engine.stats().clones_created(), 2);
}

/// How many clones each of these functions has.
fn clone_counts<const N: usize>(engine: &mut Engine, names: [&str; N]) -> [usize; N] {
    names.map(|name| {
        let target = named(engine, name);
        engine.targets().at(&target).clones().len()
    })
}

#[test]
fn a_caller_with_one_context_is_not_cloned() {
    let mut engine = shared(&format!(
        r#"{ADD} function inner(x) {{ return add(x); }} function outer(x) {{ return inner(x); }}
           function round() {{ outer(1); outer(2); add("a"); }}"#
    ));
    rounds(&mut engine, 50);
    assert_eq!(clone_counts(&mut engine, ["add", "inner", "outer"]), [2, 0, 0]);
}

#[test]
fn a_function_that_mixes_kinds_by_itself_is_not_cloned() {
    let mut engine = shared(
        r#"function f(x, n) { if (n > 3) { x = "a"; } return x + x; }
           function round() { f(1, 1); f(1, 2); f(1, 5); }"#,
    );
    rounds(&mut engine, 50);
    assert_eq!(engine.stats().clones_created(), 0);
}

#[test]
fn a_caller_that_gets_a_second_context_late_is_split_then() {
    // The second context comes from a new site, or from one that is no longer watched.
    for late in [r#"if (box.value == "a") { outer("a"); }"#, "outer(box.value);"] {
        let mut engine = shared(&format!(
            r#"{ADD} function inner(x) {{ return add(x); }} function outer(x) {{ return inner(x); }}
               function round(box) {{ add("a"); outer(1); {late} }}
               function box(value) {{ made = new(); made.value = value; return made; }}"#
        ));
        for (value, clones) in [(int(1), 0), (text(&mut engine, "a"), 2)] {
            let boxed = [run(&mut engine, "box", &[value])];
            (0..50).for_each(|_| _ = run(&mut engine, "round", &boxed));
            assert_eq!(clone_counts(&mut engine, ["inner", "outer"]), [clones; 2], "{late}");
        }
        let round = named(&mut engine, "round");
        let mut targets = engine.targets();
        for target in &reachable(&mut targets, round)[1..] {
            assert!(is_monomorphic(&mut targets, target), "{}", targets.at(target).dump());
        }
    }
}

#[cfg(compiler)]
#[test]
fn once_much_has_been_copied_only_a_hot_site_gets_a_clone() {
    let long = format!("function long(x) {{ {} }}", "y = x + x;".repeat(800));
    let options = options(tuber::Options::default(), &[("BackgroundCompilation", "false")]);
    let mut engine = Engine::new(&options);
    load(
        &mut engine,
        &format!(
            r#"{ADD} {long} function spend() {{ long(1); long("a"); }}
           function round() {{ add(1); }} function rarely() {{ add("a"); }}"#
        ),
    );
    for name in ["spend", "round", "rarely"].repeat(20) {
        run(&mut engine, name, &[]);
    }
    assert_eq!(clone_counts(&mut engine, ["long", "add"]), [1, 0]);

    // The site's trial is judged when its function is about to be compiled.
    rounds(&mut engine, 20_000);
    assert_eq!(clone_counts(&mut engine, ["add"]), [1]);
}
