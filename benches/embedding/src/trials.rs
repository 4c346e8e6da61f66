//! One round of each measurement. Every result is checked against Rust's inside the timed loop.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::contenders::Contender;
use crate::memory;
use crate::workload::{self, Event};

/// A shared machine slows each core by turns, and seldom leaves one alone for longer. This still
/// covers a dozen of tuber's collections.
pub const ROUND: Duration = Duration::from_millis(3);

/// The events, each with its score.
pub type Cases = [(Event, i64)];

pub fn cases() -> Vec<(Event, i64)> {
    workload::events().iter().map(|event| (event.clone(), workload::rule(event))).collect()
}

/// Repeats `batch` for `duration`. Gives the start, the end and the number of batches.
pub fn repeat(duration: Duration, mut batch: impl FnMut()) -> (Instant, Instant, usize) {
    let start = Instant::now();
    let (mut end, mut batches) = (start, 0);
    while end - start < duration {
        batch();
        (end, batches) = (Instant::now(), batches + 1);
    }
    (start, end, batches)
}

/// Nanoseconds for each of the `count` operations in `batch`, which is repeated for `duration`.
pub fn time(duration: Duration, count: usize, mut batch: impl FnMut()) -> f64 {
    // The other engines have had the caches and the branch predictor since the last round.
    repeat(duration, &mut batch);
    let (start, end, batches) = repeat(duration, batch);
    (end - start).as_nanos() as f64 / (batches * count) as f64
}

pub fn score_all(cases: &Cases, mut rule: impl FnMut(&Event) -> i64) {
    cases.iter().for_each(|(event, score)| assert_eq!(rule(black_box(event)), *score));
}

pub fn rule_in_rust(cases: &Cases) -> f64 {
    time(ROUND, cases.len(), || score_all(cases, workload::rule))
}

pub fn rule(engine: &mut impl Contender, cases: &Cases) -> f64 {
    time(ROUND, cases.len(), || score_all(cases, |event| engine.rule(event)))
}

pub fn host_to_guest(engine: &mut impl Contender) -> f64 {
    const CALLS: i64 = 4096;
    time(ROUND, CALLS as usize, || (0..CALLS).for_each(|n| assert_eq!(engine.add(n, 3), n + 3)))
}

pub fn guest_to_host(engine: &mut impl Contender) -> f64 {
    const CALLS: i64 = 20_000;
    let expected = (0..CALLS).fold(0, workload::step);
    time(ROUND, CALLS as usize, || assert_eq!(engine.steps(CALLS), expected))
}

fn start<C: Contender>(script: &C::Prepared) -> C::Started {
    let (engine, result) = C::start(script, 30, 4);
    assert_eq!(result, workload::f7(30, 4));
    engine
}

/// Microseconds, with dropping the engine.
pub fn startup<C: Contender>() -> f64 {
    let script = C::prepare();
    time(ROUND, 1, || drop(start::<C>(&script))) / 1e3
}

/// Kilobytes for each engine after its first call.
pub fn idle_memory<C: Contender>() -> f64 {
    const ENGINES: usize = 10;
    let script = C::prepare();
    memory::held_by(|| [(); ENGINES].map(|()| start::<C>(&script))) / ENGINES as f64 / 1e3
}
