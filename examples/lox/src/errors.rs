//! Errors, laid out as the book does.

use std::fmt;

use tuber::{Error, ErrorKind, Limit, Location, Span};

/// The name of the root that holds a file's top-level code. No function can have it.
pub(crate) const SCRIPT: &str = "<script>";
/// How many calls a stack trace shows.
const MAX_TRACE: usize = 32;

/// Why a source is no program. It displays as a line for each error.
#[derive(Debug, Default)]
pub struct CompileErrors(Vec<String>);

impl CompileErrors {
    /// Adds an error about a token, or about the end if the location is empty.
    pub(crate) fn at_token(&mut self, location: &Location, message: &str) {
        let (span, line) = (location.span(), last_line(location));
        self.0.push(match &location.source().text()[span.start()..span.end()] {
            "" => format!("[line {line}] Error at end: {message}"),
            token => format!("[line {line}] Error at '{token}': {message}"),
        });
    }

    pub(crate) fn on_line(&mut self, location: &Location, message: &str) {
        self.0.push(format!("[line {}] Error: {message}", last_line(location)));
    }

    pub(crate) fn add(&mut self, error: &Error) {
        match error.location() {
            Some(location) => self.on_line(location, error.message()),
            None => self.0.push(format!("Error: {error}")),
        }
    }

    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.0.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl From<Error> for CompileErrors {
    fn from(error: Error) -> Self {
        let mut errors = Self::default();
        errors.add(&error);
        errors
    }
}

impl fmt::Display for CompileErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for CompileErrors {}

/// The message of an error that ended a run, and a line for each call that was under way.
pub fn runtime_report(error: &Error) -> String {
    let message = match error.kind() {
        ErrorKind::Limit(Limit::CallDepth) => "Stack overflow.",
        _ => error.message(),
    };
    // The error knows best where the innermost call is. Code with no span forwards a bound method.
    let mut own_location = error.location();
    let mut calls = (error.stack().iter())
        .flat_map(|entry| std::iter::repeat_n(entry, entry.count()))
        .map(|entry| (entry.function(), own_location.take().unwrap_or(entry.location())))
        .filter(|(_, location)| location.span() != Span::default());
    let mut lines = vec![message.to_owned()];
    lines.extend(calls.by_ref().take(MAX_TRACE).map(|(function, location)| match function {
        SCRIPT => format!("[line {}] in script", last_line(location)),
        _ => format!("[line {}] in {function}()", last_line(location)),
    }));
    lines.extend(Some(calls.count()).filter(|&more| more > 0).map(|n| format!("... and {n} more")));
    lines.join("\n")
}

/// The book places a token, or a call, on the line where it ends.
fn last_line(location: &Location) -> usize {
    let end = location.span().end();
    location.source().location(Span::new(end, end)).line()
}
