//! The interpreter's frames and their registers.
//!
//! A callee's registers may begin among its caller's dead temporaries, where the arguments
//! already are. Every word in `registers` is valid at all times, in use or not: a collection
//! traces those below the top and clears the rest. So a new frame needs no clearing for safety.

use std::cell::Cell;

use crate::arena::Pinned;
use crate::bytecode::{Packed, Pc, Register};
use crate::calls::Body;
use crate::heap::{Reservation, Tracer, Word};

/// Entering machine code reads this many registers, however few arguments there are.
const SLACK: usize = 8;
const MIN_REGISTERS: usize = 64;
const MIN_FRAMES: usize = 4;

fn with_slack(count: usize, least: usize) -> usize {
    count + count / 4 + least
}

#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub(crate) body: Pinned<Body>,
    /// The running instruction; for the top frame, as of the last time that it left the loop.
    pub(super) instruction: *const Cell<Packed>,
    base: u32,
    /// Whether it has replaced its caller.
    pub(crate) is_tail_called: bool,
}

impl Frame {
    #[inline]
    pub(super) fn new(body: Pinned<Body>, base: usize, is_tail_called: bool) -> Self {
        Self { body, instruction: body.code.as_ptr(), base: base as u32, is_tail_called }
    }

    /// The index of its first register.
    #[inline]
    pub(crate) fn base(&self) -> usize {
        self.base as usize
    }

    #[inline]
    pub(super) fn moved_to(self, base: usize) -> Self {
        Self { base: base as u32, ..self }
    }

    #[inline]
    pub(crate) fn pc(&self) -> Pc {
        (self.instruction.addr() - self.body.code.as_ptr().addr()) / size_of::<Packed>()
    }

    #[inline]
    pub(crate) fn set_pc(&mut self, pc: Pc) {
        assert!(pc < self.body.code.len());
        self.instruction = self.body.code.as_ptr().wrapping_add(pc);
    }

    /// What the running instruction takes of the list that its call has returned.
    #[inline]
    pub(super) fn taken_from(&self, list: Word) -> Word {
        if list.as_tuple().is_some() && self.body.bytecode.takes_first(self.pc()) {
            list.pick(0)
        } else {
            list
        }
    }

    #[inline]
    pub(super) fn end(&self) -> usize {
        self.base() + self.body.frame_size
    }
}

pub(crate) struct Stack {
    pub(crate) frames: Vec<Frame>,
    /// Covers every frame. It moves when it grows.
    pub(crate) registers: Vec<Word>,
    /// The depth limit, less the compiled activations below the top frame.
    pub(super) max_frames: usize,
    /// Counts both vectors toward the heap limit.
    reservation: Reservation,
}

impl Stack {
    pub(super) fn new(max_frames: usize, reservation: Reservation) -> Self {
        // Machine code counts the depth in 32 bits.
        let max_frames = max_frames.min(i32::MAX as usize);
        Self { frames: Vec::new(), registers: Vec::new(), max_frames, reservation }
    }

    /// The first register that no frame needs.
    #[inline]
    pub(crate) fn top(&self) -> usize {
        self.frames.last().map_or(0, Frame::end)
    }

