//! An engine that is set up as the flags say, and one run in it.

use std::io::BufReader;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use tuber::{Engine, Error, tools};

use super::failure::Failure;
use super::limits::Limits;
use super::output::{OutputFile, create_perf_map};
use super::printed::{QuickOutput, printed};
use super::readiness::Stream;
use super::stats;
use super::stop::Stop;
use super::streams::{GuestInput, GuestOutput};
use super::trace::Trace;
use super::tuning::Tuning;

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    tuning: Tuning,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    trace: Trace,

    /// Let Lua programs use `debug.sethook` and `debug.getlocal`. They run several times slower
    #[cfg(feature = "lua")]
    #[arg(long)]
    pub(crate) debug: bool,

    /// Write counts of what the runtime did to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,

    /// Write /tmp/perf-PID.map, so that Linux `perf` names compiled functions
    #[arg(long)]
    perf_map: bool,
}

/// An engine that is set up as the flags say, with nothing of the program in it yet.
pub(crate) struct Run<'a> {
    /// The system frees the heap faster than dropping it does.
    pub(crate) engine: ManuallyDrop<Engine>,

    pub(crate) stop: Arc<Stop>,
    pub(crate) stats_file: Option<OutputFile<'a>>,
    limits: &'a Limits,
    watchdog: Option<Sender<()>>,
    is_traced: bool,
}

impl<'a> Run<'a> {
    /// `program` is the file that no output may replace.
    pub(crate) fn prepare(arguments: &'a Flags, program: &Path) -> Result<Self, Failure> {
        let mut engine = Engine::new(&arguments.limits.apply(arguments.tuning.options()?));
        let stats_file = arguments.stats.as_deref().map(|path| OutputFile::open(path, program));
        let stats_file = stats_file.transpose()?;
        arguments.trace.start(&mut engine)?;
        if arguments.perf_map {
            tools::write_perf_map(&mut engine, create_perf_map()?);
        }

        engine.grant_clock();
        let stop = Stop::new(&engine);
        engine.grant_input(BufReader::new(GuestInput(Arc::clone(&stop))));
        Ok(Self {
            engine: ManuallyDrop::new(engine),
            stop,
            stats_file,
            limits: &arguments.limits,
            watchdog: None,
            is_traced: arguments.trace.is_on(),
        })
    }

    pub(crate) fn print_to(&mut self, stream: Stream) {
        printed().direct_to(stream, self.is_traced);
        self.engine.grant_output(GuestOutput::new(&self.stop, stream));
    }

    /// For a run that does not handle Ctrl-C. If it has no time limit either, nothing can end a
    /// wait, so it need not ask the system whether it would wait.
    pub(crate) fn print_to_stdout_quickly(&mut self) {
        if self.limits.has_timeout() {
            self.print_to(Stream::Output);
        } else {
            printed().direct_to(Stream::Output, self.is_traced);
            self.engine.grant_output(QuickOutput::default());
        }
    }

    /// To be called before parsing, which counts towards the limit.
    pub(crate) fn start_time(&mut self) {
        self.watchdog = self.limits.start(&mut self.engine, &self.stop);
    }

    pub(crate) fn execute(
        &mut self,
        run: impl FnOnce(&mut Engine) -> Result<(), Error>,
    ) -> Result<(), Failure> {
        let engine = &mut *self.engine;
        self.stop.aim_at_next_call(engine);
        let outcome = run(engine).map_err(|error| self.stop.explain(error));
        self.watchdog = None;
        let flushed = engine.flush_output();
        Trace::finish(engine);
        let stats_file = self.stats_file.take();
        let written = stats_file.map_or(Ok(()), |file| file.write(&stats::as_json(engine)));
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
