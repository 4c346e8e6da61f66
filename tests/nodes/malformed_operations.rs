//! Every mistake in an operation is an error from `build`, or, if its steps are recorded at a
//! miss, from the node that records them.

use std::sync::OnceLock;

use tuber::nodes::{Arithmetic, Comparison, Kinds, Miss, Operation, Specialization, Steps, Term};
use tuber::{ErrorKind, Handle};

use crate::caches::function_of;
use crate::run::engines;

type Describe = fn(&mut Steps, Term, Term) -> Term;

fn mistake_of(specializations: impl IntoIterator<Item = Specialization>) -> String {
    let operation =
        specializations.into_iter().fold(Operation::builder("op", 2), |it, next| it.with(next));
    let error = operation.build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Definition);
    error.message().strip_prefix("Specialization `case` of `op`: ").unwrap().to_owned()
}

/// `describe` receives the two operands, after guards for these kinds.
fn specialization(kinds: [Kinds; 2], describe: Describe) -> Specialization {
    Specialization::new("case", move |steps| {
        let [a, b] = steps.expect_operands(kinds);
        describe(steps, a, b)
    })
}

fn mistake(kinds: [Kinds; 2], describe: Describe) -> String {
    mistake_of([specialization(kinds, describe)])
}

#[test]
fn a_primitive_without_the_guard_that_it_needs() {
    use Arithmetic::Add;
    use Comparison::Less;
    let [int, integer, float] = [Kinds::INT, Kinds::INTEGER, Kinds::FLOAT];
    let [string, object, any] = [Kinds::STRING, Kinds::OBJECT, Kinds::ANY];
    let primitives: [(&str, [Kinds; 2], Describe); 16] = [
        ("int_arithmetic", [int; 2], |it, a, b| it.int_arithmetic(Add, a, b)),
        ("integer_arithmetic", [integer; 2], |it, a, b| it.integer_arithmetic(Add, a, b)),
        ("float_arithmetic", [float; 2], |it, a, b| it.float_arithmetic(Add, a, b)),
        ("compare_ints", [int; 2], |it, a, b| it.compare_ints(Less, a, b)),
        ("compare_integers", [integer; 2], |it, a, b| it.compare_integers(Less, a, b)),
        ("compare_floats", [float; 2], |it, a, b| it.compare_floats(Less, a, b)),
        ("int_to_float", [int, any], |it, a, _| it.int_to_float(a)),
        ("strings_equal", [string; 2], Steps::strings_equal),
        ("concatenate", [string, string | integer], Steps::concatenate),
        ("class_of", [object, any], |it, a, _| it.class_of(a)),
        ("element", [object, int], Steps::element),
        ("set_element", [object, int], |it, a, b| {
            it.set_element(a, b, a);
            a
        }),
        ("property", [object, string], Steps::property),
        ("expect_no_property", [object, string], |it, a, b| {
            it.expect_no_property(a, b);
            a
        }),
        ("set_property", [object, string], |it, a, b| {
            it.set_property(a, b, a);
            a
        }),
        ("call_indirect", [Kinds::FUNCTION, any], |it, a, b| it.call_indirect(a, &[b])),
    ];
    for (name, needed, describe) in primitives {
        Operation::builder("op", 2).with(specialization(needed, describe)).build().unwrap();
        for operand in (0..2).filter(|&operand| needed[operand] != any) {
            for too_wide in [any, needed[operand] | Kinds::NULL] {
                let mut kinds = needed;
                kinds[operand] = too_wide;
                let mistake = mistake(kinds, describe);
                assert!(mistake.starts_with(&format!("`{name}` needs a guard")), "{mistake}");
            }
        }
    }
}

#[test]
fn a_rust_functions_result_without_a_guard() {
    let mistake = mistake([Kinds::INT; 2], |steps, a, _| {
        let result = steps.reading([a], |_, [a]| Ok(a));
        steps.int_to_float(result)
    });
    assert!(mistake.starts_with("`int_to_float` needs a guard"), "{mistake}");
}

#[test]
fn identity_of_values_that_have_none() {
    for kinds in [Kinds::ANY, Kinds::FLOAT, Kinds::STRING, Kinds::INTEGER] {
        let expected = "`same` needs a guard that one input is no float, big integer or string";
        assert_eq!(mistake([kinds; 2], Steps::same), expected);
    }
}

