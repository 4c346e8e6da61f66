//! Decides when a guest is out of time.
//!
//! Reading the clock takes longer than a small call, so a call does not. Instead an alarm *ticks*
//! a few times in each timeout, and the guest looks at the clock then. A call's time counts from
//! the first tick that it meets, which is never before its start and at most one tick after it.
//! The guest sets the next tick itself, so an idle engine has none.
//!
//! While the timer has no thread, the request to stop is left pending instead. The guest then comes
//! here at every safepoint, and reads the clock to see whether the tick is due.

use std::sync::Arc;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::timer::Alarm;
use crate::diagnostics::{Error, Limit};
use crate::heap::{Control, Request};

const TICKS_PER_TIMEOUT: u32 = 8;
const MIN_TICK: Duration = Duration::from_micros(200);
const MAX_TICK: Duration = Duration::from_millis(20);
/// How long an asynchronous call keeps its thread.
const SLICE: Duration = Duration::from_millis(1);
/// Even a far deadline ticks this often, so that the timer soon forgets a dropped engine.
const MAX_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Watch {
    alarm: Arc<Alarm>,

    timeout: Option<Duration>,
    deadline: Option<Instant>,
    /// When the time of the host's present call counts from, once that is known.
    started: Option<Instant>,
    /// When the asynchronous call that is running must give its thread back.
    slice_end: Option<Instant>,
    /// When the alarm was last set for.
    next_tick: Option<Instant>,
    /// When the next tick is due, if the alarm could not be set for it.
    unaided_tick: Option<Instant>,
    /// Why the present call was stopped. It stays stopped even if a host function drops the error.
    stop: Option<Error>,
}

impl Watch {
    pub(super) fn new(control: &Arc<Control>) -> Self {
        Self {
            alarm: Alarm::new(control),
            slice_end: None,
            timeout: None,
            deadline: None,
            started: None,
            next_tick: None,
            unaided_tick: None,
            stop: None,
        }
    }

    pub(crate) fn set_timeout(&mut self, timeout: Option<Duration>) {
        if std::mem::replace(&mut self.timeout, timeout) != timeout {
            self.tick_at_next_safepoint();
        }
    }

    pub(crate) fn set_deadline(&mut self, deadline: Option<Instant>) {
        let was_later = |new| self.deadline.is_none_or(|old| new < old);
        // A deadline that moves on, as one for each event does, is covered by the next tick.
        if deadline.is_some_and(was_later) {
            self.tick_at_next_safepoint();
        }
        self.deadline = deadline;
    }

    fn tick_at_next_safepoint(&mut self) {
        self.unaided_tick = None;
        self.alarm.control.request(Request::Interrupt);
    }

    /// To be called when the host enters the engine from outside.
    #[inline]
    pub(crate) fn begin_call(&mut self, control: &Control) {
        self.started = None;
        if control.has_requests() {
            self.begin_call_with_requests();
        }
    }

    /// A tick that is pending now came before this call, and says nothing of its start.
    #[cold]
    fn begin_call_with_requests(&mut self) {
        let control = &self.alarm.control;
        // An interruption that has come too late for its call ends here.
        _ = control.interrupted_call.compare_exchange(
            control.call.load(Relaxed),
            0,
            SeqCst,
            SeqCst,
        );
        self.stop = None;
        self.started = self.timeout.map(|_| Instant::now());
    }

    /// To be called when an asynchronous call gets a thread, with the time that it has run for.
    pub(crate) fn begin_slice(&mut self, spent: Duration) {
        let now = Instant::now();
        (self.started, self.slice_end) = (Some(now - spent), Some(now + SLICE));
        if self.next_tick.is_none_or(|tick| tick <= now || tick > now + SLICE) {
            self.tick_at_next_safepoint();
        }
    }

    pub(crate) fn leave_slice(&mut self) {
        self.slice_end = None;
    }

    /// The time that an asynchronous call has run for, as its slice ends.
    pub(crate) fn spent(&self) -> Duration {
        self.started.map_or(Duration::ZERO, |started| started.elapsed())
    }

    /// Serves a [`Request::Interrupt`].
    #[cold]
    pub(super) fn poll(&mut self) -> Result<(), Error> {
        if let Some(error) = &self.stop {
            return Err(error.clone());
        }
        let is_early = self.unaided_tick.is_some_and(|tick| Instant::now() < tick);
        if is_early && self.alarm.control.interrupted_call.load(SeqCst) == 0 {
            return Ok(());
        }
        self.unaided_tick = None;
        self.alarm.control.take(Request::Interrupt);
        self.check().inspect_err(|error| {
            self.stop = Some(error.clone());
            self.alarm.control.request(Request::Interrupt);
        })
    }

    /// Refuses work that cannot be stopped once it has begun, if it would end after a time limit.
    #[cold]
    pub(super) fn check_time_for(&mut self, duration: Duration) -> Result<(), Error> {
        if self.timeout.is_none() && self.deadline.is_none() {
            return Ok(());
        }
        let now = Instant::now();
        let spent = now - *self.started.get_or_insert(now);
        let is_late = self.timeout.is_some_and(|it| spent.saturating_add(duration) > it)
            || self.deadline.is_some_and(|it| duration > it.saturating_duration_since(now));
        if is_late {
            let seconds = duration.as_secs_f64();
            let what = format_args!("Time limit is too near for an operation of {seconds:.3} s");
            return Err(Error::limit(Limit::Time, what));
        }
        Ok(())
    }

    fn check(&mut self) -> Result<(), Error> {
        let control = &self.alarm.control;
        let (call, interrupted) =
            (control.call.load(Relaxed), control.interrupted_call.load(SeqCst));
        if interrupted > call {
            // It is for the next call, which must look again.
            control.request(Request::Interrupt);
        } else if interrupted != 0 {
            _ = control.interrupted_call.compare_exchange(interrupted, 0, SeqCst, SeqCst);
            if interrupted == call {
                return Err(Error::interrupted());
            }
        }
        let ring = self.alarm.take_ring();
        if ring.is_some_and(|ring| ring.is_cancellation) {
            self.next_tick = None;
        }
        if self.timeout.is_none() && self.deadline.is_none() && self.slice_end.is_none() {
            return Ok(());
        }
        let (now, mut wait) = (Instant::now(), MAX_WAIT);
        if let Some(timeout) = self.timeout {
            let started = *self.started.get_or_insert(ring.map_or(now, |ring| ring.at));
            let left = timeout.saturating_sub(now - started);
            if left.is_zero() {
                let what = format_args!("Time limit of {} s reached", timeout.as_secs_f64());
                return Err(Error::limit(Limit::Time, what));
            }
            wait = left.min((timeout / TICKS_PER_TIMEOUT).clamp(MIN_TICK, MAX_TICK));
        }
        if let Some(deadline) = self.deadline {
            if deadline <= now {
                return Err(Error::limit(Limit::Time, "Time limit reached"));
            }
            wait = wait.min(deadline - now);
        }
        if let Some(end) = self.slice_end {
            if end <= now {
                self.alarm.control.request(Request::Pause);
            }
            wait = wait.min(if end <= now { SLICE } else { end - now });
        }
        if self.next_tick.is_none_or(|tick| tick <= now || tick > now + wait) {
            if let Some(tick) = self.alarm.set(now, wait) {
                self.next_tick = Some(tick);
            } else {
                // Soon, since the thread may be about to start.
                self.unaided_tick = Some(now + wait.min(MIN_TICK));
                self.alarm.control.request(Request::Interrupt);
            }
        }
        Ok(())
    }
}
