//! Switches between compiled code and a coroutine's compiled frames, with no Rust frame between.
//!
//! Rust does the bookkeeping and returns, and then a stub copies the frames and moves the stack pointer. So a yield has
//! nothing to unwind, and neither side looks at the frames.

use std::sync::atomic::Ordering::Relaxed;

use super::coroutine::Switch;
use super::frozen::Setting;
use super::{Machine, RunSize, THAWED_WORDS};
use crate::calls::Target;
use crate::heap::{CompiledFrames, CoroutineRef, CoroutineStatus, Word};

impl Machine {
    #[inline]
    fn setting(&self, depth_left: u32) -> Setting {
        Setting { depth_left, evictions: self.evictions }
    }

    #[inline]
    fn enter_by_switch(&mut self, coroutine: CoroutineRef, depth_left: u32) {
        let switch = Switch { exits: self.exits.len() as u32, depth_left };
        self.enter_coroutine(coroutine, true, switch);
    }

    /// Resumes a suspended coroutine up to its newest frames, which the caller must put on the native stack.
    /// `None` if it must be resumed in the general way, or with `IS_QUICK` if it takes a call to tell.
    #[inline(always)]
    pub(crate) fn switch_in<const IS_QUICK: bool>(
        &mut self,
        coroutine: CoroutineRef,
        depth_left: u32,
    ) -> Option<*const CompiledFrames> {
        if !coroutine.is(CoroutineStatus::Suspended) {
            return None;
        }
        let mut frozen = coroutine.frames.borrow_mut();
        let part = if IS_QUICK {
            let has_room = self.has_stack_for_machine_code() && self.has_room_for_coroutine();
            frozen.ready_part(self.setting(depth_left)).filter(|_| has_room)?
        } else {
            self.prepare_part(&mut frozen, depth_left as usize)?
        };
        self.enter_by_switch(coroutine, depth_left);
        Some(frozen.pop_run(part))
    }

    /// The same for a new one. Gives the function that the caller must call.
    pub(crate) fn switch_to_new(
        &mut self,
        coroutine: CoroutineRef,
        depth_left: u32,
    ) -> Option<Word> {
        let function =
            coroutine.value().as_function().filter(|_| coroutine.is(CoroutineStatus::New))?;
        let target = Target::of(function.code());
        if !target.is_compiled.get() || depth_left == 0 || !self.has_stack_for_machine_code() {
            return None;
        }
        self.note_indirect_call(target);
        target.count_entry();
        self.enter_by_switch(coroutine, depth_left);
        Some(coroutine.take_value())
    }

    /// Suspends a coroutine that was switched to, and whose run ends `gap` bytes below its resumer's. The caller must
    /// move that run to the place that this gives. `None` is as for [`Self::switch_in`].
    #[inline(always)]
    pub(crate) fn switch_out<const IS_QUICK: bool>(
        &mut self,
        depth_left: u32,
        gap: usize,
    ) -> Option<*mut CompiledFrames> {
        let resumption = self.coroutines.running()?;
        let (Switch { exits, depth_left: outer_depth_left }, mark) =
            (resumption.switch, resumption.mark);
        let control = &self.world.heap.control;
        let words =
            mark.exit_sp.wrapping_sub(gap + control.exit_sp.load(Relaxed)) / size_of::<u64>();
        // Any Rust function that runs guest code adds an exit.
        if exits as usize != self.exits.len()
            || control.may_forbid_yields.load(Relaxed) != 0 && (IS_QUICK || self.forbids_yields())
        {
            return None;
        }
        let coroutine = self.running_coroutine();
        if !IS_QUICK {
            self.has_frozen_code = true;
            coroutine.frames.borrow_mut().make_room_for(words);
            self.world.heap.note_frames(coroutine);
        } else if self.world.heap.needs_barrier(coroutine)
            || !coroutine.frames.borrow().has_room_for(words)
        {
            return None;
        }
        self.forget_running_coroutine();
        coroutine.set_status(CoroutineStatus::Suspended);
        let mut frozen = coroutine.frames.borrow_mut();
        let activations = (outer_depth_left - depth_left) as usize - frozen.depth();
        // A run that has grown long is thawed in parts.
        let setting = (words <= 2 * THAWED_WORDS).then(|| self.setting(outer_depth_left));
        Some(frozen.push_run(RunSize { words, activations }, setting))
    }

    /// After the run of a coroutine that was switched to has returned a value: the compiled frames that wait for it, which
    /// the caller must put on the native stack.
    #[inline]
    pub(crate) fn switch_to_older(&mut self) -> Option<*const CompiledFrames> {
        let (coroutine, switch) = (self.running_coroutine(), self.coroutines.running()?.switch);
        let mut frozen = coroutine.frames.borrow_mut();
        frozen.newest_run()?;
        let part = self.prepare_part(&mut frozen, switch.depth_left as usize)?;
        Some(frozen.pop_run(part))
    }

    /// Does the rest of a resumption whose run has ended in any other way, with this outcome.
    pub(crate) fn finish_switch(&mut self, outcome: Word) -> Word {
        let resumption = *self.coroutines.running().expect("a run was switched in");
        let (floor, strand) = (resumption.mark.frames, self.running_strand());
        self.with_depth_left(floor, resumption.switch.depth_left as usize, |machine| {
            let outcome = match outcome {
                Word::RESUME => machine.above_frozen(strand, |machine| machine.run(floor)),
                outcome => outcome,
            };
            let outcome = machine.run_frozen(outcome);
            let result = machine.finish_resumption(outcome);
            if result == Word::FAILED {
                machine.route_error();
            }
            result
        })
    }
}
