//! An engine's global variables.

use std::cell::Cell;

use crate::calls::Assumption;
use crate::heap::Word;

#[repr(C)]
pub(crate) struct Global {
    /// The hole until it is assigned. Machine code reads and writes this.
    pub(crate) value: Cell<Word>,
    /// Whether the guest has changed its value. Until then compiled code takes it as a constant.
    pub(crate) varies: Cell<bool>,
    pub(crate) constancy: Assumption,
    /// The function of this name, once something has named it; until then the hole.
    pub(crate) function: Cell<Word>,
    /// Whether young collections trace the value.
    pub(in crate::calls) is_watched: Cell<bool>,
}

impl Global {
    pub(in crate::calls) fn new() -> Self {
        Self {
            value: Cell::new(Word::HOLE),
            varies: Cell::new(false),
            constancy: Assumption::default(),
            function: Cell::new(Word::HOLE),
            is_watched: Cell::new(false),
        }
    }
}
