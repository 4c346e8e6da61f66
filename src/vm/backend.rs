//! The seam between the interpreter and the compiler.

use super::Activation;
use crate::world::workers::Work;
use std::any::Any;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::Machine;
use crate::arena::Pinned;
use crate::bytecode::{Pc, Register};
use crate::calls::{Body, Compiled, Obstacle, Target};
use crate::heap::{Control, Heap, Tracer, Word};

/// Where a *run* ends: the compiled frames that one entry from Rust has led to.
#[derive(Clone, Copy)]
pub(crate) struct RunEnd {
    /// How many frames the interpreter had at that entry.
    pub(crate) interpreted: usize,
    /// Where the next older run starts, or zero.
    pub(crate) next: usize,
}

/// A compiled activation, as the interpreter would have it.
pub(crate) struct RebuiltFrame {
    pub(crate) body: Pinned<Body>,
    pub(crate) pc: Pc,
    pub(crate) is_tail_called: bool,
    pub(crate) registers: Vec<(Register, Word)>,
}

/// What it takes to put runs back on the native stack.
#[derive(Clone, Copy)]
pub(crate) struct RunSize {
    pub(crate) activations: usize,
    /// The most activations that the code of one frame has taken to be allowed, since it was entered.
    pub(crate) checked_depth: usize,
    /// `None` if they cannot go back there.
    pub(crate) stack_bytes: Option<usize>,
}

impl RunSize {
    pub(crate) const NONE: Self = Self { activations: 0, checked_depth: 0, stack_bytes: Some(0) };

    #[cfg(compiler)]
    #[inline]
    pub(crate) fn add(&mut self, activations: usize, checked_depth: usize) {
        *self = self.and(Self { activations, checked_depth, ..Self::NONE });
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            activations: self.activations + other.activations,
            checked_depth: self.checked_depth.max(other.checked_depth),
            stack_bytes: self.stack_bytes.zip(other.stack_bytes).map(|(a, b)| a + b),
        }
    }
}

/// A copy of a run, in a suspended coroutine, with what a switch asks about it at hand.
pub(crate) struct FrozenRun {
    pub(crate) size: RunSize,
    /// About its memory.
    pub(crate) bytes: usize,
    pub(crate) forbids_yields: bool,
    pub(crate) code: Box<dyn FrozenCode>,
}

/// The frames of such a copy. They keep their code from being freed.
pub(crate) trait FrozenCode {
    fn trace(&mut self, tracer: &mut Tracer<'_>);

    /// Its activations, outermost first.
    fn rebuild(&self, heap: &mut Heap) -> Vec<RebuiltFrame>;

    /// Readies its frames to go back on top of the machine's native stack.
    fn unpack(&mut self, machine: &Machine) -> *const [u64];

    /// After a switch to it from `older_run`, makes it a copy of the newest run and keeps its `size` right, if that is
    /// the run which the switch began, fits, and may yield. Otherwise it is only good for [`Self::recycle`].
    fn refill(&mut self, machine: &Machine, older_run: usize, size: &mut RunSize) -> Option<()>;

    /// Keeps its memory for the next run that is frozen.
    fn recycle(self: Box<Self>, machine: &Machine);

    /// Puts it back on the native stack, and runs `callee` as the call that its newest frame waits for.
    /// Returns as [`Backend::enter`] does.
    fn thaw(
        self: Box<Self>,
        machine: &mut Machine,
        callee: &mut dyn FnMut(&mut Machine) -> Word,
    ) -> Word;
}

/// The engine's part of a compilation, while the work is being done. The guest may run meanwhile.
pub(crate) trait Prepared {
    /// For a full collection: all that the code may come to name.
    fn trace(&self, tracer: &mut Tracer<'_>);

    /// Takes what the work has made.
    fn install(
        self: Box<Self>,
        machine: &mut Machine,
        product: Box<dyn Any + Send>,
    ) -> Result<Rc<Compiled>, Setback>;
}

/// Why a compilation has given no code.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setback {
    /// Something that it assumed has changed meanwhile.
    Outdated,
    Impossible(Obstacle),
}

/// Only the compiler's runtime implements this, which it relies on.
pub(crate) trait Backend: Any {
    /// Begins to compile a body from its start or from a loop header. The nursery must be empty. Returns the
    /// work, which any thread can do, and what stays with the engine. `None` if it cannot be done.
    fn prepare(
        &self,
        machine: &Machine,
        body: Pinned<Body>,
        loop_header: Option<Pc>,
    ) -> Option<(Work, Box<dyn Prepared>)>;

    /// Runs a compiled target, with the function and exactly its parameters in the stack's
    /// registers from `base` on. Besides a value it can return [`Word::FAILED`] and
    /// [`Word::RESUME`].
    fn enter(
        &self,
        machine: &mut Machine,
        target: Pinned<Target>,
        base: usize,
        is_tail_called: bool,
    ) -> Word;

    /// The same for a loop's code, which takes over the registers of a frame that was just popped.
    fn enter_loop(
        &self,
        machine: &mut Machine,
        code: Rc<Compiled>,
        base: usize,
        is_tail_called: bool,
    ) -> Word;

    /// Makes each frame of invalid code continue in the interpreter when it is returned to, and
    /// frees the code that nothing can run any more.
    fn evict(&self, control: &Control);

    /// Traces the values in compiled frames, and in a full collection also what their code holds.
    fn trace(&self, control: &Control, tracer: &mut Tracer<'_>);

    /// The activations of the run whose newest frame is at `start`, newest first, until `visit` breaks.
    fn walk_run(
        &self,
        start: usize,
        visit: &mut dyn FnMut(Activation) -> ControlFlow<()>,
    ) -> ControlFlow<(), RunEnd>;

    /// Copies that run, unless it has no frame.
    fn freeze(&self, start: usize) -> (Option<FrozenRun>, RunEnd);

    /// The registers that a compiled activation has kept.
    fn read_registers(
        &self,
        heap: &mut Heap,
        address: usize,
        depth: usize,
    ) -> Vec<(Register, Word)>;

    /// Sets a register for when the activation continues. The caller must invalidate the returned
    /// code, so that it continues in the interpreter.
    fn write_register(
        &self,
        address: usize,
        depth: usize,
        register: Register,
        value: Word,
    ) -> Rc<Compiled>;

    /// How much executable memory is mapped.
    fn code_bytes(&self) -> usize;

    /// About how much memory the machine code takes, with the tables that describe its frames.
    fn memory_bytes(&self) -> usize;
}
