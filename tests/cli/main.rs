//! The `tuber` command, as a shell sees it.

#![cfg(feature = "cli")]

mod command;
mod encodings;
mod errors;
mod limits;
mod stats;
mod streams;
mod usage;
