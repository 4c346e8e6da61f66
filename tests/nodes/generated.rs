//! Random programs that throw, catch and capture must behave in every tier as in the interpreter.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tuber::{Engine, Options, Tier};

use crate::lisp;
use crate::run::{check, show};

/// An integer expression over `i`, `a`, `b`, the object `o`, the global `g`, and the function
/// `next`. Some of its conditions first hold long after it has been compiled.
fn expression() -> impl Strategy<Value = String> {
    let pick = |words: &'static [&'static str]| proptest::sample::select(words);
    let leaf = pick(&["i", "a", "b", "g", "1", "7", "(.get x o)"]).prop_map(str::to_owned);
    leaf.prop_recursive(5, 40, 3, move |inner| {
        let condition =
            pick(&["(< a b)", "(= 0 (% i 3))", "(= 0 (% i 97))", "(< 1150 i)", "(= i 9)"]);
        let form = pick(&[
            "(% (+ X Y) 1009)",
            "(% (* X Y) 1009)",
            "(% X (% Y 50))",
            "(do X Y)",
            "(set a X)",
            "(set b X)",
            "(set g X)",
            "(.get x (.put x o X))",
            "(do (set o (.put x (new) X)) Y)",
            "(if C X Y)",
            "(if C (throw X) Y)",
            "(if C (return X) Y)",
            "(try X e (if (int? e) (% (+ e Y) 1009) 3))",
            "(try (do X (if C (throw o) Y)) e b)",
            "(do (for j 3 X (if C (break) Y)) a)",
            "(do (for j 2 (try (if C (continue) X) e Y)) b)",
            "((fn (a) X) Y)",
            "(never-inlined (fn (b) X) Y)",
            "(through-rust (fn () X))",
            "(next i X Y)",
            "(never-inlined next i X Y)",
        ]);
        (form, condition, inner.clone(), inner).prop_map(|(form, condition, x, y)| {
            form.replace('C', condition).replace('X', &x).replace('Y', &y)
        })
    })
}

fn program(bodies: &[String]) -> String {
    let mut text = "(define g 2) (def (f0 i a b) (if (= 0 (% i 401)) (throw a) b))\n".to_owned();
    for (index, body) in bodies.iter().enumerate() {
        let body = body.replace("next", &format!("f{index}"));
        let result = format!("(% (+ (+ {body} (.get x o)) (- a b)) 1009)");
        text += &format!("(def (f{} i a b) (let o (.put x (new) b)) {result})\n", index + 1);
    }
    let call = format!("(try (f{} i (% i 7) 3) e (if (int? e) e 5))", bodies.len());
    text + &format!("(let sum 0) (for i 1200 (set sum (% (+ (* sum 31) {call}) 1000003))) sum")
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases())
    })]

    #[test]
    fn every_tier_agrees_with_the_interpreter(bodies in prop::collection::vec(expression(), 1..4)) {
        let text = program(&bodies);
        let mut interpreter = Engine::new(&Options::default().tier(Tier::Interpreter));
        let sum = interpreter.load(&lisp::parse(&text)).unwrap();
        check(&text, &show(&mut interpreter, Ok(sum)));
    }
}

/// Few by default, to be quick; `PROPTEST_CASES` asks for more.
pub(crate) fn cases() -> u32 {
    std::env::var("PROPTEST_CASES").map_or(40, |count| count.parse().unwrap())
}
