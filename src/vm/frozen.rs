//! The frames of a coroutine that are not on the stacks.
//!
//! Frames have fixed sizes and hold no pointer into a stack, so they are simply copied: the
//! interpreter's, and each run of compiled ones. They form a stack of their own, to which a yield adds, and
//! from which the newest few are thawed at a time. So a switch costs the same at any depth.

use std::mem::MaybeUninit;

use super::stack::{Frame, Stack, clear_dead_registers};
use super::{Backend, RebuiltFrame, RunSize};
use crate::diagnostics::Error;
use crate::heap::{CompiledFrames, CoroutineRef, Heap, Suspendable, SuspendedFrames, Tracer, Word};

/// How many of the interpreter's frames are thawed at a time.
const PART_FRAMES: usize = 6;

#[derive(Default)]
pub(crate) struct Frozen {
    /// The newest frames, unless it is empty. A switch needs nothing else.
    run: Run,
    /// How many activations there are in all.
    depth: u32,
    /// The newest frames of `run`, if they can go on the native stack as they are.
    ready: Ready,
    older: Option<Box<Older>>,
}

/// Compiled frames, each of which waits for the one before.
#[derive(Default)]
struct Run {
    /// It ends with the frames.
    buffer: Box<CompiledFrames>,
    start: usize,
}

#[derive(Clone, Copy, Default)]
struct Ready {
    /// None if nothing is ready.
    words: u32,
    activations: u32,
    setting: Setting,
}

/// What compiled frames depend on.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Setting {
    /// The resumer's. Each frame's own counts down from it.
    pub(super) depth_left: u32,
    /// How often code has been evicted. Frames of invalid code must leave when they are returned to.
    pub(super) evictions: u64,
}

#[derive(Default)]
pub(super) struct Older {
    /// Oldest first, with bases that count from the first of `registers`.
    pub(super) frames: Vec<Frame>,
    /// They end where the newest frame does. What an older one has beyond that is dead.
    pub(super) registers: Vec<Word>,
    /// Oldest first, each with the number of `frames` that are older than it.
    runs: Vec<(usize, Run)>,
    run_bytes: usize,
    /// Whether an activation may forbid yields, which only one of a paused call can.
    pub(super) may_forbid_yields: bool,
    /// What a failed coroutine ended with, less the value that it threw.
    pub(super) error: Option<Error>,
}

impl Suspendable for CoroutineRef {
    type Frames = Frozen;
}

impl SuspendedFrames for Frozen {
    fn trace(&mut self, tracer: &mut Tracer<'_>) {
        tracer.compiled_frames(self.run.frames());
        let Some(older) = &mut self.older else { return };
        if tracer.is_observed() {
            clear_dead_registers(&older.frames, &mut older.registers);
        }
        older.registers.iter_mut().for_each(|word| tracer.word(word));
        older.frames.iter().for_each(|frame| tracer.body(frame.body));
        older.runs.iter_mut().for_each(|(_, run)| tracer.compiled_frames(run.frames()));
    }

    fn bytes(&self) -> usize {
        let older = self.older.as_ref().map_or(0, |older| {
            size_of::<Older>()
                + older.frames.capacity() * size_of::<Frame>()
                + older.registers.capacity() * size_of::<Word>()
                + older.runs.capacity() * size_of::<(usize, Run)>()
                + older.run_bytes
        });
        self.run.bytes() + older
    }
}

impl Run {
    #[inline]
    fn frames(&mut self) -> &mut CompiledFrames {
        &mut self.buffer[self.start..]
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.start == self.buffer.len()
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.buffer)
    }
}

impl Frozen {
    #[inline]
    pub(super) fn depth(&self) -> usize {
        self.depth as usize
    }

    pub(super) fn older(&mut self) -> &mut Older {
        self.older.get_or_insert_default()
    }

    pub(super) fn may_forbid_yields(&self) -> bool {
        self.older.as_ref().is_some_and(|older| older.may_forbid_yields)
    }

    /// Whether [`Self::push_run`] can take so many words with no more memory.
    #[inline]
    pub(super) fn has_room_for(&self, words: usize) -> bool {
        words <= self.run.start
    }

    pub(super) fn make_room_for(&mut self, words: usize) {
        if self.has_room_for(words) {
            return;
        }
        let kept = self.run.frames().len();
        // Most coroutines always yield from the same depth. One that has not is likely to go deeper.
        let slack = if self.run.buffer.is_empty() { 0 } else { (kept + words) / 2 };
        let start = slack + words;
        let mut buffer = Box::new_uninit_slice(start + kept);
        buffer[start..].copy_from_slice(self.run.frames());
        self.run = Run { buffer, start };
    }

    /// Adds compiled frames, and returns the place that the caller must copy them to. With a `setting`, they are to
    /// be thawed together.
    #[inline(always)]
    pub(super) fn push_run(
        &mut self,
        size: RunSize,
        setting: Option<Setting>,
    ) -> &mut [MaybeUninit<u64>] {
        let (words, activations) = (size.words as u32, size.activations as u32);
        self.depth += activations;
        self.ready =
            setting.map_or_else(Ready::default, |setting| Ready { words, activations, setting });
        self.run.start -= size.words;
        &mut self.run.frames()[..size.words]
    }

