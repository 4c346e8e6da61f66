//! The native stack: what is left for host functions, and stacks that are not the thread's own.

use std::hint::black_box;

use corosensei::Coroutine;
use corosensei::stack::DefaultStack;
use tuber::{Caller, Engine, ErrorKind, Function, Limit, Options};

use crate::{HOT, parse, tiers};

const CODE: &str = r#"
    function down(n) { if (n == 0) { return 0; } return down(n - 1) + 1; }
    function endless(n) { return endless(n) + 1; }
    function greedy(n) { buffer(); if (n == 0) { return 0; } return greedy(n - 1) + 1; }
    function through(n) { if (n == 0) { return buffer(); } return back(through, n - 1) + 1; }
    function elsewhere(n) { if (n == 0) { return down(50000); } return grown(elsewhere, n - 1) + 1; }
    function fibered(n) { if (n == 0) { return down(50000); } return onFiber(fibered, n - 1) + 1; }"#;

const OVERFLOW: ErrorKind = ErrorKind::Limit(Limit::CallDepth);

/// Uses nearly all the stack that a host function is promised.
#[inline(never)]
fn buffer() -> i64 {
    let mut bytes = [const { std::mem::MaybeUninit::<u8>::uninit() }; 500 << 10];
    black_box(&mut bytes)[0].write(0);
    0
}

fn on_fiber<R: 'static>(work: impl FnOnce() -> R + 'static) -> R {
    let stack = DefaultStack::new(64 << 10).unwrap();
    let mut fiber = Coroutine::<(), (), R, _>::with_stack(stack, |_, ()| work());
    fiber.resume(()).as_return().unwrap()
}

fn engines() -> Vec<Engine> {
    type Callback = Function<(i64,), i64>;
    let mut engines = tiers(&Options::default(), CODE);
    for engine in &mut engines {
        engine.define("buffer", buffer);
        engine.define("back", |caller: &mut Caller<'_>, f: Callback, n: i64| f.call(caller, (n,)));
        engine.define("grown", |caller: &mut Caller<'_>, f: Callback, n: i64| {
            stacker::grow(if n % 2 == 0 { 64 << 10 } else { 4 << 20 }, || f.call(caller, (n,)))
        });
        engine.define("onFiber", |caller: &mut Caller<'_>, f: Callback, n: i64| {
            corosensei::on_stack(DefaultStack::new(64 << 10).unwrap(), || f.call(caller, (n,)))
        });
    }
    engines
}

fn call(engine: &mut Engine, name: &str, n: i64) -> Result<i64, ErrorKind> {
    engine.function(name).and_then(|it| it.call(engine, (n,))).map_err(|error| error.kind())
}

fn recurse_in_every_way(engine: &mut Engine) {
    (0..HOT).for_each(|_| assert_eq!(call(engine, "down", 1), Ok(1)));
    assert_eq!(call(engine, "down", 200_000), Ok(200_000));
    assert_eq!(call(engine, "endless", 0), Err(OVERFLOW));
    assert_eq!(call(engine, "greedy", 100_000), Ok(100_000));
    assert_eq!(call(engine, "through", 20), Ok(20));
    assert_eq!(call(engine, "through", 1 << 40), Err(OVERFLOW));
}

#[test]
fn a_host_function_has_its_stack_at_any_depth_on_any_thread() {
    for bytes in [128 << 10, 1 << 20, 8 << 20] {
        let work = || engines().iter_mut().for_each(recurse_in_every_way);
        std::thread::Builder::new().stack_size(bytes).spawn(work).unwrap().join().unwrap();
    }
}

#[test]
fn the_deepest_call_back_leaves_a_host_function_its_stack() {
    for mut engine in engines() {
        let (mut legal, mut too_deep) = (0, 1 << 20);
        while too_deep - legal > 1 {
            let depth = i64::midpoint(legal, too_deep);
            match call(&mut engine, "through", depth) {
                Ok(_) => legal = depth,
                Err(_) => too_deep = depth,
            }
        }
        assert!(legal > 100, "{legal}");
    }
}

#[test]
fn an_engine_runs_on_a_fiber() {
    // A fiber's stack may be mapped above or below the thread's.
    let work = || {
        for mut engine in engines() {
            engine = on_fiber(move || {
                recurse_in_every_way(&mut engine);
                engine
            });
            recurse_in_every_way(&mut engine);
        }
    };
    let older = DefaultStack::new(64 << 10).unwrap();
    let above = move || {
        corosensei::on_stack(older, || engines().iter_mut().for_each(recurse_in_every_way));
        work();
    };
    std::thread::spawn(above).join().unwrap();
}

#[test]
fn a_deep_source_parses_on_a_fiber() {
    let code = format!("function f() {{ return {}1{}; }}", "1 + (".repeat(1000), ")".repeat(1000));
    let sum = on_fiber(move || {
        let mut engine = Engine::default();
        engine.load(&parse(&code)).unwrap();
        engine.function::<(), i64>("f").unwrap().call(&mut engine, ()).unwrap()
    });
    assert_eq!(sum, 1001);
}

#[test]
fn a_host_function_may_call_back_on_another_stack() {
    for mut engine in engines() {
        for name in ["elsewhere", "fibered"] {
            (0..5).for_each(|_| assert_eq!(call(&mut engine, name, 30), Ok(50_030)));
            assert_eq!(call(&mut engine, name, 1 << 40), Err(OVERFLOW));
            assert_eq!(call(&mut engine, "down", 200_000), Ok(200_000));
        }
    }
}
