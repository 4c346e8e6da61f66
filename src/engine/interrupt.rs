//! Stopping a guest that runs for too long: by time, by fuel, or from another thread.

use crate::diagnostics::Error;
use crate::world::Fuel;
use std::fmt;
use std::sync::Arc;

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

    /// Gives each call from now on this much [fuel](crate::Options::fuel).
    ///
    /// # Errors
    /// If the engine was made without fuel, so that its code burns none.
    pub fn set_fuel(&mut self, fuel: u64) -> Result<(), Error> {
        let unmetered = || Error::usage("The engine meters no fuel; make it with `Options::fuel`");
        self.machine.world.fuel.as_mut().ok_or_else(unmetered)?.budget = Fuel::new(fuel).budget;
        Ok(())
    }

    /// What the latest call has burned, whether it succeeded or not. `None` without
    /// [`Options::fuel`](crate::Options::fuel).
    pub fn fuel_used(&self) -> Option<u64> {
        self.machine.world.fuel_used()
    }

    /// Lets another thread stop whichever call is running.
    #[must_use]
    pub fn interrupt_handle(&self) -> InterruptHandle {
        let control = Arc::clone(&self.machine.world.heap.control);
        InterruptHandle { first_call: control.call.load(SeqCst) + 1, last_call: u64::MAX, control }
    }

    /// Lets another thread stop the next call that runs a guest, and no later one. This suits a watchdog for
    /// one request, which may fire just as that ends.
    #[must_use]
    pub fn interrupt_handle_for_next_call(&self) -> InterruptHandle {
        let handle = self.interrupt_handle();
        InterruptHandle { last_call: handle.first_call, ..handle }
    }
}

/// Stops an engine's guest, in the interpreter and in machine code alike.
///
/// ```
/// use tuber::{Engine, ErrorKind, Limit, Source, sl};
///
/// let mut engine = Engine::default();
/// engine.load(&sl::parse(&Source::new("spin.sl", "function spin() { while (0 < 1) {} }"))?)?;
/// let handle = engine.interrupt_handle_for_next_call();
/// std::thread::spawn(move || handle.interrupt());
/// let error = engine.function::<(), ()>("spin")?.call(&mut engine, ()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Limit(Limit::Interrupt));
/// # Ok::<(), tuber::Error>(())
/// ```
#[derive(Clone)]
pub struct InterruptHandle {
    control: Arc<Control>,
    /// The numbers of the calls that it can stop.
    first_call: u64,
    last_call: u64,
}

impl InterruptHandle {
    /// Makes the call that is running or waiting fail with [`Limit::Interrupt`](crate::Limit::Interrupt).
    ///
    /// Between two calls this does nothing, since it has come too late for the first. But if no call has
    /// begun since the handle was made, it stops the one that does.
    pub fn interrupt(&self) {
        let call = self.control.call.load(SeqCst).clamp(self.first_call, self.last_call);
        self.control.interrupted_call.fetch_max(call, SeqCst);
        self.control.request(Request::Interrupt);
        // Whoever has the lock looks for an interruption afterwards, or wakes the call too.
        if let Some(waker) = self.control.waker.try_lock().ok().and_then(|mut it| it.take()) {
            waker.wake();
        }
    }
}

impl fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}
