//! The rules of the polymorphism strategy that the scenarios leave out.

use expect_test::expect;
use tuber::Engine;
use tuber::targets::{CallTarget, DirectCallSite, EventKind, Refusal, Splitting, Targets};

use crate::kit::*;

fn roomy(named: &[(&str, &str)]) -> Engine {
    engine(Splitting::Polymorphism, &[&[("SplittingGrowthLimit", "1000")], named].concat())
}

/// Flags a target by hand, and returns its two sites.
fn flag(targets: &mut Targets<'_>, target: &CallTarget) -> [DirectCallSite; 2] {
    let sites = targets.sites_to(target);
    sites.iter().for_each(|site| targets.call(site, &int(1)));
    targets.at(target).report_polymorphism();
    assert!(targets.at(target).needs_split());
    sites
}

#[test]
fn marking_goes_up_five_sole_callers_and_no_more() {
    for (depth, is_flagged) in [(5, true), (6, false)] {
        let mut engine = roomy(&[]);
        let mut targets = engine.targets();
        let mut chain = vec![targets.create(&applying(z()))];
        (0..depth).for_each(|at| chain.push(forwarding(&mut targets, &chain[at].clone())));
        let [_first, site] = targets.sites_to(&chain[depth]);
        [1, 1, 0].into_iter().for_each(|argument| targets.call(&site, &int(argument)));
        assert!(chain.iter().all(|it| targets.at(it).needs_split() == is_flagged));
    }
}

#[test]
fn a_target_that_has_had_two_sites_never_has_a_sole_one_again() {
    for (has_had_two, is_flagged) in [(false, false), (true, true)] {
        let mut engine = roomy(&[]);
        let mut targets = engine.targets();
        let z = targets.create(&applying(z()));
        drop(targets.sites_to::<1>(&z));
        let [site] = targets.sites_to(&z);
        drop(has_had_two.then(|| targets.sites_to::<1>(&z)));
        assert_eq!(targets.at(&z).known_site_count(), 1);
        [1, 1, 0].into_iter().for_each(|argument| targets.call(&site, &int(argument)));
        assert_eq!(targets.at(&z).needs_split(), is_flagged);
    }
}

#[test]
fn a_split_moves_the_site_to_an_unflagged_clone() {
    let mut engine = roomy(&[]);
    let mut targets = engine.targets();
    let target = targets.create(&sized(100));
    let [site, _other] = flag(&mut targets, &target);
    let clone = targets.warm(&site, 1, &[]);
    assert_eq!([&target, &clone].map(|it| targets.at(it).known_site_count()), [1, 1]);
    assert_eq!(targets.at(&clone).call_count(), 1);
    assert!(!targets.at(&clone).needs_split());
}

#[test]
fn a_refusal_has_its_reason_and_is_final() {
    let cases = [
        (("Splitting", "false", "true"), 10, Refusal::Disabled),
        (("Mode", "latency", "throughput"), 10, Refusal::Disabled),
        (("SplittingGrowthLimit", "1", "1000"), 10, Refusal::OverBudget),
        (("SplittingMaxCalleeSize", "100", "1000"), 101, Refusal::TooLarge),
    ];
    for ((option, strict, lax), size, reason) in cases {
        let mut engine = roomy(&[(option, strict)]);
        let mut targets = engine.targets();
        let (target, log) = (targets.create(&sized(size)), Log::of(&mut targets));
        let [refused, _other] = flag(&mut targets, &target);
        assert_eq!(targets.warm(&refused, 2, &[]), target);
        assert_eq!(log.take_refusals(), [reason]);
        targets.set_option(option, lax).unwrap();
        targets.create(&sized(10));
        let [new] = targets.sites_to(&target);
        assert_ne!(targets.warm(&new, 1, &[]), target);
        assert_eq!(targets.warm(&refused, 2, &[]), target);
    }
}

#[test]
fn recursion_stops_at_three_clones() {
    let mut engine = roomy(&[]);
    load(&mut engine, "function down(n) { if (n > 0) { down(n - 1); } }");
    let down = named(&mut engine, "down");
    let mut targets = engine.targets();
    let ([site, _other], log) = (flag(&mut targets, &down), Log::of(&mut targets));
    let mut clone = targets.warm(&site, 1, &[int(3)]);
    for _ in 0..2 {
        let inner = targets.at(&clone).sites().remove(0);
        clone = targets.on(&inner).cloned_target().unwrap();
    }
    let innermost = targets.at(&clone).sites().remove(0);
    assert!(!targets.on(&innermost).clone_call_target());
    assert_eq!(log.take_refusals(), [Refusal::Recursive; 2]);
    assert_eq!(targets.at(&down).clones().len(), 3);
}

