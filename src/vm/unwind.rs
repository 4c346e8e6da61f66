//! Delivers a pending error to its handler, or gives it the guest stack on its way out.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Activation, Machine};
use crate::diagnostics::{Error, ErrorKind, StackEntry};
use crate::heap::Word;

/// How many entries of a deep stack an error keeps, at either end.
const INNERMOST_ENTRIES: usize = 1000;
const OUTERMOST_ENTRIES: usize = 24;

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
        thrown.unwrap_or_else(|| heap.string(message))
    }

    /// Gives the pending error the present guest stack, unless it has one.
    pub(crate) fn record_stack(&mut self) {
        if self.world.pending.as_ref().is_none_or(Error::has_stack) {
            return;
        }
        let (mut innermost, mut outermost) = (Vec::new(), VecDeque::<(Activation, usize)>::new());
        let mut omitted_calls = 0;
        self.walk_stack(|_, activation| {
            match outermost.back_mut() {
                Some((last, count)) if looks_the_same(last, &activation) => *count += 1,
                _ => outermost.push_back((activation, 1)),
            }
            if outermost.len() > OUTERMOST_ENTRIES
                && let Some(run) = outermost.pop_front()
            {
                if innermost.len() < INNERMOST_ENTRIES {
                    innermost.push(run);
                } else {
                    omitted_calls += run.1;
                }
            }
            ControlFlow::<()>::Continue(())
        });
        let stack = innermost.into_iter().chain(outermost).map(|(activation, count)| {
            let bytecode = &activation.body.bytecode;
            let function = Arc::clone(&bytecode.root.0.name);
            StackEntry { function, location: bytecode.location(activation.pc), count }
        });
        if let Some(error) = &mut self.world.pending {
            error.set_stack(stack.collect(), omitted_calls);
        }
    }
}

/// By what an entry shows, so that clones and replacements do not change how a stack is folded.
fn looks_the_same(a: &Activation, b: &Activation) -> bool {
    let (first, second) = (&a.body.bytecode, &b.body.bytecode);
    Arc::ptr_eq(first, second) && a.pc == b.pc
        || first.location(a.pc) == second.location(b.pc) && first.root.name() == second.root.name()
}
