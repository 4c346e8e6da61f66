//! Errors, laid out as the book does.

use std::fmt;

use tuber::{Error, ErrorKind, Limit, Location, Span};

/// The name of the root that holds a file's top-level code. No function can have it.
pub(crate) const SCRIPT: &str = "<script>";
/// How many calls a stack trace shows.
const MAX_TRACE: usize = 32;

/// Why a source is no program. It displays as a line for each error, exactly as the book has them.
/// The alternate form, `{:#}`, adds a line under an error that the book does not place.
#[derive(Debug, Default)]
pub struct CompileErrors(Vec<Line>);

#[derive(Debug)]
enum Line {
    Error(String),
    Note(String),
}

impl CompileErrors {
    /// Adds an error about a token, or about the end if the location is empty.
    pub(crate) fn at_token(&mut self, location: &Location, message: &str) {
        let (span, line) = (location.span(), last_line(location));
        self.0.push(Line::Error(match &location.source().text()[span.start()..span.end()] {
            "" => format!("[line {line}] Error at end: {message}"),
            token => format!("[line {line}] Error at '{token}': {message}"),
        }));
    }

    pub(crate) fn on_line(&mut self, location: &Location, message: &str) {
        self.0.push(Line::Error(format!("[line {}] Error: {message}", last_line(location))));
    }

    /// Adds an error about a character that starts no token. Its code tells it from those that look alike.
    pub(crate) fn on_character(&mut self, location: &Location, character: char, column: usize) {
        self.on_line(location, "Unexpected character.");
        let code = u32::from(character);
        self.0.push(Line::Note(format!("  {character:?} (U+{code:04X}) at column {column}")));
    }

    pub(crate) fn add(&mut self, error: &Error) {
        match error.location() {
            Some(location) => self.on_line(location, error.message()),
            None => self.0.push(Line::Error(format!("Error: {error}"))),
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
        let shown = self.0.iter().filter_map(|line| match line {
            Line::Error(text) => Some(&**text),
            Line::Note(text) => f.alternate().then_some(&**text),
        });
        f.write_str(&shown.collect::<Vec<_>>().join("\n"))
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
