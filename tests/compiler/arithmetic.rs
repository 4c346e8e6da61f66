//! Compiled integer arithmetic against Rust's, at the edges of what is small.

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

/// Checks `expression`, of `a` and `b`, in code that was compiled for small operands alone.
fn check(expression: &str, operands: &[(i64, i64)], expected: fn(i128, i128) -> i128) {
    let source = format!("function f(a, b) {{ return {expression}; }}");
    let mut guest = Guest::eager(&source);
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

type Operation = (&'static str, fn(i128, i128) -> i128);

const OPERATIONS: [Operation; 5] = [
    ("a + b", |a, b| a + b),
    ("a - b", |a, b| a - b),
    ("a * b", |a, b| a * b),
    ("a / b", |a, b| a / b),
    ("a - a / b * b", |a, b| a % b),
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
        1 << 40,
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
