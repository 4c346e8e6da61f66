//! Copies a run of compiled frames off the native stack, and back onto it at another place.
//!
//! The copy has the same layout, so the same stack maps trace it. Each of its frames waits for a call,
//! and so has nothing in a register.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::frames::Frame;
use super::{Override, Runtime};
use crate::heap::{Heap, Tracer, Word};
use crate::jit::cpu::SWITCH_BYTES;
use crate::jit::linkage::Thaw;
use crate::vm::{
    EntryTrampoline, FrozenCode, FrozenRun, Machine, RebuiltFrame, RunEnd, RunSize, TAIL_CALLED,
};

/// How many copies are kept for reuse, which serves as many coroutines that resume each other.
const MAX_SPARE_RUNS: usize = 16;
/// A copy that is reused may have this many more words than twice what it needs.
const SLACK_WORDS: usize = 32;
/// More are worth a call of `memcpy`.
const FEW_WORDS: usize = 24;

pub(super) struct CopiedFrames {
    /// Its capacity ends with the words from the newest frame's return address to the oldest one's top. Only `frames`
    /// read it.
    words: Vec<u64>,
    /// Oldest first, with their addresses in `words`.
    frames: SmallVec<[Frame; 1]>,
    /// The same. They keep a run from going back to the native stack.
    overrides: Vec<Override>,
    stack_bytes: usize,
    /// What the depth words count down from, and how often code had been evicted, when it was last unpacked.
    unpacked_for: Option<[usize; 2]>,
}

impl Runtime {
    #[inline(always)]
    pub(super) fn freeze_run(&self, start: usize) -> (Option<FrozenRun>, RunEnd) {
        let space = self.space().expect("a run has code");
        if let Some(end) = space.end_of_run(start) {
            return (None, end);
        }
        let mut run = self.spare_runs.borrow_mut().pop().unwrap_or_else(CopiedFrames::empty);
        let (mut top, mut size, mut forbids_yields) = (start, RunSize::NONE, false);
        let end = loop {
            let frame = self.frame_at(top);
            size.add(frame.depth, frame.checked_depth);
            forbids_yields |= frame.forbids_yields;
            top = frame.caller_address();
            run.frames.push(frame);
            if let Some(end) = space.end_of_run(top) {
                break end;
            }
        };
        let count = (top - start) / size_of::<u64>();
        if !(count..=2 * count + SLACK_WORDS).contains(&run.words.capacity()) {
            // A run that has outgrown a copy is likely to grow further.
            let is_growing = (1..count).contains(&run.words.capacity());
            run.words = Vec::with_capacity(if is_growing { count + count / 2 } else { count });
            if !is_growing {
                run.frames.shrink_to_fit();
            }
        }
        run.frames.reverse();
        (run.stack_bytes, run.unpacked_for) = (top - start, None);
        // SAFETY: the walk has found the frames there, and the vector has space for them.
        let copy = unsafe { run.copy_from(start) };
        let moved = |address: usize| address - start + copy;
        run.frames.iter_mut().for_each(|frame| frame.address = moved(frame.address));
        for it in self.overrides.borrow().iter().filter(|it| (start..top).contains(&it.address)) {
            run.overrides.push(Override { address: moved(it.address), ..*it });
        }
        size.stack_bytes = run.overrides.is_empty().then_some(top - start);
        (Some(FrozenRun { size, bytes: run.bytes(), forbids_yields, code: run }), end)
    }
}

impl CopiedFrames {
    #[cold]
    fn empty() -> Box<Self> {
        Box::new(Self {
            words: Vec::new(),
            frames: SmallVec::new(),
            overrides: Vec::new(),
            stack_bytes: 0,
            unpacked_for: None,
        })
    }

