//! Loop counts, the argument and return profiles, and the call profile.

use expect_test::expect;
use tuber::Handle;
use tuber::nodes::Kind::{Bool, Int};
use tuber::targets::Profiled::{Ended, Seen, Unseen};
use tuber::targets::Splitting;

use crate::kit::*;

const IDENTITY: &str = "function identity(x) { return x; }";

#[test]
fn loop_counts_go_to_the_running_target_if_there_is_one() {
    let mut engine = engine(Splitting::Off, &[]);
    let mut targets = engine.targets();
    let looping = cloneable("looping").finish_with(|caller, _| {
        caller.targets().report_loop_count(40);
        Ok(Handle::NULL)
    });
    let looping = targets.create(&looping.unwrap());
    targets.at(&looping).call(&[]).unwrap();
    targets.report_loop_count(1000);
    targets.at(&looping).report_loop_count(2);
    let view = targets.at(&looping);
    assert_eq!((view.call_count(), view.call_and_loop_count()), (1, 43));
}

#[test]
fn an_argument_of_another_kind_widens_its_slot_and_another_count_ends_the_profile() {
    let mut engine = engine(Splitting::Off, &[]);
    let mut targets = engine.targets();
    let target = targets.create(&dummy());
    let [site] = targets.sites_to(&target);
    targets.at(&target).call(&[]).unwrap();
    assert_eq!(targets.at(&target).argument_profile(), Unseen);
    let steps: [(&[Handle], _); _] = [
        (&[int(1), true.into()], Seen(vec![Some(Int), Some(Bool)])),
        (&[int(2), int(2)], Seen(vec![Some(Int), None])),
        (&[int(3), true.into()], Seen(vec![Some(Int), None])),
        (&[int(4)], Ended),
        (&[int(1), true.into()], Ended),
    ];
    for (arguments, expected) in steps {
        targets.warm(&site, 1, arguments);
        assert_eq!(targets.at(&target).argument_profile(), expected);
    }
    let clone = targets.at(&target).clone_uninitialized().unwrap();
    assert_eq!(
        (targets.at(&clone).argument_profile(), targets.at(&clone).return_profile()),
        (Unseen, Unseen)
    );
}

#[test]
fn sites_in_nodes_feed_the_profiles_and_a_later_indirect_call_ends_one() {
    let mut engine = engine(Splitting::Off, &[]);
    load(&mut engine, &format!("{IDENTITY} function caller() {{ identity(1); }}"));
    run(&mut engine, "caller", &[]);
    let identity = named(&mut engine, "identity");
    let mut targets = engine.targets();
    let mut view = targets.at(&identity);
    assert_eq!(
        (view.argument_profile(), view.return_profile()),
        (Seen(vec![Some(Int)]), Seen(Int))
    );
    view.call(&[int(1)]).unwrap();
    assert_eq!((view.argument_profile(), view.return_profile()), (Ended, Seen(Int)));
}

#[test]
fn a_result_of_another_kind_or_null_ends_the_return_profile() {
    for results in [&[int(1), true.into(), int(1)][..], &[Handle::NULL, int(1)]] {
        let mut engine = engine(Splitting::Off, &[]);
        load(&mut engine, IDENTITY);
        results.chunks(1).for_each(|result| _ = run(&mut engine, "identity", result));
        let identity = named(&mut engine, "identity");
        assert_eq!(engine.targets().at(&identity).return_profile(), Ended);
    }
}

#[test]
fn the_call_profile_sums_clones_into_their_source() {
    let mut engine = engine(Splitting::Heuristic, &[("CallTargetProfiling", "true")]);
    load(
        &mut engine,
        &format!(
            "{IDENTITY} function unused() {{}} function main() {{ i = 0; while (i < 100) {{ i = identity(i) + identity(1); }} }}"
        ),
    );
    let [main, identity] = ["main", "identity"].map(|name| named(&mut engine, name));
    let mut targets = engine.targets();
    [&main, &identity].into_iter().for_each(|it| _ = targets.at(it).call(&[]).unwrap());
    assert_eq!(targets.at(&identity).clones().len(), 2);
    expect![[r#"
        Call target                      total   interpreted     optimized        direct       inlined      indirect invalidations
        identity                           201           201             0           200             0             1             0
        main                                 1             1             0             0             0             1             0
        Total                              202           202             0           200             0             2             0
    "#]].assert_eq(&targets.call_profile().to_string());
}
