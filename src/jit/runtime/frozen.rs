//! Copies a run of compiled frames off the native stack, and back onto it at another place.
//!
//! The copy has the same layout, so the same stack maps trace it. Each of its frames waits for a call,
//! and so has nothing in a register.

use std::rc::Rc;

use smallvec::SmallVec;

use super::frames::{Frame, Walked};
use super::{Override, Runtime};
use crate::heap::{Heap, Tracer, Word};
use crate::jit::linkage::Thaw;
use crate::vm::{EntryTrampoline, FrozenCode, Machine, RebuiltFrame, RunEnd, TAIL_CALLED};

struct FrozenRun {
    /// From the newest frame's return address to the oldest one's top. Only `frames` read it.
    words: Vec<u64>,
    /// Newest first, with their addresses in `words`.
    frames: SmallVec<[Frame; 2]>,
    /// The same. They keep a run from going back to the native stack.
    overrides: Vec<Override>,
    activations: usize,
}

impl Runtime {
    pub(super) fn freeze_run(&self, start: usize) -> (Option<Box<dyn FrozenCode>>, RunEnd) {
        let mut frames = SmallVec::<[Frame; 2]>::new();
        let entry = self.frames_from(start).find_map(|walked| match walked {
            Walked::Entry { address, end } => Some((address, end)),
            Walked::Frame(frame) => {
                frames.push(frame);
                None
            }
        });
        let (top, end) = entry.expect("compiled frames end at an entry");
        if frames.is_empty() {
            return (None, end);
        }
        let count = (top - start) / size_of::<u64>();
        let mut words = Vec::<u64>::with_capacity(count);
        // SAFETY: the frames are there, and the vector has space for them. Slots that were never written
        // are never read as values.
        unsafe {
            words
                .as_mut_ptr()
                .copy_from_nonoverlapping(std::ptr::with_exposed_provenance(start), count)
        };
        let copy = words.as_mut_ptr().expose_provenance();
        let moved = |address: usize| address - start + copy;
        let overrides = self.overrides.borrow();
        let own = overrides.iter().filter(|it| (start..top).contains(&it.address));
        let overrides = own.map(|it| Override { address: moved(it.address), ..*it }).collect();
        let mut activations = 0;
        for frame in &mut frames {
            frame.address = moved(frame.address);
            frame.code.frozen_frames.update(|count| count + 1);
            activations += frame.exit().frame.chain().count();
        }
        (Some(Box::new(FrozenRun { words, frames, overrides, activations })), end)
    }
}

impl FrozenRun {
    fn frame_bytes(&self) -> usize {
        self.frames[self.frames.len() - 1].caller_address() - self.frames[0].address
    }
}

impl Drop for FrozenRun {
    fn drop(&mut self) {
        self.frames.iter().for_each(|frame| frame.code.frozen_frames.update(|count| count - 1));
    }
}

impl FrozenCode for FrozenRun {
    fn activations(&self) -> usize {
        self.activations
    }

    fn checked_depth(&self) -> usize {
        self.frames.iter().map(|frame| frame.code.checked_depth.into()).max().unwrap_or(0)
    }

    fn stack_bytes(&self) -> Option<usize> {
        self.overrides.is_empty().then(|| self.frame_bytes())
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.words.capacity() * size_of::<u64>() + size_of_val(&*self.frames)
    }

    fn forbids_yields(&self) -> bool {
        self.frames
            .iter()
            .flat_map(Frame::activations)
            .any(|it| it.body.bytecode.root.0.forbids_yields)
    }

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

    fn thaw(
        self: Box<Self>,
        machine: &mut Machine,
        callee: &mut dyn FnMut(&mut Machine) -> Word,
    ) -> Word {
        let mut depth_left = machine.depth_left();
        for frame in self.frames.iter().rev() {
            // SAFETY: every frame has this word.
            unsafe {
                frame.depth_word().write(frame.depth_word().read() & TAIL_CALLED | depth_left)
            };
            depth_left -= frame.exit().frame.chain().count();
            if !frame.code.compiled.is_valid.get() {
                frame.leave_on_return();
            }
        }
        let (frames, bytes, mut copy) = (self.words.as_ptr(), self.frame_bytes(), Some(self));
        // Once the frames are on the stack, they keep their code themselves.
        let mut callee: &mut dyn FnMut(&mut Machine) -> Word = &mut |machine| {
            drop(copy.take());
            callee(machine)
        };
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
