//! Direct call sites and indirect calls.

use tuber::targets::Splitting;
use tuber::{Engine, Options};

use crate::kit::*;

#[test]
fn a_site_answers_every_query() {
    let mut engine = engine(Splitting::Off, &[]);
    load(&mut engine, "function callee() {}\nfunction caller() { callee(); }");
    (0..30).for_each(|_| _ = run(&mut engine, "caller", &[]));
    let [caller, callee] = ["caller", "callee"].map(|name| named(&mut engine, name));
    let mut targets = engine.targets();
    let site = targets.at(&caller).sites().remove(0);
    assert_eq!(targets.at(&caller).sites(), std::slice::from_ref(&site));
    let mut view = targets.on(&site);
    assert_eq!((view.call_target(), view.current_target()), (callee.clone(), callee.clone()));
    assert_eq!((view.cloned_target(), view.owner()), (None, Some(caller.clone())));
    assert_eq!((view.call_count(), view.location().unwrap().line()), (30, 2));
    assert!(view.is_cloning_allowed() && view.is_inlinable());
    assert!(
        !view.is_cloned()
            && !view.is_inlined()
            && !view.is_inlining_forced()
            && !view.is_discarded()
    );
    view.force_inlining();
    assert!(view.is_inlining_forced() && view.clone_call_target() && view.is_cloned());
    let clone = view.cloned_target().unwrap();
    assert_eq!((view.call_target(), view.current_target()), (callee.clone(), clone.clone()));
    assert_eq!(view.current_root().name(), "callee");
    targets.at(&caller).call(&[]).unwrap();
    assert_eq!([&callee, &clone].map(|it| targets.at(it).call_count()), [30, 1]);
    assert_eq!([&callee, &clone].map(|it| targets.at(it).known_site_count()), [0, 1]);
    assert_eq!(targets.at(&caller).rewrite_count(), 1, "a split counts as a replacement");
}

#[test]
fn forcing_does_nothing_where_cloning_is_disallowed() {
    for &strategy in Splitting::ALL {
        let mut engine = engine(strategy, &[]);
        let mut targets = engine.targets();
        let target = targets.create(&dummy());
        let [site] = targets.sites_to(&target);
        targets.at(&target).set_cloning_allowed(false);
        assert!(!targets.on(&site).is_cloning_allowed() && !targets.on(&site).clone_call_target());
        assert_eq!(targets.warm(&site, 5, &[]), target);
        targets.at(&target).set_cloning_allowed(true);
        assert!(targets.on(&site).clone_call_target());
        assert_ne!(targets.warm(&site, 1, &[]), target);
    }
}

#[test]
fn a_site_that_is_discarded_lowers_its_targets_count() {
    let mut engine = engine(Splitting::Off, &[]);
    let others: String = (0..6).map(|n| format!("function g{n}() {{}} ")).collect();
    load(
        &mut engine,
        &format!(
            "{others} function f() {{}} function apply(g) {{ g(); }} function call() {{ f(); }}"
        ),
    );
    let (f, function) = (named(&mut engine, "f"), engine.global("f").unwrap());
    let count = |engine: &mut Engine| engine.targets().at(&f).known_site_count();
    let [handle] = engine.targets().sites_to(&f);
    run(&mut engine, "apply", &[function]);
    run(&mut engine, "call", &[]);
    assert_eq!(count(&mut engine), 3);
    drop(handle);
    assert_eq!(count(&mut engine), 2, "its handle is dropped");
    for n in 0..6 {
        let other = engine.global(&format!("g{n}")).unwrap();
        run(&mut engine, "apply", &[other]);
    }
    assert_eq!(count(&mut engine), 1, "its inline cache is replaced");
    let call = named(&mut engine, "call");
    let site = engine.targets().at(&call).sites().remove(0);
    drop(call);
    load(&mut engine, "function call() {}");
    engine.collect_garbage();
    assert_eq!(count(&mut engine), 0, "its owner is freed");
    let mut targets = engine.targets();
    assert!(targets.on(&site).is_discarded() && !targets.on(&site).clone_call_target());
    assert_eq!(targets.warm(&site, 1, &[]), f);
}

#[test]
fn a_root_keeps_the_sites_that_it_adopts() {
    let mut engine = Engine::default();
    let mut targets = engine.targets();
    let (owner, callee) = (targets.create(&dummy()), targets.create(&dummy()));
    let [site] = targets.sites_to(&callee);
    targets.at(&owner).adopt(&site).unwrap();
    assert!(targets.at(&callee).adopt(&site).is_err());
    drop((site, callee));
    engine.collect_garbage();
    let mut targets = engine.targets();
    let site = targets.at(&owner).sites().remove(0);
    assert_eq!(targets.on(&site).call(&[]).unwrap().as_int(), Some(1));
    let clone = targets.at(&owner).clone_uninitialized().unwrap();
    assert_eq!(targets.at(&clone).sites(), []);
}

#[test]
fn an_indirect_call_is_no_site_and_never_splits() {
    for &strategy in Splitting::ALL {
        let mut engine = engine(strategy, &[]);
        let mut targets = engine.targets();
        let z = targets.create(&applying(z()));
        (0..20).for_each(|n| _ = targets.at(&z).call(&[int(n % 2)]).unwrap());
        assert_eq!((targets.at(&z).known_site_count(), targets.at(&z).call_count()), (0, 20));
        assert_eq!(engine.stats().clones_created(), 0);
    }
}

#[test]
fn the_runtime_that_does_not_optimize_only_interprets() {
    let mut engine = Engine::new(&options(
        Options::default().splitting(Splitting::Heuristic),
        &[("Optimizing", "false")],
    ));
    let mut targets = engine.targets();
    let target = targets.create(&dummy());
    let [site] = targets.sites_to(&target);
    targets.warm(&site, 2000, &[]);
    let mut view = targets.on(&site);
    view.force_inlining();
    assert!(!view.is_inlinable() && !view.is_cloning_allowed() && !view.clone_call_target());
    assert!(view.is_inlining_forced() && view.cloned_target().is_none());
    assert_eq!(targets.at(&target).clone_uninitialized(), None);
    assert_eq!(engine.stats().compilations(), 0);
}
