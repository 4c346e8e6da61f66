//! `tuber repl`.

use std::io::{self, BufReader, IsTerminal, Write};
use std::path::PathBuf;

use tuber::tools::Prompt;
use tuber::{Engine, Error, sl};

use crate::shared::failure::Failure;
use crate::shared::signal::stop_guest_on_ctrl_c;
use crate::shared::trace::Trace;
use crate::shared::tuning::Tuning;

const GREETING: &str = concat!(
    "tuber ",
    env!("CARGO_PKG_VERSION"),
    ". Type SimpleLanguage; Ctrl-C stops it, and Ctrl-D leaves."
);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Keep the history here [default: ~/.tuber_history at a terminal]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,

    #[command(flatten)]
    tuning: Tuning,

    #[command(flatten)]
    trace: Trace,
}

pub(crate) fn repl(arguments: &Arguments) -> Result<(), Failure> {
    let mut engine = Engine::new(&arguments.tuning.options()?);
    arguments.trace.start(&mut engine)?;
    engine.grant_clock();
    engine.grant_output(io::stdout());
    // `readln` must not read ahead, since the next line is the prompt's.
    engine.grant_input(BufReader::with_capacity(1, io::stdin()));
    stop_guest_on_ctrl_c(&engine)?;

    let mut history = arguments.history.clone();
    if io::stdin().is_terminal() {
        writeln!(io::stdout(), "{GREETING}").map_err(Error::from)?;
        history = history.or_else(|| Some(std::env::home_dir()?.join(".tuber_history")));
    }
    let prompt = Prompt::new(sl::prompt::is_incomplete, sl::prompt::evaluate);
    let outcome = history.into_iter().fold(prompt, Prompt::history).run(&mut engine);
    Trace::finish(&mut engine);
    Ok(outcome?)
}
