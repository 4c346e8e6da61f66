//! What an error keeps on its way.

use std::collections::HashMap;
use std::num::ParseIntError;

use tuber::ErrorKind;

use super::{engine, engines, order};

#[test]
fn the_host_gets_the_guests_value_and_its_stack() {
    let code =
        "local function deny(code)\n error({code = code})\nend\nfunction f(n)\n deny(n)\nend";
    for (mut engine, turns) in engines(code) {
        for n in 0..turns.min(300) {
            let error = engine.function::<_, ()>("f").unwrap().call(&mut engine, (n,)).unwrap_err();
            let thrown: HashMap<String, i64> =
                engine.scope(|cx| cx.convert(cx.value(error.thrown().unwrap())?)).unwrap();
            let stack: Vec<_> =
                error.stack().iter().map(|it| (it.function(), it.location().line())).collect();
            assert_eq!((thrown["code"], error.location().unwrap().line()), (n, 2));
            assert!(stack.ends_with(&[("deny", 2), ("f", 5)]), "{stack:?}");
        }
    }
}

#[test]
fn the_hosts_error_survives_being_caught_and_raised_again() {
    for body in [
        "port('x')",
        "local _, problem = pcall(port, 'x'); error(problem)",
        "assert(pcall(port, 'x'))",
        "local _, problem = pcall(function() error(select(2, pcall(port, 'x'))) end); pcall(error, 1); error(problem, 0)",
        "coroutine.wrap(function() port('x') end)()",
        "error(select(2, xpcall(port, function(text) return {text} end, 'x')))",
    ] {
        let mut engine = engine(&format!("function f() {body} end"));
        engine.define("port", |text: &str| text.parse::<u16>());
        let error = engine.function::<(), ()>("f").unwrap().call(&mut engine, ()).unwrap_err();
        assert_eq!(
            (error.kind(), error.host_error::<ParseIntError>().is_some()),
            (ErrorKind::Host, true),
            "{body}"
        );
        assert!(error.stack().iter().any(|entry| entry.function() == "f"));
    }
}

#[test]
fn a_guest_cannot_forge_the_hosts_error() {
    let mut engine =
        engine("function f() pcall(port, 'x'); error('invalid digit found in string', 0) end");
    engine.define("port", |text: &str| text.parse::<u16>());
    assert_eq!(
        engine.function::<(), ()>("f").unwrap().call(&mut engine, ()).unwrap_err().kind(),
        ErrorKind::Guest
    );
}

#[test]
fn messages_show_no_rust_paths() {
    for body in [
        "wants_item(o.headers)",
        "kept = o.stock; error(tostring(o) .. tostring(o.tags))",
        "return o + 1",
        "o:add('x')",
    ] {
        let mut engine = engine(&format!("function f(o) {body} end"));
        engine.define("wants_item", |_: &super::Item| ());
        let error =
            engine.function::<_, ()>("f").unwrap().call(&mut engine, (&order(1),)).unwrap_err();
        assert!(!error.report().contains("::"), "{error:?}");
    }
}
