//! The use of a variable that has no value.

use crate::diagnostics::{Error, Location};

/// A use of a variable that has no value, for the language to word as an error.
#[derive(Debug)]
pub struct Unassigned<'a> {
    pub(crate) name: &'a str,
    pub(crate) location: Location,
}

impl Unassigned<'_> {
    /// The variable's name.
    pub fn name(&self) -> &str {
        self.name
    }

    /// Where it was used.
    pub fn location(&self) -> &Location {
        &self.location
    }

    pub(super) fn default_error(&self) -> Error {
        Error::guest(format!("Variable {} has no value at {}", self.name, self.location))
    }
}
