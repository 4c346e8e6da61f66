//! Calls, from Rust and on the interpreter's slow path.

use super::Machine;
use super::limits::Entrance;
use crate::arena::Pinned;
use crate::calls::Target;
use crate::heap::Word;

pub(super) const MAX_REGISTERS: usize = 1 << 26;

impl Machine {
    /// Calls a target to its end, with the function and `count` arguments in the registers from
    /// `base`, which is the top. Returns its result or [`Word::FAILED`].
    #[inline]
    pub(crate) fn call(&mut self, target: Pinned<Target>, base: usize, count: usize) -> Word {
        self.adapt_arguments(target, base, count);
        self.call_adapted(target, base, false)
    }

    /// The same, with exactly its parameters there.
    #[inline]
    pub(crate) fn call_adapted(
        &mut self,
        target: Pinned<Target>,
        base: usize,
        is_tail_called: bool,
    ) -> Word {
        if !self.has_native_stack() {
            return self
                .on_other_stack(|machine| machine.call_adapted(target, base, is_tail_called));
        }
        let floor = self.stack.frames.len();
        target.count_entry();
        match self.start_call(target, base, is_tail_called) {
            Word::RESUME => self.run(floor),
            result => result,
        }
    }

    /// Adds the arguments that are missing, and makes a tuple of a variadic function's extra ones.
    #[inline]
    pub(crate) fn adapt_arguments(&mut self, target: Pinned<Target>, base: usize, count: usize) {
        if count < target.callee.least_arguments as usize {
            self.adapt_slowly(target, base, count);
        }
    }

    #[inline(never)]
    fn adapt_slowly(&mut self, target: Pinned<Target>, base: usize, count: usize) {
        let parameters = target.callee.parameters as usize;
        self.stack.reserve(base + 1 + parameters);
        let arguments = &mut self.stack.registers[base + 1..][..count.max(parameters)];
        arguments[count..].fill(Word::NULL);
        if target.callee.is_variadic() {
            let rest = parameters - 1;
            arguments[rest] = self.world.heap.tuple(&arguments[rest..count.max(rest)]);
        }
    }

    /// Puts a function at the top with the values of a list as its arguments, and adapts those.
    /// Returns where.
    pub(crate) fn push_application(
        &mut self,
        function: Word,
        list: Word,
    ) -> (Pinned<Target>, usize) {
        let target = Target::of(function.as_function().expect("guarded").code());
        let (values, parameters) = (list.as_list(), target.callee.parameters as usize);
        let fixed = values.len().min(parameters - usize::from(target.callee.is_variadic()));
        let base = self.stack.push_call(function, &values[..fixed]);
        self.adapt_arguments(target, base, fixed);
        if target.callee.is_variadic() {
            self.stack.registers[base + parameters] = self.world.heap.rest_of(list, fixed);
        }
        (target, base)
    }

    /// Starts a call that has been counted, and whose arguments are adapted. Returns the result,
    /// [`Word::FAILED`], or [`Word::RESUME`] if there are new frames for the interpreter to run.
    #[inline]
    pub(crate) fn start_call(
        &mut self,
        target: Pinned<Target>,
        base: usize,
        is_tail_called: bool,
    ) -> Word {
        if target.is_compiled.get()
            && self.can_enter_machine_code()
            && let Some(backend) = self.backend.clone()
        {
            target.calls_to_code.update(|calls| calls + 1);
            return backend.enter(self, target, base, is_tail_called);
        }
        self.start_interpreted_call(target, base, is_tail_called)
    }

    fn start_interpreted_call(
        &mut self,
        target: Pinned<Target>,
        base: usize,
        is_tail_called: bool,
    ) -> Word {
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
        self.stack.push_frame(body, 0, base, target.callee.parameters as usize, is_tail_called);
        if let Err(error) = self.safepoint() {
            self.stack.frames.pop();
            return self.world.fail(error);
        }
        if let Some(stack) = self.stack_for_code(Entrance::Call)
            && self.compile_if_hot(body)
            && !self.world.heap.control.needs_interpreter()
            && let Some(backend) = self.backend.clone()
        {
            self.stack.frames.pop();
            target.calls_to_code.update(|calls| calls + 1);
            return self
                .enter_on(stack, |machine| backend.enter(machine, target, base, is_tail_called));
        }
        target.count(|counts| &counts.interpreted);
        Word::RESUME
    }
}
