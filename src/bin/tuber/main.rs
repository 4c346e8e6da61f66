//! The `tuber` command.

mod failure;
mod input;
mod limits;
mod run;
mod stats;
mod trace;
mod tuning;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Runs SimpleLanguage programs, and compiles what is hot to machine code.
#[derive(Parser)]
#[command(name = "tuber", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Runs a program's `main` function
    Run(run::Arguments),
}

fn main() -> ExitCode {
    let outcome = match CommandLine::parse().command {
        Command::Run(arguments) => run::run(&arguments),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
