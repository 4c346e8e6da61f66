//! Tells an engine that runs all the time from one of many that each get an event now and then.

use std::time::{Duration, Instant};

/// An engine is busy if it allocates this much in this time.
const WINDOW_BYTES: usize = 128 << 10;
const BUSY_WINDOW: Duration = Duration::from_millis(4);

#[derive(Default)]
pub(super) struct Load {
    window_start: Option<Instant>,
    bytes: usize,
    pub(super) is_busy: bool,
}

impl Load {
    pub(super) fn is_busy_after(&mut self, allocated_bytes: usize) -> bool {
        self.note(allocated_bytes, Instant::now)
    }

    fn note(&mut self, allocated_bytes: usize, now: impl FnOnce() -> Instant) -> bool {
        self.bytes += allocated_bytes;
        if self.bytes >= WINDOW_BYTES {
            let now = now();
            let windows = u32::try_from(self.bytes / WINDOW_BYTES).unwrap_or(u32::MAX);
            let start = self.window_start.replace(now);
            self.is_busy = start.is_some_and(|start| (now - start) / windows < BUSY_WINDOW);
            self.bytes = 0;
        }
        self.is_busy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_load_follows_the_rate_of_allocation() {
        let (mut load, start) = (Load::default(), Instant::now());
        let mut at =
            |millis: u64, bytes: usize| load.note(bytes, || start + Duration::from_millis(millis));
        assert!(!at(0, WINDOW_BYTES));
        assert!(at(1, WINDOW_BYTES));
        assert!(at(500, WINDOW_BYTES / 2));
        assert!(!at(501, WINDOW_BYTES / 2));
        assert!(at(511, WINDOW_BYTES * 10));
    }
}
