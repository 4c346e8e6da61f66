//! How machine code reaches the runtime: its stubs, its Rust functions, and the fields that it reads.

use std::mem::offset_of;

use super::ir::Helper;
use crate::heap::{CompiledFrames, Control, Math, Word};
use crate::nodes::Callee;
use crate::vm::Machine;

/// The offset of a field of the control block.
macro_rules! control_offset {
    ($field:ident) => {
        std::mem::offset_of!($crate::heap::Control, $field) as i32
    };
}
pub(super) use control_offset;

/// Offsets within a target.
pub(super) const ENTRY: i32 = offset_of!(Callee, entry) as i32;
pub(super) const PARAMETERS: i32 = offset_of!(Callee, parameters) as i32;
pub(super) const LEAST_ARGUMENTS: i32 = offset_of!(Callee, least_arguments) as i32;
pub(super) const KEEPS_CALLER: i32 = offset_of!(Callee, keeps_caller) as i32;
/// In place of a call's number of arguments: its one argument is the list of them.
pub(super) const LISTED: u32 = u32::MAX;
/// The same: it has exactly the target's parameters.
pub(super) const ADAPTED: u32 = u32::MAX - 1;
/// The offset of the world within the machine.
pub(super) const WORLD: i32 = offset_of!(Machine, world) as i32;

/// The addresses of the Rust functions that machine code calls. `runtime::entry_points` has their
/// signatures.
pub(super) struct Helpers {
    pub(super) allocate: usize,
    pub(super) remember: usize,
    pub(super) border: usize,
    pub(super) probe: usize,
    pub(super) key_at: usize,
    pub(super) value_at: usize,
    pub(super) strings_equal: usize,
    pub(super) readable: usize,
    pub(super) primitive: fn(Helper) -> usize,
    pub(super) math: fn(Math) -> usize,
    pub(super) float_arithmetic: usize,
    pub(super) adapt: usize,
    pub(super) call: usize,
    pub(super) reenter: usize,
    pub(super) switch_in: usize,
    pub(super) switch_out: usize,
    pub(super) finish_switch: usize,
    pub(super) poll: usize,
    pub(super) deoptimize: usize,
    pub(super) resume: usize,
    pub(super) find_handler: usize,
}

/// The stubs that machine code reaches through `Control::stubs`.
#[derive(Clone, Copy)]
pub(super) enum Stub {
    Deoptimize,
    Poll,
    /// Saves every register around a cold call.
    Preserving,
    Reenter,
    /// Adapts the arguments of a call that says how many it has, and goes on to the target.
    CallWithCount,
    /// These two switch coroutines if they can, and otherwise go on as `Reenter`.
    Resume,
    Yield,
}

impl Stub {
    /// Of its address, within the control block.
    pub(super) fn offset(self) -> i32 {
        control_offset!(stubs) + self as i32 * 8
    }
}

/// The stubs' code, and offsets into it.
pub(super) struct Stubs {
    pub(super) bytes: Vec<u8>,
    /// See [`EntryTrampoline`](crate::vm::EntryTrampoline).
    pub(super) enter: usize,
    pub(super) entry_return: usize,
    /// The entry of a target that has no machine code.
    pub(super) interpret: usize,
    /// Code for the entry trampoline that copies frames onto the stack, and returns to the newest.
    /// It takes a [`Thaw`].
    pub(super) thaw: usize,
    /// In the order of [`Stub`].
    pub(super) table: [usize; Control::STUBS],
}

/// What the entry trampoline pushes last.
#[repr(C)]
pub(super) struct EntryRecord {
    pub(super) interpreted_frames: usize,
    pub(super) previous_exit_sp: usize,
}

/// What the stub that thaws frames gets in place of a function and its arguments.
#[repr(C)]
pub(super) struct Thaw {
    pub(super) _function: usize,
    pub(super) frames: *const u64,
    /// Of the call that the newest waits for.
    pub(super) outcome: Word,
    /// Of the frames; not zero.
    pub(super) bytes: usize,
    pub(super) _unused: [usize; 3],
}

/// Where a switch copies frames from, or to.
#[repr(C)]
pub(super) struct SwitchedRun {
    address: u64,
    bytes: usize,
}

impl SwitchedRun {
    #[inline]
    pub(super) fn of(frames: *const CompiledFrames) -> Self {
        Self { address: frames.expose_provenance() as u64, bytes: frames.len() * size_of::<u64>() }
    }

    /// There is nothing to copy. The stub gets `instead`: the function of a new coroutine, the result of one that has
    /// stopped, or zero if there is to be no switch.
    #[inline]
    pub(super) fn none(instead: u64) -> Self {
        Self { address: instead, bytes: 0 }
    }
}
