//! `tuber inspect` and `tuber dump`, which watch a run and show it as a page or as text.

use std::io::{self, Write};
use std::path::PathBuf;

use tuber::tools::{Inspection, Recorder, Stage};
use tuber::{Error, Program, sl};

use crate::failure::Failure;
use crate::output::OutputFile;
use crate::run::{self, Run};
use crate::signal::stop_guest_then_process_on_ctrl_c;

#[derive(clap::Args)]
pub(crate) struct PageArguments {
    /// Where to write the page
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    #[command(flatten)]
    run: run::Arguments,
}

#[derive(clap::Args)]
pub(crate) struct DumpArguments {
    /// What to print
    #[arg(long)]
    stage: StageName,

    #[command(flatten)]
    run: run::Arguments,

    /// Print only this function and its clones
    function: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StageName {
    /// The nodes, with the cost and the specializations of each operation
    Tree,
    /// What the interpreter runs, and what it has learned there
    Bytecode,
    /// The compiler's graph, after optimization
    Ir,
    /// The machine code
    Asm,
}

pub(crate) fn inspect(arguments: &PageArguments) -> Result<(), Failure> {
    let mut run = Run::prepare(&arguments.run)?;
    let program = sl::parse(&run.source)?;
    let page = OutputFile::create(&arguments.output, &arguments.run.file)?;
    let title = run.source.name().to_owned();
    run.print_to_stdout();
    watch(run, program, |inspection| {
        page.write(&inspection.to_html(&title))?;
        _ = writeln!(io::stderr(), "Wrote {}", arguments.output.display());
        Ok(())
    })
}

pub(crate) fn dump(arguments: &DumpArguments) -> Result<(), Failure> {
    let mut run = Run::prepare(&arguments.run)?;
    let program = sl::parse(&run.source)?;
    let stage = match arguments.stage {
        StageName::Tree => Stage::Tree,
        StageName::Bytecode => Stage::Bytecode,
        StageName::Ir => Stage::Ir,
        StageName::Asm => Stage::Asm,
    };
    run.engine.grant_output(io::LineWriter::new(io::stderr()));
    watch(run, program, |inspection| {
        let listing = inspection.listing(stage, arguments.function.as_deref());
        let listing = listing.map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(io::stdout().write_all(listing.as_bytes()).map_err(Error::from)?)
    })
}

/// A program that fails or is stopped is shown too, since that may be why somebody looks.
fn watch(
    mut run: Run<'_>,
    program: Program,
    show: impl FnOnce(&Inspection) -> Result<(), Failure>,
) -> Result<(), Failure> {
    stop_guest_then_process_on_ctrl_c(&run.engine)?;
    let recorder = Recorder::start(&mut run.engine);
    let outcome = run.execute(|_| Ok(program));
    let shown = show(&recorder.finish(&mut run.engine)?);
    if shown.is_err() {
        _ = outcome.map_err(Failure::report);
        return shown;
    }
    outcome
}