    /// Returns the address of the copy.
    ///
    /// # Safety
    /// `stack_bytes` must be readable at `start`, and fit in `words`.
    #[inline]
    unsafe fn copy_from(&mut self, start: usize) -> usize {
        let (count, copy) = (self.stack_bytes / size_of::<u64>(), self.end() - self.stack_bytes);
        let from = std::ptr::with_exposed_provenance::<MaybeUninit<u64>>(start);
        let to = std::ptr::with_exposed_provenance_mut::<MaybeUninit<u64>>(copy);
        // SAFETY: passed on to the caller.
        unsafe {
            if count > FEW_WORDS {
                to.copy_from_nonoverlapping(from, count);
            } else {
                // Volatile because a wider load would wait for the stores of these words.
                (0..count).for_each(|index| to.add(index).write(from.add(index).read_volatile()));
            }
        }
        copy
    }

    /// The address at which the copy ends.
    #[inline]
    fn end(&mut self) -> usize {
        self.words.as_mut_ptr().expose_provenance() + self.words.capacity() * size_of::<u64>()
    }

    #[inline(never)]
    fn update_frames(&mut self, mut depth_left: usize) {
        for frame in &self.frames {
            // SAFETY: every frame has this word.
            unsafe {
                frame.depth_word().write(frame.depth_word().read() & TAIL_CALLED | depth_left)
            };
            depth_left -= frame.depth;
            if !frame.code.compiled.is_valid.get() {
                frame.leave_on_return();
            }
        }
    }

    /// Describes the frame at `start` in place of its newest, if that has the same size and may yield.
    #[inline(always)]
    fn take_newest_frame(
        &mut self,
        runtime: &Runtime,
        start: usize,
        size: &mut RunSize,
    ) -> Option<()> {
        let own = self.frames.last_mut()?;
        if !own.is_like(start) {
            let other = (!runtime.space()?.is_entry(start)).then(|| runtime.frame_at(start))?;
            (!other.forbids_yields && other.frame_bytes == own.frame_bytes).then_some(())?;
            size.activations -= own.depth;
            size.add(other.depth, other.checked_depth);
            *own = other.moved_to(own.address);
        }
        Some(())
    }

    /// Describes the frames in `run` in place of its own, if it has room for them and they may yield. Mostly the older
    /// ones are the same as before.
    #[inline(never)]
    fn take_frames(
        &mut self,
        runtime: &Runtime,
        run: Range<usize>,
        size: &mut RunSize,
    ) -> Option<()> {
        (1..=self.words.capacity() * size_of::<u64>()).contains(&run.len()).then_some(())?;
        let (space, shift) = (runtime.space()?, self.end().wrapping_sub(run.end));
        let (mut top, mut kept, mut newer) =
            (run.start, self.frames.len(), SmallVec::<[_; 4]>::new());
        loop {
            let copy = top.wrapping_add(shift);
            while kept > 0 && self.frames[kept - 1].address < copy {
                kept -= 1;
            }
            if top == run.end {
                break;
            }
            if kept > 0 && self.frames[kept - 1].address == copy {
                let Some(changed) = newest_change(&self.frames[..kept], shift) else { break };
                kept = changed;
            }
            let frame = (!space.is_entry(top))
                .then(|| runtime.frame_at(top))
                .filter(|it| !it.forbids_yields)?;
            top = frame.caller_address();
            newer.push(frame.moved_to(copy));
        }
        (kept + newer.len() <= self.frames.capacity()).then_some(())?;
        size.activations -= self.frames[kept..].iter().map(|frame| frame.depth).sum::<usize>();
        self.frames.truncate(kept);
        while let Some(frame) = newer.pop() {
            size.add(frame.depth, frame.checked_depth);
            self.frames.push(frame);
        }
        (self.stack_bytes, size.stack_bytes) = (run.len(), Some(run.len()));
        Some(())
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.words.capacity() * size_of::<u64>()
            + self.frames.capacity() * size_of::<Frame>()
    }
}

/// Of copies that are `shift` above frames on the stack, where the newest of those is known to start: the index of the
/// newest one that differs. It must go from the newest and stop there, since only a frame that is alike says where the
/// next one starts.
#[inline(always)]
fn newest_change(copies: &[Frame], shift: usize) -> Option<usize> {
    copies.iter().rposition(|copy| !copy.is_like(copy.address.wrapping_sub(shift)))
}

