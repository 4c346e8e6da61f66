//! Coroutines at the limits, and where the oracle of the property tests does not go.

use tuber::{Engine, ErrorKind, Handle, Limit};

use crate::lisp;
use crate::run::{check, check_compiled, engines, show};

const OVERFLOW: &str = "Limit(CallDepth): Resource exhausted: Stack overflow";

fn call(engine: &mut Engine, name: &str, argument: i32) -> String {
    let function = engine.global(name).unwrap();
    let outcome = engine.call(&function, &[Handle::from(argument)]);
    show(engine, outcome.map_err(|error| tuber::Error::new(error.kind(), error.message())))
}

/// Machine code checks once, where it is entered, that the calls which it has inlined are allowed.
#[test]
fn frames_that_are_resumed_deeper_than_they_began_keep_to_the_depth_limit() {
    let program = lisp::parse(
        "(def (leaf) 1) (def (c) (never-inlined leaf)) (def (b) (+ 1 (c))) (def (a) (+ 1 (b)))
         (def (task) (yield 0) (a))
         (def (down n it) (if (= n 0) (resume it 0) (+ 0 (never-inlined down (- n 1) it))))
         (def (run n) (let it (coroutine task)) (resume it 0) (down n it))
         (for i 2500 (run 1))",
    );
    for (options, _) in engines() {
        let mut engine = Engine::new(&options.clone().max_call_depth(40));
        engine.load(&program).unwrap();
        for turns in 28..42 {
            // Besides the turns there are `run`, the last `down`, `task` and its four callees.
            let expected = if turns + 7 <= 40 { "3" } else { OVERFLOW };
            assert_eq!(call(&mut engine, "run", turns), expected, "{turns} with {options:?}");
        }
    }
}

#[test]
fn thousands_of_frames_are_suspended_and_resumed_at_another_depth() {
    check_compiled(
        "(def (dive n) (let kept (.put x (new) n))
           (if (= n 0) (yield 0) (+ (never-inlined dive (- n 1)) (.get x kept))))
         (def (down n it) (if (= n 0) (resume it 1) (+ 0 (never-inlined down (- n 1) it))))
         (let sum 0)
         (for i 4 (let it (coroutine dive)) (resume it 3000) (collect) (set sum (+ sum (down (* i 500) it))))
         sum",
        &(4 * (1 + 3000 * 3001 / 2)).to_string(),
    );
}

#[test]
fn coroutines_that_nest_without_end_overflow_the_stack() {
    let program = lisp::parse("(def (nest) (resume (coroutine nest) 0)) (def (one n) n)");
    for (options, mut engine) in engines() {
        engine.load(&program).unwrap();
        assert_eq!(call(&mut engine, "nest", 0), OVERFLOW, "{options:?}");
        assert_eq!(call(&mut engine, "one", 1), "1");
        assert_eq!(engine.scope(|cx| cx.coroutine_depth()), 0);
    }
}

#[test]
fn a_local_of_a_suspended_frame_can_be_read_and_set() {
    check_compiled(
        "(def (task x) (yield 0) (.get n x))
         (let sum 0)
         (for i 2000
           (let it (coroutine task)) (resume it (.put n (new) 1))
           (if (= 0 (% i 500)) (set sum (+ sum (.get n (swap-local it (.put n (new) 1000))))) 0)
           (set sum (+ sum (resume it 0))))
         sum",
        "6000",
    );
}

#[test]
fn a_local_that_was_set_in_a_compiled_frame_survives_a_yield() {
    check_compiled(
        "(def (meddle i) (if (= i 1900) (poke-caller (.put n (new) 1000)) 0) (yield 0))
         (def (task x i) (never-inlined meddle i) (.get n x))
         (let sum 0)
         (for i 2000
           (let it (coroutine task)) (resume it (tuple (.put n (new) 1) i))
           (if (= i 1900) (collect) 0)
           (set sum (+ sum (resume it 0))))
         sum",
        "2999",
    );
}

#[test]
fn an_error_that_no_guest_catches_runs_no_cleanup() {
    let program = lisp::parse(
        "(define cleaned 0) (define it (coroutine (fn () (cleanup (exit-on-0 0) e (set cleaned 1)))))
         (def (start) (resume it 0)) (def (finish) (close it) cleaned)",
    );
    for (_, mut engine) in engines() {
        engine.load(&program).unwrap();
        assert_eq!(call(&mut engine, "start", 0), "Exit(3): exit");
        assert_eq!(call(&mut engine, "finish", 0), "0");
    }
}

#[test]
fn a_failed_coroutine_keeps_its_frames_and_cleanups_until_it_is_closed() {
    let setup = "(define log 0) (def (inner) (cleanup (throw 1) e (set log (+ (* log 10) e))))
                 (def (outer) (cleanup (inner) e (do (set log (+ (* log 10) 2)) (throw 3))))
                 (let it (coroutine outer)) (try (resume it 0) e e)";
    check(&format!("{setup} (frames it)"), "'inner<outer");
    check(&format!("{setup} log"), "0");
    check(&format!("{setup} (try (close it) e (+ (* log 10) e))"), "123");
}

#[test]
fn an_interceptor_can_make_an_overflow_in_a_coroutine_an_error_that_guests_catch() {
    let program = lisp::parse(
        "(def (endless n) (+ 1 (endless n))) (def (word) 'deep)
         (def (inside) (try (endless 0) e e))
         (def (caught-inside) (resume (coroutine inside) 0))
         (def (caught-outside) (try (resume (coroutine endless) 0) e e))",
    );
    for (options, mut engine) in engines() {
        engine.load(&program).unwrap();
        engine.as_one_call(|caller| {
            caller.intercept_errors(|caller, error| {
                assert_eq!(error.kind(), ErrorKind::Limit(Limit::CallDepth));
                let word = caller.global("word").unwrap();
                error.into_guest("overflow").throwing(caller.call(&word, &[]).unwrap())
            });
        });
        for name in ["caught-inside", "caught-outside"].repeat(2) {
            assert_eq!(call(&mut engine, name, 0), "'deep", "{name} with {options:?}");
        }
    }
}
