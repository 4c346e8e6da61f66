//! The registers' roles; `docs/frames.md` explains them. General registers have their hardware
//! numbers, and the SSE ones follow from 16 on.

use crate::jit::machine::{Register, Registers};

pub(super) const RAX: Register = 0;
pub(super) const RCX: Register = 1;
const RDX: Register = 2;
const RBP: Register = 5;
const RSI: Register = 6;
pub(super) const RDI: Register = 7;
pub(super) const FIRST_FLOAT: Register = 16;

pub(in crate::jit) const COUNT: usize = 32;
pub(in crate::jit) const STACK: Register = 4;
/// Holds the control block's address.
pub(in crate::jit) const CONTROL: Register = 15;
/// Never allocated: any node or move may overwrite it. In a call it holds the target.
pub(in crate::jit) const SCRATCH: Register = 11;
/// Never allocated either.
pub(in crate::jit) const FLOAT_SCRATCH: Register = 31;
/// How many floats a float register holds, where the processor [`has_lanes`].
pub(in crate::jit) const LANES: i32 = 4;
/// Where [`can_rotate_floats`], there are these too, for just the instructions on a float's bits. Any call loses them.
pub(in crate::jit) const SPARE_FLOATS: std::ops::Range<Register> = 32..48;
pub(in crate::jit) const GENERAL: Registers = 0xffff & !(1 << STACK | 1 << SCRATCH | 1 << CONTROL);
pub(in crate::jit) const FLOAT: Registers = 0xffff_0000 & !(1 << FLOAT_SCRATCH);
/// Two general registers that a division overwrites, and that are therefore allocated last.
pub(in crate::jit) const TEMPORARIES: [Register; 2] = [RAX, RDX];

/// The function and its first arguments. Any more are in the control block's buffer.
pub(in crate::jit) const ARGUMENTS: [Register; 7] = [10, RDI, RSI, RDX, RCX, 8, 9];
/// How many arguments there are, for the stub that adapts them.
pub(in crate::jit) const ARGUMENT_COUNT: Register = RAX;
/// How many more activations the depth limit allows, when a function is called.
pub(in crate::jit) const DEPTH_LEFT: Register = RBP;
/// Of a compiled function, and of a Rust function.
pub(in crate::jit) const RESULT: Register = RAX;
pub(in crate::jit) const RUST_ARGUMENTS: [Register; 4] = [RDI, RSI, RDX, RCX];
/// The floats that a Rust function takes. It gives its own in the first.
pub(in crate::jit) const RUST_FLOATS: [Register; 2] = [FIRST_FLOAT, FIRST_FLOAT + 1];
/// Those that a Rust function leaves as they were. A compiled function preserves none.
pub(in crate::jit) const PRESERVED: Registers = 1 << 3 | 1 << RBP | 1 << 12 | 1 << 13 | 1 << 14;

/// A stub that saves registers puts them this far below its return address, in their order.
pub(in crate::jit) const SAVED_BYTES: usize = (COUNT + 1) * 8;
/// The stub that switches to a coroutine puts the place where its run ends this far below the resumer's return address.
pub(in crate::jit) const SWITCH_BYTES: usize = 12 * 8;

/// The bytes between the stack pointer and the return address, in a frame of this many words.
pub(in crate::jit) fn frame_bytes(words: usize) -> i32 {
    // Calls need the stack pointer to be a multiple of 16.
    (words | 1) as i32 * 8
}

pub(in crate::jit) fn is_float(register: Register) -> bool {
    register >= FIRST_FLOAT
}

/// Whether this processor has an instruction that rounds a float up or down.
pub(in crate::jit) fn can_round() -> bool {
    std::arch::is_x86_feature_detected!("sse4.1")
}

/// Whether this processor can subtract a product that it has not rounded.
pub(in crate::jit) fn can_fuse() -> bool {
    std::arch::is_x86_feature_detected!("fma")
}

/// Whether this processor has the instructions on all the [`LANES`].
pub(in crate::jit) fn has_lanes() -> bool {
    std::arch::is_x86_feature_detected!("avx2")
}

/// Whether this processor can rotate the bits of a float register.
pub(in crate::jit) fn can_rotate_floats() -> bool {
    std::arch::is_x86_feature_detected!("avx512vl")
}

/// Whether this processor has one instruction for `!a & b`.
pub(in crate::jit) fn has_and_not() -> bool {
    std::arch::is_x86_feature_detected!("bmi1")
}
