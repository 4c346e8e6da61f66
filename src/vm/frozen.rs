//! The frames of a coroutine that is not running, and their way off the stacks and back.
//!
//! Frames have fixed sizes and hold no pointer into a stack, so they are simply copied: the
//! interpreter's, and each run of compiled ones. The Rust frames between them only pass a result on,
//! so thawing makes those anew. While it does there is no safepoint.

use std::any::Any;
use std::ops::ControlFlow;

use super::activations::StackMark;
use super::call::MAX_REGISTERS;
use super::stack::Frame;
use super::{Activation, FrozenCode, Machine, Storage};
use crate::diagnostics::Error;
use crate::heap::{CoroutineRef, Heap, SuspendedFrames, Tracer, Word};

#[derive(Default)]
pub(super) struct Frozen {
    /// Oldest first, with bases that count from the first of `registers`.
    pub(super) frames: Vec<Frame>,
    pub(super) registers: Vec<Word>,
    /// Newest first, each with how many of `frames` are older than it.
    runs: Vec<(usize, Box<dyn FrozenCode>)>,
    /// What a failed coroutine ended with, less the value that it threw.
    pub(super) error: Option<Error>,
}

impl SuspendedFrames for Frozen {
    fn trace(&mut self, tracer: &mut Tracer<'_>) {
        self.registers.iter_mut().for_each(|word| tracer.word(word));
        self.frames.iter().for_each(|frame| tracer.body(frame.body));
        self.runs.iter_mut().for_each(|(_, run)| run.trace(tracer));
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.frames.capacity() * size_of::<Frame>()
            + self.registers.capacity() * size_of::<Word>()
            + self.runs.iter().map(|(_, run)| run.bytes()).sum::<usize>()
    }
}

impl Frozen {
    /// Takes them out of the coroutine. Nothing traces them until they are put back.
    pub(super) fn take(coroutine: CoroutineRef) -> Box<Self> {
        let frames = coroutine.take_frames().map(|frames| frames as Box<dyn Any>);
        frames.and_then(|frames| frames.downcast().ok()).unwrap_or_default()
    }

    pub(super) fn forbids_yields(&self) -> bool {
        self.frames.iter().any(|frame| frame.body.bytecode.root.0.forbids_yields)
            || self.runs.iter().any(|(_, run)| run.forbids_yields())
    }

    /// Makes all frames the interpreter's.
    pub(super) fn rebuild(&mut self, heap: &mut Heap) {
        if self.runs.is_empty() {
            return;
        }
        let Self { frames, registers, runs, error } = std::mem::take(self);
        let mut copied = 0;
        let mut copy_until = |this: &mut Self, end: usize| {
            for frame in &frames[std::mem::replace(&mut copied, end)..end] {
                this.frames.push(frame.moved_to(this.registers.len()));
                this.registers.extend_from_slice(&registers[frame.base()..frame.end()]);
            }
        };
        for (older, run) in runs.into_iter().rev() {
            copy_until(self, older);
            for rebuilt in run.rebuild(heap) {
                let mut frame =
                    Frame::new(rebuilt.body, self.registers.len(), rebuilt.is_tail_called);
                frame.set_pc(rebuilt.pc);
                self.frames.push(frame);
                self.registers.resize(frame.end(), Word::HOLE);
                for (register, value) in rebuilt.registers {
                    self.registers[frame.base() + register.index()] = value;
                }
            }
        }
        copy_until(self, frames.len());
        self.error = error;
    }
}

impl Machine {
    /// Copies the frames above `mark`, whose registers start at `base`. They stay on the stacks.
    pub(super) fn freeze(&mut self, frozen: &mut Frozen, mark: StackMark, base: usize) {
        let frames = &self.stack.frames[mark.frames..];
        let end = frames.iter().map(Frame::end).max().unwrap_or(base);
        frozen.frames.reserve_exact(frames.len());
        frozen.frames.extend(frames.iter().map(|frame| frame.moved_to(frame.base() - base)));
        frozen.registers.reserve_exact(end - base);
        frozen.registers.extend_from_slice(self.stack.registers.get(base..end).unwrap_or_default());
        self.world.heap.count_work(end - base);
        let mut start = self.stack_mark().exit_sp;
        while let Some(backend) = self.backend.as_ref().filter(|_| start != mark.exit_sp) {
            let (run, end) = backend.freeze(start);
            frozen.runs.extend(run.map(|run| (end.interpreted - mark.frames, run)));
            start = end.next;
        }
    }

