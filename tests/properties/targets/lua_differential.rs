//! Generated Lua, in the interpreter alone and in an engine that compiles.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use tuber::{Engine, Options, Source, Stats, lua};

use super::choices::Choices;
use super::output::Output;
use super::setting::Setting;

/// About how many allocations a program makes for each that one of the other generators' makes.
const PACE: usize = 20;

/// Both print the same and burn the same fuel, and no section of the program fails. Returns what the engine that compiles did.
pub fn lua_differential(bytes: &[u8]) -> Stats {
    let mut choices = Choices(bytes);
    let compiling = Setting::choose(&mut choices, PACE).compiling.max_call_depth(1000);
    let text = super::lua_generate::program(&mut choices);
    let program = lua::parse(&Source::new("generated.lua", &*text))
        .unwrap_or_else(|error| panic!("{text}\n{error:?}"));
    // Half of the inputs, since metering changes the code.
    let metered = |options: Options| {
        if bytes.len().is_multiple_of(2) { options.fuel(u64::MAX) } else { options }
    };
    let run = |options: &Options, may_pause: bool| {
        let mut engine = Engine::new(&metered(options.clone()));
        let output = Output::of(&mut engine);
        let outcome =
            if may_pause { finish(engine.load_async(&program)) } else { engine.load(&program) };
        outcome.unwrap_or_else(|error| panic!("{text}\n{error:?}\nwith {options:?}"));
        (format!("{}fuel {:?}", output.take(), engine.fuel_used()), engine.stats())
    };
    let (expected, _) =
        run(&Options::default().option("Optimizing", "false").expect("the option exists"), false);
    let (actual, stats) = run(&compiling, bytes.len().is_multiple_of(3));
    assert!(!expected.lines().any(|line| line.starts_with("failed")), "{text}\n{expected}");
    if let Some(difference) = super::differential::difference(&expected, &actual) {
        panic!("{text}\n{difference}\nwith {compiling:?}");
    }
    stats
}

fn finish<F: Future + Unpin>(mut call: F) -> F::Output {
    loop {
        if let Poll::Ready(outcome) =
            Pin::new(&mut call).poll(&mut Context::from_waker(Waker::noop()))
        {
            return outcome;
        }
    }
}
