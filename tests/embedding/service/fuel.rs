//! The budget of work for each call. The properties show that it is the same in every tier.

use tuber::{Engine, ErrorKind, Limit, Options};

use super::{assert_fails, engine, engine_with, settings};

const OUT: ErrorKind = ErrorKind::Limit(Limit::Fuel);

fn used(engine: &mut Engine, n: i64) -> u64 {
    engine.function::<_, ()>("f").unwrap().call(engine, (n,)).unwrap();
    engine.fuel_used().unwrap()
}

#[test]
fn a_call_stops_at_the_same_place_in_every_tier() {
    let code = "function f(n) count = 0; for i = 1, n do pcall(function() count = count + #('x'):rep(i % 40) end) end end";
    let waiting = Options::default().option("BackgroundCompilation", "false").unwrap();
    let outcomes: Vec<_> = (settings().into_iter().chain([waiting, Options::default()]))
        .map(|options| {
            let mut engine = engine_with(&options.fuel(1_000_000), code);
            let whole = used(&mut engine, 3000);
            assert_eq!(used(&mut engine, 3000), whole);
            engine.set_fuel(whole).unwrap();
            assert_eq!(used(&mut engine, 3000), whole);
            engine.set_fuel(whole / 2).unwrap();
            let outcome = engine.function::<_, ()>("f").unwrap().call(&mut engine, (3000,));
            assert_fails(
                outcome,
                OUT,
                &format!("Resource exhausted: Fuel limit of {} reached", whole / 2),
            );
            assert_eq!(engine.fuel_used(), Some(whole / 2));
            (whole, engine.global("count").unwrap().as_int())
        })
        .collect();
    assert!(outcomes.iter().all(|it| *it == outcomes[0]), "{outcomes:?}");
}

#[test]
fn all_that_can_run_for_long_burns_it() {
    for body in [
        "while true do end",
        "::again:: goto again",
        "return f()",
        "while true do pcall(f) end",
        "coroutine.wrap(function() repeat until false end)()",
        "('a'):rep(60):find(('a*'):rep(20) .. 'b')",
        "local s = ('x'):rep(1 << 24)",
        "table.move({}, 1, 1 << 40, 2)",
        "table.sort(setmetatable({}, {__len = function() return 1 << 30 end, __index = rawlen}), rawequal)",
        "setmetatable({}, {__gc = function() while true do end end}); collectgarbage()",
    ] {
        let mut engine =
            engine_with(&Options::default().fuel(100_000), &format!("function f() {body} end"));
        assert_eq!(
            engine.function::<(), ()>("f").unwrap().call(&mut engine, ()).unwrap_err().kind(),
            OUT,
            "{body}"
        );
    }
}

#[test]
fn a_host_function_cannot_drop_the_error() {
    let mut engine = engine_with(
        &Options::default().fuel(1000),
        "function f() try(function() while true do end end); done() end",
    );
    engine.define("try", |caller: &mut tuber::Caller<'_>, f: tuber::Function<(), ()>| {
        _ = f.call(caller, ())
    });
    engine.load(&super::parse("function done() reached = true end")).unwrap();
    assert_eq!(
        engine.function::<(), ()>("f").unwrap().call(&mut engine, ()).unwrap_err().kind(),
        OUT
    );
    assert!(engine.global("reached").is_none());
}

#[test]
fn installing_the_library_burns_none() {
    let mut engine = Engine::new(&Options::default().fuel(100));
    let program = super::parse("return _G.math.floor('7' + 0)");
    let twice = [(); 2].map(|()| (engine.load(&program).unwrap().as_int(), engine.fuel_used()));
    assert_eq!((twice[0].0, twice[0]), (Some(7), twice[1]));
}

#[test]
fn an_engine_without_fuel_says_so() {
    let mut engine = engine("");
    assert_eq!(
        (engine.fuel_used(), engine.set_fuel(1).unwrap_err().kind()),
        (None, ErrorKind::Usage)
    );
}

#[test]
fn the_fuel_of_finalizers_does_not_depend_on_the_load() {
    let code = "local slow = {__gc = function() for _ = 1, 100 do end end}
    function f() for _ = 1, 20 do setmetatable({}, slow) end end";
    let fuel_of_calls = |pause: std::time::Duration| {
        let mut engine = tuber::Engine::new(
            &tuber::Options::default().tier(tuber::Tier::Interpreter).fuel(u64::MAX >> 2),
        );
        engine.load(&tuber::lua::parse(&tuber::Source::new("a.lua", code)).unwrap()).unwrap();
        let f = engine.function::<(), ()>("f").unwrap();
        let call = |number| {
            if number % 50 == 0 {
                std::thread::sleep(pause);
            }
            f.call(&mut engine, ()).unwrap();
            engine.fuel_used()
        };
        (0..1500).map(call).collect::<Vec<_>>()
    };
    assert!(
        fuel_of_calls(std::time::Duration::ZERO)
            == fuel_of_calls(std::time::Duration::from_millis(5))
    );
}
