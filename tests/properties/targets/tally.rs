//! Counts how far the inputs of a run got.

use std::fmt;

use tuber::Stats;

type Milestone = (&'static str, fn(&Stats) -> bool);

const MILESTONES: [Milestone; 6] = [
    ("reach machine code", |it| it.compilations() > 0),
    ("deoptimize", |it| it.deoptimizations() > 0),
    ("deoptimize in an inlined call", |it| it.deepest_deoptimization() > 1),
    ("enter a running loop", |it| it.osr_entries() > 0),
    ("are split", |it| it.clones_created() > 0),
    // Each compilation starts with a collection.
    ("collect while they run", |it| it.collections() > it.compilations() + 2),
];

/// Displays as one line, with the share of the inputs that reached each milestone.
#[derive(Default)]
pub struct Tally {
    inputs: u64,
    reached: [u64; MILESTONES.len()],
}

impl Tally {
    /// Counts an input, whose engine ended with these statistics.
    pub fn add(&mut self, stats: &Stats) {
        self.inputs += 1;
        for (count, (_, is_reached)) in self.reached.iter_mut().zip(MILESTONES) {
            *count += u64::from(is_reached(stats));
        }
    }

    /// Each milestone, with the percentage of the inputs that reached it.
    pub fn shares(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let share = |count: u64| count * 100 / self.inputs.max(1);
        MILESTONES.into_iter().zip(self.reached).map(move |(it, count)| (it.0, share(count)))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shares: Vec<_> =
            self.shares().map(|(what, share)| format!("{share}% {what}")).collect();
        write!(f, "Of {} inputs, {}", self.inputs, shares.join(", "))
    }
}
