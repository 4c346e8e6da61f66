//! Generated Lua, in the interpreter alone and in an engine that compiles.

use tuber::{Engine, Options, Source, Stats, lua};

use super::choices::Choices;
use super::output::Output;
use super::setting::Setting;

/// About how many allocations a program makes for each that one of the other generators' makes.
const PACE: usize = 20;

/// Both print the same, and no section of the program fails. Returns what the engine that compiles did.
pub fn lua_differential(bytes: &[u8]) -> Stats {
    let mut choices = Choices(bytes);
    let compiling = Setting::choose(&mut choices, PACE).compiling.max_call_depth(1000);
    let text = super::lua_generate::program(&mut choices);
    let program = lua::parse(&Source::new("generated.lua", &*text))
        .unwrap_or_else(|error| panic!("{text}\n{error:?}"));
    let run = |options: &Options| {
        let mut engine = Engine::new(options);
        let output = Output::of(&mut engine);
        engine.load(&program).unwrap_or_else(|error| panic!("{text}\n{error:?}\nwith {options:?}"));
        (output.take(), engine.stats())
    };
    let (expected, _) =
        run(&Options::default().option("Optimizing", "false").expect("the option exists"));
    let (actual, stats) = run(&compiling);
    assert!(!expected.lines().any(|line| line.starts_with("failed")), "{text}\n{expected}");
    if let Some(difference) = super::differential::difference(&expected, &actual) {
        panic!("{text}\n{difference}\nwith {compiling:?}");
    }
    stats
}
