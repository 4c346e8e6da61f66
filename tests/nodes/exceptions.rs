//! Throw and catch, across interpreted, inlined and compiled frames.

use tuber::{ErrorKind, Handle};

use crate::lisp;
use crate::run::{check, check_compiled, check_inlined, engines, show};

const CALLS: [&str; 3] = ["call", "never-inlined", "through-rust"];

#[test]
fn a_try_gives_the_value_of_its_body_or_else_of_its_handler() {
    check("(try 1 e 2)", "1");
    check("(try (+ 1 (throw 5)) e (* e 2))", "10");
    check("(try (try (throw 1) e (throw (+ e 1))) e (* e 10))", "20");
    check("(try (do (try 1 e 2) (throw 3)) e e)", "3");
    check("(try (throw null) e e)", "null");
}

/// The throw is taken always, often, seldom, and for the first time after compiling.
#[test]
fn a_throw_crosses_every_mix_of_frames() {
    for (first, second) in CALLS.into_iter().flat_map(|first| CALLS.map(|second| (first, second))) {
        for period in [1, 3, 700, 2400] {
            let program = format!(
                "(def (inner i) (if (= 0 (% i {period})) (throw i) 0))
                 (def (middle i) (+ 1 ({second} inner i)))
                 (def (outer i) (let kept (* i 2)) (try ({first} middle i) e (+ kept e)))
                 (let sum 0) (for i 2500 (set sum (+ sum (outer (+ i 1))))) sum"
            );
            let sum: i32 = (1..=2500).map(|i| if i % period == 0 { i * 3 } else { 1 }).sum();
            check_compiled(&program, &sum.to_string());
        }
    }
}

#[test]
fn a_handler_in_an_inlined_frame_catches_from_one_inlined_in_it() {
    check_inlined(
        "(def (inner i) (if (= 0 (% i 900)) (throw 100) 1))
         (def (middle i) (try (inner i) e (+ e 1)))
         (def (outer i) (try (* 2 (middle i)) e 'wrong))
         (let sum 0) (for i 3000 (set sum (+ sum (outer i)))) sum",
        "6800",
    );
}

#[test]
fn a_handler_sees_the_assignments_before_the_throw_and_none_after() {
    for call in CALLS {
        let program = format!(
            "(def (risk i) (if (= 0 (% i 1000)) (throw 0) null))
             (def (f i)
               (let int 0) (let float 0.0)
               (try (do (set int 1) (set float 0.5) ({call} risk i) (set int 2) (set float 8.0))
                 e (set float (+ float (if (= int 1) 0.25 99.0))))
               float)
             (let sum 0.0) (for i 3000 (set sum (+ sum (f i)))) sum"
        );
        check_compiled(&program, "23978.25");
    }
}

#[test]
fn a_handler_sees_the_objects_and_variables_that_the_compiler_removed() {
    for call in CALLS {
        let program = format!(
            "(def (risk i) (if (= i 2900) (throw 0) null))
             (def (f i)
               (let point (.put x (new) i)) (let alias point) (let count 0)
               (let bump (fn () (set count (+ count 1))))
               (try (do (bump) (.put x point 7) ({call} risk i) (bump) 0)
                 e (do (bump) (.put x alias (* (.get x alias) count)) (.get x point))))
             (let sum 0) (for i 3000 (set sum (+ sum (f i)))) sum"
        );
        check_compiled(&program, "14");
    }
}

#[test]
fn a_thrown_object_keeps_its_identity() {
    check_inlined(
        "(def (raise it) (throw it))
         (let sum 0)
         (for i 3000
           (let box (.put n (new) 0))
           (try (raise box) e (.put n e 2))
           (set sum (+ sum (.get n box))))
         sum",
        "6000",
    );
}

#[test]
fn each_catch_declares_a_new_variable() {
    check_compiled(
        "(let kept null)
         (for i 3000 (try (throw i) e (if (= i 2000) (set kept (fn () e)) null)))
         (kept)",
        "2000",
    );
}

#[test]
fn a_throw_leaves_a_loop_that_was_compiled_while_it_ran() {
    check_compiled(
        "(let last 0) (try (for i 9000 (set last i) (if (= i 5000) (throw 1) null)) e (+ e last))",
        "5001",
    );
    check_compiled(
        "(def (spin) (for i 9000 (if (= i 5000) (throw i) null))) (try (spin) e e)",
        "5000",
    );
}

#[test]
fn a_jump_out_of_a_try_leaves_its_handler_behind() {
    check_compiled(
        "(def (f i)
           (for j 3 (try (if (< j 1) (continue) (if (< i 2999) (return j) (break))) e 'wrong))
           (throw 'after))
         (try (for i 3000 (f i)) e e)",
        "'after",
    );
}

#[test]
fn a_throw_unwinds_a_deep_recursion_to_the_nearest_handler() {
    check_compiled(
        "(def (down n)
           (if (= n 0) (throw 0)
             (if (= 0 (% n 1000)) (try (down (- n 1)) e (throw (+ e 1))) (+ 1 (down (- n 1))))))
         (let sum 0) (for i 5 (set sum (+ sum (try (down 3500) e (+ e (depth)))))) sum",
        "20",
    );
}

#[test]
fn a_handler_receives_an_error_as_its_message_or_as_the_value_that_it_carries() {
    let failures =
        [("(% 1 n)", "'no-remainder"), ("(fail-on-0 n)", "'failed"), ("(throw-on-0 n)", "0.5")];
    for (failure, caught) in failures {
        let program = format!(
            "(def (f n) {failure}) (def (g n) (try (f n) e e))
             (let last 0) (for i 3000 (set last (g (- 2999 i)))) last"
        );
        check_inlined(&program, caught);
    }
}

#[test]
fn no_handler_receives_an_exit_a_panic_or_a_limit() {
    let failures = [
        ("(exit-on-0 n)", "Exit(3): exit"),
        ("(panic-on-0 n)", "Panic: A Rust function panicked: on purpose"),
        ("(if (= n 0) (+ 1 (f n)) 0)", "Limit(CallDepth): Resource exhausted: Stack overflow"),
    ];
    for (failure, error) in failures {
        let program = format!(
            "(def (f n) {failure}) (def (g n) (try (f n) e 'caught)) (for i 3000 (g (- 2999 i)))"
        );
        check_compiled(&program, error);
    }
}

#[test]
fn an_uncaught_throw_reaches_the_host_with_its_value_and_every_frame() {
    let program = lisp::parse(
        "(def (inner i) (if (< i 0) (throw i) i))
         (def (middle i) (inner i))
         (def (outer i) (never-inlined middle i))
         (for i 3000 (outer i))",
    );
    for (options, mut engine) in engines() {
        engine.load(&program).unwrap();
        let outer = engine.global("outer").unwrap();
        let error = engine.call(&outer, &[Handle::from(-7)]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Guest);
        assert_eq!(error.thrown().and_then(Handle::as_int), Some(-7));
        let stack = error.stack().iter().map(|it| (it.function(), it.location().line()));
        let expected = [("inner", 1), ("middle", 2), ("outer", 3)];
        assert_eq!(stack.collect::<Vec<_>>(), expected, "{options:?}");

        let outcome = engine.call(&outer, &[Handle::from(7)]);
        assert_eq!(show(&mut engine, outcome), "7");
    }
}
