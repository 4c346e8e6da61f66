//! The reasons for not compiling.

use std::fmt;

/// Why a function or a loop stays in the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// It has too many instructions.
    TooLong,
    /// Its loops nest too deeply, or it passes or keeps too many values at once.
    TooComplex,
    /// The system refuses executable memory.
    NoCodeMemory,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLong => "it is too long",
            Self::TooComplex => "its loops nest too deeply, or it has too many values at once",
            Self::NoCodeMemory => "the system refuses executable memory",
        })
    }
}
