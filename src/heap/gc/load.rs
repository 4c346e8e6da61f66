//! Tells an engine that runs all the time from one of many that each get an event now and then.

use std::time::{Duration, Instant};

/// An engine is busy if it allocates this much in this time.
const WINDOW_BYTES: usize = 128 << 10;
const BUSY_WINDOW: Duration = Duration::from_millis(4);
/// Without a clock, it is once it has allocated this much in all.
const BUSY_TOTAL_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Load {
    /// Whether collections must come at the same places in every run, so that no clock may be read.
    pub(super) is_repeatable: bool,
    window_start: Option<Instant>,
    bytes: usize,
    pub(super) is_busy: bool,
}

impl Load {
    pub(super) fn note(&mut self, allocated_bytes: usize, now: impl FnOnce() -> Instant) {
        self.bytes = self.bytes.saturating_add(allocated_bytes);
        if self.is_repeatable {
            self.is_busy = self.bytes >= BUSY_TOTAL_BYTES;
        } else if self.bytes >= WINDOW_BYTES {
            let now = now();
            let windows = u32::try_from(self.bytes / WINDOW_BYTES).unwrap_or(u32::MAX);
            let start = self.window_start.replace(now);
            self.is_busy = start.is_some_and(|start| (now - start) / windows < BUSY_WINDOW);
            self.bytes = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_load_follows_the_rate_of_allocation() {
        let (mut load, start) = (Load::default(), Instant::now());
        let mut at = |millis: u64, bytes: usize| {
            load.note(bytes, || start + Duration::from_millis(millis));
            load.is_busy
        };
        assert!(!at(0, WINDOW_BYTES));
        assert!(at(1, WINDOW_BYTES));
        assert!(at(500, WINDOW_BYTES / 2));
        assert!(!at(501, WINDOW_BYTES / 2));
        assert!(at(511, WINDOW_BYTES * 10));
    }
}
