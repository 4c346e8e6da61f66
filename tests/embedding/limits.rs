//! The limits on space.

use tuber::nodes::RootBuilder;
use tuber::{Caller, Engine, ErrorKind, Function, Limit, Options, Program, Source};

use crate::{engine_with, tiers};

const CODE: &str = r#"
    function ok() { return 7; }
    function list() { o = new(); while (0 < 1) { p = new(); p.next = o; o = p; } }
    function array() { o = new(); i = 0; while (0 < 1) { o[i] = i; i = i + 1; } }
    function text() { s = "ab"; while (0 < 1) { s = s + s; } }
    function hooks() { while (0 < 1) { registerShutdownHook(ok); } }
    function code() { i = 0; while (i < 2000) { i = i + 1; defineFunction("function f" + i + "() {}"); } }
    function churn() { i = 0; while (i < 2000) { i = i + 1; defineFunction("function f() { " + i + "; }"); } }
    function square() { n = 3; while (0 < 1) { n = n * n; } }
    function deep() { return deep() + 1; }
    function mutual() { return back(mutual) + 1; }
    function spin() { while (0 < 1) {} }"#;

fn assert_limit(engine: &mut Engine, name: &str, limit: Limit) {
    let error = engine.function::<(), ()>(name).unwrap().call(engine, ()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(limit), "{name}");
    assert_eq!(error.stack()[0].function(), name);
    assert_eq!(engine.function::<(), i64>("ok").unwrap().call(engine, ()).unwrap(), 7);
}

#[test]
fn each_limit_holds_and_leaves_the_engine_usable() {
    let options =
        Options::default().max_heap_bytes(1 << 20).max_integer_bits(1 << 14).max_call_depth(2000);
    for mut engine in tiers(&options, CODE) {
        for _ in 0..3 {
            ["list", "array", "text"]
                .iter()
                .for_each(|name| assert_limit(&mut engine, name, Limit::Heap));
            assert_limit(&mut engine, "square", Limit::IntegerSize);
            assert_limit(&mut engine, "deep", Limit::CallDepth);
        }
    }
}

#[test]
fn code_and_hooks_that_a_guest_keeps_count_toward_the_heap() {
    for (name, limit) in
        [("hooks", Some(Limit::Heap)), ("code", Some(Limit::Heap)), ("churn", None)]
    {
        let mut engine = engine_with(&Options::default().max_heap_bytes(1 << 20), CODE);
        let error = engine.function::<(), ()>(name).unwrap().call(&mut engine, ()).err();
        assert_eq!(error.map(|error| error.kind()), limit.map(ErrorKind::Limit), "{name}");
    }
}

#[test]
fn deep_recursion_is_an_error_on_a_small_stack() {
    let work = || {
        for mut engine in tiers(&Options::default(), CODE) {
            engine
                .define("back", |caller: &mut Caller<'_>, f: Function<(), i64>| f.call(caller, ()));
            for _ in 0..2 {
                ["deep", "mutual"]
                    .iter()
                    .for_each(|name| assert_limit(&mut engine, name, Limit::CallDepth));
            }
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

/// SL has no handlers, so this is a function `attempt()` that catches all it can from `risk()`.
fn catching() -> Program {
    use tuber::nodes::{Kinds, Operation, Specialization};
    let call = Specialization::new("any", |steps| {
        let [function] = steps.expect_operands([Kinds::FUNCTION]);
        steps.call_indirect(function, &[])
    });
    let call = Operation::builder("call", 1).with(call).build().unwrap();
    let mut tree = RootBuilder::new("attempt", &Source::new("attempt", ""));
    let (risk, caught) = (tree.parameter("risk"), tree.local("caught"));
    let risk = tree.get(risk);
    let (body, handler) = (tree.operation(&call, &[risk]), tree.null());
    let body = tree.try_catch(body, caught, handler);
    Program::builder().function(tree.finish(body).unwrap()).build().unwrap()
}

#[test]
fn no_handler_catches_a_limit() {
    let options =
        Options::default().max_heap_bytes(1 << 20).max_integer_bits(1 << 14).max_call_depth(2000);
    for mut engine in tiers(&options, CODE) {
        engine.load(&catching()).unwrap();
        let attempt = engine.function::<(Function<(), ()>,), ()>("attempt").unwrap();
        for (name, limit) in [
            ("error", None),
            ("list", Some(Limit::Heap)),
            ("square", Some(Limit::IntegerSize)),
            ("deep", Some(Limit::CallDepth)),
            ("spin", Some(Limit::Time)),
        ] {
            engine.set_timeout((name == "spin").then_some(std::time::Duration::from_millis(2)));
            let risk = engine.function(name).unwrap();
            let error = attempt.call(&mut engine, (risk,)).err();
            assert_eq!(error.map(|error| error.kind()), limit.map(ErrorKind::Limit));
        }
    }
}
