//! The way from Rust into machine code, and the host's short cut to it, from any thread.

use std::sync::atomic::Ordering::Relaxed;

use super::Machine;
use crate::arena::Pinned;
use crate::calls::Target;
use crate::heap::{Control, Word};

/// Added to the depth that is left, for an activation that has replaced its caller.
pub(crate) const TAIL_CALLED: usize = 1 << (usize::BITS - 1);

/// The backend's entry stub. It takes the control block, the target, its function and arguments,
/// the number of interpreted frames, the code to run, and how many more activations the depth limit allows.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct EntryTrampoline(
    unsafe extern "C" fn(*const Control, usize, *const Word, usize, usize, usize) -> Word,
);

impl EntryTrampoline {
    /// How many words the stub reads: the function, and the arguments that go in registers.
    pub(crate) const WORDS: usize = 7;

    /// # Safety
    /// `code` must be valid code of this machine's backend, for `target`. `arguments` must point to
    /// [`EntryTrampoline::WORDS`] words, and the backend's buffer hold any further ones.
    #[inline(always)]
    pub(crate) unsafe fn enter(
        self,
        machine: &mut Machine,
        target: usize,
        code: usize,
        arguments: *const Word,
        is_tail_called: bool,
    ) -> Word {
        let (control, frames) =
            (&raw const *machine.world.heap.control, machine.stack.frames.len());
        let depth_left = machine.depth_left() | if is_tail_called { TAIL_CALLED } else { 0 };
        // SAFETY: passed on to the caller. Machine code reaches the machine only through this
        // pointer, and the one before is restored for the frames below.
        unsafe {
            let before = (*control).machine.load(Relaxed);
            (*control).machine.store(std::ptr::from_mut(machine).expose_provenance(), Relaxed);
            let result = (self.0)(control, target, arguments, frames, code, depth_left);
            (*control).machine.store(before, Relaxed);
            result
        }
    }
}

// SAFETY: the machine's pointers and reference counts all lead to memory that it alone owns, what
// users put in it is `Send`, and it keeps nothing of a thread's between the host's calls. During
// one, users reach it only through types that are not `Send`.
unsafe impl Send for Machine {}

impl Machine {
    /// As [`Machine::call`], but a compiled target gets its arguments without the interpreter's
    /// stack, the backend's table or any call on the way. `words` has the function, `count`
    /// arguments, and then nulls to make at least [`EntryTrampoline::WORDS`].
    #[inline(always)]
    pub(crate) fn call_with(
        &mut self,
        target: Pinned<Target>,
        words: &[Word],
        count: usize,
    ) -> Word {
        assert!(words.len() >= EntryTrampoline::WORDS);
        let is_open = target.is_compiled.get()
            && (target.callee.least_arguments as usize) < EntryTrampoline::WORDS
            && self.can_enter_machine_code();
        let Some(trampoline) = self.trampoline.filter(|_| is_open) else {
            return self.call_through_stack(target, &words[..=count]);
        };
        target.count_entry();
        target.calls_to_code.update(|calls| calls + 1);
        let (floor, code) = (self.stack.frames.len(), target.callee.entry.get());
        // SAFETY: a target's entry is always valid, and all its parameters are among the words.
        match unsafe { trampoline.enter(self, target.address(), code, words.as_ptr(), false) } {
            Word::RESUME => self.run(floor),
            result => result,
        }
    }

    #[cold]
    #[inline(never)]
    fn call_through_stack(&mut self, target: Pinned<Target>, words: &[Word]) -> Word {
        let base = self.stack.push_call(words[0], &words[1..]);
        self.call(target, base, words.len() - 1)
    }
}
