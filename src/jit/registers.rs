//! The x86-64 registers and their roles. General ones have their hardware numbers, and the SSE
//! ones follow from 16 on.
//!
//! Compiled functions preserve no register. They take the function and six arguments in
//! [`ARGUMENTS`], any more in the control block's buffer, and the target in [`SCRATCH`].
//!
//! `rbp` tells them how many activations the depth limit has room for. They keep that in the top
//! word of their frames, so that neither a return nor an error has a counter to restore.

pub(super) type Register = u8;
/// A bit for each register.
pub(super) type Registers = u32;

pub(super) const RAX: Register = 0;
pub(super) const RCX: Register = 1;
pub(super) const RDX: Register = 2;
pub(super) const RSP: Register = 4;
pub(super) const RSI: Register = 6;
pub(super) const RDI: Register = 7;
/// Never allocated: any node or move may overwrite it.
pub(super) const SCRATCH: Register = 11;
/// Holds the control block's address.
pub(super) const CONTROL: Register = 15;
pub(super) const FIRST_FLOAT: Register = 16;
/// Never allocated either.
pub(super) const FLOAT_SCRATCH: Register = 31;
pub(super) const COUNT: usize = 32;

pub(super) const ARGUMENTS: [Register; 7] = [10, RDI, RSI, RDX, RCX, 8, 9];
/// Where a helper takes its inputs, after the heap.
pub(super) const HELPER_ARGUMENTS: [Register; 3] = [RSI, RDX, RCX];

pub(super) const GENERAL: Registers = 0xffff & !(1 << RSP | 1 << SCRATCH | 1 << CONTROL);
pub(super) const FLOAT: Registers = 0xffff_0000 & !(1 << FLOAT_SCRATCH);
/// Those that a Rust function leaves as they were.
pub(super) const PRESERVED: Registers = 1 << 3 | 1 << 5 | 1 << 12 | 1 << 13 | 1 << 14;
/// Those that a division overwrites.
pub(super) const DIVISION: Registers = 1 << RAX | 1 << RDX;

pub(super) fn members(mut registers: Registers) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let first = (registers != 0).then(|| registers.trailing_zeros() as Register)?;
        registers &= registers - 1;
        Some(first)
    })
}
