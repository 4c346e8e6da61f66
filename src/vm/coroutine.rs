//! Resumes, suspends and closes coroutines.
//!
//! A coroutine runs on top of its resumer, on the same two stacks. To stop, it copies its frames and
//! then drops them as an error would that nobody can catch.

use std::ops::ControlFlow;

use super::activations::StackMark;
use super::frozen::Frozen;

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
    /// Where its frames and their registers start.
    pub(super) mark: StackMark,
    pub(super) base: usize,
    /// Present if machine code has switched to it, with no Rust frame between the two that would keep this.
    pub(super) outer_max_frames: Option<usize>,
    /// The count of callbacks under which it can stop. `None` while it is being closed.
    callbacks: Option<usize>,
}

impl Coroutines {
    #[inline]
    pub(super) fn running(&mut self) -> &mut Resumption {
        self.active.last_mut().expect("a coroutine is active")
    }

    /// Whether none is being closed, or was resumed under a Rust function.
    pub(super) fn can_all_stop(&self) -> bool {
        self.active.iter().all(|it| it.callbacks == Some(0))
    }

    /// Where the frames of an active one start, and their registers.
    pub(super) fn start_of(&self, index: usize) -> (StackMark, usize) {
        (self.active[index].mark, self.active[index].base)
    }
}

impl Machine {
    #[inline]
    pub(super) fn running_coroutine(&self) -> CoroutineRef {
        let running = self.world.heap.active_coroutines.last().and_then(|it| it.as_coroutine());
        running.expect("a coroutine is active")
    }

    #[inline]
    pub(super) fn enter_coroutine(&mut self, coroutine: CoroutineRef, can_stop: bool) {
        self.enter_coroutine_from(coroutine, can_stop, None);
    }

    #[inline(always)]
    pub(super) fn enter_coroutine_from(
        &mut self,
        coroutine: CoroutineRef,
        can_stop: bool,
        outer_max_frames: Option<usize>,
    ) {
        let callbacks = can_stop.then_some(self.callbacks);
        self.coroutines.active.push(Resumption {
            mark: self.stack_mark(),
            base: self.stack.top(),
            outer_max_frames,
            callbacks,
        });
        self.world.heap.active_coroutines.push(coroutine.word());
        coroutine.status.set(CoroutineStatus::Active);
    }

    #[inline]
    pub(super) fn forget_running_coroutine(&mut self) {
        self.coroutines.active.pop();
        self.world.heap.active_coroutines.pop();
    }

    /// Returns the coroutine, which may have moved.
    #[inline]
    pub(super) fn leave_coroutine(&mut self) -> CoroutineRef {
        let coroutine = self.running_coroutine();
        self.forget_running_coroutine();
        if coroutine.status.get() == CoroutineStatus::Active {
            coroutine.status.set(CoroutineStatus::Finished);
            drop(coroutine.take_frames());
        }
        coroutine
    }

