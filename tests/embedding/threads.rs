//! Which types may cross threads. Losing one of these would break hosts.

use tuber::nodes::{Operation, Root};
use tuber::targets::{CallTarget, DirectCallSite};
use tuber::{Engine, Error, Function, Handle, InterruptHandle, Options, Program, Source, Stats};

use crate::{Event, HOT, engines, event};

const fn shareable<T: Clone + Send + Sync + 'static>() {}

const _: () = {
    shareable::<(Program, Source, Options, Stats, Error, Handle, InterruptHandle)>();
    shareable::<(Function<(&Event,), String>, Root, Operation, CallTarget, DirectCallSite)>();
};

#[test]
fn an_engine_moves_between_threads_with_its_code_and_closures() {
    for mut engine in engines("function rule(e) { return e.amount + next(); }") {
        let mut calls = 0;
        engine.define("next", move || {
            calls += 1;
            calls
        });
        let rule = engine.function::<(&Event,), i64>("rule").unwrap();
        for round in 0..3 {
            let work =
                |engine: &mut Engine, n| rule.call(engine, (&event(7, "NL"),)).unwrap() == 7 + n;
            let all = || (1..=HOT).all(|n| work(&mut engine, round * HOT + n));
            assert!(std::thread::scope(|threads| threads.spawn(all).join().unwrap()));
        }
    }
}
