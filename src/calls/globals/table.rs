//! Finds and assigns globals, and the functions that they name.

use std::rc::Rc;
use std::sync::Arc;

use crate::arena::Pinned;
use crate::calls::{Compiled, Global, Registry};
use crate::heap::{Heap, Word};

impl Registry {
    pub(crate) fn global(&mut self, name: &Arc<str>) -> Pinned<Global> {
        let entry = self.global_names.entry(Arc::clone(name));
        *entry.or_insert_with(|| self.globals.insert(Global::new()))
    }

    pub(crate) fn name_count(&self) -> usize {
        self.global_names.len()
    }

    /// Counts toward the heap limit the names that were added after the first `known`.
    pub(crate) fn charge_names_from(&mut self, known: usize, heap: &mut Heap) {
        const ENTRY_BYTES: usize = size_of::<Global>() + 112;
        let added: usize =
            self.global_names[known..].keys().map(|name| ENTRY_BYTES + name.len()).sum();
        let charge = self.name_charge.get_or_insert_with(|| heap.reservation());
        charge.resize(charge.bytes() + added);
        heap.note_growth();
    }

    pub(crate) fn find_global(&self, name: &str) -> Option<Pinned<Global>> {
        self.global_names.get(name).copied()
    }

    pub(in crate::calls) fn unassigned_globals(&self) -> impl Iterator<Item = &str> {
        let globals = self.global_names.iter().filter(|(_, it)| it.value.get() == Word::HOLE);
        globals.map(|(name, _)| &**name)
    }

    /// The defined functions that have a name.
    pub(crate) fn named_functions(&self) -> impl Iterator<Item = (&str, Word)> {
        let functions = self.global_names.iter().map(|(name, it)| (&**name, it.function.get()));
        functions.filter(|(_, function)| function.as_function().is_some())
    }

    /// The function of this name, which is made undefined if there is none.
    pub(crate) fn function(&mut self, heap: &mut Heap, name: &Arc<str>) -> Word {
        let global = self.global(name);
        let function =
            global.function.get().present().unwrap_or_else(|| heap.undefined_function(name));
        global.function.set(function);
        function
    }

    /// Sets a global, and returns the code that took its old value as a constant.
    #[must_use = "the code must be invalidated"]
    pub(crate) fn assign(&mut self, global: Pinned<Global>, value: Word) -> Vec<Rc<Compiled>> {
        let old = global.value.replace(value);
        if !global.is_watched.replace(true) {
            self.watched_globals.push(global);
        }
        if old == value { Vec::new() } else { global.constancy.renew() }
    }
}
