//! Calls, from Rust and on the interpreter's slow path.

use super::Machine;
use crate::calls::Target;

use crate::arena::Pinned;
use crate::heap::Word;

const MAX_REGISTERS: usize = 1 << 26;

impl Machine {
    /// Calls a target to its end, with the function and `count` arguments in the registers from
    /// `base`, which is the top. Returns its result or [`Word::FAILED`].
    #[inline]
    pub(crate) fn call(&mut self, target: Pinned<Target>, base: usize, count: usize) -> Word {
        if !self.has_native_stack() {
            return self.on_other_stack(|machine| machine.call(target, base, count));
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
        if self.depth_left() == 0 || base > MAX_REGISTERS {
            return self.overflow();
        }
        if target.calls.get() == 1 {
            self.registry.ledger.executed_nodes += target.size() as u64;
        }
        // The frame keeps the arguments and the target alive through a collection.
        let body = self.registry.body(&mut self.world.heap, target);
        if !self.stack.can_push(base + body.frame_size) && !self.grow_stack(base + body.frame_size)
        {
            return Word::FAILED;
        }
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
}
