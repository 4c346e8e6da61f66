//! What every other module builds on: typed ids, tables and sets indexed by them, pools of records that
//! never move, and guards against stack overflow and panicking destructors.

mod bit_set;
mod guard;
mod lazy;
#[cfg_attr(
    all(any(target_os = "linux", target_os = "android", target_vendor = "apple"), not(miri)),
    expect(unsafe_code, reason = "asks the system where the thread's stack is")
)]
mod native_stack;
#[expect(unsafe_code, reason = "frees records one by one, when the collector says so")]
mod pool;
mod table;

pub(crate) use bit_set::BitSet;
pub(crate) use guard::discard;
pub(crate) use lazy::LazyBox;
pub use native_stack::with_stack;
pub(crate) use native_stack::{StackBounds, on_new_segment, stack_pointer};
pub(crate) use pool::{Marked, Pinned, Pool};
pub(crate) use table::{Id, Table, define_id};

/// An insertion-ordered map with a fast hasher. Its order never depends on the hasher's seed.
pub(crate) type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
/// The keys of a [`Map`].
pub(crate) type Set<K> = indexmap::IndexSet<K, foldhash::fast::RandomState>;
