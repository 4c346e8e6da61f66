//! How long the collector has kept the guest waiting. Nothing is decided by this.

use std::time::{Duration, Instant};

/// A kind of work for which the collector stops the guest. See
/// [`Stats::longest_pause`](crate::Stats::longest_pause).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pause {
    /// Copies what is alive among the newest values.
    Young,
    /// One step of an incremental collection's marking.
    Marking,
    /// Ends that marking: traces the roots and the code again, and clears weak entries.
    FinalMarking,
    /// One step of an incremental collection's sweeping.
    Sweeping,
    /// A whole collection at once: of a small heap, of one near its limit, or on request.
    Full,
}

impl Pause {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Young, Self::Marking, Self::FinalMarking, Self::Sweeping, Self::Full];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LongestPauses([Duration; Pause::ALL.len()]);

impl LongestPauses {
    pub(crate) fn of(&self, kind: Pause) -> Duration {
        self.0[kind as usize]
    }

    /// To be called at the end of a pause.
    pub(crate) fn record(&mut self, kind: Pause, start: Instant) {
        self.0[kind as usize] = self.of(kind).max(start.elapsed());
    }
}
