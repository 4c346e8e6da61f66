//! Closures that guests call.

use std::cell::Cell;
use std::num::ParseIntError;

use tuber::{Caller, Error, ErrorKind, Function, Limit};

use crate::{HOT, assert_fails, engine, engines};

#[test]
fn a_closure_keeps_state_and_runs_once_for_each_call() {
    let code =
        "function f(n) { sum = 0; while (n > 0) { sum = sum + next(); n = n - 1; } return sum; }";
    for mut engine in engines(code) {
        // The sum outgrows a small integer on the way, which leaves machine code.
        let (first, mut count) = (1_i128 << 49, 0);
        engine.define("next", move || {
            count += 1;
            first + count
        });
        let sum =
            engine.function::<(i64,), i128>("f").unwrap().call(&mut engine, (10_000,)).unwrap();
        assert_eq!(sum, first * 10_000 + (1..=10_000).sum::<i128>());
    }
}

#[test]
fn parameters_are_typed() {
    let code = r#"function f(n) { return repeat("ab", n); } function g() { return repeat(1); }"#;
    for mut engine in engines(code) {
        engine.define("repeat", |text: &str, count: Option<u8>| {
            text.repeat(count.unwrap_or(1).into())
        });
        let f = engine.function::<(Option<i64>,), String>("f").unwrap();
        (0..HOT).for_each(|_| assert_eq!(f.call(&mut engine, (Some(2),)).unwrap(), "abab"));
        assert_eq!(f.call(&mut engine, (None,)).unwrap(), "ab");
        let message = "Expected an integer that fits `u8`, found -1, in argument 2 of `repeat`";
        assert_fails(f.call(&mut engine, (Some(-1),)), ErrorKind::Conversion, message);
        let outcome = engine.function::<(), ()>("g").unwrap().call(&mut engine, ());
        assert_fails(
            outcome,
            ErrorKind::Conversion,
            "Expected a string, found 1, in argument 1 of `repeat`",
        );
    }
}

#[test]
fn a_failure_or_a_panic_is_an_error_at_the_call() {
    for mut engine in engines("function f(s) {\n return number(s); }") {
        engine.define("number", |text: &str| {
            assert!(!text.is_empty(), "no text");
            text.parse::<i64>()
        });
        let f = engine.function::<(&str,), i64>("f").unwrap();
        (0..HOT).for_each(|_| assert_eq!(f.call(&mut engine, ("7",)).unwrap(), 7));
        let error = f.call(&mut engine, ("x",)).unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Host, 2));
        assert_eq!(error.host_error::<ParseIntError>(), "x".parse::<i64>().err().as_ref());
        assert_fails(
            f.call(&mut engine, ("",)),
            ErrorKind::Panic,
            "A Rust function panicked: no text",
        );
        assert_eq!(f.call(&mut engine, ("8",)).unwrap(), 8);
    }
}

#[test]
fn defining_again_replaces_a_function_in_hot_code() {
    for mut engine in engines("function f() { return length(); }") {
        let f = engine.function::<(), i64>("f").unwrap();
        for version in 0..10 {
            engine.define("length", move || version);
            (0..HOT).for_each(|_| assert_eq!(f.call(&mut engine, ()).unwrap(), version));
        }
    }
}

#[test]
fn a_closure_calls_back_into_the_guest() {
    let code =
        r#"function count(n) { if (n == 0) { return ""; } return apply(count, n - 1) + "i"; }"#;
    for mut engine in engines(code) {
        let calls = Cell::new(0);
        engine.define(
            "apply",
            move |caller: &mut Caller<'_>, f: Function<(i64,), String>, n: i64| {
                calls.update(|calls| calls + 1);
                f.call(caller, (n,))
                    .map(|text| if n == 4 { format!("{}{text}", calls.get()) } else { text })
            },
        );
        let count = engine.function::<(i64,), String>("count").unwrap();
        for round in 1..HOT / 5 {
            assert_eq!(count.call(&mut engine, (5,)).unwrap(), format!("{}iiiii", round * 5));
        }
        let endless = count.call(&mut engine, (-1,)).unwrap_err();
        assert_eq!(endless.kind(), ErrorKind::Limit(Limit::CallDepth));
    }
}

#[test]
fn a_closure_can_handle_the_guests_error_and_replace_itself() {
    let mut engine =
        engine(r#"function f() { return attempt() + attempt(); } function bad() { error("no"); }"#);
    engine.define("attempt", |caller: &mut Caller<'_>| -> Result<String, Error> {
        caller.define("attempt", || "!");
        Ok(caller.function::<(), ()>("bad")?.call(caller, ()).unwrap_err().to_string())
    });
    assert_eq!(engine.function::<(), String>("f").unwrap().call(&mut engine, ()).unwrap(), "no!");
}
