//! Tools that show what the runtime does, for any guest language. They need the feature `tools`,
//! and use only the public API.
//!
//! - A [`Recorder`] watches a run, or a live engine for a while. Its [`Inspection`] gives a page for a browser, or listings.
//! - [`write_perf_map`] names machine code for Linux `perf`.
//! - [`check`] finds the calls and operands whose names nobody defines.
//! - `Prompt`, with the feature `prompt`, reads and evaluates lines.

#![forbid(unsafe_code)]

mod check;
mod disassemble;
mod escape;
mod inspection;
mod listing;
mod log;
mod outcome;
mod perf_map;
mod profile;
#[cfg(feature = "prompt")]
mod prompt;
mod recorder;
mod report;
mod suggestion;

pub use check::check;
pub use inspection::Inspection;
pub use listing::Stage;
pub use perf_map::write_perf_map;
#[cfg(feature = "prompt")]
pub use prompt::Prompt;
pub use recorder::Recorder;
