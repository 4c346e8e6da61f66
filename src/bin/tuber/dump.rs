//! `tuber dump`.

use std::io::{self, Write};

use tuber::Error;
use tuber::tools::{Recorder, Stage};

use crate::guest::{self, Guest};
use crate::shared::failure::Failure;
use crate::shared::readiness::Stream;
use crate::watch::watch;

#[derive(clap::Args)]
pub(crate) struct DumpArguments {
    /// What to print
    #[arg(long)]
    stage: StageName,

    #[command(flatten)]
    run: guest::Arguments,

    /// Print only this function and its clones, or one clone, such as `fold <split-2>`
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
    /// The machine code, with the source's lines
    Asm,
}

pub(crate) fn dump(arguments: &DumpArguments) -> Result<(), Failure> {
    let mut guest = Guest::prepare(&arguments.run)?;
    guest.check_syntax()?;
    // Otherwise a short program would end before its code has come.
    guest.run.engine.targets().set_option("BackgroundCompilation", "false")?;
    let stage = match arguments.stage {
        StageName::Tree => Stage::Tree,
        StageName::Bytecode => Stage::Bytecode,
        StageName::Ir => Stage::Ir,
        StageName::Asm => Stage::Asm,
    };
    guest.run.print_to(Stream::Error);
    watch(guest, Recorder::start_without_samples, |inspection| {
        let listing = inspection.listing(stage, arguments.function.as_deref());
        let listing = listing.map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(io::stdout().write_all(listing.as_bytes()).map_err(Error::from)?)
    })
}
