//! What a node takes of a list, whatever the collector and the caches are doing.

use tuber::Program;
use tuber::nodes::{Kinds, Operation, Root, Specialization, Steps, Term};

use crate::lisp;
use crate::run::{check, check_compiled, engines, show};

fn summed(setup: &str, term: &str) -> String {
    format!("{setup} (let sum 0) (for i 2000 (set sum (+ sum {term}))) sum")
}

#[test]
fn one_result_leaves_a_tuple_that_no_guest_code_gave() {
    check_compiled(&summed("", "(count (tuple-1 i i i))"), "6000");
}

#[test]
fn one_result_is_taken_only_once() {
    let nested = "(def (nested) (tuple (tuple 1 2 3) 4))";
    check_compiled(&summed(nested, "(count (through-rust-1 nested))"), "6000");
    check_compiled(&summed(nested, "(count (call-1 nested))"), "6000");
}

#[test]
fn a_tuple_that_is_too_large_for_the_nursery_keeps_its_values() {
    check("(let all (floats 300000)) (for i 3000 (tuple i i)) (second all)", "2e300");
}

#[test]
fn a_builtin_that_runs_in_place_gives_what_a_call_of_it_would() {
    let builtin = |name, describe: fn(&mut Steps) -> Term| {
        let operation = Operation::builder(name, 1).one_result();
        Root::builtin(&operation.with(Specialization::new("only", describe)).build().unwrap())
            .unwrap()
    };
    let twice = builtin("twice", |steps| steps.tuple(&steps.operands().repeat(2)));
    let first_of = builtin("first-of", |steps| {
        let [function] = steps.expect_operands([Kinds::FUNCTION]);
        steps.call_indirect(function, &[])
    });
    let builtins = Program::builder().function(twice).function(first_of).build().unwrap();
    for (term, sum) in [
        ("(count (call twice i))", "4000"),
        ("(count (call-1 twice i))", "2000"),
        ("(count (never-inlined first-of pair))", "2000"),
        ("(count (call first-of pair))", "2000"),
    ] {
        let program = lisp::parse(&summed("(def (pair) (tuple 1 2))", term));
        for (options, mut engine) in engines() {
            let outcome = engine.load(&builtins).and_then(|_| engine.load(&program));
            assert_eq!(show(&mut engine, outcome), sum, "{term} with {options:?}");
        }
    }
}
