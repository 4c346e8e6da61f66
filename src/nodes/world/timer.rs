//! The thread that rings engines' alarms.
//!
//! All engines share it, since starting a thread takes longer than making an engine. It knows
//! nothing of them but when to ring, starts at the first need, and ends when it has been idle.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::heap::{Control, Request};

const IDLE_LIFE: Duration = Duration::from_secs(2);

static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { alarms: BTreeMap::new(), serial: 0, wakes_at: None });
static CHANGED: Condvar = Condvar::new();

struct Schedule {
    alarms: BTreeMap<(Instant, u64), Weak<Alarm>>,
    serial: u64,
    /// When the thread next looks by itself, or `None` if there is no thread.
    wakes_at: Option<Instant>,
}

/// Makes a guest stop at its next safepoint and look at the time.
pub(super) struct Alarm {
    pub(super) control: Arc<Control>,
    rang_at: Mutex<Option<Instant>>,
}

impl Alarm {
    pub(super) fn new(control: &Arc<Control>) -> Arc<Self> {
        Arc::new(Self { control: Arc::clone(control), rang_at: Mutex::new(None) })
    }

    /// A time by which the last ring had been made, unless that was asked already.
    pub(super) fn take_ring(&self) -> Option<Instant> {
        lock(&self.rang_at).take()
    }

    fn ring(&self) {
        let mut rang_at = lock(&self.rang_at);
        self.control.request(Request::Interrupt);
        *rang_at = Some(Instant::now());
    }

    /// Has the alarm rung once, at `time` or soon after. Fails if no thread can be started.
    pub(super) fn set(self: &Arc<Self>, time: Instant) -> io::Result<()> {
        let mut schedule = lock(&SCHEDULE);
        match schedule.wakes_at {
            None => drop(std::thread::Builder::new().name("tuber-timer".into()).spawn(run)?),
            Some(later) if later > time => CHANGED.notify_one(),
            Some(_) => {}
        }
        schedule.wakes_at = Some(schedule.wakes_at.map_or(time, |it| it.min(time)));
        schedule.serial += 1;
        let key = (time, schedule.serial);
        schedule.alarms.insert(key, Arc::downgrade(self));
        Ok(())
    }
}

fn run() {
    let (mut schedule, mut last_ring) = (lock(&SCHEDULE), Instant::now());
    loop {
        let now = Instant::now();
        while let Some(due) = schedule.alarms.first_entry().filter(|it| it.key().0 <= now) {
            due.remove().upgrade().inspect(|alarm| alarm.ring());
            last_ring = now;
        }
        let next = schedule.alarms.keys().next().map_or(last_ring + IDLE_LIFE, |key| key.0);
        schedule.wakes_at = (next > now).then_some(next);
        if next <= now {
            return;
        }
        let woken = CHANGED.wait_timeout(schedule, next - now);
        schedule = woken.unwrap_or_else(PoisonError::into_inner).0;
    }
}

/// No update here can be left half done, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
