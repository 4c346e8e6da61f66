//! Call targets and the compiler: thresholds, invalidation, profiles and events.

use tuber::targets::{CallTarget, EventKind, Preset, Splitting, Targets};
use tuber::{Engine, Handle, Options};

use crate::kit::*;
use crate::replacement::find;

pub(crate) fn reference(strategy: Splitting, named: &[(&str, &str)], code: &str) -> Engine {
    let reference = Options::default().preset(Preset::Reference).splitting(strategy);
    let mut engine = Engine::new(&options(reference, named));
    load(&mut engine, code);
    engine
}

/// How many calls it takes until the target is compiled; `None` if 3,000 are not enough.
pub(crate) fn calls_to_compile(
    targets: &mut Targets<'_>,
    target: &CallTarget,
    arguments: &[Handle],
) -> Option<usize> {
    let mut target = targets.at(target);
    (1..=3000).find(|_| target.call(arguments).is_ok() && target.is_compiled())
}

fn lines(log: &Log) -> Vec<String> {
    let is_timeless = |kind: &EventKind| !matches!(kind, EventKind::Compile { .. });
    log.take().iter().filter(|it| is_timeless(it.kind())).map(ToString::to_string).collect()
}

#[test]
fn a_target_is_compiled_at_a_thousand_calls_and_loops_but_three_calls_at_least() {
    for (turns, calls) in [(0, 1000), (900, 100), (5000, 3)] {
        let mut engine = Engine::new(&options(Options::default().preset(Preset::Reference), &[]));
        let mut targets = engine.targets();
        let (target, log) = (targets.create(&sized(5)), Log::of(&mut targets));
        targets.at(&target).report_loop_count(turns);
        assert_eq!(calls_to_compile(&mut targets, &target, &[]), Some(calls));
        assert_eq!(targets.at(&target).name(), "Sized <opt>");
        let events = log.take();
        assert!(
            matches!(&events[..], [it] if matches!(it.kind(), EventKind::Compile { is_loop: false, .. }))
        );
    }
}

#[test]
fn a_replacement_leaves_ten_calls_and_lost_code_three() {
    let mut engine =
        reference(Splitting::Off, &[], "function g() { return 1; } function f() { return g(); }");
    let [f, g] = ["f", "g"].map(|name| named(&mut engine, name));
    let mut targets = engine.targets();
    calls_to_compile(&mut targets, &f, &[]).unwrap();
    calls_to_compile(&mut targets, &g, &[]).unwrap();
    let (one, log) = (find(&mut targets, &g, "1"), Log::of(&mut targets));
    targets.at(&g).replace(&one, "a test", |tree| tree.int(2)).unwrap();
    let expected = [
        "replace in g <opt>: a test at test.sl line 1 col 23",
        "invalidate f: one of its nodes was replaced",
        "invalidate g: one of its nodes was replaced",
    ];
    assert_eq!(lines(&log), expected);
    assert_eq!(calls_to_compile(&mut targets, &g, &[]), Some(10));
    assert_eq!(calls_to_compile(&mut targets, &f, &[]), Some(3));
    assert_eq!(targets.at(&f).call(&[]).unwrap().as_int(), Some(2));
}

#[test]
fn compile_only_selects_roots_by_parts_of_their_names() {
    let names = ["parse", "parseFast", "print"];
    let code = names.map(|name| format!("function {name}() {{}}")).concat();
    let cases = [
        ("", [true; 3]),
        ("ars", [true, true, false]),
        ("~Fast", [true, false, true]),
        ("ars,int,~Fast", [true, false, true]),
    ];
    for (filter, expected) in cases {
        let mut engine = reference(Splitting::Off, &[("CompileOnly", filter)], &code);
        let compiled = names.map(|name| {
            let target = named(&mut engine, name);
            calls_to_compile(&mut engine.targets(), &target, &[]).is_some()
        });
        assert_eq!(compiled, expected, "{filter}");
    }
}

#[test]
fn a_permanent_failure_is_not_tried_again() {
    let mut engine = reference(
        Splitting::Off,
        &[],
        &format!("function f(x) {{ if (x) {{ {} }} }}", "x + x;".repeat(20_000)),
    );
    let f = named(&mut engine, "f");
    let mut targets = engine.targets();
    let log = Log::of(&mut targets);
    assert_eq!(calls_to_compile(&mut targets, &f, &[false.into()]), None);
    assert!(targets.at(&f).has_failed_to_compile());
    assert_eq!(lines(&log)[1..], ["cannot compile f: it is too long"]);
}

#[test]
fn a_deoptimization_has_its_reason_and_position() {
    let mut engine = reference(
        Splitting::Off,
        &[],
        "function add(x) {\n  return x + x;\n}\nfunction f(x) { return add(x); }",
    );
    let (f, text) = (named(&mut engine, "f"), text(&mut engine, "a"));
    let mut targets = engine.targets();
    calls_to_compile(&mut targets, &f, &[int(1)]).unwrap();
    let log = Log::of(&mut targets);
    targets.at(&f).call(&[text]).unwrap();
    let expected = [
        "deoptimize add: `x + x` has met a new case: `x` is a string at test.sl line 2 col 10",
        "invalidate f: one of its guards failed",
    ];
    assert_eq!(lines(&log)[..2], expected);
}

