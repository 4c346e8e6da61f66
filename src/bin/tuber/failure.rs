//! How a command ends when it does not succeed.

use std::io::{self, Write};
use std::process::ExitCode;

use tuber::{Error, ErrorKind};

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
                // A status is one byte, as the shell's `exit` has it.
                ErrorKind::Exit(status) => return ExitCode::from(status as u8),
                ErrorKind::Io(io::ErrorKind::BrokenPipe) => return ExitCode::SUCCESS,
                _ => (error.report(), 1),
            },
        };
        // If standard error is closed too, the status is all that is left to give.
        _ = io::stderr().write_all(text.as_bytes());
        ExitCode::from(status)
    }
}
