//! Loading and calling, for the host and for Rust functions that the guest called.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Program, ToGuest};
use crate::arena::Pinned;
use crate::calls::{CodeCharge, CodeEstimate, Target};
use crate::diagnostics::Error;
use crate::heap::{Handle, Request, Word};
use crate::nodes::{Caller, Context};
use crate::vm::{HostGlobal, Machine};

impl Caller<'_> {
    #[inline]
    pub(super) fn machine(&mut self) -> &mut Machine {
        self.machine.downcast_mut().expect("a caller is made only of a machine")
    }

    /// As [`Engine::load`](crate::Engine::load). While a guest is running, the program's code and
    /// names count toward the heap limit for as long as they are in use.
    ///
    /// # Errors
    /// If the program's entry fails, or its code would pass a limit.
    pub fn load(&mut self, program: &Program) -> Result<Handle, Error> {
        let machine = self.machine();
        match machine.define_all(program)? {
            Some(entry) => machine.call_for_host(entry, Word::NULL, &[]),
            None => Ok(Handle::NULL),
        }
    }

    /// As [`Caller::load`], but gives the entry as a function, or null, and does not call it. The closures that its calls
    /// make share their profiles and machine code.
    ///
    /// # Errors
    /// If the program's code would pass a limit.
    pub fn load_entry(&mut self, program: &Program) -> Result<Handle, Error> {
        let machine = self.machine();
        let Some(entry) = machine.define_all(program)? else { return Ok(Handle::NULL) };
        let function = machine.world.heap.closure(entry.code(), &[]);
        Ok(machine.world.heap.keep(function))
    }

    /// As [`Engine::set_global`](crate::Engine::set_global).
    ///
    /// # Errors
    /// If the value does not convert.
    pub fn set_global(&mut self, name: &str, value: impl ToGuest) -> Result<(), Error> {
        let value = self.scope(|cx| value.into_guest(cx).map(|value| cx.keep(value)))?;
        self.prepare_global(name);
        self.machine().define_for_host(name, HostGlobal::Value(value));
        Ok(())
    }

    /// As [`Engine::global`](crate::Engine::global).
    pub fn global(&mut self, name: &str) -> Option<Handle> {
        self.prepare_global(name);
        let machine = self.machine();
        machine.global_value(name).map(|value| machine.world.heap.keep(value))
    }

    /// As [`Engine::call`](crate::Engine::call).
    ///
    /// # Errors
    /// If the guest fails, `function` is none, or a handle belongs to another engine.
    pub fn call(&mut self, function: &Handle, arguments: &[Handle]) -> Result<Handle, Error> {
        let machine = self.machine();
        let (function, target) = machine.open_function(function)?;
        let arguments = machine.open_all(arguments)?;
        machine.call_for_host(target, function, &arguments)
    }

    /// As [`Engine::scope`](crate::Engine::scope).
    pub fn scope<R>(&mut self, work: impl for<'a> FnOnce(&mut Context<'a>) -> R) -> R {
        let machine = self.machine();
        machine.collect_for_host();
        machine.world.scope(work)
    }
}

impl Machine {
    /// Defines a program's functions. Returns the target of its entry, which must be called before any safepoint.
    pub(super) fn define_all(
        &mut self,
        program: &Program,
    ) -> Result<Option<Pinned<Target>>, Error> {
        self.collect_for_host();
        let is_guests = self.is_running() && !self.world.heap.is_aside;
        let mut charges =
            if is_guests { self.charge_for(program)? } else { Vec::new() }.into_iter();

        for routine in &program.0.functions {
            self.define(routine, charges.next());
        }
        for library in &program.0.libraries {
            for routine in &self.registry.globals.add_library(library.as_library()) {
                self.define(routine, None);
            }
        }
        let entry = program.0.entry.as_ref().map(Arc::clone);
        Ok(entry.map(|entry| self.registry.new_target(&mut self.world.heap, entry, charges.next())))
    }

    /// Charges for a program that a guest has caused to be loaded. Gives the share of each of its
    /// functions, and then that of its entry.
    fn charge_for(&mut self, program: &Program) -> Result<Vec<Rc<CodeCharge>>, Error> {
        let roots: Vec<_> =
            program.0.functions.iter().chain(&program.0.entry).map(|it| &it.root).collect();
        let estimate = CodeEstimate::of(&roots);
        self.ensure_memory(estimate.bytes())?;
        self.world.charge(estimate.nanoseconds(), estimate.bytes())?;
        Ok(estimate.charge(&mut self.world.heap))
    }
    /// Collects where no error can be given.
    pub(super) fn collect_for_host(&mut self) {
        let was_full = self.collect_if_due(true);
        // The guest's next safepoint must then collect again, and fails.
        if was_full && self.is_running() && self.world.heap.check_live_data().is_err() {
            self.world.heap.control.request(Request::Collect);
        }
    }

    /// After a call from the host: drops the values that it was given and has not kept, and empties a nursery that
    /// is nearly full.
    #[inline]
    pub(super) fn end_host_call(&mut self) {
        if self.world.heap.has_recent_owners() | self.world.heap.is_due_between_calls() {
            self.collect_after_call();
        }
    }

    #[inline(never)]
    fn collect_after_call(&mut self) {
        if self.is_running() {
            return;
        }
        if self.world.heap.forget_recent_owners() {
            self.collect();
        } else {
            self.world.heap.control.request(Request::Collect);
            self.collect_for_host();
        }
    }

    fn call_for_host(
        &mut self,
        target: Pinned<Target>,
        function: Word,
        arguments: &[Word],
    ) -> Result<Handle, Error> {
        self.note_indirect_call(target);
        let result =
            self.run_for_host(target, function, arguments).map(|it| self.world.heap.keep(it));
        self.end_host_call();
        result
    }

    pub(super) fn run_for_host(
        &mut self,
        target: Pinned<Target>,
        function: Word,
        arguments: &[Word],
    ) -> Result<Word, Error> {
        let base = self.stack.push_call(function, arguments);
        match self.call(target, base, arguments.len()) {
            Word::FAILED => Err(self.take_failure()),
            result => Ok(result),
        }
    }

    pub(super) fn open_function(&self, function: &Handle) -> Result<(Word, Pinned<Target>), Error> {
        let value = self.world.open(function)?;
        let wrong = || Error::usage(format!("Expected a function, found {:?}", value.kind()));
        Ok((value, Target::of(value.as_function().ok_or_else(wrong)?.code())))
    }

    pub(super) fn open_all(&self, handles: &[Handle]) -> Result<SmallVec<[Word; 8]>, Error> {
        handles.iter().map(|handle| self.world.open(handle)).collect()
    }
}
