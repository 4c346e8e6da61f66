//! Weak objects and finalizers, as running guests see them.

use tuber::nodes::Value;
use tuber::{Engine, ErrorKind};

use crate::run::{check, check_compiled, engines};

/// Values that are to die are made in callees, and `keeping` has the entry forget its temporaries.
fn observed(body: &str) -> String {
    format!(
        "(observe) (def (weak mode) (classify (new) (.put mode (new) mode)))
         (define log 0) (def (finalize it) (set log (+ (* log 10) (.get n it))))
         (def (doomed n) (doom (.put n (new) n)))
         (let scope 0) (keeping scope {body})"
    )
}

#[test]
fn values_that_die_together_are_finalized_once_and_newest_first() {
    let make = "(def (make) (tuple (doom (doomed 1)) (doomed 2) (doomed 3)))";
    check(&observed(&format!("{make} (make) (collect) (collect) log")), "321");
}

#[test]
fn a_finalizer_that_lists_its_value_again_runs_once_in_each_collection() {
    let finalize = "(def (finalize it) (set log (+ log 1)) (if (< log 3) (doom it) 0))";
    check(&observed(&format!("{finalize} (doomed 1) (for i 5 (collect)) log")), "3");
}

#[test]
fn the_error_of_a_finalizer_reaches_the_guest_and_the_others_still_run() {
    check(
        &observed(
            "(def (finalize it) (if (= 2 (.get n it)) (throw 7) (set log (+ log (.get n it)))))
             (def (make) (tuple (doomed 10) (doomed 2) (doomed 300)))
             (let caught (try (do (make) (collect) 0) e e)) (collect) (+ log caught)",
        ),
        "317",
    );
}

#[test]
fn a_local_is_alive_in_its_scope_and_not_after() {
    check_compiled(
        &observed(
            "(def (hold is-last) (let it (if is-last (doomed 5) (new)))
               (keeping it (if is-last (collect) 0) (set log (+ log 1)))
               (if is-last (collect) 0))
             (for i 2000 (set log 0) (hold (= i 1999))) log",
        ),
        "15",
    );
}

#[test]
fn a_compiled_loop_sees_a_weak_value_vanish() {
    for (key, read) in [("1", "(at table 1)"), ("'x", "(.get x table)")] {
        check_compiled(
            &observed(&format!(
                "(define held (new)) (define garbage 0) (def (fill) (store (weak 'v) {key} held))
                 (def (wait table) (let turns 0)
                   (keeping table
                     (while (and {read} (< turns 3000000))
                       (set turns (+ turns 1)) (set garbage (tuple turns turns turns turns turns turns))
                       (if (= 0 (% turns 500)) (set held (if (< turns 3000) held null)) 0)))
                   (and (< 2999 turns) (< turns 3000000)))
                 (wait (fill))"
            )),
            "true",
        );
    }
}

#[test]
fn caches_and_machine_code_keep_nothing_alive() {
    check_compiled(
        &observed(
            "(def (read it) (.get n (pin it)))
             (def (warm it) (for i 3000 (never-inlined read it)))
             (def (work n) (warm (doomed n)))
             (work 1) (collect) (work 2) (collect) log",
        ),
        "12",
    );
}

#[test]
fn a_suspended_coroutine_keeps_its_locals_alive_only_while_it_lives() {
    check_compiled(
        &observed(
            "(def (task is-last) (let it (if is-last (doomed 4) (.put n (new) 0))) (yield 0) (pin it))
             (define kept 0) (def (start is-last) (set kept (coroutine task)) (resume kept is-last))
             (for i 2000 (start false) (resume kept 0))
             (start true) (collect) (set log (+ log 1)) (set kept 0) (collect) log",
        ),
        "14",
    );
}

#[test]
fn a_finalizer_can_resume_the_coroutine_that_it_gets() {
    check_compiled(
        &observed(
            "(def (finalize it) (set log (+ log (resume it 0))))
             (def (task n) (let it (.put n (new) n)) (yield 0) (.get n it))
             (def (start) (let it (coroutine task)) (resume it 1) (doom it) 0)
             (for i 2000 (start)) (collect) (collect) log",
        ),
        "2000",
    );
}

#[test]
fn finalize_all_takes_the_living_too() {
    let program = crate::lisp::parse(&observed("(define a (doomed 1)) (define b (doomed 2))"));
    for (_, mut engine) in engines() {
        engine.load(&program).unwrap();
        for _ in 0..2 {
            engine.as_one_call(|caller| caller.finalize_all()).unwrap();
            let log = engine.global("log").unwrap();
            assert_eq!(engine.scope(|cx| cx.value(&log).unwrap().as_int()), Some(21));
        }
    }
}

#[test]
fn an_identity_outlasts_moves_and_is_never_given_again() {
    let (mut engine, mut seen) = (Engine::default(), std::collections::HashSet::new());
    for _ in 0..20 {
        let (object, identity) = engine.scope(|cx| {
            let object = cx.new_object();
            (cx.keep(object), cx.identity(object).unwrap())
        });
        assert!(seen.insert(identity));
        engine.collect_garbage();
        assert_eq!(engine.scope(|cx| cx.identity(cx.value(&object).unwrap())), Some(identity));
    }
    assert_eq!(engine.scope(|cx| cx.identity(Value::NULL)), None);
}

#[test]
fn weak_objects_need_the_table_conventions() {
    let refused =
        Engine::default().scope(|cx| cx.allow_weak_objects("mode", |_| Default::default()));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
}
