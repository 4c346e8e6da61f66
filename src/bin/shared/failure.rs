//! How a command ends when it does not succeed.

use std::io::{self, Write};
use std::process::ExitCode;

use tuber::{Error, ErrorKind, Limit};

pub(crate) enum Failure {
    /// The program did not parse, failed or exited.
    Guest(Error),
    /// The command was used wrongly, or a file could not be read or written.
    Usage(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Guest(error)
    }
}

impl Failure {
    /// Tells the user, and gives the status.
    pub(crate) fn report(self) -> ExitCode {
        let (text, status) = match self {
            Self::Usage(message) => (format!("{message}\n"), 2),
            Self::Guest(error) => match error.kind() {
                // A status is one byte, as the shell's `exit` has it, but no failure becomes a success.
                ErrorKind::Exit(status) if status != 0 && status as u8 == 0 => {
                    return ExitCode::from(u8::MAX);
                }
                ErrorKind::Exit(status) => return ExitCode::from(status as u8),
                ErrorKind::Io(io::ErrorKind::BrokenPipe) => return ExitCode::SUCCESS,
                ErrorKind::Limit(Limit::Time) => {
                    (error.report() + "\n--timeout sets this limit.\n", 1)
                }
                ErrorKind::Limit(Limit::Heap) => {
                    (error.report() + "\n--max-heap sets this limit.\n", 1)
                }
                _ => (error.report(), 1),
            },
        };
        // If standard error is closed too, the status is all that is left to give.
        _ = io::stderr().write_all(text.as_bytes());
        ExitCode::from(status)
    }
}
