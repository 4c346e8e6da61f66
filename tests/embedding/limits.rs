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

#[test]
fn a_message_shortens_a_huge_value() {
    let code = r#"
        function big() { s = "é"; while (length(s) < 1000000) { s = s + s; } return s; }
        function huge() { x = 3; i = 0; while (i < 20) { x = x * x; i = i + 1; } return x; }
        function operand() { return big() - huge(); }
        function key() { return new()[big()]; }
        function integerKey() { return new()[huge()]; }
        function callee() { f = big(); f(); }
        function range() { substring("", huge()); }
        function language() { eval(big(), ""); }
        function raised() { error(big()); }"#;
    let mut engine = engine_with(&Options::default(), code);
    let mut message = |name| {
        let error = engine.function::<(), ()>(name).unwrap().call(&mut engine, ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Guest);
        error.message().to_owned()
    };
    let expected =
        format!("String \"{}... (2097152 bytes)\", Number ... (1661954 bits)", "é".repeat(125));
    assert!(message("operand").ends_with(&expected), "{}", message("operand"));
    for name in ["key", "integerKey", "callee", "range", "language"] {
        assert!(message(name).len() < 400, "{name}");
    }
    assert_eq!(message("raised"), "é".repeat(1000) + "... (2097152 bytes)");
    assert!(tuber::Error::guest("x".repeat(1 << 20)).message().len() <= 4000);
}

#[test]
fn an_error_keeps_the_ends_of_a_deep_stack() {
    let code =
        "function ping() { pong(); } function pong() { ping(); } function start() { ping(); }";
    for mut engine in tiers(&Options::default().max_call_depth(100_001), code) {
        let error = engine.function::<(), ()>("start").unwrap().call(&mut engine, ()).unwrap_err();
        assert_eq!((error.stack().len(), error.omitted_calls()), (1024, 100_001 - 1024));
        assert_eq!([0, 1023].map(|index| error.stack()[index].function()), ["pong", "start"]);
        assert!(error.report().contains("... 99983 more calls"), "{}", error.report());
    }
}

#[test]
fn a_reservation_counts_until_it_is_dropped() {
    let mut engine = engine_with(&Options::default().max_heap_bytes(1 << 20), CODE);
    let before = engine.stats().heap_bytes();
    let mut reservation = engine.scope(|cx| cx.charge_bytes(600_000)).unwrap();
    assert_eq!(engine.stats().heap_bytes(), before + 600_000);
    let refused = engine.scope(|cx| cx.charge_more(&mut reservation, 600_000));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Limit(Limit::Heap));
    let foreign = Engine::default().scope(|cx| cx.charge_more(&mut reservation, 1));
    assert_eq!(foreign.unwrap_err().kind(), ErrorKind::Usage);
    drop(reservation);
    assert_eq!(engine.stats().heap_bytes(), before);
}
