//! What SL offers to rules: more builtins, floats, and nothing that the host did not grant.

use std::io::Write;
use std::sync::{Arc, Mutex};

use tuber::{Error, ErrorKind, Limit, Options};

use crate::{HOT, assert_fails, engine, engine_with, engines};

fn text_of(statements: &str, result: &str) -> Result<String, Error> {
    let mut engine = engine(&format!(r#"function f() {{ {statements} return "" + ({result}); }}"#));
    engine.function("f")?.call(&mut engine, ())
}

#[test]
fn string_builtins_count_characters() {
    for (expression, expected) in [
        (r#"length("")"#, "0"),
        (r#"length("né😀")"#, "3"),
        (r#"substring("hello", 1, 3)"#, "el"),
        (r#"substring("hello", 5, 5)"#, ""),
        (r#"substring("né😀!", 1, 3)"#, "é😀"),
        (r#"substring("né😀!", 2)"#, "😀!"),
        (r#"indexOf("né😀!", "!")"#, "3"),
        (r#"indexOf("abc", "")"#, "0"),
        (r#"indexOf("abc", "x")"#, "-1"),
        (r#"parseInt("-042") + 1"#, "-41"),
        (r#"parseInt("+123456789012345678901234567890")"#, "123456789012345678901234567890"),
    ] {
        assert_eq!(text_of("", expression).unwrap(), expected, "{expression}");
    }
    for text in ["", "-", "1_0", " 1", "1.5", "0x1", "--1", "٣"] {
        assert_eq!(text_of("", &format!(r#"parseInt("{text}")"#)).unwrap(), "NULL", "{text}");
    }
}

#[test]
fn long_strings_are_indexed_in_any_order() {
    let code = r#"function f(a, b) {
        out = ""; i = 0;
        while (i < length(a)) {
            j = length(b) - i;
            out = out + substring(a, i, i + 1) + substring(b, j - 1, j) + substring(a, i / 2, i / 2 + 1);
            i = i + 1;
        }
        return out;
    }"#;
    for mut engine in engines(code) {
        let f = engine.function::<(String, String), String>("f").unwrap();
        for [a, b] in [["aé😀z", "0123"], ["abcd", "€uro"]].map(|it| it.map(|it| it.repeat(50)))
        {
            let [x, y] = [&a, &b].map(|it| it.chars().collect::<Vec<_>>());
            let expected: String = (0..200).flat_map(|i| [x[i], y[199 - i], x[i / 2]]).collect();
            assert_eq!(f.call(&mut engine, (a, b)).unwrap(), expected);
        }
    }
}

#[test]
fn object_builtins_treat_keys_as_text() {
    let setup = r#"o = new(); o.b = 1; o[7] = 2; o.a = import("nothing"); o["3"] = 4;"#;
    for (expression, expected) in [
        (r#"has(o, "a") && has(o, "7") && has(o, 3)"#, "true"),
        (r#"has(o, "c") || has(5, "c")"#, "false"),
        (r#"keys(o)[0] + keys(o)[1] + keys(o)[2] + keys(o)[3] + length(keys(o))"#, "37ba4"),
        (r#"remove(o, "b") + remove(o, "7") + "," + length(o) + has(o, "b")"#, "3,2false"),
        (r#"length(o) + (o[100000] = 0) + length(o)"#, "9"),
        (r#"remove(o, "a") + "" + (o.a = 0) + length(o)"#, "NULL04"),
        (r#"remove(o, "c")"#, "NULL"),
    ] {
        assert_eq!(text_of(setup, expression).unwrap(), expected, "{expression}");
    }
}

#[test]
fn misused_builtins_say_why() {
    let not_defined =
        |name, operands| format!("Type error: operation \"{name}\" not defined for {operands}");
    for (expression, message) in [
        (r#"substring("né", 1, 3)"#, "substring: no range from 1 to 3 in 2 characters".into()),
        (r#"substring("ab", 2, 1)"#, "substring: no range from 2 to 1 in 2 characters".into()),
        (
            r#"substring("ab", 0 - 1)"#,
            "substring: no range from -1 to the end in 2 characters".into(),
        ),
        ("substring(1, 2, 3)", not_defined("substring", "Number 1, Number 2, Number 3")),
        ("indexOf(1)", not_defined("indexOf", "Number 1, NULL")),
        ("length(1)", not_defined("length", "Number 1")),
        ("keys(1)", not_defined("keys", "Number 1")),
        ("remove(1, 2)", not_defined("remove", "Number 1, Number 2")),
        ("parseInt(1)", not_defined("parseInt", "Number 1")),
        (r#"error("no " + 1)"#, "no 1".into()),
    ] {
        assert_fails(text_of("", expression), ErrorKind::Guest, &message);
    }
}

#[test]
fn parsing_an_integer_respects_the_limit() {
    let options = Options::default().max_integer_bits(100);
    let mut engine = engine_with(&options, "function f(s) { return parseInt(s); }");
    let f = engine.function::<(String,), u128>("f").unwrap();
    assert_eq!(f.call(&mut engine, ("0".repeat(500) + "7",)).unwrap(), 7);
    for digits in [31, 3_000_000] {
        let error = f.call(&mut engine, ("9".repeat(digits),)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit(Limit::IntegerSize));
    }
}

#[test]
fn a_programs_own_function_wins() {
    let mut engine = engine("function length(s) { return 99; } function f() { return length(1); }");
    engine.load(&crate::parse("function g() { return length(2); }")).unwrap();
    for name in ["f", "g"] {
        assert_eq!(engine.function::<(), i64>(name).unwrap().call(&mut engine, ()).unwrap(), 99);
    }
}

#[test]
fn floats_work_in_arithmetic_and_comparisons() {
    let code = r#"
        function mix(x, n) { return (x * n + 1 - x) / 2 + n / x; }
        function order(a, b) { return "" + (a < b) + (a <= b) + (a > b) + (a >= b) + (a == b) + (a != b); }"#;
    for mut engine in engines(code) {
        let mix = engine.function::<(f64, i64), f64>("mix").unwrap();
        for (x, n) in (0..HOT).map(|n| (n as f64 / 8.0, n + 1)).chain([(1e200, 3), (0.5, i64::MAX)])
        {
            let expected = (x * n as f64 + 1.0 - x) / 2.0 + n as f64 / x;
            assert_eq!(mix.call(&mut engine, (x, n)).unwrap(), expected);
        }
        let order = engine.function::<(f64, i128), String>("order").unwrap();
        let reversed = engine.function::<(i128, f64), String>("order").unwrap();
        let expected =
            |a: f64, b: f64| format!("{}{}{}{}{}{}", a < b, a <= b, a > b, a >= b, a == b, a != b);
        for x in [1.5, 2.0, 2.5, f64::NAN, f64::INFINITY, 2_f64.powi(100)] {
            for n in [2, 1 << 100] {
                assert_eq!(order.call(&mut engine, (x, n)).unwrap(), expected(x, n as f64));
                assert_eq!(reversed.call(&mut engine, (n, x)).unwrap(), expected(n as f64, x));
            }
        }
    }
}

#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn streams_and_the_clock_must_be_granted() {
    let mut engine = engine(
        r#"function echo() { print(1); return println(readln()); } function now() { return nanoTime(); }
           function leave() { exit(3); }"#,
    );
    let echo = engine.function::<(), String>("echo").unwrap();
    let (now, leave) =
        (engine.function::<(), u64>("now").unwrap(), engine.function::<(), ()>("leave"));
    assert_eq!(echo.call(&mut engine, ()).unwrap(), "");
    assert_fails(now.call(&mut engine, ()), ErrorKind::Guest, "nanoTime: the host grants no clock");
    assert_fails(leave.unwrap().call(&mut engine, ()), ErrorKind::Exit(3), "Exited with status 3");

    let output = Output::default();
    engine.grant_output(output.clone());
    engine.grant_input(&b"line\n"[..]);
    engine.grant_clock();
    assert_eq!(echo.call(&mut engine, ()).unwrap(), "line");
    assert_eq!(*output.0.lock().unwrap(), b"1line\n");
    assert!(now.call(&mut engine, ()).unwrap() <= now.call(&mut engine, ()).unwrap());
}

#[test]
fn length_follows_a_string_and_an_object_that_grow_and_shrink() {
    let code = r#"function main() {
        o = new(); o.name = "o"; s = ""; n = 0; sum = 0;
        while (n < 1500) {
            o[n] = "v" + n; s = s + "é" + "x"; n = n + 1;
            if (length(o) != n + 1 || length(s) != 2 * n) { return 0 - n; }
            if (n == 700 && substring(s, 1398) != "éx") { return 0; }
        }
        while (n > 0) {
            n = n - 1;
            if (remove(o, n) != "v" + n || length(o) != n + 1) { return 0 - n; }
            sum = sum + length(o.name);
        }
        return sum;
    }"#;
    for mut engine in crate::engines(code) {
        assert_eq!(
            engine.function::<(), i64>("main").unwrap().call(&mut engine, ()).unwrap(),
            1500
        );
    }
}
