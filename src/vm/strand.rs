//! Freezes the frames of a strand, and thaws them.
//!
//! A *strand* is the frames of one active coroutine, or those that are in none. Strands are numbered from that one, which
//! is zero. The newest frames of each are on the stacks, and the others may be frozen in its *holder*. Those come back a
//! part at a time, as they are returned to. The Rust frames that were between them only passed a result on, so they
//! are not made anew.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::activations::StackMark;
use super::frozen::Frozen;
use super::{Activation, Machine, RunSize, Storage};
use crate::heap::{CoroutineRef, CoroutineStatus, Word};

impl Machine {
    #[inline]
    pub(super) fn running_strand(&self) -> usize {
        self.world.heap.active_coroutines.len()
    }

    /// The strand's coroutine. For strand zero, there is one that no guest sees once a call has paused.
    #[inline]
    pub(super) fn holder(&self, strand: usize) -> Option<CoroutineRef> {
        match strand.checked_sub(1) {
            Some(index) => self.world.heap.active_coroutines[index].as_coroutine(),
            None => self.main_holder(),
        }
    }

    /// The heights at which the strand ends and starts.
    pub(super) fn extent_of(&self, strand: usize) -> [StackMark; 2] {
        let bottom = strand.checked_sub(1).and_then(|index| self.coroutines.start_of(index));
        [
            self.coroutines.start_of(strand).unwrap_or_else(|| self.stack_mark()),
            bottom.unwrap_or_default(),
        ]
    }

    /// Adds to `holder` a copy of the strand's frames that are on the stacks.
    pub(super) fn freeze(&mut self, strand: usize, holder: CoroutineRef) {
        let [top, bottom] = self.extent_of(strand);
        let (mut runs, mut start) = (SmallVec::<[_; 4]>::new(), top.exit_sp);
        while let Some(backend) = self.backend.as_ref().filter(|_| start != bottom.exit_sp) {
            let run = backend.run_at(start);
            runs.extend(Some(run).filter(|run| run.size.words > 0));
            start = run.end.next;
        }
        self.has_frozen_code |= !runs.is_empty();
        let (mut frozen, mut copied) = (holder.frames.borrow_mut(), bottom.frames);
        let (stack, heap) = (&self.stack, &mut self.world.heap);
        for (run, backend) in runs.iter().rev().zip(self.backend.iter().cycle()) {
            let older = std::mem::replace(&mut copied, run.end.interpreted)..run.end.interpreted;
            frozen.push_frames(&stack.frames[older], &stack.registers);
            if run.has_overrides {
                frozen.push_rebuilt(backend.rebuild_run(run, heap));
            } else {
                frozen.make_room_for(run.size.words);
                backend.copy_run(run, frozen.push_run(run.size, None));
            }
        }
        frozen.push_frames(&stack.frames[copied..top.frames], &stack.registers);
        drop(frozen);
        heap.count_work(
            stack.frames[bottom.frames..top.frames].iter().map(|it| it.body.frame_size).sum(),
        );
        heap.note_frames(holder);
    }

    /// Runs `work` above the strand's frozen frames, which count toward the depth limit.
    #[inline]
    pub(super) fn above_frozen<R>(
        &mut self,
        strand: usize,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let depth = self.holder(strand).map_or(0, |holder| holder.frames.borrow().depth());
        self.stack.max_frames -= depth;
        let result = work(self);
        self.stack.max_frames += depth;
        result
    }

    /// Gives the running strand's frozen frames the outcome of what the newest waits for, and runs them until they end or
    /// stop. [`Word::RESUME`] is for one that waits between two instructions.
    #[inline]
    pub(super) fn run_frozen(&mut self, mut outcome: Word) -> Word {
        let strand = self.running_strand();
        let waiting = |machine: &Self| {
            let holder = machine.holder(strand)?;
            (holder.is(CoroutineStatus::Active) && holder.frames.borrow().depth() > 0)
                .then_some(holder)
        };
        loop {
            if outcome == Word::FAILED && waiting(self).is_some() {
                self.above_frozen(strand, Self::route_error);
                if !self.is_error_catchable() {
                    self.record_stack();
                    return outcome;
                }
            }
            let Some(holder) = waiting(self) else { return outcome };
            outcome = self.thaw_part(strand, holder, outcome);
        }
    }

    /// There is no safepoint until the frames have `outcome`.
    fn thaw_part(&mut self, strand: usize, holder: CoroutineRef, outcome: Word) -> Word {
        let (floor, mut frozen) = (self.stack.frames.len(), holder.frames.borrow_mut());
        if frozen.newest_run().is_some()
            && let Some(backend) = self.backend.clone()
        {
            if let Some(part) = self.prepare_part(&mut frozen, self.depth_left()) {
                let frames = frozen.pop_run(part);
                drop(frozen);
                return self.above_frozen(strand, |machine| {
                    let outcome = backend.thaw(machine, frames, outcome);
                    machine.finish_thawed(floor, outcome)
                });
            }
            frozen.rebuild(&*backend, &mut self.world.heap);
            drop(frozen);
            self.world.heap.note_frames(holder);
            frozen = holder.frames.borrow_mut();
        }
        frozen.thaw_frames(&mut self.stack);
        drop(frozen);
        self.above_frozen(strand, |machine| machine.finish_thawed(floor, outcome))
    }

    /// Readies the newest frames for the native stack, if they are compiled and the limits allow them there.
    /// `depth_left` is what is left below the frozen frames.
    #[inline]
    pub(super) fn prepare_part(&self, frozen: &mut Frozen, depth_left: usize) -> Option<RunSize> {
        let depth_left = depth_left.checked_sub(frozen.depth())?;
        let frames = frozen.newest_run().filter(|_| self.has_stack_for_machine_code())?;
        self.backend.as_ref()?.prepare_copy(frames, depth_left)
    }

    /// Gives the frames above `floor` the outcome of what the newest waits for, and runs them to their end.
    #[inline]
    pub(super) fn finish_thawed(&mut self, floor: usize, outcome: Word) -> Word {
        match outcome {
            result if self.stack.frames.len() == floor => return result,
            Word::RESUME | Word::FAILED => {}
            result => self.stack.complete(result),
        }
        self.run(floor)
    }

    /// Lends `work` a coroutine's frozen frames, all as the interpreter's.
    pub(super) fn with_frozen<R>(
        &mut self,
        coroutine: CoroutineRef,
        work: impl FnOnce(&mut Self, &mut Frozen) -> R,
    ) -> R {
        let mut frozen = coroutine.frames.borrow_mut();
        if let Some(backend) = &self.backend {
            frozen.rebuild(&**backend, &mut self.world.heap);
        }
        let result = work(self, &mut frozen);
        drop(frozen);
        self.world.heap.note_frames(coroutine);
        result
    }

    /// Shows `visit` those frames, newest first.
    pub(super) fn walk_frozen<B>(
        &mut self,
        coroutine: CoroutineRef,
        mut visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if coroutine.frames.borrow().depth() == 0 {
            return ControlFlow::Continue(());
        }
        let depth = self.with_frozen(coroutine, |_, frozen| frozen.depth());
        (0..depth).rev().try_for_each(|index| {
            // `visit` may borrow the frames too.
            let frame = coroutine.frames.borrow_mut().older().frames[index];
            visit(self, Activation::of(&frame, Storage::Frozen { coroutine, base: frame.base() }))
        })
    }
}
