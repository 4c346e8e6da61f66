//! Functions that an engine defines only when something first names them.
//!
//! A program uses few of its language's builtins, and their targets would be most of a new
//! engine's memory. A name that has a global is never looked up here again.

use std::sync::Arc;

use crate::arena::Map;
use crate::bytecode::Routine;
use crate::calls::Registry;
use crate::heap::Heap;
use crate::nodes::{Constant, Tree};

pub(crate) type Library = Map<Arc<str>, Arc<Routine>>;

impl Registry {
    /// Offers the library's functions, after those of earlier ones. Returns those that are named
    /// already and have no value, which the caller must define.
    pub(crate) fn add_library(&mut self, library: &Arc<Library>) -> Vec<Arc<Routine>> {
        if self.libraries.iter().any(|known| Arc::ptr_eq(known, library)) {
            return Vec::new();
        }
        if library.keys().any(|name| self.library_function(name).is_none()) {
            self.libraries.push(Arc::clone(library));
        }
        self.unassigned_globals().filter_map(|name| library.get(name)).cloned().collect()
    }

    pub(crate) fn library_function(&self, name: &str) -> Option<&Arc<Routine>> {
        self.libraries.iter().find_map(|library| library.get(name))
    }

    pub(crate) fn library_names(&self) -> impl Iterator<Item = &str> {
        self.libraries.iter().flat_map(|library| library.keys()).map(|name| &**name)
    }

    /// Defines the library's function of this name, if nothing has used the name before.
    pub(crate) fn resolve(&mut self, heap: &mut Heap, name: &str) {
        let is_new = self.find_global(name).is_none();
        let Some(routine) = self.library_function(name).filter(|_| is_new).cloned() else { return };
        let name = Arc::clone(&routine.root.0.name);
        let (function, global) = (self.function(heap, &name), self.global(&name));
        function.redefine(self.new_target(heap, routine, None).code());
        let dependents = self.assign(global, function);
        debug_assert!(dependents.is_empty(), "no code knows a new global");
    }

    /// Resolves every name that the tree uses.
    pub(in crate::calls) fn resolve_all(&mut self, heap: &mut Heap, tree: &Tree) {
        let functions = tree.constants.iter().filter_map(|constant| match constant {
            Constant::Function(name) => Some(name),
            _ => None,
        });
        functions.chain(tree.globals.iter()).for_each(|name| self.resolve(heap, name));
    }
}