    /// Makes room on the stacks for a suspended coroutine's frames. Returns false if that has failed.
    pub(super) fn prepare_to_thaw(&mut self, frozen: &mut Frozen) -> bool {
        let compiled: usize = frozen.runs.iter().map(|(_, run)| run.activations()).sum();
        let depth = frozen.frames.len() + compiled;
        // Machine code checked the depth limit for its calls when it was entered, perhaps far from it.
        let margin = frozen.runs.iter().map(|(_, run)| run.checked_depth()).max().unwrap_or(0);
        let stack_bytes = frozen.runs.iter().map(|(_, run)| run.stack_bytes());
        if depth + margin > self.depth_left()
            || !stack_bytes
                .sum::<Option<usize>>()
                .is_some_and(|bytes| self.has_stack_for_runs(frozen.runs.len(), bytes))
        {
            frozen.rebuild(&mut self.world.heap);
        }
        let end = self.stack.top() + frozen.registers.len();
        if depth > self.depth_left() || end > MAX_REGISTERS {
            self.overflow();
            return false;
        }
        self.stack.can_push(end) || self.grow_stack(end)
    }

    /// Puts the running coroutine's frames back, gives `value` to the newest, and runs them to their
    /// end. Returns the result or [`Word::FAILED`].
    pub(super) fn thaw(
        &mut self,
        mut frozen: Box<Frozen>,
        coroutine: CoroutineRef,
        value: Word,
    ) -> Word {
        let base = self.stack.top();
        self.stack.registers[base..][..frozen.registers.len()].copy_from_slice(&frozen.registers);
        frozen.registers.clear();
        self.thaw_from(Thawing { frozen, coroutine, base, thawed: 0, value })
    }

    fn thaw_from(&mut self, mut thawing: Thawing) -> Word {
        let (floor, run) = (self.stack.frames.len(), thawing.frozen.runs.pop());
        let end = run.as_ref().map_or(thawing.frozen.frames.len(), |&(older, _)| older);
        let first = std::mem::replace(&mut thawing.thawed, end);
        self.stack.push_frames(&thawing.frozen.frames[first..end], thawing.base);
        let outcome = if let Some((_, run)) = run {
            let mut rest = Some(thawing);
            run.thaw(self, &mut |machine| {
                machine.thaw_from(rest.take().expect("a run has one callee"))
            })
        } else {
            // The next yield uses the same memory.
            thawing.frozen.frames.clear();
            thawing.coroutine.put_empty_frames(thawing.frozen);
            thawing.value
        };
        match outcome {
            result if self.stack.frames.len() == floor => return result,
            Word::RESUME | Word::FAILED => {}
            result => self.stack.complete(result),
        }
        self.run(floor)
    }

    /// Lends `work` the frames of a coroutine that is not running, all as the interpreter's.
    pub(super) fn with_frozen<R>(
        &mut self,
        coroutine: CoroutineRef,
        work: impl FnOnce(&mut Self, &mut Frozen) -> R,
    ) -> R {
        let mut frozen = Frozen::take(coroutine);
        frozen.rebuild(&mut self.world.heap);
        let result = work(self, &mut frozen);
        self.world.heap.put_frames(coroutine, frozen);
        result
    }

    /// As [`Machine::walk_stack`], for such a coroutine.
    pub(super) fn walk_frozen<B>(
        &mut self,
        coroutine: CoroutineRef,
        mut visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> Option<B> {
        let count = self.with_frozen(coroutine, |_, frozen| frozen.frames.len());
        let shown = (0..count).rev().try_for_each(|index| {
            let frame = self.with_frozen(coroutine, |_, frozen| frozen.frames[index]);
            if frame.body.bytecode.root.0.is_builtin {
                return ControlFlow::Continue(());
            }
            visit(self, Activation::of(&frame, Storage::Frozen { coroutine, base: frame.base() }))
        });
        shown.break_value()
    }
}

struct Thawing {
    frozen: Box<Frozen>,
    coroutine: CoroutineRef,
    /// Where its registers are now.
    base: usize,
    /// How many of its interpreted frames are back.
    thawed: usize,
    value: Word,
}
