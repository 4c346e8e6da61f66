//! The error that serde sees.

use std::fmt::Display;

use serde::{de, ser};

use crate::diagnostics::Error;

/// Keeps serde's traits off the public error type.
#[derive(Debug)]
pub(super) struct Failure(pub(super) Error);

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Self(Error::conversion(message.to_string()))
    }
}

impl de::Error for Failure {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        ser::Error::custom(message)
    }
}
