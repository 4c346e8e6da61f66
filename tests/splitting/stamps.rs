//! The rules of the stamp strategy.

use tuber::targets::{Refusal, Splitting};
use tuber::{Engine, Handle};

use crate::kit::*;

fn stamps() -> Engine {
    engine(Splitting::Stamps, &[])
}

/// The stamp of a target that is called with these lists of arguments.
fn stamp_of(engine: &mut Engine, calls: &[&[&Handle]]) -> String {
    let target = engine.targets().create(&sized(2));
    let [site] = engine.targets().sites_to(&target);
    engine.targets().at(&target).set_cloning_allowed(false);
    for arguments in calls {
        let arguments: Vec<_> = arguments.iter().copied().cloned().collect();
        engine.targets().warm(&site, 1, &arguments);
        // An instance stays the same one when it moves.
        engine.collect_garbage();
    }
    engine.targets().at(&target).stamp()
}

#[test]
fn stamps_join_up_the_lattice() {
    let engine = &mut stamps();
    let (one, two, text, null) = (&int(1), &int(2), &text(engine, "a"), &Handle::NULL);
    let [x, other_x, y] = &["x", "x", "y"].map(|key| object(engine, key));
    let [f, g] = &["println", "new"].map(|name| engine.global(name).unwrap());
    let cases: [(&[&[&Handle]], &str); _] = [
        (&[&[x], &[x]], "[I].1"),
        (&[], "U"),
        (&[&[]], "[]"),
        (&[&[one, null]], "[CI].2"),
        (&[&[one], &[two]], "[C].1"),
        (&[&[text], &[text]], "[C].1"),
        (&[&[x], &[other_x]], "[T].1"),
        (&[&[x], &[other_x], &[x]], "[T].1"),
        (&[&[x], &[y]], "[C].1"),
        (&[&[f], &[f]], "[I].1"),
        (&[&[f], &[g]], "[C].1"),
        (&[&[x], &[null]], "[G].1"),
        (&[&[one], &[text], &[one]], "[G].1"),
        (&[&[one, one], &[one]], "[C].G"),
        (&[&[one; 12]], "[CCCCCCCCCC].12"),
    ];
    for (calls, expected) in cases {
        assert_eq!(stamp_of(engine, calls), expected, "{calls:?}");
    }
}

#[test]
fn options_choose_which_values_are_instances() {
    let engine = &mut stamps();
    let x = &object(engine, "x");
    engine.targets().set_option("SplittingTypeInstanceStamps", "false").unwrap();
    assert_eq!(stamp_of(engine, &[&[x, &Handle::NULL, &int(1)]]), "[TIC].3");
    engine.targets().set_option("SplittingClassInstanceStamps", "true").unwrap();
    assert_eq!(stamp_of(engine, &[&[x, &int(1), &int(1)], &[x, &int(1), &int(2)]]), "[IIC].3");
}

#[test]
fn from_their_third_call_sites_share_a_clone_for_each_stamp() {
    let mut engine = stamps();
    let text = [text(&mut engine, "a")];
    let mut targets = engine.targets();
    let target = targets.create(&sized(5));
    let [ints, more_ints, texts, mixed] = targets.sites_to(&target);
    assert_eq!(targets.warm(&ints, 5, &[int(1)]), target, "the target has the site's stamp");
    assert_eq!(targets.warm(&texts, 2, &text), target);
    let for_texts = targets.warm(&texts, 1, &text);
    assert_eq!(targets.at(&for_texts).name(), "Sized <split-0-[C].1>");
    let for_ints = targets.warm(&ints, 1, &[int(1)]);
    assert!(for_ints != target && for_ints != for_texts);
    assert_eq!(targets.warm(&more_ints, 3, &[int(2)]), for_ints);
    targets.warm(&mixed, 1, &text);
    assert_eq!(targets.warm(&mixed, 5, &[int(1)]), target);
    assert_eq!(targets.warm(&more_ints, 1, &text), target, "the original has the new stamp");
    assert_eq!(targets.at(&target).stamp(), "[G].1");
    assert_eq!(targets.at(&target).clones().len(), 2);
}

#[test]
fn a_clone_with_one_site_follows_it_to_a_new_key() {
    let mut engine = stamps();
    let [x, other_x] = ["x", "x"].map(|key| [object(&mut engine, key)]);
    let mut targets = engine.targets();
    let target = targets.create(&sized(5));
    let [ints, widening, typed, exact] = targets.sites_to(&target);
    targets.warm(&ints, 1, &[int(1)]);
    let clone = targets.warm(&widening, 3, &x);
    assert_eq!(targets.warm(&widening, 1, &other_x), clone);
    assert_eq!(targets.at(&clone).stamp(), "[T].1");
    targets.warm(&typed, 1, &x);
    assert_eq!(targets.warm(&typed, 2, &other_x), clone);
    let for_instance = targets.warm(&exact, 3, &x);
    assert!(for_instance != clone && for_instance != target);
}

#[test]
fn a_clone_that_loses_its_last_site_releases_the_targets_of_its_own() {
    let mut engine = stamps();
    load(&mut engine, "function c(x) {} function b(x) { c(x); } function a(x) { b(x); }");
    let ([a, b, c], text) =
        (["a", "b", "c"].map(|it| named(&mut engine, it)), text(&mut engine, ""));
    let mut targets = engine.targets();
    let [texts, ints, later] = targets.sites_to(&a);
    targets.warm(&texts, 1, std::slice::from_ref(&text));
    let mut chain = vec![targets.warm(&ints, 10, &[int(1)])];
    for source in [b, c] {
        let site = targets.at(chain.last().unwrap()).sites().remove(0);
        assert_eq!(targets.on(&site).call_target(), source);
        chain.push(targets.on(&site).cloned_target().unwrap());
    }
    assert_eq!(targets.warm(&ints, 1, &[text]), a);
    assert!(chain.iter().all(|clone| targets.at(clone).known_site_count() == 0));
    assert!(![&a, &chain[0]].contains(&&targets.warm(&later, 3, &[int(1)])));
}

#[test]
fn the_size_counts_as_it_was_when_the_site_was_made() {
    let mut engine = stamps();
    load(&mut engine, &format!("function f(x) {{ {} }}", "1 + 1;".repeat(40)));
    let f = named(&mut engine, "f");
    let mut targets = engine.targets();
    let ([early, other], log) = (targets.sites_to(&f), Log::of(&mut targets));
    targets.warm(&other, 1, &[true.into()]);
    let [late] = targets.sites_to(&f);
    assert_ne!(targets.warm(&early, 3, &[int(1)]), f);
    assert_eq!(targets.warm(&late, 9, &[int(1)]), f);
    assert_eq!(log.take_refusals(), [Refusal::TooLarge]);
}

#[test]
fn forcing_or_aggression_gives_a_private_clone_at_the_next_call() {
    for is_forced in [true, false] {
        let mut engine =
            engine(Splitting::Stamps, &[("SplittingAggressive", &(!is_forced).to_string())]);
        let mut targets = engine.targets();
        let target = targets.create(&sized(200));
        let [a, b] = targets.sites_to(&target).map(|site| {
            assert!(!is_forced || targets.on(&site).clone_call_target());
            assert!(!targets.on(&site).is_cloned());
            let clone = targets.warm(&site, 1, &[int(1)]);
            assert_eq!(targets.warm(&site, 5, &[true.into()]), clone);
            clone
        });
        assert!(a != b && a != target && b != target);
    }
}
