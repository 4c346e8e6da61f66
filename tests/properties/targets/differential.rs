//! Runs a script in an engine, and compares it with the oracle and with the interpreter alone.

use tuber::{Engine, Error, Handle, Options, Source, Stats, sl};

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

/// The statistics of the engine that compiles.
///
/// # Errors
/// The first difference.
pub(crate) fn compare(script: &Script, dialect: Dialect) -> Result<Stats, String> {
    let subject = match dialect {
        Dialect::Sl => {
            sl::parse(&Source::new("generated.sl", render::program(script))).map(Subject::Sl)
        }
        Dialect::Nodes | Dialect::Extended => Trees::of(script).map(Subject::Nodes),
    };
    let subject = subject.map_err(|error| error.report())?;
    let expected = oracle::run(script);
    // Only the interpreter knows the reports of errors, the fuel, SL's frames and how deep a dive gets.
    let needs_interpreter = script.setting.max_depth.is_some()
        || script.setting.meters_fuel
        || script.is_observable && dialect == Dialect::Sl
        || expected.iter().any(|it| it.result.is_err());
    let expected: Vec<_> = expected.into_iter().map(|it| subject.comparable(it)).collect();
    let mut details = Vec::new();
    let mut check = |options: &Options| {
        let mut engine = Engine::new(&if script.setting.meters_fuel {
            options.clone().fuel(u64::MAX)
        } else {
            options.clone()
        });
        let output = Output::of(&mut engine);
        let object =
            if expected.is_empty() { Ok(Handle::NULL) } else { subject.set_up(&mut engine) };
        let object = object.map_err(|error| error.report())?;
        for (index, expected) in expected.iter().enumerate() {
            let outcome = subject.step(&mut engine, index, &script.steps[index], &object);
            let record = Record { output: output.take(), result: describe(&mut engine, &outcome) };
            let report = outcome.err().map(|it| it.report()).unwrap_or_default();
            let detail =
                format!("{}\n{report}\nfuel {:?}", transcript(&record), engine.fuel_used());
            if details.len() == index {
                details.push(detail.clone());
            }
            meddling::check_invariants(&mut engine.targets());
            let actual = subject.comparable(record);
            let is_known = !matches!(script.steps[index], Step::Dive(_));
            difference(&transcript(expected), &transcript(&actual))
                .filter(|_| is_known)
                .or_else(|| difference(&details[index], &detail))
                .map_or(Ok(()), |it| Err(format!("step {index}, {it}\nwith {options:?}")))?;
        }
        super::polls::check(&engine.stats()).map_err(|it| format!("{it}\nwith {options:?}"))?;
        Ok::<_, String>(engine.stats())
    };
    if needs_interpreter || script.setting.checks_interpreter {
        check(&script.setting.interpreting)?;
    }
    check(&script.setting.compiling)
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

pub(super) fn difference(expected: &str, actual: &str) -> Option<String> {
    if expected == actual {
        return None;
    }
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
            (Self::Nodes(_), Step::Dive(depth)) => {
                call(engine, "dive", &[Handle::from(*depth), object.clone()])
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
