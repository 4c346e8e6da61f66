//! The phases of a compilation, taken one at a time.

use crate::vm::Prepared;
use std::sync::mpsc;

use super::runtime::prepare;
use crate::arena::Pinned;
use crate::calls::{Body, Target};
use crate::nodes::{Operation, Root, Specialization};
use crate::vm::Machine;
use crate::{Engine, Handle, Options, Program, Source, Tier, sl};

/// Interprets `function main() { warm_up }` beside `source`, and then shows `inspect` the body of `f`.
pub(super) fn with_warm_function<R: Send + 'static>(
    source: &str,
    warm_up: &str,
    inspect: impl Fn(&mut Machine, Pinned<Body>) -> R + Copy + Send + Sync + 'static,
) -> R {
    let (sender, results) = mpsc::channel();
    let builtin = Specialization::new("inspect", move |steps| {
        let (sender, operands) = (sender.clone(), steps.operands());
        steps.reentering(&operands, move |caller, operands| {
            let machine: &mut Machine = caller.machine.downcast_mut().unwrap();
            machine.collect();
            let function = machine.world.open(&operands[0])?.as_function().unwrap();
            let body = Target::of(function.code()).body.get().unwrap();
            sender.send(inspect(machine, body)).unwrap();
            Ok(Handle::NULL)
        })
    });
    let builtin = Operation::builder("inspect", 1).with(builtin).build().unwrap();
    let builtin = Root::builtin(&builtin).unwrap();
    let mut engine = Engine::new(&Options::default().tier(Tier::Interpreter));
    engine.load(&Program::builder().function(builtin).build().unwrap()).unwrap();
    let half = engine.scope(|cx| cx.keep(cx.float(0.5)));
    sl::export(&mut engine, "half", half);
    let source = format!("{source} function main() {{ {warm_up} inspect(f); }}");
    sl::run(&mut engine, &sl::parse(&Source::new("test.sl", source)).unwrap()).unwrap();
    results.try_recv().unwrap()
}

/// Whether the code of `f` is installed, if it is compiled on another thread and `meanwhile` happens.
fn is_installed(meanwhile: fn(&mut Machine, Pinned<Body>)) -> bool {
    let source = r#"function g(o) { o.x = "a" + "b"; } function f(o) { g(o); }"#;
    with_warm_function(source, "o = new(); o.x = 0; f(o);", move |machine, body| {
        let (job, pending) = prepare(machine, body, None).unwrap();
        let compiler = std::thread::spawn(|| job.compile());
        meanwhile(machine, body);
        Box::new(pending).install(machine, Box::new(compiler.join().unwrap())).is_ok()
    })
}

#[test]
fn a_job_is_compiled_on_another_thread_and_installed() {
    assert!(is_installed(|_, _| {}));
}

#[test]
fn code_is_dropped_if_an_assumption_changed_while_it_was_compiled() {
    assert!(!is_installed(|_, body| drop(body.rewriting.renew())));
    assert!(!is_installed(|_, body| drop(body.sites()[0].original.binding.renew())));
    assert!(!is_installed(|machine, _| drop(machine.registry.free_stores.renew())));
}

#[test]
fn code_is_installed_if_what_changed_is_nothing_that_it_relies_on() {
    assert!(is_installed(|_, body| drop(body.target.binding.renew())));
}
