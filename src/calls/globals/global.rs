//! One global variable.

use std::cell::Cell;

use crate::calls::Assumption;
use crate::heap::Word;

#[repr(C)]
pub(crate) struct Global {
    /// The hole until it is assigned. Machine code reads and writes this.
    pub(crate) value: Cell<Word>,
    /// Whether the guest has changed its value. Until then compiled code takes it as a constant.
    pub(crate) varies: Cell<bool>,
    /// The assumption that it keeps its value.
    pub(crate) constancy: Assumption,
    /// The function of this name, once something has named it; until then the hole.
    pub(crate) function: Cell<Word>,
    /// Whether it is in the remembered set, which young collections trace.
    pub(super) is_remembered: Cell<bool>,
    /// Whether the host may have its address.
    pub(crate) is_held: Cell<bool>,
}

impl Global {
    pub(super) fn new() -> Self {
        Self {
            value: Cell::new(Word::HOLE),
            varies: Cell::new(false),
            constancy: Assumption::default(),
            function: Cell::new(Word::HOLE),
            is_remembered: Cell::new(false),
            is_held: Cell::new(false),
        }
    }
}
