//! Delivers a pending error to its handler, or gives it the guest stack on its way out.

use crate::bytecode::{Bytecode, Handler, Pc};
use crate::diagnostics::Limit;
use crate::nodes::{Caller, catch_panic};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Activation, Machine};
use crate::diagnostics::{Error, ErrorKind, StackEntry};
use crate::heap::Word;

/// How many entries of a deep stack an error keeps, at either end.
const INNERMOST_ENTRIES: usize = 1000;
const OUTERMOST_ENTRIES: usize = 24;

/// A language's function that sees each error where it is raised.
pub(crate) type Interceptor = fn(&mut Caller<'_>, Error) -> Error;

impl Machine {
    /// To be called with an error pending, before any frame is dropped for it.
    #[cold]
    pub(crate) fn route_error(&mut self) {
        let Some(error) = &mut self.world.pending else { return };
        if std::mem::replace(&mut error.progress().is_routed, true) {
            return;
        }
        if !error.progress().is_intercepted {
            self.intercept_error();
        }
        self.stop_if_uncaught();
    }

    fn intercept_error(&mut self) {
        let Some(interceptor) = self.interceptor else { return };
        let is_final = |error: &mut Error| {
            matches!(
                error.kind(),
                ErrorKind::Exit(_)
                    | ErrorKind::Limit(Limit::Time | Limit::Fuel | Limit::Heap | Limit::Interrupt)
            )
        };
        let Some(error) = self.world.pending.take_if(|error| !is_final(error)) else { return };
        let has_overflowed = error.kind() == ErrorKind::Limit(Limit::CallDepth);
        let intercept = |machine: &mut Self| {
            machine.with_callbacks(|machine| {
                catch_panic(|| Ok(interceptor(&mut Caller { machine }, error)))
            })
        };
        let outcome =
            if has_overflowed { self.with_spare_stack(intercept) } else { intercept(self) };
        let mut error = outcome.unwrap_or_else(|panic| panic);
        (error.progress().is_intercepted, error.progress().is_routed) = (true, true);
        self.world.fail(error);
    }

    /// The handler that gets the pending error, if it is raised at this instruction.
    pub(crate) fn handler_for<'b>(&self, bytecode: &'b Bytecode, pc: Pc) -> Option<&'b Handler> {
        let error = self.world.pending.as_ref().filter(|error| error.kind() == ErrorKind::Guest)?;
        bytecode.handlers_at(pc).find(|handler| handler.saved.is_some() || !error.skips_catches())
    }

    /// Whether a guest's handler may have the pending error.
    pub(crate) fn is_error_catchable(&self) -> bool {
        self.world.pending.as_ref().is_some_and(|error| error.kind() == ErrorKind::Guest)
    }

    /// Pops frames, but not below `floor`, until one handles the pending error. Returns whether
    /// one does; it then continues at its handler.
    #[cold]
    pub(super) fn unwind(&mut self, floor: usize) -> bool {
        self.route_error();
        let handler = self.is_error_catchable().then(|| {
            self.stack.frames.iter().enumerate().skip(floor).rev().find_map(|(index, frame)| {
                Some((index, self.handler_for(&frame.body.bytecode, frame.pc())?.clone()))
            })
        });
        let Some((index, handler)) = handler.flatten() else {
            self.record_stack();
            self.stack.frames.truncate(floor);
            return false;
        };
        if handler.saved.is_some() {
            self.record_stack();
        }
        self.stack.frames.truncate(index + 1);
        self.stack.frame().body.target.catches.update(|count| count.saturating_add(1));
        let mut error = self.world.take_error();
        let caught = self.caught_value(&mut error);
        if let Some(register) = handler.saved {
            // With its handle, the error would keep alive a coroutine that is suspended in the cleanup.
            let saved = [self.world.heap.foreign(Box::new(error)), caught];
            let saved = self.world.heap.tuple(&saved);
            self.stack.set(register, saved);
        }
        self.stack.set(handler.caught, caught);
        self.stack.frame().set_pc(handler.start);
        true
    }

    /// Raises the error that a cleanup's handler has saved.
    pub(super) fn rethrow(&mut self, saved: Word) -> Word {
        let error = saved.pick(0).as_foreign().and_then(|error| error.downcast_ref::<Error>());
        let mut error = error.expect("only a handler writes this register").clone();
        // The cleanup may have yielded, and so be in another place by now.
        error.progress().is_routed = false;
        let thrown = self.world.heap.keep(saved.pick(1));
        self.world.fail(error.throwing(thrown))
    }

    /// Takes the thrown value out of an error. Without one, it is the message.
    pub(super) fn caught_value(&mut self, error: &mut Error) -> Word {
        let thrown = error.take_thrown().and_then(|handle| self.world.heap.open(&handle));
        thrown.unwrap_or_else(|| self.world.heap.string(error.message()))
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
