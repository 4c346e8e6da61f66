//! Reads and sets the locals of the guest's frames, for a Rust function.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::diagnostics::{Error, Location};
use crate::heap::Handle;
use crate::nodes::{Caller, Context, catch_panic};
use crate::vm::{Activation, Machine};

/// A guest activation, as it was when [`Caller::frames`] looked.
#[derive(Clone, Debug)]
pub struct Frame {
    function: Arc<str>,
    location: Location,
    locals: Vec<(Arc<str>, Handle)>,
}

/// What it takes to read a local and make its handle.
const LOCAL_NANOSECONDS: usize = 50;

impl Frame {
    fn of(machine: &mut Machine, activation: Activation) -> Self {
        let bytecode = &activation.body.bytecode;
        let locals = bytecode.root.0.locals.iter().zip(machine.read_locals(activation));
        let locals = locals.filter_map(|(local, value)| {
            Some((Arc::clone(&local.name), machine.world.heap.keep(value.present()?)))
        });
        Self {
            function: Arc::clone(&bytecode.root.0.name),
            location: bytecode.location(activation.pc),
            locals: locals.collect(),
        }
    }
    /// The function's name.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The operation that it is running.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The parameters and assigned locals, in order of declaration. See
    /// [`RootBuilder::keep_locals_observable`](crate::nodes::RootBuilder::keep_locals_observable).
    pub fn locals(&self) -> impl Iterator<Item = (&str, &Handle)> {
        self.locals.iter().map(|(name, value)| (&**name, value))
    }
}

impl Caller<'_> {
    /// The guest's activations, innermost first, whether interpreted, compiled or inlined. This copies
    /// the whole stack, whatever the limits; [`Caller::for_each_frame`] keeps to them.
    pub fn frames(&mut self) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.machine().walk_stack(|machine, activation| {
            frames.push(Frame::of(machine, activation));
            ControlFlow::<()>::Continue(())
        });
        frames
    }

    /// Shows `visit` the activations of [`Caller::frames`] one at a time.
    ///
    /// # Errors
    /// The first error of `visit`, or a limit that is reached on the way.
    pub fn for_each_frame(
        &mut self,
        mut visit: impl FnMut(&Context<'_>, &Frame) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let error = self.machine().walk_stack(|machine, activation| {
            let visited = machine
                .world
                .charge(activation.body.locals * LOCAL_NANOSECONDS, 0)
                .and_then(|()| {
                    let frame = Frame::of(machine, activation);
                    machine.world.scope(|cx| catch_panic(|| visit(cx, &frame)))
                });
            visited.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        error.map_or(Ok(()), Err)
    }

    /// Sets the local called `name` in the activation at `depth` of [`Caller::frames`]. Of several
    /// with that name, it is the last that is assigned, or else the first.
    ///
    /// Returns false if there is no such local, or if a closure captures it and its root does not
    /// keep its locals observable.
    ///
    /// # Errors
    /// If `value` belongs to another engine.
    pub fn set_local(&mut self, depth: usize, name: &str, value: &Handle) -> Result<bool, Error> {
        let machine = self.machine();
        let value = machine.world.open(value)?;
        let Some(activation) = machine.activation_at(depth) else { return Ok(false) };
        let values = machine.read_locals(activation);
        let locals = &activation.body.bytecode.root.0.locals;
        let mut slots = (0..locals.len()).filter(|&slot| *locals[slot].name == *name);
        let slot = slots.clone().rfind(|&slot| values[slot].present().is_some()).or(slots.next());
        Ok(slot.is_some_and(|slot| machine.write_local(activation, slot as u16, value)))
    }
}
