//! Lox.

#![forbid(unsafe_code)]

fn main() {}