impl FrozenCode for CopiedFrames {
    fn trace(&mut self, tracer: &mut Tracer<'_>) {
        let mut traced = None;
        for frame in &self.frames {
            frame.trace(tracer);
            if tracer.is_full()
                && traced.replace(Rc::as_ptr(&frame.code)) != Some(Rc::as_ptr(&frame.code))
            {
                frame.code.compiled.trace(tracer);
            }
        }
        self.overrides.iter_mut().for_each(|it| tracer.word(&mut it.value));
    }

    fn rebuild(&self, heap: &mut Heap) -> Vec<RebuiltFrame> {
        self.frames.iter().flat_map(|frame| frame.rebuild(heap, &self.overrides)).collect()
    }

    fn unpack(&mut self, machine: &Machine) -> *const [u64] {
        debug_assert!(self.overrides.is_empty());
        let present = [machine.depth_left(), Runtime::of(machine).evictions.get()];
        if self.unpacked_for != Some(present) {
            self.unpacked_for = Some(present);
            self.update_frames(machine.depth_left());
        }
        std::ptr::slice_from_raw_parts(
            std::ptr::with_exposed_provenance(self.end() - self.stack_bytes),
            self.stack_bytes / size_of::<u64>(),
        )
    }

    fn refill(&mut self, machine: &Machine, older_run: usize, size: &mut RunSize) -> Option<()> {
        let (runtime, start) =
            (Runtime::of(machine), machine.world.heap.control.exit_sp.load(Relaxed));
        let end = older_run - SWITCH_BYTES;
        debug_assert!(runtime.space()?.end_of_run(end).is_some_and(|end| end.next == older_run));
        runtime.overrides.borrow().is_empty().then_some(())?;
        let shift = self.end().wrapping_sub(end);
        let is_alike = end.wrapping_sub(start) == self.stack_bytes
            && self.take_newest_frame(runtime, start, size).is_some()
            && newest_change(&self.frames[..self.frames.len() - 1], shift).is_none();
        if !is_alike {
            self.take_frames(runtime, start..end, size)?;
        }
        // SAFETY: the switch's stub has put the run's end `SWITCH_BYTES` below the older run. The frames from `start` to
        // there have been checked against this copy's, or have replaced them, so they fit.
        unsafe { self.copy_from(start) };
        Some(())
    }

    fn recycle(mut self: Box<Self>, machine: &Machine) {
        self.frames.clear();
        let mut spare = Runtime::of(machine).spare_runs.borrow_mut();
        spare.truncate(MAX_SPARE_RUNS - 1);
        spare.push(self);
    }

    fn thaw(
        mut self: Box<Self>,
        machine: &mut Machine,
        mut callee: &mut dyn FnMut(&mut Machine) -> Word,
    ) -> Word {
        let activations: usize = self.frames.iter().map(|frame| frame.depth).sum();
        let (depth_left, words) = (machine.depth_left() - activations, self.unpack(machine));
        // No code is freed, and no run frozen, before the frames are on the stack.
        self.recycle(machine);
        let (frames, bytes) = (words.cast(), words.len() * size_of::<u64>());
        let callee = (&raw mut callee).expose_provenance();
        let thaw = Thaw { _function: 0, frames, callee, depth_left, bytes, _unused: [0; 2] };
        const { assert!(size_of::<Thaw>() == EntryTrampoline::WORDS * size_of::<Word>()) };
        let (trampoline, stub) = {
            let runtime = Runtime::of(machine);
            let space = runtime.space().expect("the frames were compiled");
            (space.trampoline, space.thaw)
        };
        // SAFETY: the stub takes these words. The caller has made sure of the stack, and the frames' code
        // is valid or leaves as soon as it is returned to.
        unsafe { trampoline.enter(machine, 0, stub, (&raw const thaw).cast(), false) }
    }
}