#[test]
fn machine_code_bets_once_on_the_argument_profile() {
    let mut engine =
        reference(Splitting::Off, &[], "function first(a, b) { if (a) { return b; } }");
    let first = named(&mut engine, "first");
    let mut targets = engine.targets();
    let [site] = targets.sites_to(&first);
    targets.warm(&site, 1100, &[true.into(), int(1)]);
    targets.warm(&site, 1100, &[true.into(), Handle::NULL]);
    assert_eq!(targets.at(&first).failed_speculations(), ["the arguments fit their profile"]);
    assert!(targets.at(&first).is_compiled());
    let clone = targets.at(&first).clone_uninitialized().unwrap();
    assert!(targets.at(&clone).failed_speculations().is_empty());
    assert_eq!(engine.stats().deoptimizations(), 1);
}

#[test]
fn machine_code_bets_once_on_the_return_profile() {
    let code = "function same(x) { return x; } function f(x) { y = same(x); same(0); return y; }";
    let mut engine =
        reference(Splitting::Off, &[("FunctionInlining", "false"), ("CompileOnly", "f")], code);
    let f = named(&mut engine, "f");
    let mut targets = engine.targets();
    calls_to_compile(&mut targets, &f, &[int(1)]).unwrap();
    (0..100).for_each(|_| {
        assert_eq!(targets.at(&f).call(&[true.into()]).unwrap().as_bool(), Some(true))
    });
    assert_eq!(targets.at(&f).failed_speculations(), ["a callee's results fit its profile"]);
    assert!(targets.at(&f).is_compiled());
    assert_eq!(engine.stats().deoptimizations(), 1);
}

#[test]
fn flagging_invalidates_compiled_callers_which_then_split() {
    for strategy in [Splitting::Polymorphism, Splitting::Shared] {
        let code = r#"function add(x) { return x + x; } function ints() { add(1); } function texts() { add("a"); }"#;
        let mut engine = reference(strategy, &[], code);
        let [ints, texts] = ["ints", "texts"].map(|name| named(&mut engine, name));
        let mut targets = engine.targets();
        calls_to_compile(&mut targets, &ints, &[]).unwrap();
        targets.at(&texts).call(&[]).unwrap();
        assert!(!targets.at(&ints).is_compiled());
        calls_to_compile(&mut targets, &ints, &[]).unwrap();
        let site = targets.at(&ints).sites().remove(0);
        assert!(targets.on(&site).is_cloned() && targets.on(&site).is_inlined(), "{strategy}");
    }
}

#[test]
fn compiling_waits_for_a_pending_split_but_only_once() {
    let code = "function g() {} function f(calls) { if (calls) { g(); } }";
    for (calls_again, is_cloned) in [(true, true), (false, false)] {
        let eager = [
            ("CompilationThreshold", "0"),
            ("MinInvokeThreshold", "2"),
            ("ReplaceReprofileCount", "0"),
        ];
        let mut engine = reference(Splitting::Heuristic, &eager, code);
        let f = named(&mut engine, "f");
        let mut targets = engine.targets();
        targets.at(&f).call(&[true.into()]).unwrap();
        assert_eq!(calls_to_compile(&mut targets, &f, &[calls_again.into()]), Some(4));
        let site = targets.at(&f).sites().remove(0);
        assert_eq!(targets.on(&site).is_cloned(), is_cloned);
    }
}

#[test]
fn a_freed_clones_code_makes_room_for_other_code() {
    let mut engine = reference(
        Splitting::Shared,
        &[("CompilationThreshold", "3")],
        &format!("function f(x) {{ {} }}", "x = x * x;".repeat(100)),
    );
    let f = named(&mut engine, "f");
    let mut code_bytes = Vec::new();
    for _ in 0..100 {
        let mut targets = engine.targets();
        let clone = targets.at(&f).clone_uninitialized().unwrap();
        calls_to_compile(&mut targets, &clone, &[int(1)]).unwrap();
        drop(clone);
        engine.collect_garbage();
        code_bytes.push(engine.stats().code_bytes());
    }
    code_bytes.dedup();
    assert_eq!((code_bytes.len(), engine.stats().clones_live()), (1, 0));
}

#[test]
fn the_call_profile_counts_calls_in_machine_code() {
    let others: String = (0..7).map(|n| format!("function g{n}() {{}}")).collect();
    let code = format!(
        "{others} function small() {{}} function large() {{ {} }} function apply(g) {{ g(); }}
         function spoil() {{ apply(g0); apply(g1); apply(g2); apply(g3); apply(g4); apply(g5); apply(g6); }}
         function f(g) {{ small(); large(); apply(g); }}",
        "1;".repeat(3000)
    );
    let mut engine = reference(Splitting::Off, &[("CallTargetProfiling", "true")], &code);
    run(&mut engine, "spoil", &[]);
    let g0 = [engine.global("g0").unwrap()];
    (0..1500).for_each(|_| _ = run(&mut engine, "f", &g0));
    let profile = engine.targets().call_profile();
    let row = |name| {
        let row = profile.rows().iter().find(|row| row.name() == name).unwrap();
        [row.direct(), row.inlined(), row.indirect(), row.interpreted(), row.optimized()]
    };
    assert_eq!(row("f"), [0, 0, 1500, 999, 501]);
    assert_eq!(row("small"), [999, 501, 0, 999, 501]);
    assert_eq!(row("large"), [1500, 0, 0, 999, 501]);
    assert_eq!(row("g0"), [1, 0, 1500, 999, 502]);
}
