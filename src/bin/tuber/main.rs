//! The `tuber` command.

mod check;
mod dump;
mod guest;
mod inspect;
mod repl;
mod run;
#[path = "../shared/mod.rs"]
mod shared;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Runs Lua and SimpleLanguage programs, and compiles what is hot to machine code.
#[derive(Parser)]
#[command(name = "tuber", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a command does not pay at its start for the flags of the others.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Runs a Lua script, or the `main` function of a SimpleLanguage program
    Run(guest::Arguments),
    /// Runs a program, and writes a page that shows what the runtime did with it
    Inspect(inspect::PageArguments),
    /// Runs a program, and prints its functions' trees, bytecode, graphs or machine code
    Dump(dump::DumpArguments),
    /// Reports syntax errors and calls of undefined functions, without running anything
    Check(check::Arguments),
    /// Evaluates what is typed at a prompt
    Repl(repl::Arguments),
}

fn main() -> ExitCode {
    shared::memory::prefer_huge_pages();
    let outcome = match CommandLine::parse().command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Inspect(arguments) => inspect::inspect(&arguments),
        Command::Dump(arguments) => dump::dump(&arguments),
        Command::Check(arguments) => return check::check(&arguments),
        Command::Repl(arguments) => repl::repl(&arguments),
    };
    outcome.map_or_else(shared::failure::Failure::report, |()| ExitCode::SUCCESS)
}
