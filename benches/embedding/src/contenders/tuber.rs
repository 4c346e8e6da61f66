//! tuber, with every limit on.

use std::marker::PhantomData;

use tuber::{Engine, Function, Program, Source, lua, sl};

use super::Contender;
use crate::judges::limited_engine;
use crate::workload::{Event, startup_script, step};

pub trait Guest {
    const RULE_AND_CALLS: &str;
    const STARTUP: &str;

    fn parse(text: &str) -> Program;
}

pub struct Lua;

impl Guest for Lua {
    const RULE_AND_CALLS: &str =
        concat!(include_str!("../../programs/rule.lua"), include_str!("../../programs/calls.lua"));
    const STARTUP: &str = include_str!("../../programs/startup.lua");

    fn parse(text: &str) -> Program {
        lua::parse(&Source::new("bench.lua", text)).unwrap()
    }
}

pub struct Sl;

impl Guest for Sl {
    const RULE_AND_CALLS: &str =
        concat!(include_str!("../../programs/rule.sl"), include_str!("../../programs/calls.sl"));
    const STARTUP: &str = include_str!("../../programs/startup.sl");

    fn parse(text: &str) -> Program {
        sl::parse(&Source::new("bench.sl", text)).unwrap()
    }
}

pub struct Tuber<G> {
    engine: Engine,
    add: Function<(i64, i64), i64>,
    steps: Function<(i64,), i64>,
    rule: Function<(&'static Event,), i64>,
    guest: PhantomData<G>,
}

fn loaded(program: &Program) -> Engine {
    let mut engine = limited_engine(false);
    engine.load(program).unwrap();
    engine
}

impl<G: Guest> Contender for Tuber<G> {
    type Prepared = Program;
    type Started = Engine;

    fn new() -> Self {
        let mut engine = loaded(&G::parse(G::RULE_AND_CALLS));
        engine.define("step", step);
        Self {
            add: engine.function("add").unwrap(),
            steps: engine.function("steps").unwrap(),
            rule: engine.function("rule").unwrap(),
            engine,
            guest: PhantomData,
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
        G::parse(&startup_script(G::STARTUP))
    }

    fn start(program: &Program, a: i64, b: i64) -> (Engine, i64) {
        let mut engine = loaded(program);
        let result = engine.function("f7").unwrap().call(&mut engine, (a, b)).unwrap();
        (engine, result)
    }
}
