//! Switches between compiled code and a coroutine's compiled frames, with no Rust frame between.
//!
//! This serves a coroutine whose newest frames are its only run. Rust does the bookkeeping and
//! returns, and then a stub moves the stack pointer. So a yield has nothing to unwind.

use super::frozen::Frozen;
use super::{FrozenCode, FrozenRun, Machine, RunEnd};
use crate::heap::{CoroutineRef, CoroutineStatus, Word};

impl Machine {
    /// Resumes a coroutine up to its run, which the caller must put on the native stack. `None` if it
    /// must be resumed in the general way.
    #[inline]
    pub(crate) fn switch_in(
        &mut self,
        coroutine: CoroutineRef,
        depth_left: usize,
    ) -> Option<Box<dyn FrozenCode>> {
        if coroutine.status.get() != CoroutineStatus::Suspended {
            return None;
        }
        let mut frozen = Frozen::take(coroutine);
        let outer_max_frames = self.leave_code(self.stack.frames.len(), depth_left);
        let Some(run) = self.take_only_run(&mut frozen) else {
            self.return_to_code(outer_max_frames);
            coroutine.put_back_frames(frozen);
            return None;
        };
        self.enter_coroutine(coroutine, true);
        self.coroutines.running().outer_max_frames = Some(outer_max_frames);
        if !frozen.frames.is_empty() {
            let base = self.thaw_registers(&mut frozen);
            self.stack.push_frames(&frozen.frames, base);
            frozen.frames.clear();
        }
        // Empty, for the next yield to fill.
        coroutine.put_back_frames(frozen);
        Some(run)
    }

    /// Suspends a coroutine that was switched in, given a copy of the newest run, which the caller must
    /// drop from the native stack. Returns where the resumer's return address is, or `None` if it must
    /// yield in the general way.
    #[inline]
    pub(crate) fn switch_out(
        &mut self,
        freeze: impl FnOnce(&Self) -> (Option<FrozenRun>, RunEnd),
    ) -> Option<usize> {
        let resumption = self.stoppable()?;
        let outer_max_frames = resumption.outer_max_frames?;
        let (run, end) = freeze(self);
        // The interpreter's frames have yielded before, so they allow it.
        let run = run.filter(|run| end.next == resumption.mark.exit_sp && !run.forbids_yields)?;
        // Registers that were set from outside are forgotten only as frames are unwound.
        run.size.stack_bytes?;
        let mut frozen = Frozen::take(self.running_coroutine());
        if self.stack.frames.len() > resumption.mark.frames {
            let frames = resumption.mark.frames..self.stack.frames.len();
            self.freeze_interpreted(&mut frozen, frames, resumption.base);
            self.stack.frames.truncate(resumption.mark.frames);
        }
        frozen.add_newest_run(run);
        self.running_coroutine().status.set(CoroutineStatus::Suspended);
        let coroutine = self.leave_coroutine();
        self.world.heap.put_frames(coroutine, frozen);
        self.return_to_code(outer_max_frames);
        Some(resumption.mark.exit_sp)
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
