//! Roots, call targets and their clones.

use tuber::nodes::{NodeCost, NodeInfo, Operation, RootBuilder, Specialization};
use tuber::targets::Splitting;
use tuber::{Engine, ErrorKind, Source};

use crate::kit::*;

#[test]
fn cloning_is_disallowed_by_default_and_can_change_for_one_engine() {
    let mut tree = RootBuilder::new("plain", &Source::new("", ""));
    let body = tree.null();
    let root = tree.finish(body).unwrap();
    assert!(!root.is_cloning_allowed());
    let (mut engine, mut other) = (Engine::default(), Engine::default());
    let (mut targets, mut others) = (engine.targets(), other.targets());
    let (target, elsewhere) = (targets.create(&root), others.create(&root));
    assert_eq!(targets.at(&target).clone_uninitialized(), None);
    targets.at(&target).set_cloning_allowed(true);
    assert!(targets.at(&target).clone_uninitialized().is_some());
    assert!(!others.at(&elsewhere).is_cloning_allowed());
}

#[test]
fn clones_have_a_source_an_index_a_name_and_the_same_slots() {
    let mut engine = Engine::default();
    load(&mut engine, "function f(a, b) { c = a + b; return c; }");
    let f = named(&mut engine, "f");
    let mut targets = engine.targets();
    let [first, second] = [(); 2].map(|()| targets.at(&f).clone_uninitialized().unwrap());
    let nested = targets.at(&second).clone_uninitialized().unwrap();
    let all = [&f, &first, &second, &nested];
    let sources = [None, Some(f.clone()), Some(f.clone()), Some(second.clone())];
    assert_eq!(all.map(|it| targets.at(it).source()), sources);
    assert_eq!(all.map(|it| targets.at(it).clone_index()), [None, Some(0), Some(1), Some(0)]);
    let names = ["f", "f <split-0-U>", "f <split-1-U>", "f <split-0-U>"];
    assert_eq!(all.map(|it| targets.at(it).name()), names);
    assert_eq!(targets.at(&nested).root().slots().collect::<Vec<_>>(), ["a", "b", "c"]);
    assert_eq!(targets.at(&nested).call(&[int(1), int(2)]).unwrap().as_int(), Some(3));
    assert_eq!(targets.at(&f).clones(), [first, second, nested]);
}

#[test]
fn a_clone_lives_as_long_as_a_handle_to_it_and_keeps_its_source() {
    let mut engine = Engine::default();
    load(&mut engine, r#"function f() { return 99999999999999999999 / 99999999999999999999; }"#);
    let f = named(&mut engine, "f");
    let clone = engine.targets().at(&f).clone_uninitialized().unwrap();
    engine.targets().at(&f).clone_uninitialized().unwrap();
    load(&mut engine, "function f() {}");
    drop(f);
    engine.collect_garbage();
    assert_eq!((engine.stats().clones_created(), engine.stats().clones_live()), (2, 1));
    let mut targets = engine.targets();
    let source = targets.at(&clone).source().unwrap();
    assert_eq!(
        [&clone, &source].map(|it| targets.at(it).call(&[]).unwrap().as_int()),
        [Some(1); 2]
    );
    std::thread::spawn(move || drop(clone)).join().unwrap();
    engine.collect_garbage();
    assert_eq!(engine.stats().clones_live(), 0);
}

#[test]
fn a_handle_is_of_no_use_in_another_engine() {
    let (mut engine, mut other) = (Engine::default(), Engine::default());
    let (mut targets, mut others) = (engine.targets(), other.targets());
    let (target, theirs) = (targets.create(&dummy()), others.create(&dummy()));
    let ([site], _their_sites) = (targets.sites_to(&target), others.sites_to::<1>(&theirs));
    assert_eq!(
        others.target(&target).unwrap_err().message(),
        "The call target belongs to another engine"
    );
    assert_eq!(
        others.site(&site).unwrap_err().message(),
        "The call site belongs to another engine"
    );
    assert_eq!(others.at(&theirs).adopt(&site).unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(
        others.of_function(&int(1)).unwrap_err().message(),
        "Expected a function, found Int"
    );
}

#[test]
fn a_root_that_captures_runs_only_as_a_closure() {
    let mut tree = cloneable("inner");
    let captured = tree.capture("x");
    let body = tree.get(captured);
    let mut engine = Engine::default();
    let mut targets = engine.targets();
    let target = targets.create(&tree.finish(body).unwrap());
    let [site] = targets.sites_to(&target);
    let results = [
        targets.at(&target).call(&[]),
        targets.on(&site).call(&[]),
        targets.at(&target).to_function(),
    ];
    for result in results {
        assert_eq!(
            result.unwrap_err().message(),
            "`inner` captures variables, so only its closures can run"
        );
    }
}

#[test]
fn a_nodes_cost_follows_its_specializations() {
    let mut engine = engine(Splitting::Off, &[]);
    load(&mut engine, "function f(o) { o.v; }");
    let f = named(&mut engine, "f");
    let mut costs = Vec::new();
    for shape in 0..8 {
        let nodes = engine.targets().at(&f).nodes();
        costs
            .extend(nodes.iter().filter(|node| node.operation().is_some()).map(|node| node.cost()));
        load(&mut engine, &format!("function g() {{ o = new(); o.k{shape} = 1; o.v = 1; f(o); }}"));
        run(&mut engine, "g", &[]);
    }
    costs.dedup();
    use NodeCost::*;
    assert_eq!(costs, [Uninitialized, Monomorphic, Polymorphic, Megamorphic]);
}

#[test]
fn a_declared_cost_overrules_that_and_trivial_nodes_have_no_size() {
    let info = NodeInfo::default()
        .with_cost(NodeCost::None)
        .with_short_name("()")
        .with_description("wraps");
    let wrapper =
        Operation::builder("wrapper", 1).with(Specialization::new("it", |steps| steps.operand(0)));
    let mut engine = Engine::default();
    let mut targets = engine.targets();
    let (wrapping, z) =
        (targets.create(&applying(wrapper.info(info.clone()))), targets.create(&applying(z())));
    assert_eq!([&wrapping, &z].map(|it| targets.at(it).non_trivial_size()), [2, 2]);
    [&wrapping, &z].into_iter().for_each(|it| _ = targets.at(it).call(&[int(1)]).unwrap());
    assert_eq!([&wrapping, &z].map(|it| targets.at(it).non_trivial_size()), [2, 3]);
    let nodes = targets.at(&wrapping).nodes();
    let seen: Vec<_> = nodes.iter().map(|it| (it.to_string(), it.cost(), it.info())).collect();
    let read = ("get x".into(), NodeCost::Monomorphic, NodeInfo::default());
    assert_eq!(seen, [("wrapper".into(), NodeCost::None, info.clone()), read]);
    assert_eq!((info.short_name(), info.description(), info.language()), ("()", "wraps", ""));
}
