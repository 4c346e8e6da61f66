//! Allocation and the generational collector.

pub(super) mod allocate;
pub(super) mod block;
pub(super) mod collect;
pub(super) mod cycle;
pub(super) mod finalize;
mod free_runs;
pub(super) mod huge_pages;
pub(super) mod identity;
pub(super) mod incremental;
mod load;
pub(super) mod old_space;
pub(super) mod pauses;
pub(super) mod policy;
pub(super) mod release;
mod reserve;
mod settled;
pub(super) mod verify;
pub(super) mod weak;
