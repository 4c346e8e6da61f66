//! Switches between compiled code and a coroutine's compiled frames, with no Rust frame between.
//!
//! This serves a coroutine whose newest frames are its only run. Rust does the bookkeeping and
//! returns, and then a stub moves the stack pointer. So a yield has nothing to unwind.

use super::Machine;
use super::activations::StackMark;
use super::coroutine::Resumption;
use super::frozen::Frozen;
use crate::heap::{CoroutineRef, CoroutineStatus, Word};

impl Machine {
    /// Resumes a coroutine up to its run, and gives the words that the caller must put on the native stack.
    /// `None` if it must be resumed in the general way.
    #[inline]
    pub(crate) fn switch_in(
        &mut self,
        coroutine: CoroutineRef,
        depth_left: usize,
    ) -> Option<*const [u64]> {
        if coroutine.status.get() != CoroutineStatus::Suspended {
            return None;
        }
        let mut frozen = coroutine.take_frames()?;
        let outer_max_frames = self.leave_code(self.stack.frames.len(), depth_left);
        if !self.can_switch_to(&frozen) {
            self.return_to_code(outer_max_frames);
            coroutine.put_back_frames(frozen);
            return None;
        }
        self.enter_coroutine_from(coroutine, true, Some(outer_max_frames));
        if !frozen.frames.is_empty() {
            let base = self.thaw_registers(&mut frozen);
            self.stack.push_frames(&frozen.frames, base);
            frozen.frames.clear();
        }
        let words = frozen.switch_in(self);
        coroutine.put_back_frames(frozen);
        Some(words)
    }

    /// Suspends a coroutine that was switched in. The caller must drop the newest run from the native stack.
    /// Returns where the resumer's return address is, or `None` if it must yield in the general way.
    #[inline]
    pub(crate) fn switch_out(&mut self) -> Option<usize> {
        let Resumption { mark, base, outer_max_frames, .. } = self.stoppable()?;
        let (outer_max_frames, coroutine) = (outer_max_frames?, self.running_coroutine());
        let mut frozen = coroutine.take_frames()?;
        if frozen.refill(self, mark).is_some() {
            if self.stack.frames.len() > mark.frames {
                // They are those that were thawed, so they take the same memory again.
                self.move_interpreted(&mut frozen, mark, base);
            }
            self.world.heap.put_refilled_frames(coroutine, frozen);
        } else {
            self.freeze_anew(&mut frozen, mark, base)?;
            self.world.heap.put_frames(coroutine, frozen);
        }
        coroutine.status.set(CoroutineStatus::Suspended);
        self.forget_running_coroutine();
        self.return_to_code(outer_max_frames);
        Some(mark.exit_sp)
    }

    /// For a coroutine that yields with other frames than it was resumed with.
    #[inline(never)]
    fn freeze_anew(&mut self, frozen: &mut Frozen, mark: StackMark, base: usize) -> Option<()> {
        if let Some(outdated) = frozen.take_outdated_run() {
            outdated.recycle(self);
        }
        let (run, end) = self.backend.as_ref()?.freeze(self.stack_mark().exit_sp);
        // The interpreter's frames have yielded before, so they allow it.
        let run = run.filter(|run| end.next == mark.exit_sp && !run.forbids_yields)?;
        // Registers that were set from outside are forgotten only as frames are unwound.
        run.size.stack_bytes?;
        if self.stack.frames.len() > mark.frames {
            self.move_interpreted(frozen, mark, base);
        }
        frozen.add_newest_run(run);
        Some(())
    }

    #[inline(never)]
    fn move_interpreted(&mut self, frozen: &mut Frozen, mark: StackMark, base: usize) {
        self.freeze_interpreted(frozen, mark.frames..self.stack.frames.len(), base);
        self.stack.frames.truncate(mark.frames);
    }

    /// Does the rest of a resumption whose run has ended in any other way, with this outcome.
    pub(crate) fn finish_switch(&mut self, outcome: Word) -> Word {
        let running = self.coroutines.running();
        let outer_max_frames = running.outer_max_frames.take().expect("a run was switched in");
        let floor = running.mark.frames;
        let result = self.finish_thawed(floor, outcome);
        let result = self.finish_resumption(result);
        if result == Word::FAILED {
            self.route_error();
        }
        self.return_to_code(outer_max_frames);
        result
    }
}
