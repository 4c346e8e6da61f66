//! Puts a new version of a program in the place of all that was loaded before.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use super::{Engine, Program};
use crate::bytecode::Routine;
use crate::calls::Target;
use crate::diagnostics::Error;
use crate::heap::{Handle, Word};
use crate::nodes::{Operation, Root, Specialization};
use crate::vm::{HostGlobal, Machine};

/// What a global had, for the case that the new version fails.
struct Saved {
    name: Arc<str>,
    value: Option<Handle>,
    /// The function of that name, and its code.
    function: Option<(Handle, Arc<Routine>)>,
}

/// The code of a function that a guest or the host still holds, after a version that lacks it.
static REMOVED: LazyLock<Arc<Routine>> = LazyLock::new(|| {
    let fail = Specialization::new("any", |steps| {
        steps.reading([], |_, []| {
            Err(Error::guest("The function is not in the present version of the program"))
        })
    });
    let root = Operation::builder("removed function", 0)
        .with(fail)
        .build()
        .and_then(|it| Root::builtin(&it));
    Routine::new(root.expect("one step with no operands is well formed"))
});

impl Engine {
    /// Loads a new version of a program, and drops all that earlier ones have defined: their functions, globals
    /// and modules. What the host has defined stays, and each [`Function`](crate::Function) from
    /// [`Engine::function`] calls the new version's.
    ///
    /// The globals in `keep` hold the state that carries over. They have their values while the new version
    /// starts, and get them back afterwards, so its `counts = {}` counts only the first time.
    ///
    /// ```
    /// use tuber::{Engine, Source, sl};
    ///
    /// let version = |text| sl::parse(&Source::new("rules.sl", text));
    /// let mut engine = Engine::default();
    /// engine.load(&version("function rate() { return 9; } function tax() { return rate(); }")?)?;
    /// let tax = engine.function::<(), i64>("tax")?;
    /// engine.replace(&version("function tax() { return 21; }")?, &[])?;
    /// assert_eq!(tax.call(&mut engine, ())?, 21);
    /// assert!(engine.global("rate").is_none());
    /// # Ok::<(), tuber::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the program's entry fails. The old version then stays, with whatever the entry has changed inside the
    /// kept values.
    pub fn replace(&mut self, program: &Program, keep: &[&str]) -> Result<Handle, Error> {
        let mut caller = self.caller();
        let machine = caller.machine();
        machine.collect_for_host();
        machine.registry.forget_unused_globals();
        let saved = machine.save_globals();
        let renewed: HashSet<_> =
            program.functions().map(Root::name).chain(keep.iter().copied()).collect();
        for Saved { name, .. } in saved.iter().filter(|it| !renewed.contains(&*it.name)) {
            machine.reset_global(name);
        }
        let outcome = match &program.0.language {
            Some(language) => language.replace(&mut caller, program, keep),
            None => caller.load(program),
        };
        let machine = caller.machine();
        if outcome.is_ok() {
            let is_kept = |it: &&Saved| it.value.is_some() && keep.contains(&&*it.name);
            saved.iter().filter(is_kept).for_each(|it| machine.restore_global(it));
        } else {
            let added = machine.registry.globals.names().split_off(saved.len());
            added.iter().for_each(|name| machine.reset_global(name));
            saved.iter().for_each(|it| machine.restore_global(it));
        }
        outcome
    }
}

fn routine_of(function: Word) -> Option<Arc<Routine>> {
    Some(Arc::clone(&Target::of(function.as_function()?.code()).routine))
}

impl Machine {
    fn save_globals(&mut self) -> Vec<Saved> {
        let names = self.registry.globals.names();
        let save = |name: Arc<str>| {
            let (global, heap) = (self.registry.globals.find_or_add(&name), &mut self.world.heap);
            let function = routine_of(global.function.get())
                .map(|code| (heap.keep(global.function.get()), code));
            Saved {
                value: global.value.get().present().map(|value| heap.keep(value)),
                function,
                name,
            }
        };
        names.into_iter().map(save).collect()
    }

    /// Whether the name has its function as its value, with this code.
    fn is_defined_as(&mut self, name: &Arc<str>, routine: &Arc<Routine>) -> bool {
        let global = self.registry.globals.find_or_add(name);
        global.value.get() == global.function.get()
            && routine_of(global.function.get()).is_some_and(|own| Arc::ptr_eq(&own, routine))
    }

    /// Gives a global what it would have if no program had been loaded.
    fn reset_global(&mut self, name: &Arc<str>) {
        let of_library =
            || self.registry.globals.library_function(name).cloned().map(HostGlobal::Function);
        match self.host_globals.get(name).cloned().or_else(of_library) {
            Some(HostGlobal::Function(routine)) if self.is_defined_as(name, &routine) => {}
            Some(HostGlobal::Function(routine)) => self.define(&routine, None),
            Some(HostGlobal::Value(value)) => {
                self.set_global(name, self.world.heap.open(&value).unwrap_or(Word::HOLE))
            }
            None => {
                let function = self.registry.globals.find_or_add(name).function.replace(Word::HOLE);
                if function.as_function().is_some() {
                    self.redefine(function, &REMOVED, None, name);
                }
                self.set_global(name, Word::HOLE);
            }
        }
    }

    fn restore_global(&mut self, Saved { name, value, function }: &Saved) {
        let open = |machine: &Self, handle| machine.world.heap.open(handle).unwrap_or(Word::HOLE);
        match function {
            Some((function, routine)) => {
                let function = open(self, function);
                self.registry.globals.find_or_add(name).function.set(function);
                if !routine_of(function).is_some_and(|own| Arc::ptr_eq(&own, routine)) {
                    self.redefine(function, routine, None, name);
                }
            }
            None => self.reset_global(name),
        }
        self.set_global(name, value.as_ref().map_or(Word::HOLE, |value| open(self, value)));
    }
}
