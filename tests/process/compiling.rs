//! Compiling after a fork, and where no thread can be started.

use tuber::{Engine, Tier};

use crate::child::{alone, in_child};
use crate::guest::engine;
use crate::sandbox::refuse_threads;

const CODE: &str = "function count(n) { i = 0; while (i < n) { i = i + 1; } return i; }";

fn count(engine: &mut Engine, turns: i64) {
    assert_eq!(engine.function::<_, i64>("count").unwrap().call(engine, (turns,)).unwrap(), turns);
}

/// So short a loop could end before another thread had compiled it.
fn assert_compiles_at_once(engine: &mut Engine) {
    count(engine, 4000);
    assert!(engine.stats().compilations() > 0);
}

#[test]
fn a_child_compiles_what_its_parent_had_begun() {
    alone(|| {
        let mut inherited = engine(Tier::Tiered, CODE);
        count(&mut inherited, 2501);
        in_child(|| {
            assert_compiles_at_once(&mut inherited);
            assert_compiles_at_once(&mut engine(Tier::Tiered, CODE));
            inherited.wait_for_compilations();
        });
    });
}

#[test]
fn an_engine_compiles_where_no_thread_can_be_started() {
    alone(|| {
        refuse_threads();
        assert_compiles_at_once(&mut engine(Tier::Tiered, CODE));
    });
}
