//! Ends a program's wait for a stream at the deadline or on Ctrl-C, which an engine cannot do.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use tuber::{Engine, Error, ErrorKind, InterruptHandle, Limit};

use super::readiness::{Stream, wait_until_ready};

/// How often a wait looks for a reason to end.
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// The reasons to stop one run, shared by its streams and the handler of Ctrl-C.
pub(crate) struct Stop {
    guest: Mutex<InterruptHandle>,
    deadline: OnceLock<Instant>,
    is_interrupted: AtomicBool,
    /// The error that a wait was ended with, which a stream has no way to give to the engine.
    ended_wait: OnceLock<(Limit, String)>,
}

impl Stop {
    pub(crate) fn new(engine: &Engine) -> Arc<Self> {
        Arc::new(Self {
            guest: Mutex::new(engine.interrupt_handle()),
            deadline: OnceLock::new(),
            is_interrupted: AtomicBool::new(false),
            ended_wait: OnceLock::new(),
        })
    }

    fn guest(&self) -> MutexGuard<'_, InterruptHandle> {
        self.guest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// To be called just before the program runs, since an engine ignores an interrupt between two calls.
    pub(crate) fn aim_at_next_call(&self, engine: &Engine) {
        *self.guest() = engine.interrupt_handle();
        if self.is_interrupted.load(SeqCst) {
            self.guest().interrupt();
        }
    }

    /// A run has one deadline, so only the first call counts.
    pub(crate) fn set_deadline(&self, deadline: Instant) {
        _ = self.deadline.set(deadline);
    }

    pub(crate) fn interrupt(&self) {
        self.is_interrupted.store(true, SeqCst);
        self.guest().interrupt();
    }

    /// Waits until the stream is ready, or fails once the run should stop.
    pub(crate) fn wait_for(&self, stream: Stream) -> io::Result<()> {
        // A line may trickle in for ever, so even input that is ready is refused after a stop.
        if stream == Stream::Input {
            self.end_wait_if_due(stream)?;
        }
        while !wait_until_ready(stream, LOOK_EVERY) {
            self.end_wait_if_due(stream)?;
        }
        Ok(())
    }

    fn end_wait_if_due(&self, stream: Stream) -> io::Result<()> {
        let (limit, reason) = if self.is_interrupted.load(SeqCst) {
            (Limit::Interrupt, "Interrupted")
        } else if self.deadline.get().is_some_and(|&deadline| deadline <= Instant::now()) {
            (Limit::Time, "Resource exhausted: Time limit reached")
        } else {
            return Ok(());
        };
        let what = if stream == Stream::Input { "input" } else { "its output to be read" };
        _ = self.ended_wait.set((limit, format!("{reason} while the program waited for {what}")));
        // Shutdown hooks run after a stream's error, but must not after a stop.
        self.guest().interrupt();
        Err(io::ErrorKind::TimedOut.into())
    }

    /// Turns the error of a wait that was ended into that of the limit which ended it.
    pub(crate) fn explain(&self, error: Error) -> Error {
        match self.ended_wait.get() {
            Some((limit, message)) if error.kind() == ErrorKind::Io(io::ErrorKind::TimedOut) => {
                let explained = Error::new(ErrorKind::Limit(*limit), message);
                error.location().cloned().into_iter().fold(explained, Error::at)
            }
            _ => error,
        }
    }
}
