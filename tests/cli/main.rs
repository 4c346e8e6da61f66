//! The `tuber` command, as a shell sees it.

#![cfg(feature = "cli")]

#[cfg(all(compiler, target_os = "linux"))]
mod code_memory;
mod command;
mod encodings;
mod errors;
mod limits;
mod stats;
#[cfg(unix)]
mod stopping;
mod streams;
mod usage;
