//! Runs bytecode, specializes its operations, and quickens their instructions.
//!
//! Calls between interpreted targets do not recurse in Rust, but for one whose node's report must
//! follow it.

#[expect(unsafe_code, reason = "reads the registers of frames unchecked")]
mod cursor;
mod dispatch;
mod evaluate;
mod fast_paths;
mod general;
mod operate;
mod quicken;
mod specialize;
#[cfg(test)]
mod tests;

pub(super) use quicken::quicken_unless_watched;
pub(super) use specialize::{Eviction, evict_cases};
