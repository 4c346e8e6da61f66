//! Runs a program in every tier, with and without a stressed collector.

use tuber::{Engine, Error, Handle, Options, Stats, Tier};

use crate::lisp;

/// The tests' loops are sized for these thresholds, whatever the defaults are.
fn options(tier: Tier) -> Options {
    let thresholds = ["CompilationThreshold", "OSRCompilationThreshold"];
    let thresholds = thresholds.into_iter().filter(|_| tier == Tier::Tiered);
    thresholds.fold(
        Options::default().tier(tier).option("BackgroundCompilation", "false").unwrap(),
        |it, name| it.option(name, "1000").unwrap(),
    )
}

pub(crate) fn engines() -> impl Iterator<Item = (Options, Engine)> {
    let options = Tier::ALL.iter().flat_map(|&tier| {
        [0, 61].map(|interval| options(tier).gc_stress(interval).max_call_depth(5000))
    });
    options.map(|options| (options.clone(), Engine::new(&options)))
}

/// A result as the Lisp writes it, or an error as its kind and message.
pub(crate) fn show(engine: &mut Engine, outcome: Result<Handle, Error>) -> String {
    match outcome {
        Ok(handle) => engine.scope(|cx| {
            let value = cx.value(&handle).unwrap();
            (value.integer_text())
                .or(value.as_float().map(|float| format!("{float:?}")))
                .or(value.as_bool().map(|boolean| boolean.to_string()))
                .or(cx.text(value).map(|text| format!("'{text}")))
                .unwrap_or_else(|| format!("{:?}", value.kind()).to_lowercase())
        }),
        Err(error) => format!("{:?}: {error}", error.kind()),
    }
}

/// Checks the program's outcome everywhere. Gives the statistics of the default tier.
#[track_caller]
pub(crate) fn check(text: &str, expected: &str) -> Stats {
    let (program, mut stats) = (lisp::parse(text), Vec::new());
    for (options, mut engine) in engines() {
        let outcome = engine.load(&program);
        assert_eq!(show(&mut engine, outcome), expected, "{text}\nwith {options:?}");
        stats.push(engine.stats());
    }
    stats.swap_remove(Tier::ALL.iter().position(|&tier| tier == Tier::default()).unwrap() * 2)
}

/// The same, for a program that proves nothing unless it is compiled.
#[track_caller]
pub(crate) fn check_compiled(text: &str, expected: &str) {
    let stats = check(text, expected);
    assert_eq!(stats.compilations() > 0, cfg!(compiler), "{stats:?}");
}

/// The same, for one that proves nothing unless calls are inlined.
#[track_caller]
pub(crate) fn check_inlined(text: &str, expected: &str) {
    let stats = check(text, expected);
    assert_eq!(stats.inlined_calls() > 0, cfg!(compiler), "{stats:?}");
}
