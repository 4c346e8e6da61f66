//! Timeouts, deadlines and interrupts. A test waits for a limit, but never asks how fast it came.

use std::time::{Duration, Instant};

use tuber::{Caller, Engine, Error, ErrorKind, Function, Limit, Options, sl};

use crate::{HOT, assert_fails, engine, parse, tiers};

const CODE: &str = "
    function ok() { return 7; }
    function spin() { while (0 < 1) {} }
    function fork(n) { if (n == 0) { return 0; } return fork(n - 1) + fork(n - 1); }
    function branch() { return fork(200); }
    function stubborn() { while (0 < 1) { ignore(spin); } }
    function dawdle() { nap(); ok(); }
    function signal() { i = 0; while (0 < 1) { i = i + 1; if (i == 20000) { ready(); } } }";

const TIME: ErrorKind = ErrorKind::Limit(Limit::Time);

fn call(engine: &mut Engine, name: &str) -> Result<(), Error> {
    engine.function(name)?.call(engine, ())
}

#[test]
fn a_timeout_stops_each_call_and_never_early() {
    let timeout = Duration::from_millis(20);
    for mut engine in tiers(&Options::default(), CODE) {
        engine.define("ignore", |caller: &mut Caller<'_>, f: Function<(), ()>| {
            _ = f.call(caller, ())
        });
        engine.set_timeout(timeout);
        for name in ["spin", "branch", "stubborn", "spin"] {
            let start = Instant::now();
            let outcome = call(&mut engine, name);
            assert!(start.elapsed() >= timeout);
            assert!(outcome.as_ref().is_err_and(|error| !error.stack().is_empty()));
            assert_fails(outcome, TIME, "Resource exhausted: Time limit of 0.02 s reached");
        }
        engine.set_timeout(None);
        call(&mut engine, "ok").unwrap();
    }
}

#[test]
fn each_call_through_one_view_of_a_target_has_its_own_time() {
    let timeout = Duration::from_millis(20);
    for mut engine in tiers(&Options::default(), CODE) {
        engine.set_timeout(timeout);
        let spin = engine.global("spin").unwrap();
        let mut targets = engine.targets();
        let spin = targets.of_function(&spin).unwrap();
        let mut spin = targets.target(&spin).unwrap();
        for _ in 0..3 {
            let start = Instant::now();
            assert_eq!(spin.call(&[]).unwrap_err().kind(), TIME);
            assert!(start.elapsed() >= timeout);
        }
    }
}

#[test]
fn neither_idle_time_nor_other_calls_count() {
    let timeout = Duration::from_millis(4);
    for mut engine in tiers(&Options::default(), CODE) {
        engine.set_timeout(timeout);
        for _ in 0..3 {
            let round = Instant::now();
            while round.elapsed() < timeout * 3 {
                // On a busy machine, even this call may really take that long.
                let start = Instant::now();
                assert!(call(&mut engine, "ok").is_ok() || start.elapsed() >= timeout);
            }
            std::thread::sleep(timeout * 2);
        }
    }
}

#[test]
fn time_in_a_host_function_counts() {
    let mut engine = engine(CODE);
    engine.define("nap", || std::thread::sleep(Duration::from_millis(300)));
    engine.set_timeout(Duration::from_millis(30));
    _ = call(&mut engine, "ok");
    assert_eq!(call(&mut engine, "dawdle").unwrap_err().kind(), TIME);
}

#[test]
fn a_deadline_holds_until_it_is_moved() {
    for mut engine in tiers(&Options::default(), CODE) {
        engine.set_deadline(Instant::now() + Duration::from_secs(3600));
        (0..HOT).for_each(|_| call(&mut engine, "ok").unwrap());
        for _ in 0..2 {
            let deadline = Instant::now() + Duration::from_millis(10);
            engine.set_deadline(deadline);
            assert_fails(call(&mut engine, "spin"), TIME, "Resource exhausted: Time limit reached");
            assert!(Instant::now() >= deadline);
            assert_eq!(call(&mut engine, "ok").unwrap_err().kind(), TIME);
        }
        engine.set_deadline(None);
        engine.set_timeout(Duration::MAX);
        call(&mut engine, "ok").unwrap();
    }
}

#[test]
fn another_thread_interrupts() {
    for mut engine in tiers(&Options::default(), CODE) {
        let (handle, (sender, receiver)) = (engine.interrupt_handle(), std::sync::mpsc::channel());
        engine.define("ready", move || sender.send(()));
        let stopper = std::thread::spawn(move || receiver.recv().map(|()| handle.interrupt()));
        assert_fails(
            call(&mut engine, "signal"),
            ErrorKind::Limit(Limit::Interrupt),
            "Interrupted",
        );
        stopper.join().unwrap().unwrap();
        call(&mut engine, "ok").unwrap();
    }
}