    /// Returns what the coroutine yields or returns, or [`Word::FAILED`].
    pub(super) fn resume(&mut self, coroutine: CoroutineRef, list: Word) -> Word {
        if !self.has_native_stack() {
            return self.on_other_stack(|machine| machine.resume(coroutine, list));
        }
        let result = match coroutine.status.get() {
            CoroutineStatus::New => {
                self.enter_coroutine(coroutine, true);
                let (target, base) = self.push_application(coroutine.take_value(), list);
                self.note_indirect_call(target);
                self.call_adapted(target, base, false)
            }
            CoroutineStatus::Suspended => {
                let mut frozen = Frozen::take(coroutine);
                if !self.prepare_to_thaw(&mut frozen) {
                    self.world.heap.put_frames(coroutine, frozen);
                    return Word::FAILED;
                }
                self.enter_coroutine(coroutine, true);
                self.thaw(frozen, coroutine, list)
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
        match coroutine.status.get() {
            CoroutineStatus::Suspended => {
                self.coroutines.signal = self.world.pending.take();
                coroutine.take_value()
            }
            CoroutineStatus::Failed => {
                self.coroutines.signal = self.world.pending.take();
                let frozen = Frozen::take(coroutine);
                let error = frozen.error.clone().expect("a failed coroutine has its error");
                self.world.heap.put_frames(coroutine, frozen);
                let thrown = self.world.heap.keep(coroutine.value());
                self.world.fail(error.throwing(thrown))
            }
            _ => result,
        }
    }

    /// The running coroutine's, if no Rust function is between that and here.
    #[inline]
    pub(super) fn stoppable(&self) -> Option<Resumption> {
        self.coroutines.active.last().copied().filter(|it| it.callbacks == Some(self.callbacks))
    }

    /// Whether the guest that has called the running Rust function could yield.
    pub(crate) fn could_yield(&mut self) -> bool {
        let Some(resumption) = self.coroutines.active.last().copied() else { return false };
        let forbids =
            |_: &mut Self, it: Activation| breaks_if(it.body.bytecode.root.0.forbids_yields);
        resumption.callbacks.is_some_and(|callbacks| callbacks + 1 == self.callbacks)
            && self.walk_between([self.stack_mark(), resumption.mark], forbids).is_none()
    }

    /// Returns [`Word::FAILED`], with the signal or an error pending.
    pub(super) fn suspend(&mut self, value: Word) -> Word {
        if let Some(resumption) = self.stoppable() {
            let mut frozen = Frozen::take(self.running_coroutine());
            self.freeze(&mut frozen, resumption.mark, resumption.base);
            if !frozen.forbids_yields() {
                return self.stop(frozen, CoroutineStatus::Suspended, value);
            }
        }
        let place = if self.coroutines.active.is_empty() {
            Unyieldable::Outside
        } else {
            Unyieldable::Across
        };
        self.world.fail(Error::guest(place.to_string()).caused_by(place))
    }

    fn stop(&mut self, frozen: Box<Frozen>, status: CoroutineStatus, value: Word) -> Word {
        let coroutine = self.running_coroutine();
        coroutine.status.set(status);
        self.world.heap.set_coroutine_value(coroutine, value);
        self.world.heap.put_frames(coroutine, frozen);
        let signal = self.coroutines.signal.take().unwrap_or_else(signal);
        self.world.fail(signal)
    }

    /// If nothing in the running coroutine catches the pending error, stops that with its frames intact.
    pub(super) fn stop_if_uncaught(&mut self) {
        let Some(resumption) = self.stoppable().filter(|_| self.is_error_catchable()) else {
            return;
        };
        let catches = |_: &mut Self, it: Activation| breaks_if(it.body.bytecode.catches_at(it.pc));
        if self.walk_between([self.stack_mark(), resumption.mark], catches).is_some() {
            return;
        }
        self.record_stack();
        let mut error = self.world.take_error();
        let thrown = self.caught_value(&mut error);
        error.progress().is_routed = false;
        let mut frozen = Frozen::take(self.running_coroutine());
        self.freeze(&mut frozen, resumption.mark, resumption.base);
        frozen.error = Some(error);
        self.stop(frozen, CoroutineStatus::Failed, thrown);
    }

    /// Returns null or [`Word::FAILED`].
    pub(super) fn close(&mut self, coroutine: CoroutineRef) -> Word {
        if !self.has_native_stack() {
            return self.on_other_stack(|machine| machine.close(coroutine));
        }
        let status = coroutine.status.get();
        if status == CoroutineStatus::Active {
            return self.world.fail(Error::guest("Cannot close a coroutine that is active"));
        }
        let thrown = Some(coroutine.take_value()).filter(|_| status == CoroutineStatus::Failed);
        let thrown = self.world.heap.keep(thrown.unwrap_or(Word::NULL));
        let mut error = self
            .with_frozen(coroutine, |_, frozen| frozen.error.take())
            .unwrap_or_else(|| {
                let mut closing = Error::guest("The coroutine is being closed")
                    .caused_by(Closing)
                    .without_stack();
                closing.progress().is_intercepted = true;
                closing
            })
            .throwing(thrown);
        self.enter_coroutine(coroutine, false);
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
            while let Some(frame) = frozen.frames.pop() {
                if frame.body.bytecode.handlers_at(frame.pc()).all(|it| it.saved.is_none()) {
                    continue;
                }
                if machine.depth_left() == 0 {
                    machine.overflow();
                    return false;
                }
                let registers = &frozen.registers[frame.base()..frame.end()];
                let base = machine.stack.push_call(registers[0], &registers[1..]);
                machine.stack.push_frames(&[frame.moved_to(0)], base);
                return true;
            }
            false
        })
    }

    /// As [`Machine::walk_stack`], for the activations of one coroutine, or with `None` for those that
    /// are in no coroutine.
    pub(crate) fn walk_coroutine<B>(
        &mut self,
        coroutine: Option<CoroutineRef>,
        visit: impl FnMut(&mut Self, Activation) -> ControlFlow<B>,
    ) -> Option<B> {
        let active = &self.world.heap.active_coroutines;
        let depth = match coroutine {
            None => 0,
            Some(coroutine) => match active.iter().rposition(|&it| it == coroutine.word()) {
                Some(index) => index + 1,
                None => return self.walk_frozen(coroutine, visit),
            },
        };
        let mark = |depth: usize| self.coroutines.active.get(depth).map(|it| it.mark);
        let bottom = depth.checked_sub(1).and_then(mark).unwrap_or_default();
        self.walk_between([mark(depth).unwrap_or_else(|| self.stack_mark()), bottom], visit)
    }
}

/// The error that drops frames which have been copied.
pub(super) fn signal() -> Error {
    let mut signal = Error::usage("The frames are leaving the stack").without_stack();
    signal.progress().is_routed = true;
    signal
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
