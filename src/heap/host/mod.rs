//! What crosses to and from the host: handles to guest values, Rust data inside cells, and views of
//! the host's own data.

pub(super) mod confined;
pub(super) mod foreign;
pub(super) mod handle;
pub(super) mod loan;
pub(super) mod memo;
pub(super) mod owner;
pub(super) mod read;
pub(super) mod view;
