//! Resumes, suspends and closes coroutines.
//!
//! A coroutine runs on top of its resumer, on the same two stacks. To stop, it copies its frames and
//! then drops them as an error would that nobody can catch.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use super::activations::{StackMark, without_builtins};
use super::call::MAX_REGISTERS;
use super::frozen::Frozen;
use super::stack::Frame;
use super::{Activation, Machine};
use crate::diagnostics::Error;
use crate::heap::{CoroutineRef, CoroutineStatus, Word};

#[derive(Default)]
pub(super) struct Coroutines {
    /// One for each of the heap's active coroutines.
    active: Vec<Resumption>,

    /// The error that drops a stopping coroutine's frames. It is used again, so that a yield allocates
    /// none.
    signal: Option<Error>,
}

#[derive(Clone, Copy)]
pub(super) struct Resumption {
    /// Where its frames start.
    pub(super) mark: StackMark,
    pub(super) switch: Switch,
    /// The count of callbacks under which it can stop.
    callbacks: u32,
    is_closing: bool,
    /// The resumer's `Control::may_forbid_yields`.
    may_forbid_yields: bool,
}

/// What a resumer in machine code had when it switched to a coroutine.
#[derive(Clone, Copy)]
pub(super) struct Switch {
    /// How many runs had called out of machine code.
    pub(super) exits: u32,
    pub(super) depth_left: u32,
}

impl Switch {
    /// For a coroutine that Rust has resumed.
    pub(super) const NONE: Self = Self { exits: u32::MAX, depth_left: 0 };
}

impl Coroutines {
    #[inline]
    pub(super) fn running(&self) -> Option<&Resumption> {
        self.active.last()
    }

    /// Whether none is being closed, or was resumed under a Rust function.
    pub(super) fn can_all_stop(&self) -> bool {
        self.active.iter().all(|it| !it.is_closing && it.callbacks == 0)
    }

    pub(super) fn start_of(&self, index: usize) -> Option<StackMark> {
        self.active.get(index).map(|it| it.mark)
    }

    pub(super) fn is_closing(&self, strand: usize) -> bool {
        strand.checked_sub(1).is_some_and(|index| self.active[index].is_closing)
    }
}

impl Machine {
    #[inline]
    pub(super) fn running_coroutine(&self) -> CoroutineRef {
        let running = self.world.heap.active_coroutines.last().and_then(|it| it.as_coroutine());
        running.expect("a coroutine is active")
    }

    /// Whether entering one allocates nothing.
    #[inline]
    pub(super) fn has_room_for_coroutine(&self) -> bool {
        let (resumptions, cells) = (&self.coroutines.active, &self.world.heap.active_coroutines);
        resumptions.len() != resumptions.capacity() && cells.len() != cells.capacity()
    }

    #[inline(always)]
    pub(super) fn enter_coroutine(
        &mut self,
        coroutine: CoroutineRef,
        can_stop: bool,
        switch: Switch,
    ) {
        let may_forbid_yields = &self.world.heap.control.may_forbid_yields;
        let resumption = Resumption {
            mark: self.stack_mark(),
            switch,
            callbacks: self.callbacks as u32,
            is_closing: !can_stop,
            may_forbid_yields: may_forbid_yields.load(Relaxed) != 0,
        };
        may_forbid_yields.store(0, Relaxed);
        self.coroutines.active.push(resumption);
        self.world.heap.active_coroutines.push(coroutine.word());
        coroutine.set_status(CoroutineStatus::Active);
    }

    #[inline]
    pub(super) fn forget_running_coroutine(&mut self) {
        let may_forbid_yields = self.coroutines.active.pop().is_some_and(|it| it.may_forbid_yields);
        self.world.heap.control.may_forbid_yields.store(may_forbid_yields.into(), Relaxed);
        self.world.heap.active_coroutines.pop();
    }

    /// Returns the coroutine, which may have moved.
    #[inline]
    pub(super) fn leave_coroutine(&mut self) -> CoroutineRef {
        let coroutine = self.running_coroutine();
        self.forget_running_coroutine();
        if coroutine.is(CoroutineStatus::Active) {
            coroutine.set_status(CoroutineStatus::Finished);
            coroutine.frames.replace(Frozen::default());
        }
        coroutine
    }