    #[inline]
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the interpreter runs in a frame")
    }

    /// Whether a frame that ends at `end` can be pushed with no further check.
    #[inline]
    pub(super) fn can_push(&self, end: usize) -> bool {
        let frames = self.frames.len();
        end + SLACK <= self.registers.len()
            && frames < self.max_frames
            && frames != self.frames.capacity()
    }

    /// Makes sure of the registers below `end`.
    #[inline]
    pub(crate) fn reserve(&mut self, end: usize) {
        if end + SLACK > self.registers.len() {
            self.grow(end);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.reservation.bytes()
    }

    /// The numbers of registers and frames to have room for, if one more frame ends at `end`.
    fn grown_sizes(&self, end: usize) -> (usize, usize) {
        let (registers, frames) = (self.registers.len(), self.frames.len());
        let is_short = end + SLACK > registers;
        let registers = if is_short { with_slack(end, MIN_REGISTERS) } else { registers };
        let is_short = frames == self.frames.capacity();
        (registers, if is_short { with_slack(frames, MIN_FRAMES) } else { frames })
    }

    pub(super) fn bytes_to_grow(&self, end: usize) -> usize {
        let (registers, frames) = self.grown_sizes(end);
        registers.saturating_sub(self.registers.capacity()) * size_of::<Word>()
            + frames.saturating_sub(self.frames.capacity()) * size_of::<Frame>()
    }

    /// Makes room for one more frame, which ends at `end`. This checks no limit.
    #[cold]
    pub(super) fn grow(&mut self, end: usize) {
        let (registers, frames) = self.grown_sizes(end);
        assert!(u32::try_from(registers).is_ok(), "calls check the number of registers");
        self.registers.reserve_exact(registers - self.registers.len());
        self.registers.resize(registers, Word::default());
        self.frames.reserve_exact(frames - self.frames.len());
        self.count_bytes();
    }

    /// Gives back the memory that the present frames are far from needing.
    pub(super) fn shrink(&mut self) {
        let registers =
            with_slack(self.frames.iter().map(Frame::end).max().unwrap_or(0), MIN_REGISTERS);
        self.registers.truncate(registers);
        self.registers.shrink_to(registers);
        self.frames.shrink_to(with_slack(self.frames.len(), MIN_FRAMES));
        self.count_bytes();
    }

    fn count_bytes(&mut self) {
        let registers = self.registers.capacity() * size_of::<Word>();
        self.reservation.resize(registers + self.frames.capacity() * size_of::<Frame>());
    }

    /// Puts a function and its arguments at the top, and returns where.
    #[inline]
    pub(crate) fn push_call(&mut self, function: Word, arguments: &[Word]) -> usize {
        let base = self.top();
        self.reserve(base + 1 + arguments.len());
        self.registers[base] = function;
        self.registers[base + 1..][..arguments.len()].copy_from_slice(arguments);
        base
    }

    /// Pops the top frame, and moves the function and `count` arguments from `base` down to where it began.
    /// Returns that place.
    #[inline]
    pub(super) fn replace_frame(&mut self, base: usize, count: usize) -> usize {
        let own = self.frames.pop().map_or(base, |frame| frame.base());
        let registers = &mut self.registers[own..=base + count];
        for index in 0..=count {
            registers[index] = registers[base - own + index];
        }
        own
    }

    /// Pushes frames from another stack, which has `registers`. This checks no limit.
    pub(super) fn push_frames(&mut self, frames: &[Frame], registers: &[Word]) {
        let Some(start) = frames.first().map(Frame::base) else { return };
        let (base, capacity, registers) = (self.top(), self.frames.capacity(), &registers[start..]);
        self.reserve(frames.iter().map(Frame::end).fold(start, usize::max) - start + base);
        self.registers[base..][..registers.len()].copy_from_slice(registers);
        self.frames.extend(frames.iter().map(|frame| frame.moved_to(frame.base() - start + base)));
        if self.frames.capacity() != capacity {
            self.count_bytes();
        }
    }

    /// Pushes a frame at `pc`, with the locals after the first `kept` unassigned.
    pub(crate) fn push_frame(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        base: usize,
        kept: usize,
        is_tail_called: bool,
    ) {
        let mut frame = Frame::new(body, base, is_tail_called);
        frame.set_pc(pc);
        if frame.end() + SLACK > self.registers.len() || self.frames.len() == self.frames.capacity()
        {
            self.grow(frame.end());
        }
        self.registers[base + 1..][kept..body.locals].fill(Word::HOLE);
        self.frames.push(frame);
    }

    #[inline]
    pub(crate) fn get(&mut self, register: Register) -> Word {
        let base = self.frame().base();
        self.registers[base + register.index()]
    }

    #[inline]
    pub(crate) fn set(&mut self, register: Register, value: Word) {
        let base = self.frame().base();
        self.registers[base + register.index()] = value;
    }

    /// Gives the top frame's instruction its result, and moves past it.
    #[inline]
    pub(crate) fn complete(&mut self, result: Word) {
        let frame = *self.frame();
        self.set(Register(frame.body.code[frame.pc()].get().a), frame.taken_from(result));
        self.frame().set_pc(frame.pc() + 1);
    }

    /// Traces the registers of all frames.
    pub(super) fn trace(&mut self, tracer: &mut Tracer<'_>) {
        let top = self.top();
        // The capacity stays, but what is cut off need not be cleared.
        let needed = self.frames.iter().map(Frame::end).fold(top, usize::max) + MIN_REGISTERS;
        self.registers.truncate(needed);

        let (used, unused) = self.registers.split_at_mut(top);
        used.iter_mut().for_each(|word| tracer.word(word));
        unused.fill(Word::default());
    }
}

/// Clears the registers that hold neither a local in its scope nor a value that is read again.
pub(super) fn clear_dead_registers(frames: &[Frame], registers: &mut [Word]) {
    for (index, frame) in frames.iter().enumerate() {
        let bytecode = &frame.body.bytecode;
        if !bytecode.is_liveness_small() {
            continue;
        }
        let end =
            frames.get(index + 1).map_or(frame.end(), |callee| callee.base().min(frame.end()));
        let live = bytecode.liveness(true).before(frame.pc());
        for (register, word) in registers[frame.base()..end].iter_mut().enumerate().skip(1) {
            if !live.contains(register) && word.is_pointer() {
                *word = Word::NULL;
            }
        }
    }
}