#[test]
fn a_forced_split_ignores_flag_budget_and_size_and_is_never_refunded() {
    let mut engine = engine(Splitting::Polymorphism, &[("SplittingGrowthLimit", "0")]);
    let mut targets = engine.targets();
    let target = targets.create(&sized(200));
    let [site, other] = targets.sites_to(&target);
    assert!(targets.on(&site).clone_call_target() && targets.on(&site).is_cloned());
    for option in ["SplittingAllowForcedSplits", "Splitting"] {
        targets.set_option(option, "false").unwrap();
        assert!(!targets.on(&other).clone_call_target() && !targets.on(&other).is_cloned());
        targets.set_option(option, "true").unwrap();
    }
    drop(site);
    engine.collect_garbage();
    assert_eq!(engine.stats().clones_live(), 0);
    let summary = engine.targets().splitting_summary();
    assert_eq!(
        (summary.used(), summary.limit(), summary.splits(), summary.forced_splits()),
        (200, 0, 1, 1)
    );
}

#[test]
fn a_node_reports_after_its_new_case_has_run() {
    let mut engine = roomy(&[]);
    load(&mut engine, "function apply(f) { f(); } function a() {} function b() { 1 + 1; }");
    let [a, b] = ["a", "b"].map(|name| engine.global(name).unwrap());
    run(&mut engine, "apply", &[a]);
    let log = Log::of(&mut engine.targets());
    run(&mut engine, "apply", &[b]);
    let is_report = |kind: &EventKind| matches!(kind, EventKind::Report { .. });
    let events: Vec<_> =
        log.take().into_iter().map(|it| (it.name().to_owned(), is_report(it.kind()))).collect();
    let expected = [("apply", false), ("b", false), ("apply", true)];
    assert_eq!(events, expected.map(|(name, is_report)| (name.to_owned(), is_report)));
}

#[test]
fn flagging_reaches_a_site_that_was_quickened_long_ago() {
    let mut engine = roomy(&[]);
    load(
        &mut engine,
        "function add(x) { return x + x; } function a(x) { add(x); } function b(x) { add(x); }",
    );
    (0..100).for_each(|_| _ = run(&mut engine, "a", &[int(1)]));
    let (text, a) = (text(&mut engine, "b"), named(&mut engine, "a"));
    assert!(engine.targets().at(&a).dump().contains("runs as CallFunction"));
    run(&mut engine, "b", &[text]);
    run(&mut engine, "a", &[int(1)]);
    let mut targets = engine.targets();
    let site = targets.at(&a).sites().remove(0);
    assert!(targets.on(&site).is_cloned());
    assert!(targets.at(&a).dump().contains("runs as CallFunction"));
}

#[test]
fn the_summary_counts_waste_once() {
    let mut engine = engine(Splitting::Polymorphism, &[("TraceSplittingSummary", "true")]);
    let mut targets = engine.targets();
    targets.create(&sized(10));
    let z = targets.create(&applying(z()));
    let outer = forwarding(&mut targets, &z);
    let [a, b] = targets.sites_to(&outer);
    [(&a, 1), (&a, 1), (&b, 0)].into_iter().for_each(|(site, x)| targets.call(site, &int(x)));
    // This splits the original's own site, whose clone the next two calls leave behind.
    targets.at(&outer).call(&[int(1)]).unwrap();
    [&a, &b].into_iter().for_each(|site| targets.call(site, &int(1)));
    expect![[r#"
        Splitting summary
          budget used                              11
          budget limit                             20
          splits                                    5
          forced splits                             0
          nodes created with splitting             25
          nodes created without splitting          14
          increase in nodes                     78.6%
          wasted nodes                              3
          wasted share of copied nodes          27.3%
          wasted targets                            1
          nodes executed                           15
        Splits by target
          Z                                         3
          Fwd                                       2
        Reports by node
          Z                                         1
    "#]]
    .assert_eq(&targets.splitting_summary().to_string());
}
