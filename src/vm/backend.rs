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
use crate::heap::{CompiledFrames, Control, Heap, StackMaps, Tracer, Word};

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

/// Compiled frames are thawed until they make up this many words.
pub(crate) const THAWED_WORDS: usize = 32;

/// The size of some compiled frames.
#[derive(Clone, Copy, Default)]
pub(crate) struct RunSize {
    pub(crate) words: usize,
    pub(crate) activations: usize,
}

/// A run on the native stack. Good until guest code runs again.
#[derive(Clone, Copy)]
pub(crate) struct LiveRun {
    pub(crate) start: usize,
    pub(crate) size: RunSize,
    /// Whether [`Backend::write_register`] has set something that a copy would lack.
    pub(crate) has_overrides: bool,
    pub(crate) end: RunEnd,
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

/// Takes compiled frames off the native stack, and puts them back.
pub(crate) trait Freezer {
    /// Measures the run whose newest frame is at `start`.
    fn run_at(&self, start: usize) -> LiveRun;

    /// `copy` must have the run's size.
    fn copy_run(&self, run: &LiveRun, copy: &mut CompiledFrames);

    /// Its activations, outermost first.
    fn rebuild_run(&self, run: &LiveRun, heap: &mut Heap) -> Vec<RebuiltFrame>;

    /// The same for a copy.
    fn rebuild_copy(&self, frames: &mut CompiledFrames, heap: &mut Heap) -> Vec<RebuiltFrame>;

    /// Readies the newest few to go back on the native stack, where they leave this much of the depth limit to a callee.
    /// `None` if their code has counted on more.
    fn prepare_copy(&self, frames: &mut CompiledFrames, depth_left: usize) -> Option<RunSize>;

    /// Puts those on the native stack, which has room, and gives the newest the outcome of its call. Returns as
    /// [`Backend::enter`] does.
    fn thaw(&self, machine: &mut Machine, frames: *const CompiledFrames, outcome: Word) -> Word;
}

/// Only the compiler's runtime implements this, which it relies on.
pub(crate) trait Backend: Any + Freezer + StackMaps {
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

    /// Makes each frame of invalid code on the native stack continue in the interpreter when it is returned to. If it
    /// `may_free`, it frees the code that nothing can run, unless marking has found it in a copy since the last time.
    fn evict(&self, control: &Control, may_free: bool);

    /// Traces the values in compiled frames, and in a full collection also what their code holds.
    fn trace(&self, control: &Control, tracer: &mut Tracer<'_>);

    /// The activations of the run whose newest frame is at `start`, newest first, until `visit` breaks.
    fn walk_run(
        &self,
        start: usize,
        visit: &mut dyn FnMut(Activation) -> ControlFlow<()>,
    ) -> ControlFlow<(), RunEnd>;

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
