//! One round of each measurement. Every result is checked against Rust's inside the timed loop.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use crate::contenders::Contender;
use crate::memory;
use crate::workload::{self, Event};

const ROUND: Duration = Duration::from_millis(20);

/// The events, each with its score.
pub type Cases = [(Event, i64)];

pub fn cases() -> Vec<(Event, i64)> {
    workload::events().iter().map(|event| (event.clone(), workload::rule(event))).collect()
}

/// Nanoseconds for each of the `count` operations in `batch`, which is repeated for `duration`.
fn time(duration: Duration, count: usize, mut batch: impl FnMut()) -> f64 {
    let (start, mut done) = (Instant::now(), 0);
    while done == 0 || start.elapsed() < duration {
        batch();
        done += count;
    }
    start.elapsed().as_nanos() as f64 / done as f64
}

fn score_all(cases: &Cases, mut rule: impl FnMut(&Event) -> i64) {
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

/// Events for each microsecond, on this many threads that each use a rule from `new_rule`.
pub fn throughput<R: FnMut(&Event) -> i64>(
    threads: usize,
    cases: &Cases,
    new_rule: fn() -> R,
) -> f64 {
    let barrier = Barrier::new(threads);
    let work = || {
        let mut rule = new_rule();
        let mut measure = |duration| time(duration, cases.len(), || score_all(cases, &mut rule));
        measure(ROUND / 2);
        barrier.wait();
        1e3 / measure(ROUND)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    })
}
