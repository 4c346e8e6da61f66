//! Lua's patterns: compiled once to a list of items, then matched by backtracking.

mod compile;
mod item;
mod matcher;
mod meter;
mod parse;
mod replacement;
mod search;
mod set;

#[cfg(test)]
mod tests;

pub(crate) use compile::{BYTES_PER_PATTERN_BYTE, Pattern};
pub(crate) use matcher::Capture;
pub(crate) use meter::MatchError;
pub(crate) use parse::has_specials;
pub(crate) use replacement::{Part, replacement_parts};
pub(crate) use search::Match;
