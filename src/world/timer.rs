//! The thread that rings engines' alarms.
//!
//! All engines share it, since starting a thread takes longer than making an engine. It knows
//! nothing of them but when to ring. It starts at the first need and never ends, since the host may
//! forbid new threads later. While no alarm is set, it sleeps.

#[cfg(unix)]
#[expect(unsafe_code, reason = "has the C library call it around a fork")]
mod fork;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::heap::{Control, Request};

/// How long to wait before asking again for a thread that the system refused.
const RETRY_AFTER: Duration = Duration::from_secs(1);

static SCHEDULE: Mutex<Schedule> = Mutex::new(Schedule::EMPTY);

struct Schedule {
    alarms: BTreeMap<(Instant, u64), Weak<Alarm>>,
    serial: u64,
    thread: ThreadState,
}

enum ThreadState {
    Absent,
    Refused {
        at: Instant,
    },
    /// Not relied on yet: after a fork, a new thread can wait for ever for a lock of the standard
    /// library that one of the parent's threads held.
    Starting,
    Running(Thread),
}

impl Schedule {
    const EMPTY: Self = Self { alarms: BTreeMap::new(), serial: 0, thread: ThreadState::Absent };

    fn next_ring(&self) -> Option<Instant> {
        self.alarms.keys().next().map(|&(time, _)| time)
    }
}

/// Makes a guest stop at its next safepoint and look at the time.
pub(super) struct Alarm {
    pub(super) control: Arc<Control>,
    last_ring: Mutex<Option<Ring>>,
    /// Whether a fork would be noticed. If not, the child would wait for a thread that it lacks.
    may_use_thread: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Ring {
    /// A time by which the ring had been made.
    pub(super) at: Instant,
    /// Whether it came early, because a fork dropped the times that the alarm was set for.
    pub(super) is_cancellation: bool,
}

impl Alarm {
    pub(super) fn new(control: &Arc<Control>) -> Arc<Self> {
        let may_use_thread = cfg_select! {
            unix => fork::register_handlers(),
            _ => true,
        };
        Arc::new(Self { control: Arc::clone(control), last_ring: Mutex::new(None), may_use_thread })
    }

    /// The last ring, unless that was taken already.
    pub(super) fn take_ring(&self) -> Option<Ring> {
        lock(&self.last_ring).take()
    }

    /// `last_ring` is locked meanwhile, so that a guest which sees the request sees its time too.
    fn ring(&self, mut last_ring: MutexGuard<'_, Option<Ring>>, is_cancellation: bool) {
        self.control.request(Request::Interrupt);
        *last_ring = Some(Ring { at: Instant::now(), is_cancellation });
    }

    /// Has the alarm rung once, within `wait` from `now` or soon after, and returns for when. Sets nothing if
    /// there is no thread to ring it yet.
    #[must_use]
    pub(super) fn set(self: &Arc<Self>, now: Instant, wait: Duration) -> Option<Instant> {
        if !self.may_use_thread {
            return None;
        }
        let mut schedule = lock(&SCHEDULE);
        match &schedule.thread {
            ThreadState::Running(thread) => {
                // With another alarm if one is near, so that many engines seldom wake the thread.
                let mut near = schedule.alarms.range((now + wait / 2, 0)..=(now + wait, u64::MAX));
                let time = near.next_back().map_or(now + wait, |(&(time, _), _)| time);
                if schedule.next_ring().is_none_or(|next| time < next) {
                    thread.unpark();
                }
                schedule.serial += 1;
                let key = (time, schedule.serial);
                schedule.alarms.insert(key, Arc::downgrade(self));
                return Some(time);
            }
            ThreadState::Starting => {}
            ThreadState::Refused { at } if at.elapsed() < RETRY_AFTER => {}
            ThreadState::Absent | ThreadState::Refused { .. } => schedule.thread = start_thread(),
        }
        None
    }
}

/// False in the child of a `fork`, where the parent's threads may have held any lock, and where a fork
/// would not be noticed.
pub(crate) fn may_start_threads() -> bool {
    cfg_select! {
        unix => fork::register_handlers() && !fork::is_child(),
        _ => true,
    }
}

fn start_thread() -> ThreadState {
    match thread::Builder::new().name("tuber-timer".into()).spawn(run) {
        Ok(_) => ThreadState::Starting,
        Err(_) => ThreadState::Refused { at: Instant::now() },
    }
}

fn run() {
    lock(&SCHEDULE).thread = ThreadState::Running(thread::current());
    loop {
        match ring_due_alarms() {
            Some(next) => thread::park_timeout(next.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }
}

/// Returns when the next one is due.
fn ring_due_alarms() -> Option<Instant> {
    let now = Instant::now();
    loop {
        // Locked for one at a time, since guests set theirs meanwhile.
        let mut schedule = lock(&SCHEDULE);
        let Some(due) = schedule.alarms.first_entry().filter(|first| first.key().0 <= now) else {
            return schedule.next_ring();
        };
        if let Some(alarm) = due.remove().upgrade() {
            alarm.ring(lock(&alarm.last_ring), false);
        }
    }
}

/// No update here can be left half done, so poison means nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
