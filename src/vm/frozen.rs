//! The frames of a coroutine that is not running, and their way off the stacks and back.
//!
//! Frames have fixed sizes and hold no pointer into a stack, so they are simply copied: the
//! interpreter's, and each run of compiled ones. The Rust frames between them only pass a result on,
//! so thawing makes those anew. While it does there is no safepoint.

use std::ops::{ControlFlow, Range};

use super::activations::StackMark;
use super::call::MAX_REGISTERS;
use super::stack::{Frame, clear_dead_registers};
use super::{Activation, FrozenCode, FrozenRun, Machine, RunSize, Storage};
use crate::diagnostics::Error;
use crate::heap::{CoroutineRef, Heap, Suspendable, SuspendedFrames, Tracer, Word};

/// A run, and how many interpreted frames are older than it.
type PlacedRun = (usize, FrozenRun);

#[derive(Default)]
pub(crate) struct Frozen {
    /// Oldest first, with bases that count from the first of `registers`.
    pub(super) frames: Vec<Frame>,
    pub(super) registers: Vec<Word>,
    /// The newest run, and the others from newer to older. A switch needs only the first.
    newest_run: Option<PlacedRun>,
    older_runs: Vec<PlacedRun>,
    /// Whether machine code has switched to the only run. Its copy is then out of date, and waits to be refilled.
    is_switched_in: bool,
    /// What a failed coroutine ended with, less the value that it threw.
    pub(super) error: Option<Error>,
}

impl Suspendable for CoroutineRef {
    type Frames = Frozen;
}

impl SuspendedFrames for Frozen {
    fn trace(&mut self, tracer: &mut Tracer<'_>) {
        self.take_outdated_run();
        if tracer.is_observed() {
            clear_dead_registers(&self.frames, &mut self.registers);
        }
        self.registers.iter_mut().for_each(|word| tracer.word(word));
        self.frames.iter().for_each(|frame| tracer.body(frame.body));
        self.newest_run
            .iter_mut()
            .chain(&mut self.older_runs)
            .for_each(|(_, run)| run.code.trace(tracer));
    }

    #[inline]
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.frames.capacity() * size_of::<Frame>()
            + self.registers.capacity() * size_of::<Word>()
            + self.runs().map(|run| run.bytes).sum::<usize>()
    }
}

impl Frozen {
    /// Takes them out of the coroutine. Nothing traces them until they are put back.
    #[inline(always)]
    pub(super) fn take(coroutine: CoroutineRef) -> Box<Self> {
        let mut frozen = coroutine.take_frames().unwrap_or_default();
        frozen.take_outdated_run();
        frozen
    }

    #[inline]
    pub(super) fn take_outdated_run(&mut self) -> Option<Box<dyn FrozenCode>> {
        std::mem::take(&mut self.is_switched_in)
            .then(|| self.newest_run.take())?
            .map(|(_, run)| run.code)
    }

    /// The words of the only run, which the caller must put on the native stack.
    #[inline]
    pub(super) fn switch_in(&mut self, machine: &Machine) -> *const [u64] {
        self.is_switched_in = true;
        self.newest_run.as_mut().expect("it has one").1.code.unpack(machine)
    }

    /// Brings that run's copy up to date, if it can be.
    #[inline]
    pub(super) fn refill(&mut self, machine: &Machine, mark: StackMark) -> Option<()> {
        let (older, run) = self.newest_run.as_mut()?;
        (self.is_switched_in && machine.stack.frames.len() == mark.frames + *older).then_some(())?;
        run.code.refill(machine, mark.exit_sp, &mut run.size)?;
        self.is_switched_in = false;
        Some(())
    }

    fn runs(&self) -> impl Iterator<Item = &FrozenRun> {
        self.newest_run.iter().chain(&self.older_runs).map(|(_, run)| run)
    }

    pub(super) fn forbids_yields(&self) -> bool {
        self.frames.iter().any(|frame| frame.body.bytecode.root.0.forbids_yields)
            || self.runs().any(|run| run.forbids_yields)
    }

    /// For frames that have no run yet.
    #[inline]
    pub(super) fn add_newest_run(&mut self, run: FrozenRun) {
        self.newest_run = Some((self.frames.len(), run));
    }

