//! What the compiler knows of the engine, copied so that it never reads the heap or a target.

use crate::arena::define_id;
use crate::calls::Speculation;
use crate::heap::{CodeRef, Kinds, MAX_SHORT_KEY_BYTES, Word};
use crate::nodes::Root;

define_id!(
    /// A cell that the code holds as a constant. Its address is filled in when the code is installed.
    CellId, "cell"
);

/// The text of a longer string is not copied for the compiler.
pub(in crate::jit) const MAX_KNOWN_TEXT_BYTES: usize = 256;

/// A tagged constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::jit) enum Literal {
    /// Never a pointer.
    Immediate(Word),
    Cell(CellId),
}

/// What cannot change about a constant cell, or can only under an assumption.
pub(in crate::jit) struct CellFacts {
    pub(in crate::jit) kinds: Kinds,
    pub(in crate::jit) contents: Contents,
}

pub(in crate::jit) enum Contents {
    /// `text` is known for a short string that is no rope.
    String {
        length: usize,
        text: Option<Box<str>>,
    },
    Float(f64),
    WideInt(i64),
    EmptyTuple,
    /// Its code, as long as that target's binding holds, and its captured variables.
    Function(CodeRef, Box<[CellId]>),
    /// How many inline properties it has room for.
    Object(u8),
    Other,
}

impl CellFacts {
    pub(in crate::jit) fn text(&self) -> Option<&str> {
        if let Contents::String { text, .. } = &self.contents { text.as_deref() } else { None }
    }

    /// The same if it is too short for a rope to have it.
    pub(in crate::jit) fn short_text(&self) -> Option<&str> {
        self.text().filter(|text| text.len() <= MAX_SHORT_KEY_BYTES)
    }

    pub(in crate::jit) fn string_length(&self) -> Option<usize> {
        if let Contents::String { length, .. } = self.contents { Some(length) } else { None }
    }
}

pub(in crate::jit) struct TargetFacts {
    pub(in crate::jit) parameters: u32,
    /// For its name.
    pub(in crate::jit) root: Root,
}

/// The address of a global's value, which only machine code follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::jit) struct GlobalRef(pub(in crate::jit) usize);

/// Prints no address, so that dumps are stable.
impl std::fmt::Debug for GlobalRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("_")
    }
}

/// The speculations that have failed in earlier code of the target.
pub(in crate::jit) struct LostBets(pub(in crate::jit) Vec<Speculation>);

impl LostBets {
    pub(in crate::jit) fn allows(&self, bet: Speculation) -> bool {
        !self.0.contains(&bet)
    }
}
