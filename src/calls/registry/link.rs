//! Resolves the constants, globals and closures that a root names, when it is first run.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;

use super::Registry;
use crate::arena::Pinned;
use crate::bytecode::Bytecode;
use crate::calls::strategy_state::StrategyStates;
use crate::calls::{Links, Target};
use crate::heap::{Heap, Word};
use crate::nodes::{Constant, Tree};

impl Registry {
    /// `nested` has the targets of the first closures, if they exist already.
    pub(super) fn link(
        &mut self,
        heap: &mut Heap,
        target: &Target,
        bytecode: &Bytecode,
        nested: &[Pinned<Target>],
    ) -> Links {
        let (tree, known_names) = (&bytecode.root.0, self.globals.count());
        self.resolve_all(heap, tree);
        let mut value = |constant: &Constant| match constant {
            Constant::Null => Word::NULL,
            Constant::Bool(value) => Word::bool(*value),
            Constant::Integer(value) => heap.integer(value.clone()),
            Constant::Float(bits) => heap.float(f64::from_bits(*bits)),
            Constant::String(text) => heap.intern(&**text),
            Constant::Bytes(bytes) => heap.intern(bytes),
            Constant::EmptyTuple => Word::empty_tuple(),
            Constant::Function(name) => self.globals.function(heap, name),
        };
        let links = Links {
            constants: tree.constants.iter().map(|constant| Cell::new(value(constant))).collect(),
            globals: tree.globals.iter().map(|name| self.globals.find_or_add(name)).collect(),
            nested: (bytecode.nested.iter().enumerate())
                .map(|(index, routine)| {
                    let existing = nested.get(index).copied();
                    existing.unwrap_or_else(|| {
                        self.new_target(heap, Arc::clone(routine), target.charge.clone())
                    })
                })
                .collect(),
            strategy_states: StrategyStates::default(),
        };
        if target.charge.is_some() {
            self.globals.charge_names_from(known_names, heap);
        }
        links
    }

    /// Frees the globals that nothing defines or names any more.
    #[expect(unsafe_code, reason = "frees records")]
    pub(crate) fn forget_unused_globals(&mut self) {
        let linked = self.bodies.records().iter().flat_map(|body| body.links.globals.iter());
        let linked: HashSet<_> = linked.map(|global| &raw const **global).collect();
        // SAFETY: bytecode and machine code name a global through the links of a body that is alive.
        unsafe { self.globals.forget_unused(|global| linked.contains(&global)) };
    }

    /// Defines a library's function of this name, if nothing has used the name before.
    pub(crate) fn resolve(&mut self, heap: &mut Heap, name: &str) {
        if self.globals.find(name).is_some() {
            return;
        }
        let Some(routine) = self.globals.library_function(name).cloned() else { return };
        let name = Arc::clone(&routine.root.0.name);
        let function = self.globals.function(heap, &name);
        let global = self.globals.find_or_add(&name);
        let code = self.new_target(heap, routine, None).code();
        heap.redefine(function, code);
        let dependents = self.assign(global, function);
        debug_assert!(dependents.is_empty(), "no code knows a new global");
    }

    /// Resolves every name that the tree uses.
    fn resolve_all(&mut self, heap: &mut Heap, tree: &Tree) {
        for constant in tree.constants.iter() {
            if let Constant::Function(name) = constant {
                self.resolve(heap, name);
            }
        }
        for name in tree.globals.iter() {
            self.resolve(heap, name);
        }
    }
}
