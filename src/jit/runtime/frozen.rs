//! Copies compiled frames off the native stack, and back onto it at another place.
//!
//! A copy has the same layout, so the same stack maps trace it. Each of its frames waits for a call,
//! and so has nothing in a register.

use std::mem::MaybeUninit;

use super::Runtime;
use super::frames::{Frame, Walked};
use crate::heap::{CompiledFrames, Heap, StackMaps, Tracer, Word};
use crate::jit::linkage::Thaw;
use crate::vm::{
    EntryTrampoline, Freezer, LiveRun, Machine, RebuiltFrame, RunSize, TAIL_CALLED, THAWED_WORDS,
};

impl Runtime {
    /// Newest first.
    fn frames_in<'f>(&'f self, copy: &'f mut CompiledFrames) -> impl Iterator<Item = Frame> {
        let range = copy.as_mut_ptr_range();
        let (mut address, end) = (range.start.expose_provenance(), range.end.addr());
        std::iter::from_fn(move || {
            let frame = (address < end).then(|| self.frame_at(address))?;
            address = frame.caller_address();
            Some(frame)
        })
    }

    /// Outermost first.
    fn rebuild(&self, frames: impl Iterator<Item = Frame>, heap: &mut Heap) -> Vec<RebuiltFrame> {
        let frames: Vec<_> = frames.collect();
        frames.iter().rev().flat_map(|it| it.rebuild(heap, &self.overrides.borrow())).collect()
    }
}

impl Freezer for Runtime {
    fn run_at(&self, start: usize) -> LiveRun {
        let mut activations = 0;
        for walked in self.frames_from(start) {
            let (top, end) = match walked {
                Walked::Frame(frame) => {
                    activations += frame.depth;
                    continue;
                }
                Walked::Entry { address, end } => (address, end),
            };
            let size = RunSize { words: (top - start) / size_of::<u64>(), activations };
            let has_overrides =
                self.overrides.borrow().iter().any(|it| (start..top).contains(&it.address));
            return LiveRun { start, size, has_overrides, end };
        }
        unreachable!("compiled frames end at an entry")
    }

    fn copy_run(&self, run: &LiveRun, copy: &mut CompiledFrames) {
        let words = std::ptr::with_exposed_provenance::<MaybeUninit<u64>>(run.start);
        // SAFETY: a walk has found so many words of frames there.
        copy.copy_from_slice(unsafe { std::slice::from_raw_parts(words, run.size.words) });
    }

    fn rebuild_run(&self, run: &LiveRun, heap: &mut Heap) -> Vec<RebuiltFrame> {
        self.rebuild(self.frames_from(run.start).map_while(Walked::frame), heap)
    }

    fn rebuild_copy(&self, copy: &mut CompiledFrames, heap: &mut Heap) -> Vec<RebuiltFrame> {
        self.rebuild(self.frames_in(copy), heap)
    }

    #[inline]
    fn prepare_copy(&self, copy: &mut CompiledFrames, depth_left: usize) -> Option<RunSize> {
        let mut size = RunSize::default();
        for frame in self.frames_in(copy) {
            size.activations += frame.depth;
            size.words += 1 + frame.frame_bytes / size_of::<u64>();
            let own_depth_left = depth_left + size.activations;
            // Its code checked the depth limit for its calls when it was entered, perhaps far from it.
            if own_depth_left < frame.checked_depth {
                return None;
            }
            let word = frame.depth_word();
            // SAFETY: every frame has this word.
            unsafe { word.write(word.read() & TAIL_CALLED | own_depth_left) };
            if !frame.is_valid {
                frame.leave_on_return();
            }
            if size.words >= THAWED_WORDS {
                break;
            }
        }
        Some(size)
    }

    fn thaw(&self, machine: &mut Machine, frames: *const CompiledFrames, outcome: Word) -> Word {
        let bytes = frames.len() * size_of::<u64>();
        let thaw = Thaw { _function: 0, frames: frames.cast(), outcome, bytes, _unused: [0; 3] };
        const { assert!(size_of::<Thaw>() == EntryTrampoline::WORDS * size_of::<Word>()) };
        let space = self.space().expect("the frames were compiled");
        // SAFETY: the stub takes these words. The caller has made sure of the stack, and the frames' code
        // is valid or leaves as soon as it is returned to.
        unsafe { space.trampoline.enter(machine, 0, space.thaw, (&raw const thaw).cast(), false) }
    }
}

impl StackMaps for Runtime {
    fn trace_copy(&self, frames: &mut CompiledFrames, tracer: &mut Tracer<'_>) {
        for frame in self.frames_in(frames) {
            frame.trace(tracer);
            let code = &frame.code;
            if tracer.meets_code(code.compiled.address) {
                code.is_frozen.set(true);
                code.compiled.trace(tracer);
            }
        }
    }
}