    /// The newest frames, if they are ready for this setting.
    #[inline]
    pub(super) fn ready_part(&self, setting: Setting) -> Option<RunSize> {
        let Ready { words, activations, setting: own } = self.ready;
        (words != 0 && own == setting)
            .then_some(RunSize { words: words as usize, activations: activations as usize })
    }

    /// The run that is newer than all other frames, if there is one.
    #[inline]
    pub(super) fn newest_run(&mut self) -> Option<&mut CompiledFrames> {
        if self.run.is_empty() {
            let older = self.older.as_mut()?;
            let count = older.frames.len();
            self.run = older.runs.pop_if(|(position, _)| *position == count)?.1;
            older.run_bytes -= self.run.bytes();
        }
        Some(self.run.frames())
    }

    /// Takes frames off that run. They must be copied before anything is added.
    #[inline]
    pub(super) fn pop_run(&mut self, size: RunSize) -> *const CompiledFrames {
        let words = &raw const self.run.frames()[..size.words];
        self.run.start += size.words;
        self.depth -= size.activations as u32;
        self.ready.words = 0;
        words
    }

    /// Moves the newest run among the older frames, so that others can follow it.
    fn close_run(&mut self) -> &mut Older {
        let older = self.older.get_or_insert_default();
        if !self.run.is_empty() {
            older.run_bytes += self.run.bytes();
            older.runs.push((older.frames.len(), std::mem::take(&mut self.run)));
            self.ready.words = 0;
        }
        older
    }

    /// `registers` are those of the stack that the frames are on.
    pub(super) fn push_frames(&mut self, frames: &[Frame], registers: &[Word]) {
        let (Some(first), Some(last)) = (frames.first(), frames.last()) else { return };
        self.depth += frames.len() as u32;
        let (older, registers) = (self.close_run(), &registers[first.base()..last.end()]);
        if older.frames.capacity() == 0 {
            older.frames.reserve_exact(frames.len());
            older.registers.reserve_exact(registers.len());
        }
        let base = older.registers.len();
        older.frames.extend(frames.iter().map(|it| it.moved_to(it.base() - first.base() + base)));
        older.registers.extend_from_slice(registers);
    }

    pub(super) fn push_rebuilt(&mut self, frames: Vec<RebuiltFrame>) {
        for rebuilt in frames {
            self.depth += 1;
            let older = self.close_run();
            let mut frame = Frame::new(rebuilt.body, older.registers.len(), rebuilt.is_tail_called);
            frame.set_pc(rebuilt.pc);
            older.frames.push(frame);
            older.registers.resize(frame.end(), Word::HOLE);
            for (register, value) in rebuilt.registers {
                older.registers[frame.base() + register.index()] = value;
            }
        }
    }

    /// Moves a few of the newest frames, which must be the interpreter's, to the top of `stack`.
    pub(super) fn thaw_frames(&mut self, stack: &mut Stack) {
        let after_runs = self.older().runs.last().map_or(0, |&(position, _)| position);
        self.thaw_frames_from(
            after_runs.max(self.interpreted().saturating_sub(PART_FRAMES)),
            stack,
        );
    }

    /// The same for all from the one at `first`.
    pub(super) fn thaw_frames_from(&mut self, first: usize, stack: &mut Stack) {
        let older = self.older();
        stack.push_frames(&older.frames[first..], &older.registers);
        self.drop_frames_from(first);
    }

    pub(super) fn drop_frames_from(&mut self, first: usize) {
        self.depth -= (self.interpreted() - first) as u32;
        let older = self.older();
        older.frames.truncate(first);
        older.registers.resize(older.frames.last().map_or(0, Frame::end), Word::default());
    }

    fn interpreted(&self) -> usize {
        self.older.as_ref().map_or(0, |older| older.frames.len())
    }

    /// Makes all frames the interpreter's.
    pub(super) fn rebuild(&mut self, backend: &dyn Backend, heap: &mut Heap) {
        let older = self.close_run();
        let Some(&(kept, _)) = older.runs.first() else { return };
        let (frames, runs) = (older.frames.split_off(kept), std::mem::take(&mut older.runs));
        let start = frames.first().map_or(older.registers.len(), Frame::base);
        let frames: Vec<_> = frames.iter().map(|it| it.moved_to(it.base() - start)).collect();
        let registers = older.registers.split_off(start);
        heap.count_work(registers.len() + older.run_bytes / size_of::<Word>());
        (older.run_bytes, self.depth) = (0, kept as u32);
        let mut copied = 0;
        for (position, mut run) in runs {
            let position = position - kept;
            self.push_frames(
                &frames[std::mem::replace(&mut copied, position)..position],
                &registers,
            );
            self.push_rebuilt(backend.rebuild_copy(run.frames(), heap));
        }
        self.push_frames(&frames[copied..], &registers);
    }
}
