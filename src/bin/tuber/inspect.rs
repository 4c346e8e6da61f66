//! `tuber inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::failure::Failure;
use crate::output::OutputFile;
use crate::readiness::Stream;
use crate::session::{self, Run};
use crate::watch::watch;

#[derive(clap::Args)]
pub(crate) struct PageArguments {
    /// Where to write the page
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    #[command(flatten)]
    run: session::Arguments,
}

pub(crate) fn inspect(arguments: &PageArguments) -> Result<(), Failure> {
    let mut run = Run::prepare(&arguments.run)?;
    let program = run.parse()?;
    let page = OutputFile::open(&arguments.output, &arguments.run.file)?;
    if let Some(stats) = &run.stats_file {
        page.refuse_if_same(stats, "the file of --stats")?;
    }
    let title = run.source.name().to_owned();
    run.print_to(Stream::Output);
    watch(run, &program, |inspection| {
        page.write(&inspection.to_html(&title))?;
        _ = writeln!(io::stderr(), "Wrote {}", arguments.output.display());
        Ok(())
    })
}
