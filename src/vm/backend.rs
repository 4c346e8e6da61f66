//! The seam between the interpreter and the compiler.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::Machine;
use crate::arena::Pinned;
use crate::bytecode::{Pc, Register};
use crate::calls::{Body, Compiled, Target};
use crate::heap::{Control, Heap, Tracer, Word};

/// One step of a walk down the native stack.
pub(crate) enum NativeFrame {
    /// One guest activation of the compiled frame at `address`; `depth` counts from the innermost.
    Activation { body: Pinned<Body>, pc: Pc, address: usize, depth: usize },
    /// Where Rust entered machine code, when the interpreter had this many frames.
    Entry { interpreted: usize },
}

pub(crate) trait Backend: std::any::Any {
    /// Compiles a body from its start or from a loop header. The nursery must be empty. `None` if
    /// it cannot be done.
    fn compile(
        &self,
        machine: &mut Machine,
        body: Pinned<Body>,
        loop_header: Option<Pc>,
    ) -> Option<Rc<Compiled>>;

    /// Runs a compiled target, with the function and exactly its parameters in the stack's
    /// registers from `base` on. Besides a value it can return [`Word::FAILED`] and
    /// [`Word::RESUME`].
    fn enter(&self, machine: &mut Machine, target: Pinned<Target>, base: usize) -> Word;

    /// The same for a loop's code, which takes over the registers of a frame that was just popped.
    fn enter_loop(&self, machine: &mut Machine, code: Rc<Compiled>, base: usize) -> Word;

    /// Makes each frame of invalid code continue in the interpreter when it is returned to, and
    /// frees the code that nothing can run any more.
    fn evict(&self, control: &Control);

    /// Traces the values in compiled frames, and with `bodies` also what their code holds.
    fn trace(
        &self,
        control: &Control,
        tracer: &mut Tracer<'_>,
        bodies: Option<&mut Vec<Pinned<Body>>>,
    );

    /// The compiled activations, newest first, until `visit` breaks.
    fn walk(
        &self,
        control: &Control,
        visit: &mut dyn FnMut(NativeFrame) -> ControlFlow<()>,
    ) -> ControlFlow<()>;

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
