//! Takes a whole call off the stacks while it waits, and puts it back, perhaps on another thread.
//!
//! Each [strand](super::strand) is frozen. An error that nobody can catch then drops them all. That leaves the
//! coroutines finished, so a call that is never resumed needs no cleaning up.

use std::sync::atomic::Ordering::Relaxed;
use std::task::{self, Poll, Waker};

use super::Machine;
use super::coroutine::{Switch, find_yield_barrier, signal};
use crate::diagnostics::Error;
use crate::heap::{CoroutineRef, CoroutineStatus, Handle, Request, Word};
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
    /// The holder of strand zero.
    main: Option<Handle>,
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

        let task = Task { waker: waker.clone(), awaited: None, strands: Vec::new(), main: None };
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
        self.thaw_strands(paused.strands, answer)
    }

    /// Whether the present call has paused before.
    #[inline]
    pub(super) fn has_paused(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.main.is_some())
    }

    pub(super) fn main_holder(&self) -> Option<CoroutineRef> {
        self.world.heap.open(self.task.as_ref()?.main.as_ref()?)?.as_coroutine()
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
        for strand in (0..=self.running_strand()).rev() {
            let holder = self.holder(strand);
            let coroutine = holder.filter(|_| strand > 0).map_or(Word::NULL, CoroutineRef::word);
            let cell = self.world.heap.coroutine(coroutine);
            let keeper = cell.as_coroutine().expect("it was just made");
            holder.inspect(|holder| holder.frames.swap(&keeper.frames));
            self.freeze(strand, keeper);
            if strand > 0
                && self.walk_between(self.extent_of(strand), find_yield_barrier).is_break()
            {
                keeper.frames.borrow_mut().older().may_forbid_yields = true;
            }
            let cell = self.world.heap.keep(cell);
            self.task().strands.push(cell);
        }
        self.world.fail(signal())
    }

    /// Enters the outermost of these strands, and runs the others and then it to their ends.
    fn thaw_strands(
        &mut self,
        mut strands: Vec<Handle>,
        answer: Option<Result<Word, Error>>,
    ) -> Word {
        if !self.has_native_stack() {
            return self.on_other_stack(|machine| machine.thaw_strands(strands, answer));
        }
        let Some(cell) = strands.pop() else {
            let outcome = answer.map(|it| it.unwrap_or_else(|error| self.world.fail(error)));
            return outcome.unwrap_or(Word::RESUME);
        };
        let keeper = self.world.heap.open(&cell).and_then(Word::as_coroutine);
        let keeper = keeper.expect("`pause` has made it");
        let coroutine = keeper.take_value().as_coroutine();
        if let Some(coroutine) = coroutine {
            self.enter_coroutine(coroutine, true, Switch::NONE);
            let may_forbid_yields = keeper.frames.borrow().may_forbid_yields();
            self.world.heap.control.may_forbid_yields.store(may_forbid_yields.into(), Relaxed);
            coroutine.frames.swap(&keeper.frames);
            self.world.heap.note_frames(coroutine);
        } else {
            keeper.set_status(CoroutineStatus::Active);
            self.task().main = Some(cell);
        }
        let outcome = self
            .above_frozen(self.running_strand(), |machine| machine.thaw_strands(strands, answer));
        let outcome = self.run_frozen(outcome);
        if coroutine.is_some() { self.finish_resumption(outcome) } else { outcome }
    }
}
