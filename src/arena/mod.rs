//! What every other module builds on: typed ids, tables and sets indexed by them, and two guards.

mod bit_set;
mod guard;
mod table;

pub(crate) use bit_set::BitSet;
pub(crate) use guard::{discard, with_stack};
pub(crate) use table::{Id, Table, define_id};

/// An insertion-ordered map with a fast hasher. Its order never depends on the hasher's seed.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
