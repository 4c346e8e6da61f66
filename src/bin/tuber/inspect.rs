//! `tuber inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use tuber::tools::Recorder;

use crate::guest::{self, Guest};
use crate::shared::failure::Failure;
use crate::shared::output::OutputFile;
use crate::shared::readiness::Stream;
use crate::watch::watch;

#[derive(clap::Args)]
pub(crate) struct PageArguments {
    /// Where to write the page
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    #[command(flatten)]
    run: guest::Arguments,
}

pub(crate) fn inspect(arguments: &PageArguments) -> Result<(), Failure> {
    let mut guest = Guest::prepare(&arguments.run)?;
    let page = OutputFile::open(&arguments.output, &arguments.run.file)?;
    if let Some(stats) = &guest.run.stats_file {
        page.refuse_if_same(stats, "the file of --stats")?;
    }
    let title = guest.title.clone();
    guest.run.print_to(Stream::Output);
    watch(guest, Recorder::start, |inspection| {
        page.write(&inspection.to_html(&title))?;
        _ = writeln!(io::stderr(), "Wrote {}", arguments.output.display());
        Ok(())
    })
}
