//! The standard library.
//!
//! A function that calls back is written in Lua, in `prelude/`. So it can be compiled, cloned for each
//! caller, and suspended in a coroutine. The others are Rust functions, and the commonest also have steps
//! that a call site runs in place.

// A module imports only from those above it.
mod module;

mod intrinsics;
mod sharing;
mod stream;

mod files;

mod base;
mod collector;
mod coroutine;
mod debug;
mod formatting;
mod io;
#[cfg(unix)]
mod lfs;
mod loading;
mod matching;
mod math;
mod os;
mod packing;
mod random;
mod string;
mod table;
mod time;
mod utf8;

mod install;

mod environment;

pub(crate) use environment::{is_open, open, replace, share};
pub(crate) use files::flush_files;
pub(crate) use install::{install, late_root};
pub(crate) use sharing::Modules;
