//! What a language sets up in an engine, and its control over errors, closures and the collector.

use crate::world::GlobalsObject;
use std::sync::Arc;

use crate::calls::{Compiled, Target};
use crate::diagnostics::Error;
use crate::heap::{Handle, Request, Word};
use crate::nodes::{Caller, Reentrant};
use crate::vm::Machine;

impl Caller<'_> {
    /// Has `interceptor` see each error once, where it is raised and before any frame is dropped. The
    /// error that it returns goes on in its place. So it can add the place to a message, run a guest's
    /// filter, or make an error [one that guests catch](Error::into_guest).
    ///
    /// For a stack overflow it gets a little spare stack. It never sees an exit, an interruption, or the
    /// limits on time and memory.
    pub fn intercept_errors(&mut self, interceptor: fn(&mut Caller<'_>, Error) -> Error) {
        self.machine().interceptor = Some(interceptor);
    }

    /// Sets the function that gets the values of
    /// [`Context::finalize_when_dead`](crate::Context::finalize_when_dead). It runs between two nodes
    /// of the guest, and its error is raised there. Dropping an engine runs no finalizer.
    pub fn set_finalizer(&mut self, finalizer: fn(&mut Caller<'_>, &Handle) -> Result<(), Error>) {
        let call = move |caller: &mut Caller<'_>, dead: &[Handle]| {
            finalizer(caller, &dead[0]).map(|()| Handle::NULL)
        };
        self.machine().finalizer = Some(Reentrant::new(Arc::new(call)));
    }

    /// Frees all that is unreachable, and runs the finalizers that are then due.
    ///
    /// # Errors
    /// If a finalizer fails, or a limit is reached.
    pub fn collect_garbage(&mut self) -> Result<(), Error> {
        let machine = self.machine();
        machine.world.poll()?;
        machine.collect();
        machine.finalize()
    }

    /// Finalizes every value that waits for that, dead or not, as when a program ends.
    ///
    /// # Errors
    /// If a finalizer fails.
    pub fn finalize_all(&mut self) -> Result<(), Error> {
        let machine = self.machine();
        machine.world.heap.queue_all_finalizable();
        machine.finalize()
    }

    /// Whether the guest that called this Rust function could yield: a coroutine is running, and neither
    /// a Rust function nor one that forbids it has been called since that was resumed.
    pub fn can_yield(&mut self) -> bool {
        self.machine().could_yield()
    }

    /// Has the host find and define globals as the keys of this object, for a language that keeps them
    /// in one. Those that are defined already are put there too, unless it has their keys.
    ///
    /// # Errors
    /// If it is no object of this engine.
    pub fn keep_globals_in(&mut self, object: &Handle) -> Result<(), Error> {
        let machine = self.machine();
        machine
            .world
            .open(object)?
            .as_object()
            .ok_or_else(|| Error::usage("Expected an object"))?;
        machine.world.globals = Some(GlobalsObject::new(object.clone()));
        for name in machine.registry.globals.names() {
            if machine.global_value(&name).is_none() {
                machine.publish(&name);
            }
        }
        Ok(())
    }

    /// Has `prepare` told of each name before the host reads or sets that global, for a language that makes
    /// its builtins only when they are needed.
    pub fn prepare_globals_with(&mut self, prepare: fn(&mut Caller<'_>, &str)) {
        self.machine().global_preparer = Some(prepare);
    }

    pub(super) fn prepare_global(&mut self, name: &str) {
        if let Some(prepare) = self.machine().global_preparer {
            self.aside(|caller| prepare(caller, name));
        }
    }

    /// Runs code of the language's own, such as the setup of its library. It burns none of the call's fuel,
    /// no finalizer interrupts it, the programs that it loads count as the host's, and a full heap takes its stores.
    /// So a guest must not choose how much it does.
    pub fn aside<R>(&mut self, work: impl FnOnce(&mut Caller<'_>) -> R) -> R {
        let fuel = self.machine().world.fuel_left();
        self.machine().world.set_fuel_left(i64::MAX);
        let was_aside = std::mem::replace(&mut self.machine().world.heap.is_aside, true);
        let result = self.deferring_finalizers(work);
        self.machine().world.heap.is_aside = was_aside;
        self.machine().world.set_fuel_left(fuel);
        result
    }

    /// Runs `work` with no finalizer in between. Those that are due run afterwards.
    pub fn deferring_finalizers<R>(&mut self, work: impl FnOnce(&mut Caller<'_>) -> R) -> R {
        let was_deferring = std::mem::replace(&mut self.machine().is_finalizing, true);
        let result = work(self);
        let machine = self.machine();
        machine.is_finalizing = was_deferring;
        if !was_deferring && machine.world.heap.due_for_finalization() > 0 {
            machine.world.heap.control.request(Request::Finalize);
        }
        result
    }

    /// Sets a variable that a function has captured. Returns false if it has none at that index.
    ///
    /// # Errors
    /// If a handle belongs to another engine, or the heap limit has no room for the value.
    pub fn set_captured(
        &mut self,
        function: &Handle,
        index: usize,
        value: &Handle,
    ) -> Result<bool, Error> {
        let machine = self.machine();
        let Some(variable) = machine.captured_variable(function, index)? else { return Ok(false) };
        let value = machine.world.open(value)?;
        machine.world.admit_store(Some(variable), variable.variable_value(), value)?;
        machine.world.heap.set_variable(variable, value);
        machine.end_finality(variable);
        Ok(true)
    }

    /// Makes a function share a variable of another, each by its index, in place of its own. Returns false
    /// if either has none there. From then on, the closures of its root load their variables a little more slowly.
    ///
    /// # Errors
    /// If a handle belongs to another engine.
    pub fn share_captured(
        &mut self,
        (function, index): (&Handle, usize),
        (other, other_index): (&Handle, usize),
    ) -> Result<bool, Error> {
        let machine = self.machine();
        let own = machine
            .captured_variable(function, index)?
            .and(machine.world.open(function)?.as_function());
        let (Some(function), Some(variable)) =
            (own, machine.captured_variable(other, other_index)?)
        else {
            return Ok(false);
        };
        // The function may be one that sets it.
        machine.end_finality(variable);
        machine.world.heap.set_capture(function, index, variable);
        let target = Target::of(function.code()).original();
        if !target.rebinds_captures.replace(true) && target.may_have_run() {
            let runs_it = |code: &Compiled| {
                code.retained.bodies.iter().any(|body| body.target.original() == target)
            };
            machine.invalidate_captures(runs_it, "a function was given another variable to share");
        }
        Ok(true)
    }
}

impl Machine {
    fn end_finality(&mut self, variable: Word) {
        if variable.end_finality() {
            let holds_it = |code: &Compiled| code.retained.cells.contains(&variable);
            self.invalidate_captures(holds_it, "a variable that it took as final was set");
        }
    }

    fn invalidate_captures(&mut self, is_affected: impl Fn(&Compiled) -> bool, reason: &str) {
        let outdated = self.registry.fixed_captures.renew_for(|code| {
            debug_assert!(code.is_valid.get(), "what invalid code retains may be freed");
            self.world.heap.count_work(code.retained.cells.len() + code.retained.bodies.len());
            is_affected(code)
        });
        self.invalidate(outdated, reason);
    }

    fn captured_variable(&self, function: &Handle, index: usize) -> Result<Option<Word>, Error> {
        Ok(self
            .world
            .open(function)?
            .as_function()
            .and_then(|it| it.captures().get(index).copied()))
    }
}
