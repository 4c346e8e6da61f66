//! The inlining plan: the reference rules, forced inlining, and what splitting lets it inline.

use tuber::targets::{EventKind, Preset, Splitting};
use tuber::{Engine, Options};

use crate::compilation::{calls_to_compile, reference};
use crate::kit::*;
use crate::shared::{PIPELINE, SORT, reachable};

/// A function of `size` non-trivial nodes, once it has run, that makes these calls.
fn function(name: &str, size: usize, calls: &str) -> String {
    // The root, two blocks and the null result; then a node for each call, and one for its callee.
    let padding = size - 4 - 2 * calls.matches("()").count();
    format!("function {name}() {{ {calls} {} }}\n", "1;".repeat(padding))
}

/// The callees that are inlined in `root`, each followed by its depth, in alphabetical order.
fn inlined(engine: &mut Engine) -> Vec<String> {
    let root = named(engine, "root");
    let mut targets = engine.targets();
    targets.set_option("CompileOnly", "root").unwrap();
    let log = Log::of(&mut targets);
    calls_to_compile(&mut targets, &root, &[]).unwrap();
    let inlined = |kind| match kind {
        EventKind::Inlining { callee_name, depth, decision, .. } if decision.is_inlined() => {
            Some(format!("{}{depth}", callee_name?))
        }
        _ => None,
    };
    let mut callees: Vec<_> =
        log.take().into_iter().filter_map(|it| inlined(it.kind().clone())).collect();
    let plan = targets.at(&root).inlining_plan().unwrap();
    assert_eq!(plan.iter().filter(|call| call.is_inlined()).count(), callees.len());
    callees.sort();
    callees
}

fn inlined_by_reference(functions: &[(&str, usize, &str)]) -> Vec<String> {
    let code: String =
        functions.iter().map(|&(name, size, calls)| function(name, size, calls)).collect();
    inlined(&mut reference(Splitting::Off, &[], &code))
}

#[test]
fn a_caller_with_all_that_it_inlines_has_at_most_2250_nodes() {
    assert_eq!(inlined_by_reference(&[("root", 250, "a();"), ("a", 2000, "")]), ["a1"]);
    assert_eq!(inlined_by_reference(&[("root", 250, "a();"), ("a", 2001, "")]), [""; 0]);
}

#[test]
fn the_best_score_comes_first() {
    let [a, b] = [("a", 1200, ""), ("b", 1100, "")];
    assert_eq!(inlined_by_reference(&[("root", 10, "a(); b();"), a, b]), ["b1"]);
    let looping = "function root() { b(); i = 0; while (i < 2) { a(); i = i + 1; } }";
    let code = [looping, &function(a.0, a.1, ""), &function(b.0, b.1, "")].concat();
    assert_eq!(inlined(&mut reference(Splitting::Off, &[], &code)), ["a1"]);
}

#[test]
fn a_callee_is_weighed_with_what_it_inlines() {
    let deep = [("a", 600, "b();"), ("b", 600, "")];
    assert_eq!(inlined_by_reference(&[&[("root", 10, "a();")], &deep[..]].concat()), ["a1", "b2"]);
    let with_rival = [("root", 10, "a(); c();"), ("c", 1100, "")];
    assert_eq!(inlined_by_reference(&[with_rival, deep].concat()), ["c1"]);
}

#[test]
fn a_callee_counts_once_for_each_of_up_to_ten_sites_unless_it_is_forced() {
    let cases = [
        (750, 3, false, true),
        (751, 3, false, false),
        (751, 3, true, true),
        (225, 30, false, true),
        (226, 30, false, false),
    ];
    for (size, sites, is_forced, is_inlined) in cases {
        let mut engine = reference(
            Splitting::Off,
            &[],
            &(function("root", 10, "a();") + &function("a", size, "")),
        );
        run(&mut engine, "root", &[]);
        let [root, a] = ["root", "a"].map(|name| named(&mut engine, name));
        let mut targets = engine.targets();
        let _others: Vec<_> = (1..sites).map(|_| targets.at(&a).new_site()).collect();
        let site = targets.at(&root).sites().remove(0);
        if is_forced {
            targets.on(&site).force_inlining();
        }
        assert_eq!(inlined(&mut engine).len(), usize::from(is_inlined));
        assert_eq!(engine.targets().on(&site).is_inlined(), is_inlined);
    }
}

#[test]
fn a_target_on_the_path_is_not_inlined() {
    let code = "function root(x) { if (isNull(x)) { a(1); } } function a(n) { if (n > 0) { a(n - 1); } root(1); }";
    assert_eq!(inlined(&mut reference(Splitting::Off, &[], code)), ["a1"]);
}

#[test]
fn the_path_ends_at_fifteen_targets() {
    let chain: String =
        (1..20).map(|n| function(&format!("f{n}_"), 10, &format!("f{}_();", n + 1))).collect();
    let code = function("root", 10, "f1_();") + &chain + &function("f20_", 10, "");
    assert_eq!(inlined(&mut reference(Splitting::Off, &[], &code)).len(), 14);
}

#[test]
fn inlining_can_be_turned_off() {
    let code = function("root", 10, "a();") + &function("a", 10, "");
    for &preset in Preset::ALL {
        let named = [("FunctionInlining", "false"), ("CompilationThreshold", "100")];
        let mut engine = Engine::new(&options(Options::default().preset(preset), &named));
        load(&mut engine, &code);
        assert_eq!(inlined(&mut engine), [""; 0]);
    }
}

#[test]
fn our_own_rules_take_a_forced_site_first() {
    let body = "x = x + 1;".repeat(20);
    let code = format!(
        "function hot(x) {{ {body} }} function cold(x) {{ {body} }}
         function root() {{ cold(1); i = 0; while (i < 3) {{ hot(1); i = i + 1; }} }}"
    );
    for (is_forced, expected) in [(false, "hot1"), (true, "cold1")] {
        let limits = [("InliningBudget", "50"), ("CompilationThreshold", "100")];
        let mut engine = Engine::new(&options(Options::default(), &limits));
        load(&mut engine, &code);
        run(&mut engine, "root", &[]);
        let root = named(&mut engine, "root");
        let mut targets = engine.targets();
        let cold = targets.at(&root).sites().remove(0);
        if is_forced {
            targets.on(&cold).force_inlining();
        }
        assert_eq!(inlined(&mut engine), [expected]);
    }
}

#[test]
fn with_shared_clones_every_hot_callback_is_inlined() {
    // Each clone of these has one callback, which `sift` calls from two sites.
    for (program, callers, sites) in
        [(SORT, &["sift"][..], 2 * 5), (PIPELINE, &["map", "filter", "fold"], 14)]
    {
        let mut engine = Engine::default();
        load(&mut engine, program);
        run(&mut engine, "main", &[]);
        let main = named(&mut engine, "main");
        let (mut targets, mut inlined) = (engine.targets(), Vec::new());
        for target in reachable(&mut targets, main) {
            if callers.contains(&targets.at(&target).root().name()) {
                let sites = targets.at(&target).sites();
                inlined.extend(sites.iter().map(|site| targets.on(site).is_inlined()));
            }
        }
        assert_eq!(inlined, vec![true; sites]);
    }
}
