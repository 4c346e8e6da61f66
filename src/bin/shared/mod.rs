//! What the commands `tuber` and `tuber-lua` have in common.

mod exit;
pub(crate) mod failure;
pub(crate) mod input;
mod limits;
#[cfg(feature = "lua")]
pub(crate) mod lua;
pub(crate) mod memory;
pub(crate) mod output;
mod printed;
pub(crate) mod readiness;
pub(crate) mod session;
pub(crate) mod signal;
mod stats;
mod stop;
mod streams;
pub(crate) mod trace;
pub(crate) mod tuning;
