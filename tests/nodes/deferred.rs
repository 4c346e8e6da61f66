//! Roots whose trees are built when they are first needed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tuber::nodes::{Root, RootBuilder};
use tuber::{Engine, Error, Program, Source};

use crate::run::engines;

fn start() -> RootBuilder {
    RootBuilder::new("late", &Source::new("deferred", ""))
}

fn answer(mut tree: RootBuilder) -> Result<Root, Error> {
    let body = tree.int(42);
    tree.finish(body)
}

fn program(build: impl Fn() -> Result<Root, Error> + Send + Sync + 'static) -> Program {
    Program::builder().function(start().finish_later(build).unwrap()).build().unwrap()
}

fn call(engine: &mut Engine) -> Result<i64, Error> {
    engine.function::<(), i64>("late")?.call(engine, ())
}

#[track_caller]
fn assert_each_call_fails(program: &Program, cause: &str) {
    for (options, mut engine) in engines() {
        engine.load(program).unwrap();
        for _ in 0..5 {
            let error = call(&mut engine).unwrap_err();
            assert!(error.message().contains(cause), "{error} with {options:?}");
        }
    }
}

#[test]
fn a_tree_is_built_at_its_first_call_and_once_for_all_engines() {
    let builds = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&builds);
    let program = program(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        answer(start())
    });
    let mut all: Vec<_> = engines().map(|(_, engine)| engine).collect();
    for engine in &mut all {
        engine.load(&program).unwrap();
    }
    assert_eq!(builds.load(Ordering::Relaxed), 0);
    for engine in &mut all {
        assert_eq!((0..5).map(|_| call(engine).unwrap()).sum::<i64>(), 5 * 42);
    }
    assert_eq!(builds.load(Ordering::Relaxed), 1);
}

#[test]
fn a_build_that_fails_or_panics_fails_each_call() {
    assert_each_call_fails(&program(|| Err(Error::guest("out of ink"))), "out of ink");
    assert_each_call_fails(&program(|| panic!("out of paper")), "out of paper");
}

#[test]
fn a_tree_must_have_the_parameters_that_were_declared() {
    let program = program(|| {
        let mut tree = start();
        tree.parameter("extra");
        answer(tree)
    });
    assert_each_call_fails(&program, "declared with other parameters");
}
