//! The scenarios that Truffle tests its polymorphism strategy with.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use tuber::nodes::{Kinds, Operation, OperationBuilder, Root, RootBuilder, Specialization};
use tuber::targets::{CallTarget, EventKind, Splitting, Targets};
use tuber::{Engine, Error, Handle, Source};

use crate::kit::*;

fn set_up() -> Engine {
    let mut engine = engine(Splitting::Polymorphism, &[("SplittingGrowthLimit", "2.0")]);
    (0..10).for_each(|_| _ = engine.targets().create(&dummy()));
    engine
}

/// Calls its argument, from an inline cache of two roots or else indirectly.
fn inline_cache() -> OperationBuilder {
    let cached = Specialization::cached("cached", 2, |miss| {
        let function = miss.operand(0);
        miss.call(function, &[])
    });
    let generic = Specialization::new("generic", |steps| {
        let [function] = steps.expect_operands([Kinds::FUNCTION]);
        steps.call_indirect(function, &[])
    });
    Operation::builder("IC", 1).with(cached).with(generic.replaces("cached"))
}

/// Runs the scenario for a target and two arguments that make it polymorphic.
fn for_both_triples(scenario: impl Fn(&mut Targets<'_>, &CallTarget, &Handle, &Handle)) {
    let mut engine = set_up();
    let mut targets = engine.targets();
    let [d1, d2] = [dummy(), dummy()].map(|root| {
        let dummy = targets.create(&root);
        targets.at(&dummy).to_function().unwrap()
    });
    for (operation, x, y) in [(inline_cache(), d1, d2), (z(), int(1), int(0))] {
        let target = targets.create(&applying(operation));
        assert_eq!(targets.at(&target).size(), 3);
        scenario(&mut targets, &target, &x, &y);
    }
}

#[test]
fn s01_splits_direct_calls() {
    for_both_triples(|targets, target, x, y| {
        let [_first, site] = targets.sites_to(target);
        for _ in 0..2 {
            targets.call(&site, x);
            assert!(!targets.at(target).needs_split());
        }
        targets.call(&site, y);
        assert!(targets.at(target).needs_split());
        assert!(!targets.on(&site).is_cloned());
        targets.call(&site, y);
        assert!(targets.on(&site).is_cloned());
        let [new] = targets.sites_to(target);
        targets.call(&new, x);
        assert!(targets.on(&new).is_cloned());
    });
}

#[test]
fn s02_does_not_split_direct_calls() {
    let excluded_case = Operation::builder("Z", 1)
        .with(int_case("not zero", 0, false))
        .with(any_int().exclude_from_reports());
    let mut engine = set_up();
    let mut targets = engine.targets();
    for operation in [z().exclude_from_reports(), excluded_case] {
        let target = targets.create(&applying(operation));
        let [_first, site] = targets.sites_to(&target);
        for argument in [1, 1, 0, 0] {
            targets.call(&site, &int(argument));
            assert!(!targets.at(&target).needs_split());
            assert!(!targets.on(&site).is_cloned());
        }
        let [new] = targets.sites_to(&target);
        targets.call(&new, &int(1));
        assert!(!targets.at(&target).needs_split() && !targets.on(&new).is_cloned());
        assert_eq!(targets.at(&target).nodes()[0].specializations(), ["not zero", "any int"]);
    }
}

#[test]
fn s03_split_propagates_through_sole_callers() {
    for_both_triples(|targets, target, x, y| {
        let p = forwarding(targets, target);
        let q = forwarding(targets, &p);
        assert_eq!(targets.at(&p).size(), 1);
        let chain = [&q, &p, target];
        let [_first, site] = targets.sites_to(&q);
        for _ in 0..2 {
            targets.call(&site, x);
            assert_eq!(chain.map(|it| targets.at(it).needs_split()), [false; 3]);
        }
        targets.call(&site, y);
        assert_eq!(chain.map(|it| targets.at(it).needs_split()), [true; 3]);
        targets.call(&site, y);
        assert!(targets.on(&site).is_cloned());
        for callee in chain {
            let [new] = targets.sites_to(callee);
            targets.call(&new, y);
            assert!(targets.on(&new).is_cloned());
        }
    });
}

#[test]
fn s04_no_split_because_of_first_execution() {
    let mut engine = set_up();
    let mut targets = engine.targets();
    let z = targets.create(&applying(z()));
    let [child] = targets.sites_to(&z);
    let site = child.clone();
    let outer = cloneable("O").finish_with(move |caller, _| {
        [1, 1, 0].into_iter().for_each(|argument| caller.targets().call(&site, &int(argument)));
        Ok(Handle::NULL)
    });
    let outer = targets.create(&outer.unwrap());
    targets.at(&outer).adopt(&child).unwrap();
    let (log, [_first, _second, last]) = (Log::of(&mut targets), targets.sites_to(&outer));
    targets.call(&last, &int(0));
    assert_eq!(reports(&log), 1);
    assert!(!targets.at(&outer).needs_split());
    assert!(!targets.at(&z).needs_split());
}

#[test]
fn s05_increase_in_polymorphism() {
    let mut engine = set_up();
    let foo = text(&mut engine, "foo");
    let mut targets = engine.targets();
    let z = targets.create(&applying(z()));
    let outer = forwarding(&mut targets, &z);
    for argument in [1, 1, 0] {
        targets.at(&outer).call(&[int(argument)]).unwrap();
        assert!(!targets.at(&z).needs_split());
    }
    let [site] = targets.sites_to(&z);
    targets.at(&outer).call(&[int(0)]).unwrap();
    assert!(!targets.at(&z).needs_split());
    // A fallback here always fails.
    let error = targets.at(&outer).call(&[foo]).unwrap_err();
    assert_eq!(error.message(), "`Z` is not defined for [String]");
    assert!(targets.at(&z).needs_split());
    targets.at(&outer).call(&[int(1)]).unwrap();
    targets.call(&site, &int(1));
    assert!(targets.on(&site).is_cloned());
}

fn reports(log: &Log) -> usize {
    log.take().iter().filter(|event| matches!(event.kind(), EventKind::Report { .. })).count()
}

#[test]
fn s06_a_report_from_no_root_is_ignored() {
    let mut engine = set_up();
    let mut targets = engine.targets();
    let log = Log::of(&mut targets);
    assert_eq!(targets.running(), None);
    targets.report_polymorphism();
    assert_eq!(reports(&log), 0);
}

#[test]
fn s07_a_solo_target_can_report() {
    let mut engine = set_up();
    let mut targets = engine.targets();
    let reporting = Specialization::new("report", |steps| {
        steps.reentering(&[], |caller, _| {
            caller.targets().report_polymorphism();
            Ok(Handle::NULL)
        })
    });
    let mut tree = RootBuilder::new("Solo", &Source::new("solo", ""));
    let child =
        tree.operation(&Operation::builder("child", 0).with(reporting).build().unwrap(), &[]);
    let (solo, log) = (targets.create(&tree.finish(child).unwrap()), Log::of(&mut targets));
    targets.at(&solo).call(&[]).unwrap();
    targets.at(&solo).report_polymorphism();
    assert_eq!(reports(&log), 2);
    assert!(!targets.at(&solo).needs_split());
}

#[test]
fn s08_splits_called_after_split() {
    // The targets in which each field is set: a copy of the pristine root has neither.
    let [active, called] = [(); 2].map(|()| Arc::new(Mutex::new(HashSet::new())));
    let (is_active, was_called) = (Arc::clone(&active), Arc::clone(&called));
    let root = cloneable("R").finish_with(move |caller, _| {
        let this = caller.targets().running().unwrap().id();
        if !was_called.lock().unwrap().insert(this) && is_active.lock().unwrap().contains(&this) {
            return Err(Error::guest("the original ran after it was flagged"));
        }
        Ok(Handle::NULL)
    });
    let mut engine = set_up();
    let mut targets = engine.targets();
    let r = targets.create(&root.unwrap());
    targets.at(&r).call(&[]).unwrap();
    let callers = [(); 2].map(|()| forwarding(&mut targets, &r));
    callers.iter().for_each(|caller| _ = targets.at(caller).call(&[]).unwrap());
    active.lock().unwrap().insert(r.id());
    targets.at(&r).report_polymorphism();
    callers.iter().for_each(|caller| _ = targets.at(caller).call(&[]).unwrap());
    assert_eq!(called.lock().unwrap().len(), 3);
    assert!(targets.at(&r).call(&[]).is_err());
}

fn int_cache(refuses_zero: bool) -> OperationBuilder {
    Operation::builder("M", 1).with(Specialization::cached("cache", 2, move |miss| {
        let operand = miss.operand(0);
        miss.value(operand)?.as_int().filter(|&value| value != 0 || !refuses_zero)?;
        miss.pin(operand)
    }))
}

fn megamorphic(specialization: Specialization) -> Specialization {
    specialization.replaces("cache").megamorphic()
}

fn m() -> Root {
    applying(int_cache(false).exclude_from_reports().with(megamorphic(any_int())))
}

fn m2() -> Root {
    let three = megamorphic(int_case("three", 3, true));
    applying(int_cache(false).exclude_from_reports().with(three).with(megamorphic(any_int())))
}

fn pm() -> Root {
    applying(int_cache(true).with(megamorphic(any_int())))
}

/// Each step is a site, its argument, and the sites that are cloned afterwards.
#[track_caller]
fn check_two_sites(root: &Root, steps: &[(char, i32, &str)]) {
    let mut engine = set_up();
    let mut targets = engine.targets();
    let target = targets.create(root);
    let [a, b] = targets.sites_to(&target);
    for &(site, argument, expected) in steps {
        targets.call(if site == 'a' { &a } else { &b }, &int(argument));
        let cloned = [('a', &a), ('b', &b)].into_iter().filter(|it| targets.on(it.1).is_cloned());
        assert_eq!(cloned.map(|it| it.0).collect::<String>(), expected, "after {site}({argument})");
    }
}

const GOING_MEGAMORPHIC: [(char, i32, &str); 5] =
    [('a', 1, ""), ('b', 2, ""), ('a', 3, ""), ('b', 4, "b"), ('a', 5, "ab")];

#[test]
fn s09_megamorphic() {
    check_two_sites(&m(), &GOING_MEGAMORPHIC);
}

#[test]
fn s10_the_first_of_two_megamorphic_specializations() {
    check_two_sites(&m2(), &GOING_MEGAMORPHIC);
}

#[test]
fn s11_the_second_of_two_megamorphic_specializations() {
    check_two_sites(
        &m2(),
        &[('a', 1, ""), ('b', 2, ""), ('a', 4, ""), ('b', 5, "b"), ('a', 6, "ab")],
    );
}

#[test]
fn s12_polymorphic_in_polymorphic_and_megamorphic() {
    check_two_sites(&pm(), &[('a', 1, ""), ('b', 2, ""), ('b', 3, "b"), ('a', 4, "ab")]);
}

#[test]
fn s13_megamorphic_in_polymorphic_and_megamorphic() {
    check_two_sites(&pm(), &[('a', 1, ""), ('b', 0, ""), ('b', 3, "b"), ('a', 4, "ab")]);
}

#[test]
fn s14_the_budget_limits_splitting() {
    let mut engine = engine(Splitting::Polymorphism, &[]);
    let mut targets = engine.targets();
    let z = targets.create(&applying(z()));
    let root = cloneable("root").finish_with(move |caller, _| {
        let mut targets = caller.targets();
        let (this, [a, b]) = (targets.running().unwrap(), targets.sites_to(&z));
        [&a, &b].into_iter().try_for_each(|site| targets.at(&this).adopt(site))?;
        for (site, argument) in [(&a, 1), (&b, 0), (&a, 0), (&b, 0)] {
            targets.call(site, &int(argument));
        }
        Ok(Handle::NULL)
    });
    let root = targets.create(&root.unwrap());
    assert_eq!(targets.splitting_summary().limit(), 5);
    targets.at(&root).call(&[]).unwrap();
    let sites = targets.at(&root).sites();
    assert_eq!(
        sites.iter().map(|it| targets.on(it).is_cloned()).collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(targets.splitting_summary().used(), 3);
}
