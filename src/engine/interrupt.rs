//! Stopping a guest that runs for too long.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::Engine;
use crate::heap::{Control, Request};

impl Engine {
    /// Gives each call into this engine, from now on, this much time. A guest that takes longer
    /// fails with [`Limit::Time`](crate::Limit::Time), in the interpreter and in machine code alike.
    ///
    /// Calls do not read the clock for this. So a guest is never stopped early, but may be stopped
    /// late by an eighth of the timeout (at least 0.2 ms, at most 20 ms). The time in host functions
    /// counts, though they are not stopped themselves.
    pub fn set_timeout(&mut self, timeout: impl Into<Option<Duration>>) {
        self.machine.world.watch.set_timeout(timeout.into());
    }

    /// Makes guests fail with [`Limit::Time`](crate::Limit::Time) from this time on. Unlike a
    /// timeout, it bounds any number of calls together.
    pub fn set_deadline(&mut self, deadline: impl Into<Option<Instant>>) {
        self.machine.world.watch.set_deadline(deadline.into());
    }

    /// Lets another thread stop the guest.
    #[must_use]
    pub fn interrupt_handle(&self) -> InterruptHandle {
        let world = &self.machine.world;
        InterruptHandle {
            is_interrupted: Arc::clone(&world.watch.is_interrupted),
            control: Arc::clone(&world.heap.control),
        }
    }
}

/// Stops an engine's guest, in the interpreter and in machine code alike.
///
/// ```
/// use tuber::{Engine, ErrorKind, Limit, Source, sl};
///
/// let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("spin.sl", "function spin() { while (0 < 1) {} }"))?)?;
/// let handle = engine.interrupt_handle();
/// std::thread::spawn(move || handle.interrupt());
/// let error = engine.function::<(), ()>("spin")?.call(&mut engine, ()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Limit(Limit::Interrupt));
/// # Ok::<(), tuber::Error>(())
/// ```
#[derive(Clone)]
pub struct InterruptHandle {
    is_interrupted: Arc<AtomicBool>,
    control: Arc<Control>,
}

impl InterruptHandle {
    /// Makes the guest fail with [`Limit::Interrupt`](crate::Limit::Interrupt) at its next poll.
    /// If none is running, that is when the host next calls it.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, SeqCst);
        self.control.request(Request::Interrupt);
    }
}

impl fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}
