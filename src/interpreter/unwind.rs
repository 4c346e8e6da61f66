//! Delivers a pending error to its handler, or gives it the guest stack on its way out.

use std::sync::Arc;

use super::Machine;
use crate::diagnostics::{Error, ErrorKind, StackEntry};
use crate::heap::{MAX_STRING_BYTES, Word};

impl Machine {
    /// Whether a guest's handler may have the pending error.
    pub(crate) fn is_error_catchable(&self) -> bool {
        self.world.pending.as_ref().is_some_and(|error| error.kind() == ErrorKind::Guest)
    }

    /// Pops frames, but not below `floor`, until one handles the pending error. Returns whether
    /// one does; it then continues at its handler.
    #[cold]
    pub(super) fn unwind(&mut self, floor: usize) -> bool {
        let handler = self.is_error_catchable().then(|| {
            self.stack.frames.iter().enumerate().skip(floor).rev().find_map(|(index, frame)| {
                Some((index, frame.body.bytecode.handler_at(frame.pc())?.clone()))
            })
        });
        let Some((index, handler)) = handler.flatten() else {
            self.record_stack();
            self.stack.frames.truncate(floor);
            return false;
        };
        self.stack.frames.truncate(index + 1);
        let error = self.world.take_error();
        let caught = self.caught_value(&error);
        self.stack.set(handler.caught, caught);
        self.stack.frame().set_pc(handler.start);
        true
    }

    fn caught_value(&mut self, error: &Error) -> Word {
        let (heap, message) = (&mut self.world.heap, error.message());
        let thrown = error.thrown().and_then(|handle| heap.open(handle));
        thrown.unwrap_or_else(|| {
            heap.string(&message[..message.floor_char_boundary(MAX_STRING_BYTES)])
        })
    }

    /// Gives the pending error the present guest stack, unless it has one.
    pub(crate) fn record_stack(&mut self) {
        if self.world.pending.as_ref().is_none_or(Error::has_stack) {
            return;
        }
        let activations = self.activations();
        // By what an entry shows, so that clones and replacements do not change how it is folded.
        let runs = activations.chunk_by(|a, b| {
            let (first, second) = (&a.body.bytecode, &b.body.bytecode);
            Arc::ptr_eq(first, second) && a.pc == b.pc
                || first.root.name() == second.root.name()
                    && first.location(a.pc) == second.location(b.pc)
        });
        let stack = runs.map(|run| {
            let bytecode = &run[0].body.bytecode;
            let function = Arc::clone(&bytecode.root.0.name);
            StackEntry { function, location: bytecode.location(run[0].pc), count: run.len() }
        });
        if let Some(error) = &mut self.world.pending {
            error.set_stack(stack.collect());
        }
    }
}
