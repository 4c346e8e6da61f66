//! Copies a run of compiled frames off the native stack, and back onto it at another place.
//!
//! The copy has the same layout, so the same stack maps trace it. Each of its frames waits for a call,
//! and so has nothing in a register.

use std::rc::Rc;

use smallvec::SmallVec;

use super::frames::Frame;
use super::{Override, Runtime};
use crate::heap::{Heap, Tracer, Word};
use crate::jit::linkage::Thaw;
use crate::vm::{
    EntryTrampoline, FrozenCode, FrozenRun, Machine, RebuiltFrame, RunEnd, RunSize, TAIL_CALLED,
};

/// How many copies are kept for reuse, which serves as many coroutines that resume each other.
const MAX_SPARE_RUNS: usize = 16;
/// A copy that is reused may have this many more words than twice what it needs.
const SLACK_WORDS: usize = 32;

pub(super) struct CopiedFrames {
    /// From the newest frame's return address to the oldest one's top. Only `frames` read it.
    words: Vec<u64>,
    /// Newest first, with their addresses in `words`.
    frames: SmallVec<[Frame; 1]>,
    /// The same. They keep a run from going back to the native stack.
    overrides: Vec<Override>,
    activations: usize,
    stack_bytes: usize,
}

impl Runtime {
    #[inline(always)]
    pub(super) fn freeze_run(&self, start: usize) -> (Option<FrozenRun>, RunEnd) {
        let space = self.space().expect("a run has code");
        if let Some(end) = space.end_of_run(start) {
            return (None, end);
        }
        let mut run = self.spare_runs.borrow_mut().pop().unwrap_or_else(CopiedFrames::empty);
        let (mut top, mut count, mut size, mut forbids_yields) = (start, 0, RunSize::NONE, false);
        let shift = run.words.as_mut_ptr().expose_provenance().wrapping_sub(start);
        let end = loop {
            // A coroutine tends to yield where it was resumed.
            if !run.frames.get(count).is_some_and(|frame| frame.is_like(top)) {
                run.frames.truncate(count);
                run.frames.push(self.frame_at(top));
            }
            let frame = &mut run.frames[count];
            size.activations += frame.depth;
            size.checked_depth = frame.checked_depth.max(size.checked_depth);
            forbids_yields |= frame.forbids_yields;
            frame.address = top;
            top = frame.caller_address();
            frame.address = frame.address.wrapping_add(shift);
            count += 1;
            if let Some(end) = space.end_of_run(top) {
                break end;
            }
        };
        if run.frames.len() > count {
            run.frames.truncate(count);
        }
        let words = (top - start) / size_of::<u64>();
        if !(words..=2 * words + SLACK_WORDS).contains(&run.words.capacity()) {
            run.reallocate(words);
        }
        let copy = run.words.as_mut_ptr();
        // SAFETY: the frames are there, and the vector has space for them. Slots that were never written
        // are never read as values.
        unsafe { copy.copy_from_nonoverlapping(std::ptr::with_exposed_provenance(start), words) };
        for it in self.overrides.borrow().iter().filter(|it| (start..top).contains(&it.address)) {
            run.overrides
                .push(Override { address: it.address - start + copy.expose_provenance(), ..*it });
        }
        (run.activations, run.stack_bytes) = (size.activations, top - start);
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
            activations: 0,
            stack_bytes: 0,
        })
    }

    /// Forgets the words, and moves the frames' addresses along.
    #[cold]
    fn reallocate(&mut self, words: usize) {
        let old = std::mem::replace(&mut self.words, Vec::with_capacity(words));
        let shift = self.words.as_mut_ptr().expose_provenance().wrapping_sub(old.as_ptr().addr());
        self.frames.iter_mut().for_each(|frame| frame.address = frame.address.wrapping_add(shift));
        self.frames.shrink_to_fit();
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.words.capacity() * size_of::<u64>()
            + self.frames.capacity() * size_of::<Frame>()
    }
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
        self.frames.iter().rev().flat_map(|frame| frame.rebuild(heap, &self.overrides)).collect()
    }

    fn unpack(self: Box<Self>, machine: &Machine) -> *const [u64] {
        let mut depth_left = machine.depth_left();
        debug_assert!(self.overrides.is_empty());
        for frame in self.frames.iter().rev() {
            // SAFETY: every frame has this word.
            unsafe {
                frame.depth_word().write(frame.depth_word().read() & TAIL_CALLED | depth_left)
            };
            depth_left -= frame.depth;
            if !frame.code.compiled.is_valid.get() {
                frame.leave_on_return();
            }
        }
        let bytes = self.stack_bytes;
        let words = std::ptr::slice_from_raw_parts(self.words.as_ptr(), bytes / size_of::<u64>());
        let mut spare = Runtime::of(machine).spare_runs.borrow_mut();
        spare.truncate(MAX_SPARE_RUNS - 1);
        spare.push(self);
        words
    }

    fn thaw(
        self: Box<Self>,
        machine: &mut Machine,
        mut callee: &mut dyn FnMut(&mut Machine) -> Word,
    ) -> Word {
        let depth_left = machine.depth_left() - self.activations;
        let words = self.unpack(machine);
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
