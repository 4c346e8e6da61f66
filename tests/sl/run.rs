//! Runs a program under every configuration, and insists that they agree.

use std::io::Cursor;

use tuber::{Engine, Error, Options, Source, Tier, sl};

use crate::output::Output;

pub(crate) struct Outcome {
    pub(crate) output: String,
    pub(crate) error: Option<Error>,
}

impl Outcome {
    /// The output, and then the error's message.
    pub(crate) fn transcript(&self) -> String {
        self.output.clone() + &self.error.as_ref().map(|it| format!("{it}\n")).unwrap_or_default()
    }
}

pub(crate) fn run_once(
    source: &Source,
    options: &Options,
    set_up: &dyn Fn(&mut Engine),
) -> Outcome {
    let mut engine = Engine::new(options);
    let output = Output::of(&mut engine);
    engine.grant_clock();
    set_up(&mut engine);
    let error = sl::parse(source).and_then(|program| sl::run(&mut engine, &program)).err();
    Outcome { output: output.take(), error }
}

/// Runs in every tier, with each interval between collections.
pub(crate) fn run_stressed(
    source: &Source,
    intervals: &[u32],
    set_up: &dyn Fn(&mut Engine),
) -> Outcome {
    let report = |outcome: &Outcome| outcome.error.as_ref().map(Error::report);
    let expected = run_once(source, &Options::default().tier(Tier::Interpreter), set_up);
    for &tier in Tier::ALL {
        for &interval in intervals {
            let actual =
                run_once(source, &Options::default().tier(tier).gc_stress(interval), set_up);
            let setting = format!("{source:?} in tier {tier} with stress {interval}");
            assert_eq!(actual.output, expected.output, "{setting}");
            assert_eq!(report(&actual), report(&expected), "{setting}");
        }
    }
    expected
}

pub(crate) fn run_with(text: &str, set_up: impl Fn(&mut Engine)) -> Outcome {
    run_stressed(&Source::new("test.sl", text), &[0, 1], &set_up)
}

pub(crate) fn run(text: &str) -> Outcome {
    run_with(text, |_| {})
}

pub(crate) fn run_on_input(text: &str, input: &'static [u8]) -> Outcome {
    run_with(text, |engine| engine.grant_input(Cursor::new(input)))
}

#[track_caller]
pub(crate) fn assert_prints(text: &str, lines: &[&str]) {
    let outcome = run(text);
    assert!(outcome.error.is_none(), "{:?}", outcome.error);
    assert_eq!(outcome.output.lines().collect::<Vec<_>>(), lines);
}

#[track_caller]
pub(crate) fn error_of(text: &str) -> Error {
    run(text).error.unwrap_or_else(|| panic!("no error from {text}"))
}

/// Checks what each expression prints, or the message of its error. It starts at line 2 col 1, and
/// is evaluated often enough to be compiled.
#[track_caller]
pub(crate) fn assert_values(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let outcome = run(&format!(
            "function value() {{ o = new(); return\n{expression}; }}
             function null() {{}}
             function main() {{ i = 0; while (i < 6) {{ println(value()); i = i + 1; }} }}"
        ));
        let times = if outcome.error.is_some() { 1 } else { 6 };
        assert_eq!(outcome.transcript(), format!("{expected}\n").repeat(times), "{expression}");
    }
}
