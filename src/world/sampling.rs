//! The sampler's clock: a thread that reads what the guest is doing, at a steady rate.
//!
//! A guest can be stopped only at a safepoint, by when it is doing something else. So while it is
//! sampled, it keeps a [`Mark`] up to date in the control block. The thread reads that at each tick,
//! and the guest adds the stack at its next safepoint.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::timer::{lock, may_start_threads};
use crate::heap::{Control, Request};

const MIN_INTERVAL: Duration = Duration::from_micros(100);
const MAX_INTERVAL: Duration = Duration::from_secs(3600);
/// Few marks can follow each other with no safepoint between them.
const MAX_WAITING: usize = 64;

/// What an engine is doing. It is only ever compared, so a stale one does no harm.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark(u64);

impl Mark {
    /// No guest code is running. The entry trampoline stores this as it returns.
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const COLLECTOR: Self = Self(1);
    pub(crate) const COMPILER: Self = Self(2);
    /// Work that is done only because somebody watches, and that is not counted.
    pub(crate) const OBSERVER: Self = Self(3);
    /// The numbers of positions in machine code. They fit an instruction's immediate operand.
    pub(crate) const POSITIONS: std::ops::Range<u32> = 4..1 << 31;
    const INTERPRETED: u64 = 1 << 63;

    /// The interpreter is running the instruction at this address.
    #[inline(always)]
    pub(crate) fn interpreting(address: usize) -> Self {
        Self(Self::INTERPRETED | address as u64)
    }

    pub(crate) fn instruction_address(self) -> Option<usize> {
        (self.0 & Self::INTERPRETED != 0).then_some((self.0 & !Self::INTERPRETED) as usize)
    }

    pub(crate) fn position(self) -> Option<u32> {
        u32::try_from(self.0).ok().filter(|number| Self::POSITIONS.contains(number))
    }

    #[inline(always)]
    pub(crate) fn set(self, control: &Control) {
        control.mark.store(self.0, Relaxed);
    }

    /// Returns the mark to go back to.
    pub(crate) fn replace(self, control: &Control) -> Self {
        let before = Self(control.mark.load(Relaxed));
        self.set(control);
        before
    }

    /// Makes this the mark that holds whenever guest code has returned to Rust, and returns the one that did.
    pub(crate) fn replace_outer(self, control: &Control) -> Self {
        let before = Self(control.outer_mark.load(Relaxed));
        control.outer_mark.store(self.0, Relaxed);
        before
    }

    pub(crate) fn read(control: &Control) -> Self {
        match Self(control.mark.load(Relaxed)) {
            Self::NONE => Self(control.outer_mark.load(Relaxed)),
            mark => mark,
        }
    }
}

/// The ticks that have met one mark.
pub(crate) struct Ticks {
    pub(crate) mark: Mark,
    /// The number of the host's call that the first was in.
    pub(crate) call: u64,
    pub(crate) count: u32,
    pub(crate) time: Duration,
}

struct Tally {
    interval: Duration,
    last_tick: Instant,
    was_running: bool,
    waiting: Vec<Ticks>,
}

impl Tally {
    /// Returns whether that has met the guest.
    fn tick_if_due(&mut self, control: &Control) -> bool {
        let now = Instant::now();
        let passed = now - self.last_tick;
        if passed < self.interval {
            return false;
        }
        let (mark, call) = (Mark::read(control), control.call.load(Relaxed));
        let is_running = mark != Mark::NONE && mark != Mark::OBSERVER;
        // A tick that is late stands for more time, unless that may have been the host's.
        let time = if self.was_running { passed } else { self.interval };
        (self.last_tick, self.was_running) = (now, is_running);
        if !is_running {
            return false;
        }
        if let Some(same) = self.waiting.iter_mut().find(|ticks| ticks.mark == mark) {
            (same.count, same.time) = (same.count.saturating_add(1), same.time + time);
        } else if self.waiting.len() < MAX_WAITING {
            self.waiting.push(Ticks { mark, call, count: 1, time });
        }
        true
    }
}

/// Ticks until it is dropped.
pub(crate) struct Ticker {
    tally: Arc<Mutex<Tally>>,
    /// Without one, the request stays pending, and the guest reads the clock at each safepoint.
    thread: Option<Unpark>,
}

/// It is dropped after the tally, so the thread wakes to find that gone.
struct Unpark(Thread);

impl Drop for Unpark {
    fn drop(&mut self) {
        self.0.unpark();
    }
}

impl Ticker {
    pub(crate) fn start(control: &Arc<Control>, interval: Duration) -> Self {
        let interval = interval.clamp(MIN_INTERVAL, MAX_INTERVAL);
        let tally =
            Tally { interval, last_tick: Instant::now(), was_running: false, waiting: Vec::new() };
        let tally = Arc::new(Mutex::new(tally));
        let (shared, engine) = (Arc::downgrade(&tally), Arc::clone(control));
        let builder = thread::Builder::new().name("tuber-sampler".into());
        let started = may_start_threads()
            .then(|| builder.spawn(move || tick_until_dropped(&shared, &engine, interval)));
        let thread = started.and_then(Result::ok).map(|it| Unpark(it.thread().clone()));
        if thread.is_none() {
            control.request(Request::Sample);
        }
        Self { tally, thread }
    }

    /// Serves a [`Request::Sample`].
    pub(crate) fn take(&self, control: &Control) -> Vec<Ticks> {
        if self.thread.is_some() {
            control.take(Request::Sample);
        }
        // The thread may have been put aside with the lock, and after a fork it is gone for good.
        // What stays here is taken after the next tick.
        let Ok(mut tally) = self.tally.try_lock() else { return Vec::new() };
        if self.thread.is_none() {
            tally.was_running = false;
            tally.tick_if_due(control);
        }
        std::mem::take(&mut tally.waiting)
    }
}

fn tick_until_dropped(tally: &Weak<Mutex<Tally>>, control: &Control, interval: Duration) {
    loop {
        thread::park_timeout(interval);
        let Some(tally) = tally.upgrade() else { return };
        // The guest comes at once, and must find the lock free.
        let has_met_guest = lock(&tally).tick_if_due(control);
        if has_met_guest {
            control.request(Request::Sample);
        }
    }
}
