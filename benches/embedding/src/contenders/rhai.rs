//! Rhai, with no limits set.

use rhai::{AST, CallFnOptions, Engine, FuncArgs, Scope};

use super::Contender;
use crate::workload::{Event, startup_script, step};

pub struct Rhai {
    engine: Engine,
    script: AST,
}

fn call(engine: &Engine, script: &AST, name: &str, arguments: impl FuncArgs) -> i64 {
    let options = CallFnOptions::new().eval_ast(false);
    engine.call_fn_with_options(options, &mut Scope::new(), script, name, arguments).unwrap()
}

impl Contender for Rhai {
    type Prepared = AST;
    type Started = Engine;

    fn new() -> Self {
        let mut engine = Engine::new();
        engine
            .register_fn("step", step)
            .register_get("amount", |event: &mut Event| event.amount)
            .register_get("qty", |event: &mut Event| event.qty)
            .register_get("age", |event: &mut Event| event.age)
            .register_get("failed", |event: &mut Event| event.failed)
            .register_get("country", |event: &mut Event| event.country.clone());
        let text = concat!(
            include_str!("../../programs/rule.rhai"),
            include_str!("../../programs/calls.rhai")
        );
        Self { script: engine.compile(text).unwrap(), engine }
    }

    fn add(&mut self, a: i64, b: i64) -> i64 {
        call(&self.engine, &self.script, "add", (a, b))
    }

    fn steps(&mut self, count: i64) -> i64 {
        call(&self.engine, &self.script, "steps", (count,))
    }

    /// Rhai cannot borrow, so it gets a clone.
    fn rule(&mut self, event: &Event) -> i64 {
        call(&self.engine, &self.script, "rule", (event.clone(),))
    }

    fn prepare() -> AST {
        Engine::new().compile(startup_script(include_str!("../../programs/startup.rhai"))).unwrap()
    }

    fn start(script: &AST, a: i64, b: i64) -> (Engine, i64) {
        let engine = Engine::new();
        let result = call(&engine, script, "f7", (a, b));
        (engine, result)
    }
}
