//! tuber, with every limit on.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tuber::{Engine, Function, Options, Program, Source, lua};

use super::Judge;
use crate::payment::{Payment, RULE, Verdict, is_blocked};

pub fn limited_engine(meters_fuel: bool) -> Engine {
    let options =
        Options::default().max_heap_bytes(64 << 20).max_call_depth(1000).max_integer_bits(1 << 16);
    let mut engine = Engine::new(&if meters_fuel { options.fuel(10_000_000) } else { options });
    engine.set_timeout(Duration::from_millis(250));
    engine
}

pub struct Borrowing<const METERS_FUEL: bool> {
    pub engine: Engine,
    verdict: Function<(&'static Payment,), Verdict>,
}

impl<const METERS_FUEL: bool> Judge for Borrowing<METERS_FUEL> {
    fn new() -> Self {
        static PROGRAM: LazyLock<Program> =
            LazyLock::new(|| lua::parse(&Source::new("verdict.lua", RULE)).unwrap());
        let mut engine = limited_engine(METERS_FUEL);
        engine.define("is_blocked", is_blocked);
        engine.load(&PROGRAM).unwrap();
        Self { verdict: engine.function("verdict").unwrap(), engine }
    }

    #[inline]
    fn verdict(&mut self, payment: &Arc<Payment>) -> Verdict {
        self.verdict.call(&mut self.engine, (payment,)).unwrap()
    }
}
