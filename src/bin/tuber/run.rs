//! `tuber run`.

use std::io::{self, BufReader, BufWriter, IsTerminal};
use std::path::PathBuf;

use tuber::{Engine, sl};

use crate::failure::Failure;
use crate::input::read_source;
use crate::limits::Limits;
use crate::stats::StatsFile;
use crate::trace::Trace;
use crate::tuning::Tuning;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,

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
    stats: Option<PathBuf>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let source = read_source(&arguments.file)?;
    let stats_file =
        arguments.stats.as_deref().map(|path| StatsFile::create(path, &arguments.file));
    let stats_file = stats_file.transpose()?;
    let mut engine = Engine::new(&arguments.limits.apply(arguments.tuning.options()?));
    arguments.trace.start(&mut engine)?;
    if arguments.runtime_builtins {
        engine.load(sl::runtime_builtins::program())?;
    }
    engine.grant_clock();
    engine.grant_input(BufReader::new(io::stdin()));
    if io::stdout().is_terminal() {
        engine.grant_output(io::stdout());
    } else {
        engine.grant_output(BufWriter::new(io::stdout()));
    }
    arguments.limits.start(&mut engine);
    let outcome = sl::parse(&source).and_then(|program| sl::run(&mut engine, &program));
    let flushed = engine.flush_output();
    Trace::finish(&mut engine);
    let written = stats_file.map_or(Ok(()), |file| file.write(&engine.stats()));
    // The system frees the heap faster than dropping it does.
    std::mem::forget(engine);
    match outcome {
        // Lost output matters more than the status that the program chose.
        Err(exit) if matches!(exit.kind(), tuber::ErrorKind::Exit(_)) => {
            flushed?;
            written.and(Err(exit.into()))
        }
        _ => outcome.and(flushed).map_err(Failure::from).and(written),
    }
}
