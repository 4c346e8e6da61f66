//! What crosses to and from the host: handles to guest values, and Rust data inside cells.

pub(super) mod confined;
pub(super) mod foreign;
pub(super) mod handle;
pub(super) mod loan;
