//! How much native stack and call depth is left.

use super::Machine;
use crate::heap::Word;

/// Native stack that is left alone for the runtime's and the host's own Rust frames.
const RESERVED_STACK_BYTES: usize = 40 << 10;
/// Machine code stops this much earlier, so that the interpreter has room to take over.
const HANDOVER_STACK_BYTES: usize = 48 << 10;
/// Assumed where the system does not tell how much stack is left.
const UNKNOWN_STACK_BYTES: usize = 256 << 10;
/// More than the largest compiled frame, so that code which is entered can make progress.
const ENTRY_STACK_BYTES: usize = 20 << 10;

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    (&raw const marker).addr()
}

impl Machine {
    /// Sets the stack limits for the current thread. The host's outermost call does this first.
    #[inline]
    pub(crate) fn bind_to_thread(&mut self) {
        let here = stack_pointer();
        let left = stacker::remaining_stack().unwrap_or(UNKNOWN_STACK_BYTES);
        if (here, left) != self.bound_to {
            self.set_stack_limits(here, left);
        }
    }

    fn set_stack_limits(&mut self, here: usize, left: usize) {
        self.bound_to = (here, left);
        self.stack_end = here.saturating_sub(left) + RESERVED_STACK_BYTES;
        self.world.heap.control.set_stack_floor(self.stack_end + HANDOVER_STACK_BYTES);
    }

    /// How many more activations the depth limit allows.
    #[inline]
    pub(super) fn room(&self) -> usize {
        self.stack.max_frames - self.stack.frames.len()
    }

    /// Runs `work` above compiled frames, which have left room for this many activations.
    #[inline]
    pub(crate) fn with_room(&mut self, room: usize, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let before = self.stack.max_frames;
        self.stack.max_frames = self.stack.frames.len() + room;
        let result = work(self);
        self.stack.max_frames = before;
        result
    }

    /// Once the native stack is used up, the interpreter makes all further calls on its own stack.
    #[inline]
    pub(super) fn has_stack_for_machine_code(&self) -> bool {
        stack_pointer() > self.world.heap.control.stack_floor() + ENTRY_STACK_BYTES
    }

    /// Whether a compiled target can be entered with no safepoint first.
    #[inline]
    pub(super) fn can_enter_machine_code(&self) -> bool {
        self.has_stack_for_machine_code()
            && self.room() > 0
            && !self.world.heap.control.has_requests()
    }
}
