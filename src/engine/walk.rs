//! Walks the guest's frames one at a time, and reads no more of each than is asked for.

use std::fmt;
use std::ops::ControlFlow;

use crate::diagnostics::{Error, Span};
use crate::heap::Handle;
use crate::nodes::{Caller, Root};
use crate::vm::{Activation, Machine};

/// Whose frames to walk. The frames of a coroutine are no part of its resumer's.
#[derive(Clone, Copy, Debug)]
pub enum Strand<'h> {
    /// The coroutine that is running, or without one [`Strand::Main`].
    Running,
    /// The frames that are in no coroutine.
    Main,
    /// This coroutine, whether it is active, suspended or failed.
    Coroutine(&'h Handle),
}

/// One activation, during [`Caller::walk_frames`].
pub struct FrameView<'m> {
    machine: &'m mut Machine,
    activation: Activation,
}

impl FrameView<'_> {
    /// What it is running.
    pub fn root(&self) -> &Root {
        &self.activation.body.bytecode.root
    }

    /// The span of the node that it is at.
    pub fn span(&self) -> Span {
        let bytecode = &self.activation.body.bytecode;
        bytecode.root.0.nodes[bytecode.origins[self.activation.pc]].span
    }

    /// Whether a tail call made it, so that its caller's frame is gone.
    pub fn is_tail_called(&self) -> bool {
        self.activation.is_tail_called
    }

    /// Whether it is in the body of a [`try_catch`](crate::nodes::RootBuilder::try_catch).
    pub fn is_catching(&self) -> bool {
        self.activation.body.bytecode.catches_at(self.activation.pc)
    }

    /// The function that was called. Unless its root
    /// [keeps that observable](crate::nodes::RootBuilder::keep_function_observable), it may be missing.
    pub fn function(&mut self) -> Option<Handle> {
        let function = self.machine.read_function(self.activation)?;
        Some(self.machine.world.heap.keep(function))
    }

    /// The value of a local, by its [slot](crate::nodes::Variable::slot). `None` if it is unassigned.
    /// Unless its root [keeps them observable](crate::nodes::RootBuilder::keep_locals_observable), one
    /// that is not read again may be missing.
    pub fn local(&mut self, slot: usize) -> Option<Handle> {
        let value = self.machine.read_locals(self.activation).get(slot)?.present()?;
        Some(self.machine.world.heap.keep(value))
    }

    /// Sets a local. Returns false if there is no such slot, or if a closure captures it and the root
    /// does not keep its locals observable.
    ///
    /// # Errors
    /// If `value` belongs to another engine.
    pub fn set_local(&mut self, slot: usize, value: &Handle) -> Result<bool, Error> {
        let value = self.machine.world.open(value)?;
        Ok(slot < self.activation.body.locals
            && self.machine.write_local(self.activation, slot as u16, value))
    }
}

impl Caller<'_> {
    /// Shows `visit` the activations of one strand, innermost first and in whichever tier, until it
    /// breaks with a value.
    ///
    /// # Errors
    /// If the handle is no coroutine of this engine, or a limit is reached on the way.
    pub fn walk_frames<B>(
        &mut self,
        strand: Strand<'_>,
        mut visit: impl FnMut(&mut FrameView<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        let machine = self.machine();
        let coroutine = match strand {
            Strand::Running => machine.world.heap.active_coroutines.last().copied(),
            Strand::Main => None,
            Strand::Coroutine(handle) => Some(machine.world.open(handle)?),
        };
        let open = |word: crate::heap::Word| {
            word.as_coroutine().ok_or_else(|| Error::usage("Expected a coroutine"))
        };
        let outcome =
            machine.walk_coroutine(coroutine.map(open).transpose()?, |machine, activation| {
                machine.world.heap.count_work(1);
                match machine.world.poll() {
                    Ok(()) => visit(&mut FrameView { machine, activation }).map_break(Ok),
                    Err(error) => ControlFlow::Break(Err(error)),
                }
            });
        outcome.transpose()
    }
}

impl fmt::Debug for FrameView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameView").field("root", self.root()).field("span", &self.span()).finish()
    }
}
