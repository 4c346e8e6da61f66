//! tuber, with every limit on.

use std::time::Duration;

use tuber::{Engine, Function, HostType, Members, Options, Program, Source, sl};

use super::Contender;
use crate::workload::{Event, startup_script, step};

impl HostType for Event {
    fn describe(members: &mut Members<'_, Self>) {
        members
            .field("amount", |event| &event.amount)
            .field("qty", |event| &event.qty)
            .field("age", |event| &event.age)
            .field("failed", |event| &event.failed)
            .field("country", |event| &event.country);
    }
}

pub struct Tuber {
    engine: Engine,
    add: Function<(i64, i64), i64>,
    steps: Function<(i64,), i64>,
    rule: Function<(&'static Event,), i64>,
}

fn parse(text: &str) -> Program {
    sl::parse(&Source::new("bench.sl", text)).unwrap()
}

fn limited_engine(program: &Program) -> Engine {
    let options = Options::default().max_heap_bytes(64 << 20).max_call_depth(1000);
    let mut engine = Engine::new(&options.max_integer_bits(1 << 16));
    engine.set_timeout(Duration::from_millis(250));
    engine.load(program).unwrap();
    engine
}

impl Contender for Tuber {
    type Prepared = Program;
    type Started = Engine;

    fn new() -> Self {
        let text = concat!(
            include_str!("../../programs/rule.sl"),
            include_str!("../../programs/calls.sl")
        );
        let mut engine = limited_engine(&parse(text));
        engine.define("step", step);
        Self {
            add: engine.function("add").unwrap(),
            steps: engine.function("steps").unwrap(),
            rule: engine.function("rule").unwrap(),
            engine,
        }
    }

    #[inline]
    fn add(&mut self, a: i64, b: i64) -> i64 {
        self.add.call(&mut self.engine, (a, b)).unwrap()
    }

    fn steps(&mut self, count: i64) -> i64 {
        self.steps.call(&mut self.engine, (count,)).unwrap()
    }

    #[inline]
    fn rule(&mut self, event: &Event) -> i64 {
        self.rule.call(&mut self.engine, (event,)).unwrap()
    }

    fn prepare() -> Program {
        parse(&startup_script(include_str!("../../programs/startup.sl")))
    }

    fn start(program: &Program, a: i64, b: i64) -> (Engine, i64) {
        let mut engine = limited_engine(program);
        let result = engine.function("f7").unwrap().call(&mut engine, (a, b)).unwrap();
        (engine, result)
    }
}
