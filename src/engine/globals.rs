//! Defines functions under their names, and looks names up.

use crate::heap::{ObjectRef, Payment, StringRef};
use std::rc::Rc;
use std::sync::Arc;

use crate::arena::Pinned;
use crate::bytecode::Routine;
use crate::calls::{CodeCharge, Global, Target};
use crate::heap::Word;
use crate::vm::{HostGlobal, Machine};

impl Machine {
    pub(super) fn defined_global(&mut self, name: &str) -> Option<Pinned<Global>> {
        self.registry.resolve(&mut self.world.heap, name);
        self.registry.globals.find(name).filter(|global| global.value.get() != Word::HOLE)
    }

    pub(super) fn defines(&self, name: &str) -> bool {
        match self.registry.globals.find(name) {
            Some(global) => global.value.get() != Word::HOLE,
            None => self.registry.globals.library_function(name).is_some(),
        }
    }

    pub(super) fn define(&mut self, routine: &Arc<Routine>, charge: Option<Rc<CodeCharge>>) {
        let (name, heap) = (&routine.root.0.name, &mut self.world.heap);
        let known_names = self.registry.globals.count();
        let function = self.registry.globals.function(heap, name);
        if charge.is_some() {
            self.registry.globals.charge_names_from(known_names, heap);
        }
        self.redefine(function, routine, charge, name);
        self.set_global(name, function);
        self.publish(name);
    }

    /// Gives a named function new code, for everyone who holds it.
    pub(super) fn redefine(
        &mut self,
        function: Word,
        routine: &Arc<Routine>,
        charge: Option<Rc<CodeCharge>>,
        name: &str,
    ) {
        let heap = &mut self.world.heap;
        heap.note_release();
        let replaced = function.as_function().map(|function| Target::of(function.code()));
        let code = self.registry.new_target(heap, Arc::clone(routine), charge).code();
        heap.redefine(function, code);
        let dependents = replaced.iter().flat_map(|target| target.binding.renew()).collect();
        self.invalidate(dependents, format_args!("`{name}` was redefined"));
    }

    pub(super) fn define_for_host(&mut self, name: &str, global: HostGlobal) {
        let name = Arc::from(name);
        self.install_host_global(&name, &global);
        self.host_globals.insert(name, global);
    }

    fn install_host_global(&mut self, name: &Arc<str>, global: &HostGlobal) {
        match global {
            HostGlobal::Function(routine) => self.define(routine, None),
            HostGlobal::Value(value) => {
                self.set_global(
                    name,
                    self.world.heap.open(value).expect("the host's value is this engine's"),
                );
                self.publish(name);
            }
        }
    }

    /// The hole makes it unassigned.
    pub(super) fn set_global(&mut self, name: &Arc<str>, value: Word) {
        let global = self.registry.globals.find_or_add(name);
        self.world.heap.note_release();
        let dependents = self.registry.assign(global, value);
        self.invalidate(dependents, format_args!("`{name}` was redefined"));
    }

    /// Puts a global in the language's own object of globals, if it has one.
    pub(super) fn publish(&mut self, name: &str) {
        let value =
            self.registry.globals.find(name).and_then(|global| global.value.get().present());
        if let (Some((object, key)), Some(value)) = (self.place_of_global(name), value)
            && !self.world.heap.add_named_field(object, key, value)
        {
            let stored = self.world.heap.set_property(object, key, value, Payment::Made);
            debug_assert!(stored.is_ok());
        }
    }

    /// That object, and the name as its key.
    pub(super) fn place_of_global(&mut self, name: &str) -> Option<(ObjectRef, StringRef)> {
        Some((self.world.globals_object()?, self.world.heap.intern(name).as_string()?))
    }

    pub(super) fn global_value(&mut self, name: &str) -> Option<Word> {
        match self.place_of_global(name) {
            Some((object, key)) => {
                self.world.heap.property(object, key).present().filter(|&it| it != Word::NULL)
            }
            None => self.defined_global(name).map(|global| global.value.get()),
        }
    }
}
