//! The value word, the layout of the cells that it points to, numbers and functions.

pub(super) mod cell;
pub(super) mod cell_kind;
pub(super) mod coroutine;
pub(super) mod function;
pub(super) mod integer_cost;
pub(super) mod kind;
pub(super) mod math;
pub(super) mod number;
pub(super) mod packed_int;
pub(super) mod tuple;
pub(super) mod word;
pub(super) mod wrapping;
