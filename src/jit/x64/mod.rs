//! All that is particular to x86-64: a calling convention, an encoder, and the stubs that implement
//! the convention's way into Rust and back.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

/// `dynasm!` for this architecture.
macro_rules! emit {
    ($assembler:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($assembler; .arch x64; $($code)*)
    };
}

mod convention;
mod encode;
mod lanes;
mod operands;
mod stubs;

pub(super) use convention::*;
pub(super) use encode::encode;
pub(super) use stubs::assemble_stubs;
