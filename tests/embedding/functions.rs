//! Programs, typed handles and errors.

use tuber::{Engine, Error, ErrorKind, Function, Handle, InterruptHandle, Program};

use crate::{HOT, assert_fails, engine, engines, parse};

#[test]
fn what_crosses_threads_may() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Program, Error, Handle, InterruptHandle, Function<(&'static str,), i64>)>();

    let program = parse("function add(a, b) { return a + b; }");
    let mut engine = Engine::default();
    engine.load(&program).unwrap();
    let add = engine.function::<(i64, i64), i64>("add").unwrap();
    for _ in 0..3 {
        let sum = || (0..HOT).fold(0, |sum, n| add.call(&mut engine, (sum, n)).unwrap());
        assert_eq!(std::thread::scope(|it| it.spawn(sum).join().unwrap()), (0..HOT).sum::<i64>());
    }
}

#[test]
fn handles_follow_a_new_version() {
    for mut engine in
        engines("function rule(x) { return helper(x); } function helper(x) { return x; }")
    {
        let rule = engine.function::<(i64,), i64>("rule").unwrap();
        for version in 1..4 {
            for n in 0..HOT {
                assert_eq!(rule.call(&mut engine, (n,)).unwrap(), n * version);
            }
            let name = if version == 1 { "helper" } else { "rule" };
            let code = format!("function {name}(x) {{ return x * {}; }}", version + 1);
            engine.load(&parse(&code)).unwrap();
            engine.collect_garbage();
        }
    }
}

#[test]
fn missing_arguments_are_null_and_extra_ones_dropped() {
    for mut engine in engines("function second(a, b) { return b; }") {
        let few = engine.function::<(u8,), Option<u8>>("second").unwrap();
        let many = engine
            .function::<(u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8), u8>("second")
            .unwrap();
        for _ in 0..HOT {
            assert_eq!(few.call(&mut engine, (1,)).unwrap(), None);
            assert_eq!(many.call(&mut engine, (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)).unwrap(), 2);
        }
    }
}

#[test]
fn arguments_beyond_the_registers_arrive() {
    let code = r#"function six(a, b, c, d, e, f) { return "" + a + b + c + d + e + f; }
                  function seven(a, b, c, d, e, f, g) { return six(a, b, c, d, e, f) + g; }"#;
    for mut engine in engines(code) {
        for (name, expected) in [("six", "123456"), ("seven", "1234567")] {
            let function = engine.function::<_, String>(name).unwrap();
            (0..HOT).for_each(|_| {
                assert_eq!(function.call(&mut engine, (1, 2, 3, 4, 5, 6, 7)).unwrap(), expected)
            });
        }
    }
}

#[test]
fn a_handle_works_only_with_its_own_engine() {
    let code =
        "function make() { return new(); } function get() { return make; } function take(x) {}";
    let (mut own, mut other) = (engine(code), engine(code));
    let make = own.function::<(), Handle>("make").unwrap();
    let object = make.call(&mut own, ()).unwrap();
    let returned = own.function::<(), Function<(), ()>>("get").unwrap().call(&mut own, ()).unwrap();
    drop(own);
    let fails =
        |it| assert_fails::<()>(it, ErrorKind::Usage, "The value belongs to another engine");
    fails(make.call(&mut other, ()).map(drop));
    fails(returned.call(&mut other, ()));
    fails(other.function("take").unwrap().call(&mut other, (object,)));
    fails(other.function("take").unwrap().call(&mut other, (&make,)));
}

#[test]
fn a_name_must_be_a_defined_function() {
    let mut engine = engine("function f() { return named; }");
    engine.function::<(), ()>("f").unwrap().call(&mut engine, ()).unwrap();
    for name in ["named", "unknown"] {
        let message = format!("There is no function `{name}`");
        assert_fails(engine.function::<(), ()>(name), ErrorKind::Usage, &message);
    }
    let length = engine.function::<(&str,), usize>("length").unwrap();
    assert_eq!(length.call(&mut engine, ("abc",)).unwrap(), 3);
}

#[test]
fn a_library_fills_only_the_names_that_have_no_value() {
    let library = parse(
        "function early() { return 1; } function late() { return 2; } function own() { return 3; }",
    );
    let mut engine = engine(
        "function own() { return 10; } function first() { return early; }
                             function sum() { return early() + late() + own(); }",
    );
    engine.function::<(), ()>("first").unwrap().call(&mut engine, ()).unwrap();
    engine.load(&Program::builder().library(&library).build().unwrap()).unwrap();
    engine
        .load(&Program::builder().library(&parse("function late() {}")).build().unwrap())
        .unwrap();
    assert_eq!(engine.function::<(), i64>("sum").unwrap().call(&mut engine, ()).unwrap(), 13);
}

#[test]
fn an_error_has_its_position_and_stack() {
    for mut engine in
        engines("function outer(x) { return inner(x); }\nfunction inner(x) { return 6 / x; }")
    {
        let outer = engine.function::<(i64,), i64>("outer").unwrap();
        (0..HOT).for_each(|_| assert_eq!(outer.call(&mut engine, (2,)).unwrap(), 3));
        let error = outer.call(&mut engine, (0,)).unwrap_err();
        let location = error.location().unwrap();
        assert_eq!((error.kind(), location.line(), location.column()), (ErrorKind::Guest, 2, 28));
        assert!(error.stack().iter().map(|entry| entry.function()).eq(["inner", "outer"]));
        assert_eq!(outer.call(&mut engine, (3,)).unwrap(), 2);
    }
}

#[test]
fn calls_that_nobody_defines_are_listed() {
    let mut engine = engine("function earlier() {}");
    engine.define("hosted", || ());
    let program = parse(
        "function f(local) {\n  typo(own(), earlier(), hosted(), length(local()));\n  return local == null;\n}
function own() { if (1 < 0) { typo(); missing(); } }",
    );
    let calls: Vec<_> = engine.undefined_calls(&program).iter().map(ToString::to_string).collect();
    let expected = [
        "`typo` is called at test.sl line 2 col 3 but not defined",
        "`typo` is called at test.sl line 5 col 31 but not defined",
        "`missing` is called at test.sl line 5 col 39 but not defined",
    ];
    assert_eq!(calls, expected);
    assert_eq!(Engine::default().undefined_calls(&parse("function f() { println(); }")), []);
}
