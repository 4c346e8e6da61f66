//! Time limits after a fork, and where no thread can be started.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tuber::targets::EventKind;
use tuber::{Engine, Error, ErrorKind, Limit, Tier};

use crate::child::{alone, assert_succeeds, finish, fork, in_child};
use crate::guest::engine;
use crate::sandbox::refuse_threads;

const CODE: &str = "
    function count() { i = 0; while (i < 20000) { i = i + 1; } return i; }
    function spin() { while (0 < 1) {} }
    function split(n) { if (n == 0) { return 0; } return split(n - 1) + split(n - 1); }
    function branch() { return split(200); }
    function visit() { count(); host(); spin(); }";

const TIERS: [Tier; 3] = [Tier::Interpreter, Tier::Tiered, Tier::Eager];
const SHORT: Duration = Duration::from_millis(10);
const LONG: Duration = Duration::from_secs(3600);
const TIME: ErrorKind = ErrorKind::Limit(Limit::Time);

fn call(engine: &mut Engine, name: &str) -> Result<i64, Error> {
    engine.function(name)?.call(engine, ())
}

/// A call that has time ends well, and one that has not is stopped, but never early.
fn assert_keeps_time(engine: &mut Engine) {
    engine.set_timeout(LONG);
    assert_eq!(call(engine, "count").unwrap(), 20000);
    engine.set_timeout(SHORT);
    for name in ["spin", "branch"] {
        let start = Instant::now();
        let error = call(engine, name).unwrap_err();
        assert_eq!(error.message(), "Resource exhausted: Time limit of 0.01 s reached");
        assert!(start.elapsed() >= SHORT);
    }
}

#[test]
fn a_new_engine_keeps_time_in_a_child_and_a_grandchild() {
    alone(|| {
        assert_keeps_time(&mut engine(Tier::Tiered, CODE));
        in_child(|| {
            assert_keeps_time(&mut engine(Tier::Tiered, CODE));
            in_child(|| assert_keeps_time(&mut engine(Tier::Tiered, CODE)));
        });
    });
}

#[test]
fn an_inherited_engine_keeps_its_deadline() {
    alone(|| {
        for tier in TIERS {
            let mut engine = engine(tier, CODE);
            assert_keeps_time(&mut engine);
            engine.set_timeout(None);
            engine.set_deadline(Instant::now() + SHORT * 20);
            // Sets the alarm, unless the machine is so busy that the time is over.
            _ = call(&mut engine, "count");
            in_child(|| assert_eq!(call(&mut engine, "spin").unwrap_err().kind(), TIME));
            assert_eq!(call(&mut engine, "spin").unwrap_err().kind(), TIME);
        }
    });
}

#[test]
fn a_call_that_forks_in_a_host_function_is_stopped_in_both_processes() {
    alone(|| {
        for tier in TIERS {
            let (mut engine, (sender, forks)) = (engine(tier, CODE), mpsc::channel());
            engine.define("host", move || sender.send(fork()));
            engine.set_timeout(SHORT * 20);
            // On a busy machine, the time may be over before the fork.
            let (outcome, forked) = loop {
                let outcome = call(&mut engine, "visit");
                if let Ok(forked) = forks.try_recv() {
                    break (outcome.map_err(|error| error.kind()), forked);
                }
            };
            let Some(child) = forked else { finish(|| assert_eq!(outcome, Err(TIME))) };
            assert_eq!(outcome, Err(TIME));
            assert_succeeds(child);
        }
    });
}

#[test]
fn a_fork_may_come_while_other_threads_use_the_timer() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    alone(|| {
        let mut inherited = engine(Tier::Tiered, CODE);
        assert_keeps_time(&mut inherited);
        inherited.set_timeout(Duration::from_micros(100));
        let mut busy = engine(Tier::Interpreter, CODE);
        let other = thread::spawn(move || {
            busy.set_timeout(Duration::from_micros(1));
            while !IS_DONE.load(Relaxed) {
                assert_eq!(call(&mut busy, "spin").unwrap_err().kind(), TIME);
            }
        });
        for _ in 0..200 {
            in_child(|| assert_eq!(call(&mut inherited, "spin").unwrap_err().kind(), TIME));
        }
        IS_DONE.store(true, Relaxed);
        other.join().unwrap();
    });
}

#[test]
fn time_is_kept_after_a_long_rest_once_threads_are_forbidden() {
    alone(|| {
        let mut engine = engine(Tier::Tiered, CODE);
        assert_keeps_time(&mut engine);
        refuse_threads();
        thread::sleep(Duration::from_millis(2500));
        assert_keeps_time(&mut engine);
    });
}

#[test]
fn time_is_kept_where_no_thread_can_ever_start() {
    alone(|| {
        refuse_threads();
        for tier in TIERS {
            let mut engine = engine(tier, CODE);
            assert_keeps_time(&mut engine);
            engine.set_timeout(None);
            let deadline = Instant::now() + SHORT;
            engine.set_deadline(deadline);
            assert_eq!(call(&mut engine, "spin").unwrap_err().kind(), TIME);
            assert!(Instant::now() >= deadline);
            engine.set_deadline(None);
            assert_eq!(call(&mut engine, "count").unwrap(), 20000);
        }
    });
}

#[test]
fn samples_and_interrupts_need_no_thread() {
    alone(|| {
        refuse_threads();
        let mut engine = engine(Tier::Tiered, CODE);
        let handle = engine.interrupt_handle();
        let mut targets = engine.targets();
        targets.sample_every(SHORT);
        targets.listen(move |event| {
            if matches!(event.kind(), EventKind::Sample { .. }) {
                handle.interrupt();
            }
        });
        let error = call(&mut engine, "spin").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit(Limit::Interrupt));
    });
}
