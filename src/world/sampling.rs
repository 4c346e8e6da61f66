//! Decides when a running guest is sampled, and how much time each sample stands for.

use std::time::{Duration, Instant};

const MIN_INTERVAL: Duration = Duration::from_micros(100);
const MAX_INTERVAL: Duration = Duration::from_secs(3600);
/// A sample walks the stack, so a deep one is sampled less often: the guest runs at least this many
/// times as long as the last sample took.
const RUN_PER_PAUSE: u32 = 20;

pub(crate) struct Sampling {
    interval: Duration,
    /// The time before this belongs to earlier samples, or to the host.
    since: Instant,
    due: Instant,
    /// The time of a sample that waits for a safepoint.
    owed: Option<Duration>,
}

impl Sampling {
    pub(super) fn every(interval: Duration) -> Self {
        let (interval, now) = (interval.clamp(MIN_INTERVAL, MAX_INTERVAL), Instant::now());
        Self { interval, since: now, due: now + interval, owed: None }
    }

    /// Returns how long to wait for the next tick.
    pub(super) fn tick(&mut self, now: Instant) -> Duration {
        if now >= self.due {
            *self.owed.get_or_insert_default() += now - self.since;
            (self.since, self.due) = (now, now + self.interval);
        }
        self.due - now
    }

    /// The time of the sample that is due, if one is.
    pub(crate) fn take(&mut self) -> Option<Duration> {
        self.owed.take()
    }

    /// Starts the next sample's time now, after a `pause` that was not the guest's.
    pub(crate) fn restart(&mut self, pause: Duration) {
        self.since = Instant::now();
        self.due = self.since + self.interval.max(pause * RUN_PER_PAUSE);
    }
}
