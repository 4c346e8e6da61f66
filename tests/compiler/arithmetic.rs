//! Compiled integer arithmetic against Rust's, at the edges of what is small.

use tuber::Program;
use tuber::nodes::{Arithmetic, Kinds, Operation, Root, Specialization};

use crate::Guest;

const LARGEST: i64 = (1 << 62) - 1;

fn edges() -> Vec<i64> {
    let around =
        [0, 1, 2, 7, 1000, 1 << 29, 1 << 30, 1 << 31, 1 << 32, 10_i64.pow(18), LARGEST - 1];
    let magnitudes = around.into_iter().flat_map(|it| [it - 1, it, it + 1]);
    magnitudes.flat_map(|it| [it, -it]).chain([-LARGEST - 1]).collect()
}

fn literal(int: i64) -> String {
    if int < 0 { format!("(0 - {})", -int) } else { int.to_string() }
}

/// SL has no operator for it.
fn floor_modulo() -> Program {
    let ints = Specialization::new("ints", |steps| {
        let [a, b] = steps.expect_operands([Kinds::INT; 2]);
        steps.int_arithmetic(Arithmetic::FloorModulo, a, b)
    });
    let operation = Operation::builder("floorModulo", 2).with(ints).build().unwrap();
    Program::builder().function(Root::builtin(&operation).unwrap()).build().unwrap()
}

/// Checks `expression`, of `a` and `b`, in code that was compiled for small operands alone.
fn check(expression: &str, operands: &[(i64, i64)], expected: fn(i128, i128) -> i128) {
    let source = format!("function f(a, b) {{ return {expression}; }}");
    let mut guest = Guest::eager(&source);
    guest.0.load(&floor_modulo()).unwrap();
    let mut invalidations = None;
    for &(a, b) in operands {
        if invalidations != Some(guest.0.stats().invalidations()) {
            guest.load(&source);
            let compilations = guest.0.stats().compilations();
            (0..3).for_each(|_| _ = guest.call("f", &[0, 1]));
            assert_eq!(guest.0.stats().compilations(), compilations + 1);
            invalidations = Some(guest.0.stats().invalidations());
        }
        let expected = expected(a.into(), b.into()).to_string();
        assert_eq!(guest.call("f", &[a, b]), expected, "{expression} of {a} and {b}");
    }
}

type Case = (&'static str, fn(i128, i128) -> i128);

const OPERATIONS: [Case; 6] = [
    ("a + b", |a, b| a + b),
    ("a - b", |a, b| a - b),
    ("a * b", |a, b| a * b),
    ("a / b", |a, b| a / b),
    ("a - a / b * b", |a, b| a % b),
    ("floorModulo(a, b)", |a, b| (a % b + b) % b),
];

#[test]
fn with_a_variable() {
    let seconds = [1, -1, 3, -7, 1 << 31, LARGEST, -LARGEST - 1];
    let operands: Vec<_> = edges().into_iter().flat_map(|a| seconds.map(|b| (a, b))).collect();
    OPERATIONS
        .into_iter()
        .for_each(|(expression, expected)| check(expression, &operands, expected));
}

#[test]
fn with_a_constant() {
    for b in [
        1,
        -1,
        2,
        -2,
        3,
        8,
        -8,
        10,
        4096,
        1 << 29,
        1 << 30,
        (1 << 31) - 1,
        1 << 31,
        1 << 40,
        1 << 61,
        LARGEST,
        -LARGEST,
    ] {
        let operands: Vec<_> = edges().into_iter().map(|a| (a, b)).collect();
        for (expression, expected) in OPERATIONS {
            check(&expression.replace('b', &literal(b)), &operands, expected);
        }
    }
}

#[test]
fn ranges_turn_only_the_right_divisions_into_shifts() {
    let mut guest = Guest::eager(
        "function f(a) {
           if (a - a / 4 * 4 == 0) { return a / 4 + a / 8; }
           if (a >= 0) { return a / 2; }
           return a / 16;
         }",
    );
    for a in (-40..40).chain(-40..40) {
        let expected = match a {
            _ if a % 4 == 0 => a / 4 + a / 8,
            0.. => a / 2,
            _ => a / 16,
        };
        assert_eq!(guest.call("f", &[a]), expected.to_string());
    }
    assert!(guest.0.stats().compilations() > 0);
}

#[test]
fn a_counted_loop_takes_every_turn_at_both_ends_of_the_small_integers() {
    let mut guest = Guest::new(
        "function below(i, n) { turns = 0; while (i < n) { turns = turns + 1; i = i + 1; } return turns; }
         function upTo(i, n) { turns = 0; while (i <= n) { turns = turns + 1; i = i + 3; } return turns; }",
    );
    for _ in 0..100 {
        guest.call("below", &[0, 100]);
        guest.call("upTo", &[0, 300]);
    }
    let (least, most) = (i64::MIN >> 1, (i64::MAX >> 1) - 3);
    for turns in [-1, 0, 1, 255, 256, 257, 341, 342, 409, 410, 1000, 5000] {
        for first in [0, -700, least + 1, most - 5000, most - turns.max(0)] {
            let limits = [first, first + turns];
            assert_eq!(guest.call("below", &limits), turns.max(0).to_string());
            assert_eq!(guest.call("upTo", &limits), ((turns + 3) / 3).to_string());
        }
    }
    assert!(guest.0.stats().compilations() >= 2);
}

#[test]
fn floor_modulo_has_the_divisors_sign_on_big_integers_and_floats() {
    let big = |cx: &tuber::Context<'_>, a: &str, b: &str| {
        let [a, b] = [a, b].map(|digits| cx.parse_integer(digits).unwrap().unwrap());
        cx.integer_arithmetic(Arithmetic::FloorModulo, a, b).ok()?.integer_text()
    };
    tuber::Engine::default().scope(|cx| {
        assert_eq!(big(cx, "-100000000000000000001", "10").unwrap(), "9");
        assert_eq!(big(cx, "1", "-100000000000000000000").unwrap(), "-99999999999999999999");
        assert_eq!(big(cx, "-100000000000000000000", "10").unwrap(), "0");
        assert_eq!(big(cx, "100000000000000000000", "0"), None);
    });
    let floats = Specialization::new("floats", |steps| {
        let [a, b] = steps.expect_operands([Kinds::FLOAT; 2]);
        steps.float_arithmetic(Arithmetic::FloorModulo, a, b)
    });
    let operation = Operation::builder("modulo", 2).with(floats).build().unwrap();
    let mut guest = Guest::eager("function f(a, b) { return modulo(a, b); }");
    guest
        .0
        .load(&Program::builder().function(Root::builtin(&operation).unwrap()).build().unwrap())
        .unwrap();
    let f = guest.0.function::<(f64, f64), f64>("f").unwrap();
    let infinity = f64::INFINITY;
    let cases = [
        (5.5, 2.0, 1.5),
        (-5.5, 2.0, 0.5),
        (5.5, -2.0, -0.5),
        (4.0, -2.0, 0.0),
        (-1.0, infinity, infinity),
        (1.0, infinity, 1.0),
    ];
    for (a, b, expected) in cases.repeat(2) {
        assert_eq!(f.call(&mut guest.0, (a, b)).unwrap(), expected, "{a} and {b}");
    }
    assert!(f.call(&mut guest.0, (1.0, 0.0)).unwrap().is_nan());
    assert!(guest.0.stats().compilations() > 0);
}