#[test]
fn long_arithmetic_is_stopped_with_no_call_or_loop() {
    let mut engine = engine(&format!("function f(n) {{ stop(); {} }}", "n = n * n;".repeat(12)));
    let handle = engine.interrupt_handle();
    engine.define("stop", move || handle.interrupt());
    let outcome = engine.function::<(u128,), ()>("f").unwrap().call(&mut engine, (u128::MAX,));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Limit(Limit::Interrupt));
}

#[test]
fn a_shutdown_hook_gets_no_more_time() {
    let mut engine = Engine::default();
    let (sender, hook_runs) = std::sync::mpsc::channel();
    engine.define("hook", move || sender.send(()));
    engine.set_timeout(Duration::from_millis(5));
    let program = parse("function main() { registerShutdownHook(hook); while (0 < 1) {} }");
    assert_eq!(sl::run(&mut engine, &program).unwrap_err().kind(), TIME);
    assert_eq!(hook_runs.try_iter().count(), 0);
}

#[test]
fn shutdown_hooks_share_the_timeout_of_main() {
    for mut engine in tiers(&Options::default(), CODE) {
        engine.set_timeout(Duration::from_millis(20));
        let program = parse("function main() { registerShutdownHook(main); }");
        assert_eq!(sl::run(&mut engine, &program).unwrap_err().kind(), TIME);
    }
}

/// Each of these would call `done`, if nothing looked at the limits after `stop`.
#[test]
fn no_stretch_of_a_warm_program_goes_without_a_poll() {
    let code = r#"
        function fill(n) { o = new(); i = 0; while (i < n) { o[i] = i; i = i + 1; } return o; }
        function row(o, n) { stop(n); keys(o); keys(o); done(n); }
        function out(o, n) { if (n <= 0) { stop(o[0]); return 0; } r = out(o, n - 1) + 1; o[1] = r; return r; }
        function unwinds(o, n) { o[0] = n; out(o, 3); done(n); }"#;
    for mut engine in tiers(&Options::default(), code) {
        let (handle, (sender, dones)) = (engine.interrupt_handle(), std::sync::mpsc::channel());
        engine.define("stop", move |n: i64| _ = (n == 1).then(|| handle.interrupt()));
        engine.define("done", move |n: i64| _ = (n == 1).then(|| sender.send(())));
        let array = engine.function::<(i64,), tuber::Handle>("fill").unwrap();
        let array = array.call(&mut engine, (4,)).unwrap();
        for name in ["row", "unwinds"] {
            let function = engine.function::<(&tuber::Handle, i64), ()>(name).unwrap();
            (0..HOT).for_each(|_| function.call(&mut engine, (&array, 0)).unwrap());
            let error = function.call(&mut engine, (&array, 1)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Limit(Limit::Interrupt));
            assert_eq!(dones.try_iter().count(), 0);
        }
    }
}

#[test]
fn work_that_cannot_end_in_time_is_refused_before_it_starts() {
    let mut engine = engine(CODE);
    engine.set_timeout(Duration::from_secs(3600));
    let hours = |count: usize| count.saturating_mul(3600).saturating_mul(1_000_000_000);
    engine.scope(|cx| {
        cx.charge_work(1_000_000_000).unwrap();
        assert_eq!(cx.charge_work(hours(2)).unwrap_err().kind(), TIME);
    });
    call(&mut engine, "ok").unwrap();
}

#[test]
fn the_digits_of_a_huge_integer_are_refused_rather_than_made() {
    let code = r#"
        function huge() { x = 2; i = 0; while (i < 23) { x = x * x; i = i + 1; } return x; }
        function joins(x) { return "" + x; }
        function prints(x) { println(x); }
        function keys(x) { o = new(); o[x] = 1; }"#;
    let mut engine = engine(code);
    let huge = engine.function::<(), tuber::Handle>("huge").unwrap().call(&mut engine, ()).unwrap();
    engine.set_timeout(Duration::from_millis(500));
    for name in ["joins", "prints", "keys"] {
        let error =
            engine.function::<(&tuber::Handle,), ()>(name).unwrap().call(&mut engine, (&huge,));
        let error = error.unwrap_err();
        assert!(error.kind() == TIME && error.message().contains("too near"), "{error:?}");
    }
}
