//! `tuber inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use tuber::sl;

use crate::failure::Failure;
use crate::output::{OutputFile, refuse_if_same};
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
    let program = sl::parse(&run.source)?;
    let page = OutputFile::open(&arguments.output, &arguments.run.file)?;
    if let Some(stats) = &arguments.run.stats {
        refuse_if_same(&arguments.output, stats, "the file of --stats")?;
    }
    let title = run.source.name().to_owned();
    run.print_to_stdout();
    watch(run, program, |inspection| {
        page.write(&inspection.to_html(&title))?;
        _ = writeln!(io::stderr(), "Wrote {}", arguments.output.display());
        Ok(())
    })
}
