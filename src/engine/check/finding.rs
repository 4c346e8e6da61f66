//! One mistake that a check has found.

use std::fmt;

use crate::diagnostics::{Error, Location};

/// A mistake in a program. It displays as its place and its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    kind: FindingKind,
    location: Option<Location>,
    message: String,
    near_name: Option<String>,
}

/// The sort of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Neither the program, its language nor the host defines a global that is read.
    UndefinedGlobal,
    /// A type of the host's, or a module of the language's, lacks a member that is used.
    MissingMember,
    /// A host function or method is called with too few or too many arguments.
    ArgumentCount,
    /// The program lacks a function that the host will call.
    MissingEntry,
    /// The program could not be checked.
    Unchecked,
}

impl Finding {
    pub(super) fn new(
        kind: FindingKind,
        location: Option<Location>,
        what: &str,
        near_name: Option<&str>,
    ) -> Self {
        let hint = near_name.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        Self {
            kind,
            location,
            message: format!("{what}{hint}"),
            near_name: near_name.map(str::to_owned),
        }
    }

    /// Its sort, to match on.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// Where it is. Something that is missing has no place.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// What is wrong, in words for the program's author.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name that was probably meant. The message has it too.
    pub fn near_name(&self) -> Option<&str> {
        self.near_name.as_deref()
    }

    /// The same as an error, whose [report](Error::report) shows the source line.
    pub fn to_error(&self) -> Error {
        self.location.iter().cloned().fold(Error::guest(&self.message), Error::at)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.location {
            write!(f, "{}:{}:{}: ", place.source().name(), place.line(), place.column())?;
        }
        f.write_str(&self.message)
    }
}
