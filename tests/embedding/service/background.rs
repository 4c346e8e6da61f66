//! Compiling on real threads, and what a warm engine holds.

use std::sync::Arc;

use tuber::{Engine, Options};

use super::{Order, engine, engine_with, order, parse};
use crate::HOT;

fn version(factor: i64) -> String {
    format!(
        "local function weight(item) return item.count * {factor} end
         function f(o)
           local sum = rate(o.id)
           for i = 1, #o.items do sum = sum + weight(o.items[i]) end
           return sum
         end"
    )
}

fn serve(engine: &mut Engine, factor: i64, calls: i64) {
    let (f, event) = (engine.function::<(&Order,), i64>("f").unwrap(), order(3));
    (0..calls).for_each(|_| assert_eq!(f.call(engine, (&event,)).unwrap(), 3 + 6 * factor));
}

fn tenant(options: &Options) -> Engine {
    let mut engine = engine_with(options, &version(1));
    engine.define("rate", |id: i64| id);
    engine
}

/// Each step comes a few calls after a job has begun. This is the test to run under ThreadSanitizer.
#[test]
fn engines_are_reloaded_collected_and_dropped_while_their_code_is_compiled() {
    let options = Options::default().option("CompilationThreshold", "20").unwrap();
    let (versions, held) = ([2, 3].map(|factor| (factor, parse(&version(factor)))), Arc::new(()));
    let work = || {
        for round in 0..40 {
            let (mut engine, held) = (tenant(&options), Arc::clone(&held));
            engine.define("rate", move |id: i64| id * i64::from(Arc::strong_count(&held) > 0));
            engine.set_timeout(std::time::Duration::from_secs(3600));
            serve(&mut engine, 1, 20 + round);
            for (factor, program) in &versions {
                engine.replace(program, &[]).unwrap();
                serve(&mut engine, *factor, 20 + round * round);
                if round % 3 == 0 {
                    engine.collect_garbage();
                }
            }
        }
    };
    std::thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(work)));
    // A job that was running when its engine went ends a little later.
    while Arc::strong_count(&held) > 1 {
        std::thread::yield_now();
    }
}

#[test]
fn a_host_can_wait_until_an_engine_is_warm() {
    let mut engine = tenant(&Options::default());
    let mut compilations = None;
    while compilations.replace(engine.stats().compilations()) != Some(engine.stats().compilations())
    {
        serve(&mut engine, 1, 20 * HOT);
        engine.wait_for_compilations();
    }
    assert_eq!(compilations > Some(0), cfg!(compiler));
    assert_eq!(engine.stats().deoptimizations(), 0);
}

#[test]
fn the_statistics_account_for_what_an_engine_holds() {
    let options = Options::default().option("BackgroundCompilation", "false").unwrap();
    let warm = || {
        let mut engine = tenant(&options);
        serve(&mut engine, 1, HOT);
        engine.load(&parse("rows = {}; for i = 1, 1000 do rows[i] = {i} end")).unwrap();
        engine
    };
    // The first makes what all engines share.
    let (_first, mut second) = (warm(), None);
    let held = crate::allocations::net_bytes(|| second = Some(warm())) as f64;
    let mut second = second.unwrap();
    let before = second.stats().memory_bytes();
    assert!((0.75..1.25).contains(&(before as f64 / held)), "{before} for {held}");
    second.load(&parse("rows = nil")).unwrap();
    second.collect_garbage();
    assert!(second.stats().memory_bytes() < before * 3 / 4);
}

#[test]
fn short_calls_keep_an_engine_small() {
    let mut engine =
        engine("function f(n) local all; for i = 1, n do all = {i, {}} end return #all end");
    let f = engine.function::<(i64,), i64>("f").unwrap();
    engine.targets().set_option("Optimizing", "false").unwrap();
    f.call(&mut engine, (100_000,)).unwrap();
    let after_long_call = engine.stats().memory_bytes();
    (0..50_000).for_each(|_| assert_eq!(f.call(&mut engine, (1,)).unwrap(), 2));
    assert!(engine.stats().memory_bytes() + (200 << 10) < after_long_call);
}
