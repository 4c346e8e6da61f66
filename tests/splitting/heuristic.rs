//! The rules of the heuristic strategy.

use tuber::Engine;
use tuber::targets::{Refusal, Splitting};

use crate::kit::*;

fn heuristic() -> Engine {
    engine(Splitting::Heuristic, &[])
}

#[test]
fn each_site_splits_at_its_second_call_which_runs_the_clone() {
    let mut engine = heuristic();
    let mut targets = engine.targets();
    let target = targets.create(&sized(100));
    let [a, b] = targets.sites_to(&target);
    assert_eq!(targets.warm(&a, 1, &[]), target);
    let clone = targets.warm(&a, 1, &[]);
    assert_eq!([&target, &clone].map(|it| targets.at(it).call_count()), [1, 1]);
    assert_eq!(targets.warm(&a, 50, &[]), clone);
    assert!(![target, clone].contains(&targets.warm(&b, 2, &[])));
}

#[test]
fn only_the_second_call_decides() {
    let mut engine = heuristic();
    let mut targets = engine.targets();
    let (target, log) = (targets.create(&sized(5)), Log::of(&mut targets));
    let [site] = targets.sites_to(&target);
    targets.at(&target).set_cloning_allowed(false);
    targets.warm(&site, 2, &[]);
    targets.at(&target).set_cloning_allowed(true);
    assert_eq!(targets.warm(&site, 50, &[]), target);
    assert_eq!(log.take_refusals(), [Refusal::NotAllowed]);
}

#[test]
fn a_callee_of_101_nodes_is_split_only_by_force() {
    let mut engine = heuristic();
    let mut targets = engine.targets();
    let (target, log) = (targets.create(&sized(101)), Log::of(&mut targets));
    let [site] = targets.sites_to(&target);
    assert_eq!(targets.warm(&site, 3, &[]), target);
    assert_eq!(log.take_refusals(), [Refusal::TooLarge]);
    assert!(targets.on(&site).clone_call_target());
    let clone = targets.on(&site).cloned_target().unwrap();
    assert!(targets.on(&site).clone_call_target());
    assert_eq!(targets.on(&site).current_target(), clone);
}

#[test]
fn uninitialized_nodes_do_not_count_toward_the_size() {
    let mut engine = heuristic();
    load(&mut engine, &format!("function f(x) {{ if (x) {{ {} }} }}", "1 + 1;".repeat(40)));
    let f = named(&mut engine, "f");
    let mut targets = engine.targets();
    let [cold, warm] = targets.sites_to(&f);
    assert_ne!(targets.warm(&cold, 2, &[false.into()]), f);
    assert_eq!(targets.warm(&warm, 2, &[true.into()]), f);
}

#[test]
fn a_callee_with_several_sites_is_split_only_if_it_is_polymorphic() {
    let mut engine = heuristic();
    load(
        &mut engine,
        "function g() {} function one() { g(); } function two(x) { g(); g(); x + x; }",
    );
    let ([one, two], text) =
        (["one", "two"].map(|it| named(&mut engine, it)), text(&mut engine, "a"));
    let mut targets = engine.targets();
    let ([to_one], [ints, texts]) = (targets.sites_to(&one), targets.sites_to(&two));
    let log = Log::of(&mut targets);
    assert_ne!(targets.warm(&to_one, 2, &[]), one);
    assert_eq!(targets.warm(&ints, 2, &[int(1)]), two);
    assert_eq!(log.take_refusals(), [Refusal::Monomorphic]);
    assert_ne!(targets.warm(&texts, 2, &[text]), two);
}

#[test]
fn a_site_in_the_callee_or_its_clone_is_split_only_by_force() {
    let mut engine = heuristic();
    load(&mut engine, "function down(n) { if (n > 0) { down(n - 1); } }");
    let down = named(&mut engine, "down");
    let mut targets = engine.targets();
    let ([site], log) = (targets.sites_to(&down), Log::of(&mut targets));
    let clone = targets.warm(&site, 10, &[int(5)]);
    assert_eq!(targets.at(&down).clones(), std::slice::from_ref(&clone));
    assert_eq!(log.take_refusals(), [Refusal::Recursive; 2]);
    let inner = targets.at(&clone).sites().remove(0);
    assert!(targets.on(&inner).clone_call_target() && targets.on(&inner).is_cloned());
}
