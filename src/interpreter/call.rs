//! Calls, from Rust and on the interpreter's slow path.

use std::fmt::Display;
use std::rc::Rc;

use super::Machine;
use crate::calls::{Compiled, EventKind, Target};
use crate::diagnostics::{Error, Limit};
use crate::heap::{Pinned, Word};

/// Native stack that is left alone for the runtime's and the host's own Rust frames.
const RESERVED_STACK_BYTES: usize = 40 << 10;
/// Machine code stops this much earlier, so that the interpreter has room to take over.
const HANDOVER_STACK_BYTES: usize = 48 << 10;
/// Assumed where the system does not tell how much stack is left.
const UNKNOWN_STACK_BYTES: usize = 256 << 10;
const MAX_REGISTERS: usize = 1 << 26;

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

    /// Whether a compiled target can be entered with no safepoint first.
    #[inline]
    pub(super) fn can_enter_machine_code(&self) -> bool {
        self.has_stack_for_machine_code()
            && self.room() > 0
            && !self.world.heap.control.has_requests()
    }

    /// Calls a target to its end, with the function and `count` arguments in the registers from
    /// `base`, which is the top. Returns its result or [`Word::FAILED`].
    #[inline]
    pub(crate) fn call(&mut self, target: Pinned<Target>, base: usize, count: usize) -> Word {
        if stack_pointer() < self.stack_end {
            return self.overflow();
        }
        let floor = self.stack.frames.len();
        target.calls.update(|calls| calls + 1);
        target.heat.update(|heat| heat + 1);
        match self.start_call(target, base, count) {
            Word::RESUME => self.run(floor),
            result => result,
        }
    }

    /// Starts a call that has been counted. Returns the result, [`Word::FAILED`], or
    /// [`Word::RESUME`] if there are new frames for the interpreter to run.
    #[inline]
    pub(super) fn start_call(&mut self, target: Pinned<Target>, base: usize, count: usize) -> Word {
        let parameters = target.callee.parameters as usize;
        if count < parameters {
            self.stack.reserve(base + 1 + parameters);
            self.stack.registers[base + 1..][count..parameters].fill(Word::NULL);
        }
        if target.is_compiled.get()
            && self.can_enter_machine_code()
            && let Some(backend) = self.backend.clone()
        {
            target.calls_to_code.update(|calls| calls + 1);
            return backend.enter(self, target, base);
        }
        self.start_interpreted_call(target, base)
    }

    fn start_interpreted_call(&mut self, target: Pinned<Target>, base: usize) -> Word {
        if self.room() == 0 || base > MAX_REGISTERS {
            return self.overflow();
        }
        if target.calls.get() == 1 {
            self.registry.ledger.executed_nodes += target.size() as u64;
        }
        // The frame keeps the arguments and the target alive through a collection.
        let body = self.registry.body(&mut self.world.heap, target);
        self.stack.push_frame(body, 0, base, target.callee.parameters as usize);
        if let Err(error) = self.safepoint() {
            self.stack.frames.pop();
            return self.world.fail(error);
        }
        if self.has_stack_for_machine_code()
            && self.compile_if_hot(body)
            && let Some(backend) = self.backend.clone()
        {
            self.stack.frames.pop();
            target.calls_to_code.update(|calls| calls + 1);
            return backend.enter(self, target, base);
        }
        target.count(|counts| &counts.interpreted);
        Word::RESUME
    }

    #[cold]
    fn overflow(&mut self) -> Word {
        self.world.fail(Error::limit(Limit::CallDepth, "Stack overflow"))
    }

    /// Stops this code at once, in frames further up the stack too.
    pub(crate) fn invalidate(&mut self, code: Vec<Rc<Compiled>>, reason: impl Display) {
        let Some(backend) = self.backend.as_ref().filter(|_| !code.is_empty()) else { return };
        for code in code {
            if code.uninstall(self.registry.interpreter_entry()) {
                self.counters.invalidations += 1;
                self.policy.note_invalidation(&code.body.target);
                self.delay_loop_compilation(&code.body);
                self.events.emit(&code.body.target, || {
                    let is_loop = code.loop_header.is_some();
                    let kind = EventKind::Invalidate { is_loop, reason: reason.to_string() };
                    (kind, code.loop_header.map(|header| code.body.bytecode.location(header)))
                });
            }
        }
        backend.evict(&self.world.heap.control);
    }
}
