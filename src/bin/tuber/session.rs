//! An engine that is set up as the flags say, and one run in it.

use std::io::{self, BufReader, BufWriter, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use tuber::{Engine, Error, Program, Source, sl, tools};

use crate::failure::Failure;
use crate::input::read_source;
use crate::limits::Limits;
use crate::output::{OutputFile, create_perf_map};
use crate::stats;
use crate::trace::Trace;
use crate::tuning::Tuning;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program, or `-` for standard input
    pub(crate) file: PathBuf,

    #[command(flatten)]
    tuning: Tuning,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    trace: Trace,

    /// Define the builtins that test the runtime, such as `isOptimized` and `isInlined`
    #[arg(long)]
    runtime_builtins: bool,

    /// Write counts of what the runtime did to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    pub(crate) stats: Option<PathBuf>,

    /// Write /tmp/perf-PID.map, so that Linux `perf` names compiled functions
    #[arg(long)]
    perf_map: bool,
}

/// An engine that is set up as the flags say, with nothing of the program in it yet.
pub(crate) struct Run<'a> {
    /// The system frees the heap faster than dropping it does.
    pub(crate) engine: ManuallyDrop<Engine>,
    pub(crate) source: Source,
    limits: &'a Limits,
    stats_file: Option<OutputFile<'a>>,
}

impl<'a> Run<'a> {
    pub(crate) fn prepare(arguments: &'a Arguments) -> Result<Self, Failure> {
        let source = read_source(&arguments.file)?;
        let mut engine = Engine::new(&arguments.limits.apply(arguments.tuning.options()?));
        let stats_file =
            arguments.stats.as_deref().map(|path| OutputFile::open(path, &arguments.file));
        let stats_file = stats_file.transpose()?;
        arguments.trace.start(&mut engine)?;
        if arguments.perf_map {
            tools::write_perf_map(&mut engine, create_perf_map()?);
        }
        if arguments.runtime_builtins {
            engine.load(sl::runtime_builtins::program())?;
        }
        engine.grant_clock();
        engine.grant_input(BufReader::new(io::stdin()));
        Ok(Self {
            engine: ManuallyDrop::new(engine),
            source,
            limits: &arguments.limits,
            stats_file,
        })
    }

    pub(crate) fn print_to_stdout(&mut self) {
        if io::stdout().is_terminal() {
            self.engine.grant_output(io::stdout());
        } else {
            self.engine.grant_output(BufWriter::new(io::stdout()));
        }
    }

    /// The time of `parse` counts towards the limit.
    pub(crate) fn execute(
        &mut self,
        parse: impl FnOnce(&Source) -> Result<Program, Error>,
    ) -> Result<(), Failure> {
        let engine = &mut *self.engine;
        let _watchdog = self.limits.start(engine);
        let outcome = parse(&self.source).and_then(|program| sl::run(engine, &program));
        let flushed = engine.flush_output();
        Trace::finish(engine);
        let stats_file = self.stats_file.take();
        let written =
            stats_file.map_or(Ok(()), |file| file.write(&stats::as_json(&engine.stats())));
        match outcome {
            // Lost output matters more than the status that the program chose.
            Err(exit) if matches!(exit.kind(), tuber::ErrorKind::Exit(_)) => {
                flushed?;
                written.and(Err(exit.into()))
            }
            _ => outcome.and(flushed).map_err(Failure::from).and(written),
        }
    }
}