#[test]
fn declining_after_a_change() {
    let cases: [Describe; 3] = [
        |it, a, b| {
            it.set_element(a, b, a);
            it.int_arithmetic(Arithmetic::Add, b, b)
        },
        |it, a, b| {
            it.set_element(a, b, a);
            it.element(a, b)
        },
        |it, a, _| {
            let result = it.writing([a], |_, [a]| Ok(a));
            it.expect(result, Kinds::INT)
        },
    ];
    for describe in cases {
        let expected = "a step that can decline comes after one that changes something";
        assert_eq!(mistake([Kinds::OBJECT, Kinds::INT], describe), expected);
    }
}

#[test]
fn guest_code_before_the_end() {
    let kinds = [Kinds::FUNCTION, Kinds::ANY];
    let more_steps = mistake(kinds, |steps, function, _| {
        let result = steps.call_indirect(function, &[]);
        steps.not(result)
    });
    assert_eq!(more_steps, "a step comes after one that runs guest code");
    let other_result = mistake(kinds, |steps, _, other| {
        steps.reentering(&[], |_, _| Ok(Handle::NULL));
        other
    });
    assert_eq!(other_result, "a step that runs guest code must give the result");
}

#[test]
fn an_operand_or_name_that_the_operation_does_not_have() {
    assert_eq!(mistake([Kinds::ANY; 2], |it, _, _| it.operand(2)), "there is no operand 2");
    assert_eq!(mistake([Kinds::ANY; 2], |it, _, _| it.name()), "there is no name");
}

#[test]
fn a_term_of_another_specialization() {
    static SMUGGLED: OnceLock<Term> = OnceLock::new();
    let uses: [Describe; 2] =
        [|_, _, _| *SMUGGLED.wait(), |it, _, _| it.int_to_float(*SMUGGLED.wait())];
    for describe in uses {
        let smuggler = specialization([Kinds::INT; 2], |_, a, _| *SMUGGLED.get_or_init(|| a));
        _ = Operation::builder("smuggler", 2).with(smuggler).build();
        assert_eq!(mistake([Kinds::INT; 2], describe), "a term comes from another specialization");
    }
}

#[test]
fn a_wrong_list_of_specializations() {
    let case = || Specialization::new("case", Steps::null);
    assert_eq!(mistake_of([case().replaces("case")]), "there is no earlier `case` to replace");
    assert_eq!(mistake_of((0..17).map(|_| case())), "an operation has at most 16 specializations");
    let error = Operation::builder("op", usize::MAX).with(case()).build().unwrap_err();
    assert_eq!(error.message(), "`op` has too many operands");
}

/// Checks that a node of the cache fails each time that it is given an object.
#[track_caller]
fn fails_at_the_miss(build: fn(&mut Miss<'_, '_>) -> Option<Term>, kind: ErrorKind, message: &str) {
    let operation = Operation::builder("op", 1).with(Specialization::cached("case", 1, build));
    let operation = operation.build().unwrap();
    for (_, mut engine) in engines() {
        let function = function_of(&mut engine, &operation, 1);
        let object = engine.scope(|cx| cx.keep(cx.new_object()));
        for _ in 0..5 {
            let error = engine.call(&function, std::slice::from_ref(&object)).unwrap_err();
            assert_eq!(error.kind(), kind);
            assert!(error.message().contains(message), "{error}");
        }
    }
}

#[test]
fn a_cached_primitive_without_its_guard_though_the_value_at_hand_would_do() {
    let build = |miss: &mut Miss<'_, '_>| {
        let object = miss.operand(0);
        Some(miss.class_of(object))
    };
    fails_at_the_miss(build, ErrorKind::Definition, "`case` of `op`: `class_of` needs a guard");
}

#[test]
fn a_cache_that_guards_after_a_change() {
    let build = |miss: &mut Miss<'_, '_>| {
        let (object, key) = (miss.operand(0), miss.constant(miss.context().string("key").ok()?));
        miss.set_field(object, key, key)?;
        Some(miss.expect(object, Kinds::INT))
    };
    fails_at_the_miss(build, ErrorKind::Definition, "comes after one that changes something");
}

#[test]
fn a_cache_that_panics() {
    fails_at_the_miss(|_| panic!("on purpose"), ErrorKind::Panic, "on purpose");
}
