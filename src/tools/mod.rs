//! Tools that show what the runtime does, for any guest language. They need the feature `tools`,
//! and use only the public API.
//!
//! - A [`Recorder`] watches a run. Its [`Inspection`] gives a page for a browser, or listings.
//! - [`write_perf_map`] names machine code for Linux `perf`.
//! - [`check`] finds the calls of functions that nobody defines.
//! - `Prompt`, with the feature `prompt`, reads and evaluates lines.
//!
//! ```
//! use tuber::tools::{Recorder, Stage};
//! use tuber::{Engine, Source, sl};
//!
//! let mut engine = Engine::default();
//! let recorder = Recorder::start(&mut engine);
//! engine.load(&sl::parse(&Source::new("twice.sl", "function twice(x) { return x + x; }"))?)?;
//! engine.function::<(i64,), i64>("twice")?.call(&mut engine, (21,))?;
//!
//! let inspection = recorder.finish(&mut engine)?;
//! assert!(inspection.listing(Stage::Tree, Some("twice"))?.contains("monomorphic"));
//! assert!(inspection.to_html("twice.sl").starts_with("<!DOCTYPE html>"));
//! # Ok::<(), tuber::Error>(())
//! ```

#![forbid(unsafe_code)]

mod check;
mod disassemble;
mod inspection;
mod listing;
mod names;
mod perf_map;
#[cfg(feature = "prompt")]
mod prompt;
mod recorder;
mod report;

pub use check::check;
pub use inspection::Inspection;
pub use listing::Stage;
pub use perf_map::write_perf_map;
#[cfg(feature = "prompt")]
pub use prompt::Prompt;
pub use recorder::Recorder;
