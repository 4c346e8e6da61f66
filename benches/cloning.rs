//! The cost of cloning a call target.

fn main() {}
