//! Replacing a node.

use tuber::nodes::{Operation, RootBuilder, Specialization};
use tuber::targets::{CallTarget, Node, Splitting, Targets};
use tuber::{Engine, Handle, Program, Source};

use crate::kit::*;

pub(crate) fn find(targets: &mut Targets<'_>, target: &CallTarget, name: &str) -> Node {
    targets.at(target).nodes().into_iter().find(|node| node.to_string() == name).unwrap()
}

fn set_up() -> (Engine, CallTarget) {
    let mut engine = engine(Splitting::Off, &[]);
    load(&mut engine, "function g(x) { return x; }\nfunction f(a) { return g(a) * 10 + 1; }");
    assert_eq!(run(&mut engine, "f", &[int(2)]).as_int(), Some(21));
    let f = named(&mut engine, "f");
    (engine, f)
}

#[test]
fn the_new_node_inherits_the_source_section_and_the_event_has_the_reason() {
    let (mut engine, f) = set_up();
    let mut targets = engine.targets();
    let (ten, log) = (find(&mut targets, &f, "10"), Log::of(&mut targets));
    targets.at(&f).replace(&ten, "scaled up", |tree| tree.int(100)).unwrap();
    assert_eq!(find(&mut targets, &f, "100").location().span(), ten.location().span());
    assert_eq!(log.take()[0].to_string(), "replace in f: scaled up at test.sl line 2 col 31");
    assert_eq!(targets.at(&f).call(&[int(2)]).unwrap().as_int(), Some(201));
    assert_eq!(targets.at(&f).rewrite_count(), 1);
    assert!(log.take().is_empty(), "the other nodes keep their specializations");
    let clone = targets.at(&f).clone_uninitialized().unwrap();
    assert_eq!(targets.at(&clone).call(&[int(2)]).unwrap().as_int(), Some(21));
}

#[test]
fn sites_move_with_the_children_that_are_kept_and_the_others_are_discarded() {
    let (mut engine, f) = set_up();
    let g = named(&mut engine, "g");
    let mut targets = engine.targets();
    let (site, product) = (targets.at(&f).sites().remove(0), find(&mut targets, &f, "*"));
    targets.at(&f).replace(&product, "no factor", |tree| tree.children()[0]).unwrap();
    engine.collect_garbage();
    let mut targets = engine.targets();
    assert_eq!(targets.at(&f).call(&[int(2)]).unwrap().as_int(), Some(3));
    assert_eq!((targets.on(&site).call_count(), targets.at(&g).known_site_count()), (2, 1));
    let call = find(&mut targets, &f, "call");
    let inlined = targets.at(&f).replace(&call, "inlined", |tree| {
        let parameter = tree.variable("a").unwrap();
        tree.get(parameter)
    });
    inlined.unwrap();
    assert_eq!(targets.at(&f).call(&[int(2)]).unwrap().as_int(), Some(3));
    assert!(targets.on(&site).is_discarded());
    assert_eq!((targets.at(&g).known_site_count(), targets.at(&f).rewrite_count()), (0, 2));
}

#[test]
fn a_malformed_replacement_changes_nothing() {
    let (mut engine, f) = set_up();
    let mut targets = engine.targets();
    let (ten, before) = (find(&mut targets, &f, "10"), targets.at(&f).dump());
    let mut view = targets.at(&f);
    let errors = [
        view.replace(&ten, "", |tree| tree.break_loop()),
        view.replace(&ten, "", |tree| {
            let captured = tree.capture("x");
            tree.get(captured)
        }),
        view.replace(&ten, "", |tree| {
            **tree = RootBuilder::new("other", &Source::new("", ""));
            tree.null()
        }),
    ];
    let expected = [
        "Cannot build `f`: `break` or `continue` is outside a loop's body",
        "Cannot build `f`: a replacement cannot add parameters or captured variables",
        "A replacement's builder was swapped for another",
    ];
    assert_eq!(errors.map(|error| error.unwrap_err().message().to_owned()), expected);
    assert_eq!(view.dump(), before);
    view.replace(&ten, "", |tree| tree.int(1)).unwrap();
    let stale = view.replace(&ten, "", |tree| tree.int(1)).unwrap_err();
    assert_eq!(stale.message(), "The node is not in the present tree of `f`");
}

#[test]
fn a_running_activation_finishes_with_its_old_tree() {
    let rewrite = Specialization::new("rewrite", |steps| {
        steps.reentering(&[], |caller, _| {
            let mut targets = caller.targets();
            let running = targets.running().unwrap();
            let one = targets.at(&running).nodes().into_iter().find(|it| it.to_string() == "1");
            one.iter().try_for_each(|one| targets.at(&running).replace(one, "", |it| it.int(2)))?;
            Ok(Handle::NULL)
        })
    });
    let rewrite = Operation::builder("rewrite", 0).with(rewrite).build().unwrap();
    let mut engine = Engine::new(&tuber::Options::default().gc_stress(1));
    let builtin = tuber::nodes::Root::builtin(&rewrite).unwrap();
    engine.load(&Program::builder().function(builtin).build().unwrap()).unwrap();
    load(
        &mut engine,
        "function g() { new(); } function f() { g(); rewrite(); g(); g(); return 1; }",
    );
    assert_eq!([(); 3].map(|()| run(&mut engine, "f", &[]).as_int()), [1, 2, 2].map(Some));
    engine.collect_garbage();
    let g = named(&mut engine, "g");
    assert_eq!(engine.targets().at(&g).known_site_count(), 3);
}
