//! The `lox` command.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use tuber::{Engine, ErrorKind, Options, Source, Tier};

/// Runs a Lox program, and compiles what is hot to machine code.
#[derive(Parser)]
#[command(name = "lox", version)]
struct Arguments {
    /// The program
    file: PathBuf,

    /// When to compile: tiered, interpreter or eager
    #[arg(long, default_value_t)]
    tier: Tier,

    /// Collect garbage after every N allocations, for testing
    #[arg(long, value_name = "N")]
    gc_stress: Option<u32>,

    /// Write counts of what the runtime did to standard error
    #[arg(long)]
    stats: bool,
}

/// The exit statuses of `sysexits.h`, as the book uses them.
#[derive(Clone, Copy)]
enum Status {
    Usage = 64,
    CompileError = 65,
    RuntimeError = 70,
    IoError = 74,
}

fn main() -> ExitCode {
    let outcome = match Arguments::try_parse() {
        Ok(arguments) => run(&arguments),
        Err(error) if error.use_stderr() => Err((Status::Usage, error.to_string())),
        Err(help) => help.exit(),
    };
    let Err((status, message)) = outcome else { return ExitCode::SUCCESS };
    _ = writeln!(io::stderr(), "{}", message.trim_end());
    ExitCode::from(status as u8)
}

fn run(arguments: &Arguments) -> Result<(), (Status, String)> {
    let name = arguments.file.display().to_string();
    let bytes = read(&arguments.file)
        .map_err(|error| (Status::IoError, format!("Could not read {name}: {error}")))?;
    let program = Source::decode(name, &bytes)
        .map_err(lox::CompileErrors::from)
        .and_then(|source| lox::parse(&source))
        .map_err(|errors| {
            // Programs that read the errors, such as the book's test runner, allow no other lines.
            let text =
                if io::stderr().is_terminal() { format!("{errors:#}") } else { errors.to_string() };
            (Status::CompileError, text)
        })?;

    let options = Options::default().tier(arguments.tier);
    let mut engine = Engine::new(&options.gc_stress(arguments.gc_stress.unwrap_or(0)));
    engine.grant_clock();
    if io::stdout().is_terminal() {
        engine.grant_output(io::stdout());
    } else {
        engine.grant_output(BufWriter::new(io::stdout()));
    }
    let outcome = engine.load(&program).and(engine.flush_output());
    if arguments.stats {
        _ = writeln!(io::stderr(), "{:#?}", engine.stats());
    }
    // The system frees the heap faster than dropping it does.
    std::mem::forget(engine);
    outcome.map_err(|error| match error.kind() {
        ErrorKind::Io(_) => (Status::IoError, error.to_string()),
        _ => (Status::RuntimeError, lox::runtime_report(&error)),
    })
}

/// Reads no more than it takes to tell that a file is too large.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
