//! Runs a script in engines of several settings, and compares them with the oracle and each other.

use tuber::targets::{Preset, Splitting};
use tuber::{Engine, Error, Handle, Options, Source, Stats, Tier, sl};

use super::generate::Dialect;
use super::meddling;
use super::oracle::{self, Record};
use super::output::Output;
use super::render;
use super::syntax::{Script, Step};
use super::trees::{Trees, text};

/// A script, ready to load.
enum Subject {
    Sl(tuber::Program),
    Nodes(Trees),
}

/// The first setting is the interpreter alone, whose error reports the others must repeat.
pub(crate) fn settings(script: &Script) -> Vec<Options> {
    let variant = script.variant;
    let setting = |tier, offset: usize, options: &[(&str, &str)]| {
        let start = Options::default()
            .tier(tier)
            .splitting(Splitting::ALL[(variant + offset) % Splitting::ALL.len()]);
        options.iter().fold(start, |all, (name, value)| all.option(name, value).unwrap())
    };
    let inlining =
        [("FunctionInlining", "true"), ("FunctionInlining", "false"), ("InliningBudget", "60")];
    // Code that is compiled later has seen more types and branches.
    let threshold = ["1000", "12", "30", "100"][variant % 4];
    let thresholds = [
        ("CompilationThreshold", threshold),
        ("OSRCompilationThreshold", threshold),
        ("InvalidationReprofileCount", "5"),
    ];
    vec![
        setting(Tier::Interpreter, 0, &[]),
        Options::default().tier(Tier::Eager),
        setting(Tier::Eager, 1, &[inlining[variant % 3]]).gc_stress(script.stress),
        setting(Tier::Tiered, 2, &thresholds).preset(Preset::ALL[variant / 60 % Preset::ALL.len()]),
    ]
}

/// The statistics of each setting's engine.
///
/// # Errors
/// The first difference.
pub(crate) fn compare(
    script: &Script,
    dialect: Dialect,
    settings: &[Options],
) -> Result<Vec<Stats>, String> {
    let subject = match dialect {
        Dialect::Sl => {
            sl::parse(&Source::new("generated.sl", render::program(script))).map(Subject::Sl)
        }
        Dialect::Nodes => Trees::of(script).map(Subject::Nodes),
    };
    let subject = subject.map_err(|error| error.report())?;
    let expected: Vec<_> =
        oracle::run(script).into_iter().map(|it| subject.comparable(it)).collect();
    let mut details = Vec::new();
    let check = |options: &Options| {
        let mut engine = Engine::new(options);
        let output = Output::of(&mut engine);
        let object =
            if expected.is_empty() { Ok(Handle::NULL) } else { subject.set_up(&mut engine) };
        let object = object.map_err(|error| error.report())?;
        for (index, expected) in expected.iter().enumerate() {
            let outcome = subject.step(&mut engine, index, &script.steps[index], &object);
            let record = Record { output: output.take(), result: describe(&mut engine, &outcome) };
            let detail =
                record.output.clone() + &outcome.err().map(|it| it.report()).unwrap_or_default();
            if details.len() == index {
                details.push(detail.clone());
            }
            meddling::check_invariants(&mut engine.targets());
            let actual = subject.comparable(record);
            difference(&transcript(expected), &transcript(&actual))
                .or_else(|| difference(&details[index], &detail))
                .map_or(Ok(()), |it| Err(format!("step {index}, {it}\nwith {options:?}")))?;
        }
        Ok(engine.stats())
    };
    settings.iter().map(check).collect()
}

fn describe(engine: &mut Engine, outcome: &Result<Handle, Error>) -> Result<String, String> {
    let mut text =
        |handle| engine.scope(|cx| text(cx, cx.value(handle).expect("it is this engine's")));
    match outcome {
        Ok(result) => Ok(text(result)),
        Err(error) => Err(error.thrown().map_or_else(|| error.message().to_owned(), text)),
    }
}

fn transcript(record: &Record) -> String {
    format!("{}{:?}", record.output, record.result)
}

fn difference(expected: &str, actual: &str) -> Option<String> {
    let (mut expected, mut actual) = (expected.lines(), actual.lines());
    let pairs = std::iter::repeat_with(|| (expected.next(), actual.next()));
    let (line, (expected, actual)) = (1..).zip(pairs).find(|(_, (a, b))| a != b || a.is_none())?;
    (expected != actual).then(|| format!("line {line}: expected {expected:?}, got {actual:?}"))
}

fn call(engine: &mut Engine, name: &str, arguments: &[Handle]) -> Result<Handle, Error> {
    let function = engine.global(name).expect("the script defines it");
    engine.call(&function, arguments)
}

impl Subject {
    fn set_up(&self, engine: &mut Engine) -> Result<Handle, Error> {
        match self {
            Self::Sl(program) => {
                engine.load(program).and_then(|_| call(engine, "define", &[])).map(drop)
            }
            Self::Nodes(trees) => trees.load(engine),
        }?;
        call(engine, "setup", &[])
    }

    fn step(
        &self,
        engine: &mut Engine,
        index: usize,
        step: &Step,
        object: &Handle,
    ) -> Result<Handle, Error> {
        match (self, step) {
            (_, Step::Collect) => {
                engine.collect_garbage();
                Ok(Handle::NULL)
            }
            (_, Step::Meddle(prefix, how)) => {
                let mut targets = engine.targets();
                for target in meddling::all_targets(&mut targets) {
                    if targets.target(&target)?.root().name().starts_with(prefix) {
                        how.apply(&mut targets, &target);
                    }
                }
                Ok(Handle::NULL)
            }
            (Self::Sl(_), _) => call(engine, &format!("step{index}"), std::slice::from_ref(object)),
            (Self::Nodes(_), Step::Call(name, time)) => {
                call(engine, name, &[Handle::from(*time), object.clone()])
            }
            (Self::Nodes(trees), Step::Revise(revision)) => {
                engine.load(&trees.revisions[*revision])
            }
        }
    }

    /// Leaves out what the oracle does not know of SL: its helpers' frames and its messages.
    fn comparable(&self, record: Record) -> Record {
        let Self::Sl(_) = self else { return record };
        let lines = record.output.split_inclusive('\n').filter(|line| !line.starts_with("Frame:"));
        Record { output: lines.collect(), result: record.result.map_err(|_| String::new()) }
    }
}
