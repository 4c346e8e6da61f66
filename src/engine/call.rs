//! Calls that can wait for the host, and that share their thread.

use std::fmt;
use std::pin::Pin;
use std::sync::PoisonError;
use std::task::{self, Poll};
use std::time::Duration;

use super::Engine;
use crate::diagnostics::Error;
use crate::heap::{Loan, Word, lending};
use crate::nodes::catch_panic;
use crate::vm::{Machine, Paused, Turn};

/// Runs a guest under a loan, and gives its result or [`Word::FAILED`].
type Start<'e> = Box<dyn FnOnce(&mut Machine, Loan) -> Word + Send + 'e>;

/// A call into a guest that may wait for [asynchronous host functions](Engine::define_async). It works
/// with any executor, and may move between threads.
///
/// - What it has lent to the guest is still there after each wait.
/// - The time that it waits does not count toward the [timeout](Engine::set_timeout). A
///   [deadline](Engine::set_deadline) that passes meanwhile stops the guest when the wait ends.
/// - A guest that computes for long gives the thread back about every millisecond. One call of a builtin
///   or of a host function is never split.
/// - Dropping it cancels the call, and drops the future that it waits for. As after a limit, no more of the
///   guest's code runs for it, and the coroutines that were active are dead. The engine stays usable.
///
/// What it borrows must outlive it:
///
/// ```compile_fail,E0505
/// # fn call(engine: &mut tuber::Engine, count: tuber::Function<(&'static Vec<u8>,), i64>) {
/// let bytes = vec![1, 2, 3];
/// let call = count.call_async(engine, (&bytes,));
/// drop(bytes);
/// # drop(call);
/// # }
/// ```
#[must_use = "a call does nothing unless it is awaited"]
pub struct Call<'e, R> {
    engine: &'e mut Engine,
    /// `None` once it has ended.
    stage: Option<Stage<'e>>,
    /// It lasts only during each turn, so a call that is forgotten has lent nothing.
    loan: Loan,
    spent: Duration,
    finish: fn(&mut Machine, Word) -> Result<R, Error>,
}

enum Stage<'e> {
    New(Start<'e>),
    Paused(Paused),
}

impl<'e, R> Call<'e, R> {
    pub(super) fn new(
        engine: &'e mut Engine,
        start: impl FnOnce(&mut Machine, Loan) -> Word + Send + 'e,
        finish: fn(&mut Machine, Word) -> Result<R, Error>,
    ) -> Self {
        let (loan, stage) = (engine.machine.world.heap.new_loan(), Stage::New(Box::new(start)));
        Self { engine, stage: Some(stage), loan, spent: Duration::ZERO, finish }
    }
}

impl Machine {
    /// What a paused call goes on with: the outcome of its wait, if it has one, or an interruption.
    fn poll_answer(
        &mut self,
        paused: &mut Paused,
        context: &mut task::Context<'_>,
    ) -> Poll<Option<Result<Word, Error>>> {
        let Some(awaited) = &mut paused.awaited else { return Poll::Ready(None) };
        let answer = catch_panic(|| Ok(awaited(&mut self.world, context)));
        let answer = match answer.unwrap_or_else(|panic| Poll::Ready(Err(panic))) {
            Poll::Ready(answer) => answer,
            Poll::Pending if !self.world.heap.control.is_call_interrupted() => {
                return Poll::Pending;
            }
            Poll::Pending => Err(Error::interrupted()),
        };
        paused.awaited = None;
        Poll::Ready(Some(answer))
    }

    /// Returns false if the call has been interrupted already.
    fn listen_for_interruption(&self, context: &task::Context<'_>) -> bool {
        let control = &self.world.heap.control;
        *control.waker.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(context.waker().clone());
        !control.is_call_interrupted()
    }
}

impl<R> Future for Call<'_, R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        let Self { engine, stage, loan, spent, finish } = self.get_mut();
        let machine = &mut *engine.machine;
        machine.bind_to_thread();
        if let Some(Stage::New(_)) = stage {
            machine.world.begin_call();
        }
        lending(machine, *loan, |machine| {
            machine.world.watch.begin_slice(*spent);
            let turn = match stage.take() {
                None => Turn::Ended(Err(Error::usage("The call has ended already"))),
                Some(Stage::New(start)) => {
                    machine.take_turn(context.waker(), |machine| start(machine, *loan))
                }
                Some(Stage::Paused(mut paused)) => {
                    match machine.poll_answer(&mut paused, context) {
                        Poll::Ready(answer) => machine
                            .take_turn(context.waker(), |machine| machine.unpause(paused, answer)),
                        Poll::Pending => Turn::Paused(paused),
                    }
                }
            };
            machine.world.watch.leave_slice();
            match turn {
                Turn::Ended(result) => {
                    Poll::Ready(result.and_then(|result| finish(machine, result)))
                }
                Turn::Paused(paused) => {
                    if paused.awaited.is_none() || !machine.listen_for_interruption(context) {
                        context.waker().wake_by_ref();
                    }
                    (*stage, *spent) = (Some(Stage::Paused(paused)), machine.world.watch.spent());
                    Poll::Pending
                }
            }
        })
    }
}

impl<R> Drop for Call<'_, R> {
    fn drop(&mut self) {
        self.stage = None;
        let machine = &mut self.engine.machine;
        *machine.world.heap.control.waker.lock().unwrap_or_else(PoisonError::into_inner) = None;
        machine.end_host_call();
    }
}

impl<R> fmt::Debug for Call<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