    /// Makes all frames the interpreter's.
    pub(super) fn rebuild(&mut self, heap: &mut Heap) {
        if self.newest_run.is_none() {
            return;
        }
        let Self { frames, registers, newest_run, older_runs, error, .. } = std::mem::take(self);
        let mut copied = 0;
        let mut copy_until = |this: &mut Self, end: usize| {
            for frame in &frames[std::mem::replace(&mut copied, end)..end] {
                this.frames.push(frame.moved_to(this.registers.len()));
                this.registers.extend_from_slice(&registers[frame.base()..frame.end()]);
            }
        };
        for (older, run) in older_runs.into_iter().rev().chain(newest_run) {
            copy_until(self, older);
            for rebuilt in run.code.rebuild(heap) {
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
        self.freeze_between(frozen, [self.stack_mark(), mark], base);
    }

    /// The same, from one height down to another.
    pub(super) fn freeze_between(
        &mut self,
        frozen: &mut Frozen,
        [top, mark]: [StackMark; 2],
        base: usize,
    ) {
        self.freeze_interpreted(frozen, mark.frames..top.frames, base);
        let mut start = top.exit_sp;
        while let Some(backend) = self.backend.as_ref().filter(|_| start != mark.exit_sp) {
            let (run, end) = backend.freeze(start);

            let run = run.map(|run| (end.interpreted - mark.frames, run));
            match frozen.newest_run {
                None => frozen.newest_run = run,
                Some(_) => frozen.older_runs.extend(run),
            }
            start = end.next;
        }
    }

    pub(super) fn freeze_interpreted(
        &mut self,
        frozen: &mut Frozen,
        frames: Range<usize>,
        base: usize,
    ) {
        let frames = &self.stack.frames[frames];
        let end = frames.iter().map(Frame::end).max().unwrap_or(base);
        frozen.frames.reserve_exact(frames.len());
        frozen.frames.extend(frames.iter().map(|frame| frame.moved_to(frame.base() - base)));
        frozen.registers.reserve_exact(end - base);
        frozen.registers.extend_from_slice(self.stack.registers.get(base..end).unwrap_or_default());
        self.world.heap.count_work(end - base);
    }

    /// Whether this many runs fit on the native stack as they are, above `frames` of the interpreter's.
    #[inline]
    fn has_room_for(&self, runs: usize, size: RunSize, frames: usize) -> bool {
        // Machine code checked the depth limit for its calls when it was entered, perhaps far from it.
        frames + size.activations + size.checked_depth <= self.depth_left()
            && size.stack_bytes.is_some_and(|bytes| self.has_stack_for_runs(runs, bytes))
    }

    /// Whether there is only one run, no frame is newer, and both stacks have room.
    #[inline]
    pub(super) fn can_switch_to(&self, frozen: &Frozen) -> bool {
        let Some((older, run)) = &frozen.newest_run else { return false };
        frozen.older_runs.is_empty()
            && *older == frozen.frames.len()
            && self.has_room_for(1, run.size, *older)
            && (*older == 0 || self.stack.can_push(self.stack.top() + frozen.registers.len()))
    }

    /// Makes room on the stacks for a suspended coroutine's frames. Returns false if that has failed.
    pub(super) fn prepare_to_thaw(&mut self, frozen: &mut Frozen) -> bool {
        let size = frozen.runs().map(|run| run.size).fold(RunSize::NONE, RunSize::and);
        let depth = frozen.frames.len() + size.activations;
        if !self.has_room_for(frozen.runs().count(), size, frozen.frames.len()) {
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
    /// end. Returns the result or [`Word::FAILED`]. The hole stands for what a paused call's other strands give.
    pub(super) fn thaw(
        &mut self,
        mut frozen: Box<Frozen>,
        coroutine: CoroutineRef,
        value: Word,
    ) -> Word {
        let base = self.thaw_registers(&mut frozen);
        self.thaw_from(Thawing { frozen, coroutine, base, thawed: 0, value })
    }

    /// Returns where they start.
    pub(super) fn thaw_registers(&mut self, frozen: &mut Frozen) -> usize {
        let base = self.stack.top();
        self.stack.registers[base..][..frozen.registers.len()].copy_from_slice(&frozen.registers);
        frozen.registers.clear();
        base
    }

    fn thaw_from(&mut self, mut thawing: Thawing) -> Word {
        let floor = self.stack.frames.len();
        let run = thawing.frozen.older_runs.pop().or_else(|| thawing.frozen.newest_run.take());
        let end = run.as_ref().map_or(thawing.frozen.frames.len(), |&(older, _)| older);
        let first = std::mem::replace(&mut thawing.thawed, end);
        self.stack.push_frames(&thawing.frozen.frames[first..end], thawing.base);
        let outcome = if let Some((_, run)) = run {
            let mut rest = Some(thawing);
            run.code.thaw(self, &mut |machine| {
                machine.thaw_from(rest.take().expect("a run has one callee"))
            })
        } else {
            // The next yield uses the same memory.
            thawing.frozen.frames.clear();
            thawing.coroutine.put_back_frames(thawing.frozen);
            thawing.value.present().unwrap_or_else(|| self.thaw_strands())
        };
        self.finish_thawed(floor, outcome)
    }

    /// Gives the frames above `floor` the outcome of what the newest waits for, and runs them to their end.
    pub(super) fn finish_thawed(&mut self, floor: usize, outcome: Word) -> Word {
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
