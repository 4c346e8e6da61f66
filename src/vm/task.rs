//! Takes a whole call off the stacks while it waits, and puts it back, perhaps on another thread.
//!
//! Each *strand* is frozen as a coroutine's frames are: the frames that are in no coroutine, and those of
//! each active one. An error that nobody can catch then drops them all. That leaves the coroutines finished,
//! so a call that is never resumed needs no cleaning up.

use std::task::{self, Poll, Waker};

use super::Machine;
use super::activations::StackMark;
use super::coroutine::signal;
use super::frozen::Frozen;
use crate::diagnostics::Error;
use crate::heap::{Handle, Request, Word};
use crate::world::World;

/// Polls the future of a host function, and converts its output.
pub(crate) type Awaited =
    Box<dyn FnMut(&mut World, &mut task::Context<'_>) -> Poll<Result<Word, Error>> + Send>;

/// The state of an asynchronous call, while it has a thread.
pub(crate) struct Task {
    waker: Waker,
    /// What the guest is about to wait for.
    awaited: Option<Awaited>,
    /// The strands that are off the stacks, innermost first. Each is the cell of a coroutine that no guest
    /// sees, whose value is the strand's own coroutine or null.
    strands: Vec<Handle>,
    /// The same, on their way back.
    returning: Vec<Handle>,
    /// What the innermost frame gets when it is back.
    answer: Option<Result<Word, Error>>,
}

/// A call that has left the stacks.
pub(crate) struct Paused {
    strands: Vec<Handle>,
    /// `None` if it has only used up its time slice.
    pub(crate) awaited: Option<Awaited>,
}

/// How an asynchronous call's turn on a thread has ended.
pub(crate) enum Turn {
    Ended(Result<Word, Error>),
    Paused(Paused),
}

impl Machine {
    /// Runs a guest from the host, and lets it pause. `work` gives a result or [`Word::FAILED`].
    pub(crate) fn take_turn(
        &mut self,
        waker: &Waker,
        work: impl FnOnce(&mut Self) -> Word,
    ) -> Turn {
        /// The host's conversions may panic.
        struct Running<'m>(&'m mut Machine);

        impl Drop for Running<'_> {
            fn drop(&mut self) {
                self.0.task = None;
                self.0.world.watch.leave_slice();
            }
        }

        let task = Task {
            waker: waker.clone(),
            awaited: None,
            strands: Vec::new(),
            returning: Vec::new(),
            answer: None,
        };
        self.task = Some(Box::new(task));
        let running = Running(self);
        let result = work(running.0);
        let Task { strands, awaited, .. } = *running.0.task.take().expect("it was set above");
        match result {
            Word::FAILED if strands.is_empty() => Turn::Ended(Err(running.0.take_failure())),
            Word::FAILED => {
                running.0.world.pending = None;
                Turn::Paused(Paused { strands, awaited })
            }
            result => Turn::Ended(Ok(result)),
        }
    }

    /// Within [`Machine::take_turn`], goes on with a call. `answer` is what it has waited for.
    pub(crate) fn unpause(&mut self, paused: Paused, answer: Option<Result<Word, Error>>) -> Word {
        let task = self.task();
        (task.returning, task.answer) = (paused.strands, answer);
        self.thaw_strands()
    }

    fn task(&mut self) -> &mut Task {
        self.task.as_mut().expect("only an asynchronous call pauses")
    }

    /// Whether only guest frames are below this many Rust functions, in an asynchronous call.
    fn can_pause(&self, callbacks: usize) -> bool {
        self.task.is_some() && self.callbacks == callbacks && self.coroutines.can_all_stop()
    }

    /// For the running Rust function, which is asynchronous and has this name: the waker of its call.
    pub(crate) fn waker_to_wait(&mut self, name: &str) -> Result<Waker, Error> {
        if self.can_pause(1) {
            return Ok(self.task().waker.clone());
        }
        Err(match self.task {
            None => {
                Error::usage(format!("`{name}` is asynchronous, so it needs an asynchronous call"))
            }
            Some(_) => Error::guest(format!(
                "`{name}` cannot wait in a callback, an error handler, a finalizer or a coroutine that is being closed"
            )),
        })
    }

    /// Has the call pause once that function returns, until this gives the function's result.
    pub(crate) fn wait_for(&mut self, awaited: Awaited) {
        self.task().awaited = Some(awaited);
    }

    #[inline]
    pub(super) fn is_about_to_wait(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.awaited.is_some())
    }

    /// Between two instructions of the interpreter.
    #[inline]
    pub(super) fn pause_if_due(&mut self) {
        let control = &self.world.heap.control;
        if control.has_requests()
            && control.is_requested(Request::Pause)
            && control.take(Request::Pause)
            && self.can_pause(0)
        {
            self.pause();
        }
    }

    /// Returns [`Word::FAILED`], with the error pending that drops the frames.
    #[cold]
    pub(super) fn pause(&mut self) -> Word {
        let mut top = self.stack_mark();
        for depth in (0..=self.world.heap.active_coroutines.len()).rev() {
            let (coroutine, (mark, base)) = match depth.checked_sub(1) {
                Some(index) => {
                    (self.world.heap.active_coroutines[index], self.coroutines.start_of(index))
                }
                None => (Word::NULL, (StackMark::default(), 0)),
            };
            let mut frozen = Box::<Frozen>::default();
            self.freeze_between(&mut frozen, [top, mark], base);
            let strand = self.world.heap.coroutine(coroutine);
            self.world.heap.put_frames(strand.as_coroutine().expect("it was just made"), frozen);
            let strand = self.world.heap.keep(strand);
            self.task().strands.push(strand);
            top = mark;
        }
        self.world.fail(signal())
    }

    /// Puts back the outermost strand that is left, with the others above it, and runs it to its end.
    pub(super) fn thaw_strands(&mut self) -> Word {
        if self.task().returning.is_empty() {
            return match self.task().answer.take() {
                Some(answer) => answer.unwrap_or_else(|error| self.world.fail(error)),
                None => Word::RESUME,
            };
        }
        if self.has_native_stack() {
            self.thaw_next_strand()
        } else {
            self.on_other_stack(Self::thaw_strands)
        }
    }

    fn thaw_next_strand(&mut self) -> Word {
        let strand = self.task().returning.pop().and_then(|strand| self.world.heap.open(&strand));
        let strand = strand.and_then(Word::as_coroutine).expect("`pause` has made it");
        let mut frozen = Frozen::take(strand);
        if !self.prepare_to_thaw(&mut frozen) {
            return Word::FAILED;
        }
        let Some(coroutine) = strand.take_value().as_coroutine() else {
            return self.thaw(frozen, strand, Word::HOLE);
        };
        self.enter_coroutine(coroutine, true);
        let result = self.thaw(frozen, strand, Word::HOLE);
        self.finish_resumption(result)
    }
}
