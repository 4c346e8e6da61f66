//! The text algorithms of Lua's standard library, in the C locale: bytes and numbers in, bytes and
//! numbers out. Nothing here knows of the VM.
//!
//! Work that is linear in the input is for the caller to charge, with the constants that each
//! module states. Matching and packing can cost far more, so they charge through a hook.

// A module imports only from those above it.
mod ascii;

mod float;

pub(crate) mod number;

pub(crate) mod format;

pub(crate) mod pack;

pub(crate) mod pattern;

pub(crate) mod utf8;

pub(crate) mod date;
