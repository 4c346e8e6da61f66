//! How machine code reaches the runtime: its stubs, its Rust functions, and the fields that it reads.

use std::mem::offset_of;

use super::ir::Helper;
use crate::heap::Control;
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
/// The offset of the world within the machine.
pub(super) const WORLD: i32 = offset_of!(Machine, world) as i32;

/// The addresses of the Rust functions that machine code calls. `runtime::entry_points` has their
/// signatures.
pub(super) struct Helpers {
    pub(super) allocate: usize,
    pub(super) remember: usize,
    pub(super) strings_equal: usize,
    pub(super) primitive: fn(Helper) -> usize,
    pub(super) call: usize,
    pub(super) reenter: usize,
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
    /// Like [`Stubs::interpret`], for a call that says how many arguments it has.
    CallWithCount,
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
    /// In the order of [`Stub`].
    pub(super) table: [usize; Control::STUBS],
}

/// What the entry trampoline pushes last.
#[repr(C)]
pub(super) struct EntryRecord {
    pub(super) interpreted_frames: usize,
    pub(super) previous_exit_sp: usize,
}