    /// Returns what the coroutine yields or returns, or [`Word::FAILED`].
    pub(super) fn resume(&mut self, coroutine: CoroutineRef, list: Word) -> Word {
        if !self.has_native_stack() {
            return self.on_other_stack(|machine| machine.resume(coroutine, list));
        }
        let result = match coroutine.status() {
            CoroutineStatus::New => {
                self.enter_coroutine(coroutine, true, Switch::NONE);
                let (target, base) = self.push_application(coroutine.take_value(), list);
                self.note_indirect_call(target);
                self.call_adapted(target, base, false)
            }
            CoroutineStatus::Suspended => {
                let depth = coroutine.frames.borrow().depth();
                if depth > self.depth_left() || self.stack.top() > MAX_REGISTERS {
                    return self.overflow();
                }
                self.enter_coroutine(coroutine, true, Switch::NONE);
                self.run_frozen(list)
            }
            status => {
                return self.world.fail(Error::guest(format!(
                    "Cannot resume a coroutine that is {}",
                    name_of(status)
                )));
            }
        };
        self.finish_resumption(result)
    }

    /// Gives the resumer's result, once the running coroutine's frames have given this one.
    pub(super) fn finish_resumption(&mut self, result: Word) -> Word {
        let coroutine = self.leave_coroutine();
        match coroutine.status() {
            CoroutineStatus::Suspended => {
                self.coroutines.signal = self.world.pending.take();
                coroutine.take_value()
            }
            CoroutineStatus::Failed => {
                self.coroutines.signal = self.world.pending.take();
                let error = coroutine.frames.borrow_mut().older().error.clone();
                let error = error.expect("a failed coroutine has its error");
                let thrown = self.world.heap.keep(coroutine.value());
                self.world.fail(error.throwing(thrown))
            }
            _ => result,
        }
    }

    /// Whether a coroutine is running, with just this many Rust functions between its start and here.
    #[inline]
    fn can_stop(&self, callbacks: usize) -> bool {
        let running = self.coroutines.running();
        running
            .is_some_and(|it| !it.is_closing && it.callbacks as usize + callbacks == self.callbacks)
    }

    /// Whether the guest that has called the running Rust function could yield.
    pub(crate) fn could_yield(&mut self) -> bool {
        self.can_stop(1) && !self.forbids_yields()
    }

    /// Whether an activation of the running coroutine does.
    #[inline(never)]
    pub(super) fn forbids_yields(&mut self) -> bool {
        let (strand, coroutine) = (self.running_strand(), self.running_coroutine());
        if self.world.heap.control.may_forbid_yields.load(Relaxed) == 0 {
            let frames = &self.stack.frames[self.extent_of(strand)[1].frames..];
            return frames.iter().any(|frame| frame.body.bytecode.root.0.forbids_yields);
        }
        if self.walk_between(self.extent_of(strand), find_yield_barrier).is_break() {
            return true;
        }
        if coroutine.frames.borrow().may_forbid_yields() {
            if self.walk_frozen(coroutine, find_yield_barrier).is_break() {
                return true;
            }
            coroutine.frames.borrow_mut().older().may_forbid_yields = false;
        }
        self.world.heap.control.may_forbid_yields.store(0, Relaxed);
        false
    }

    /// Returns [`Word::FAILED`], with the signal or an error pending.
    pub(super) fn suspend(&mut self, value: Word) -> Word {
        if self.can_stop(0) && !self.forbids_yields() {
            return self.stop(CoroutineStatus::Suspended, value);
        }
        let place = if self.coroutines.active.is_empty() {
            Unyieldable::Outside
        } else {
            Unyieldable::Across
        };
        self.world.fail(Error::guest(place.to_string()).caused_by(place))
    }

    fn stop(&mut self, status: CoroutineStatus, value: Word) -> Word {
        let coroutine = self.running_coroutine();
        self.freeze(self.running_strand(), coroutine);
        coroutine.set_status(status);
        self.world.heap.set_coroutine_value(coroutine, value);
        let signal = self.coroutines.signal.take().unwrap_or_else(signal);
        self.world.fail(signal)
    }

    /// If nothing in the running coroutine catches the pending error, stops that with its frames intact.
    pub(super) fn stop_if_uncaught(&mut self) {
        let catches = |_: &mut Self, it: Activation| breaks_if(it.body.bytecode.catches_at(it.pc));
        if !self.can_stop(0)
            || !self.is_error_catchable()
            || self.walk_strand(self.running_strand(), without_builtins(catches)).is_break()
        {
            return;
        }
        self.record_stack();
        let mut error = self.world.take_error();
        let thrown = self.caught_value(&mut error);
        error.progress().is_routed = false;
        self.running_coroutine().frames.borrow_mut().older().error = Some(error);
        self.stop(CoroutineStatus::Failed, thrown);
    }

