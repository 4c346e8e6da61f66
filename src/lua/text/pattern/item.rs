//! What a compiled pattern is made of.

use super::set::{ByteSet, Run};

/// The most bytes in one `Literal`. A longer text takes several.
pub(super) const LITERAL_CAPACITY: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    Literal(Literal),
    One(ByteSet),
    /// `?`
    Optional(ByteSet),
    /// A repetition as it was written. Compiling turns each into one of the next three.
    Repeat(ByteSet, Repetition),
    /// Takes the whole run, because giving bytes back could not help what follows.
    Possessive {
        run: Run,
        minimum: u8,
    },
    /// Takes the whole run, then retreats to each byte with which the rest of the pattern can start.
    Greedy {
        run: Run,
        minimum: u8,
        follow: ByteSet,
    },
    /// Advances through `set`. It need not stop within `skip`, where the rest cannot start.
    Lazy {
        set: ByteSet,
        skip: Run,
    },
    Open(u8),
    Close(u8),
    /// `()`
    Position(u8),
    /// `%1`, though counted from zero.
    BackReference(u8),
    /// `%b`
    Balanced {
        open: u8,
        close: u8,
    },
    /// `%f`
    Frontier(ByteSet),
    /// `$`
    End,
    /// Lua reports a malformed pattern only if matching gets as far as the mistake.
    Fault(Fault),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Repetition {
    /// `*` or `+`
    Longest { minimum: u8 },
    /// `-`
    Shortest,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Literal {
    bytes: [u8; LITERAL_CAPACITY],
    length: u8,
}

impl Literal {
    pub(super) fn new(byte: u8) -> Self {
        Self { bytes: [byte; LITERAL_CAPACITY], length: 1 }
    }

    /// Says whether there was room.
    pub(super) fn push(&mut self, byte: u8) -> bool {
        let Some(slot) = self.bytes.get_mut(usize::from(self.length)) else { return false };
        *slot = byte;
        self.length += 1;
        true
    }

    /// Never empty.
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    EndsWithEscape,
    UnclosedSet,
    BalanceArguments,
    FrontierSet,
    /// With the digit as written.
    CaptureIndex(u8),
    UnopenedCapture,
    UnfinishedCapture,
    TooManyCaptures,
    TooComplex,
}

impl Fault {
    #[cold]
    pub(super) fn message(self) -> String {
        match self {
            Self::EndsWithEscape => "malformed pattern (ends with '%')",
            Self::UnclosedSet => "malformed pattern (missing ']')",
            Self::BalanceArguments => "malformed pattern (missing arguments to '%b')",
            Self::FrontierSet => "missing '[' after '%f' in pattern",
            Self::CaptureIndex(digit) => return format!("invalid capture index %{digit}"),
            Self::UnopenedCapture => "invalid pattern capture",
            Self::UnfinishedCapture => "unfinished capture",
            Self::TooManyCaptures => "too many captures",
            Self::TooComplex => "pattern too complex",
        }
        .into()
    }
}
