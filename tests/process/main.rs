//! What a host may do to its process: build it for any target, fork it, sandbox it, or limit it.
//!
//! A test changes only a child process, so that the others are not affected.

#![cfg(target_os = "linux")]

mod building;
mod child;
#[cfg(compiler)]
mod code_memory;
#[cfg(compiler)]
mod compiling;
mod guest;
mod sandbox;
mod timer;