    /// Returns null or [`Word::FAILED`].
    pub(super) fn close(&mut self, coroutine: CoroutineRef) -> Word {
        if !self.has_native_stack() {
            return self.on_other_stack(|machine| machine.close(coroutine));
        }
        let status = coroutine.status();
        if status == CoroutineStatus::Active {
            return self.world.fail(Error::guest("Cannot close a coroutine that is active"));
        }
        let thrown = Some(coroutine.take_value()).filter(|_| status == CoroutineStatus::Failed);
        let thrown = self.world.heap.keep(thrown.unwrap_or(Word::NULL));
        let mut error = self
            .with_frozen(coroutine, |_, frozen| frozen.older().error.take())
            .unwrap_or_else(|| {
                let mut closing = Error::guest("The coroutine is being closed")
                    .caused_by(Closing)
                    .without_stack();
                closing.progress().is_intercepted = true;
                closing
            })
            .throwing(thrown);
        self.enter_coroutine(coroutine, false, Switch::NONE);
        // One frame at a time, so that a cleanup sees none of the handlers that are being left.
        let floor = self.stack.frames.len();
        while self.thaw_frame_with_cleanup() {
            error.progress().skips_catches = true;
            self.world.fail(error.clone());
            if self.run(floor) == Word::FAILED {
                if !self.is_error_catchable() {
                    break;
                }
                error = self.world.take_error();
            }
        }
        self.leave_coroutine();
        if self.world.pending.is_some() {
            return Word::FAILED;
        }
        if error.host_error::<Closing>().is_some() {
            return Word::NULL;
        }
        (error.progress().skips_catches, error.progress().is_routed) = (false, false);
        self.world.fail(error)
    }

    /// Pushes the running coroutine's newest frame that is in a cleanup, and drops the newer ones.
    /// Returns false if there is none, or that has failed.
    fn thaw_frame_with_cleanup(&mut self) -> bool {
        self.with_frozen(self.running_coroutine(), |machine, frozen| {
            let has_cleanup =
                |it: &Frame| it.body.bytecode.handlers_at(it.pc()).any(|it| it.saved.is_some());
            let Some(index) = frozen.older().frames.iter().rposition(has_cleanup) else {
                return false;
            };
            if machine.depth_left() == 0 {
                machine.overflow();
                return false;
            }
            frozen.drop_frames_from(index + 1);
            frozen.thaw_frames_from(index, &mut machine.stack);
            true
        })
    }

    /// As [`Machine::walk_stack`], for the activations of one coroutine, or with `None` for those that
    /// are in no coroutine.
    pub(crate) fn walk_coroutine<B>(
        &mut self,
        coroutine: Option<CoroutineRef>,
        visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> Option<B> {
        let (active, visit) = (&self.world.heap.active_coroutines, without_builtins(visit));
        let strand = match coroutine {
            None => 0,
            Some(coroutine) => match active.iter().rposition(|&it| it == coroutine.word()) {
                Some(index) => index + 1,
                None => return self.walk_frozen(coroutine, visit).break_value(),
            },
        };
        self.walk_strand(strand, visit).break_value()
    }
}

/// The error that drops frames which have been copied.
pub(super) fn signal() -> Error {
    let mut signal = Error::usage("The frames are leaving the stack").without_stack();
    signal.progress().is_routed = true;
    signal
}

/// For a walk of the stack: stops at an activation that forbids yields.
pub(super) fn find_yield_barrier(_: &mut Machine, activation: Activation) -> ControlFlow<()> {
    breaks_if(activation.body.bytecode.root.0.forbids_yields)
}

fn breaks_if(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

fn name_of(status: CoroutineStatus) -> String {
    format!("{status:?}").to_lowercase()
}

/// Why a guest could not yield. It is the [cause](Error::host_error) of that error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unyieldable {
    /// No coroutine is running.
    Outside,
    /// A Rust function, or one that [forbids it](crate::nodes::RootBuilder::forbid_yields), is in the way.
    Across,
}

impl std::fmt::Display for Unyieldable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Outside => "Cannot yield outside a coroutine",
            Self::Across => "Cannot yield across this call",
        })
    }
}

impl std::error::Error for Unyieldable {}

/// The cause of the error that the cleanups of a suspended coroutine see.
#[derive(Debug)]
struct Closing;

impl std::fmt::Display for Closing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("closing")
    }
}

impl std::error::Error for Closing {}
