//! Finds and assigns globals, and the functions that they name.

use std::rc::Rc;
use std::sync::Arc;

use super::global::Global;
use crate::arena::{Map, Pinned, Pool};
use crate::bytecode::Routine;
use crate::calls::Compiled;
use crate::heap::{Heap, Reservation, Tracer, Word};

/// Functions that an engine defines only when something first names them.
///
/// A program uses few of its language's builtins, and their targets would be most of a new
/// engine's memory. A name that has a global is never looked up in a library again.
pub(crate) type Library = Map<Arc<str>, Arc<Routine>>;

/// All the globals of one engine. Only replacing a program frees any.
#[derive(Default)]
pub(crate) struct Globals {
    pool: Pool<Global>,
    by_name: Map<Arc<str>, Pinned<Global>>,
    /// Counts toward the heap limit the names that guests' code has added.
    name_charge: Option<Reservation>,
    /// The remembered set: the globals that may hold young values.
    remembered: Vec<Pinned<Global>>,
    /// In the order in which they are searched.
    libraries: Vec<Arc<Library>>,
}

impl Globals {
    pub(crate) fn find(&self, name: &str) -> Option<Pinned<Global>> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn find_or_add(&mut self, name: &Arc<str>) -> Pinned<Global> {
        let entry = self.by_name.entry(Arc::clone(name));
        *entry.or_insert_with(|| self.pool.insert(Global::new()))
    }

    pub(crate) fn names(&self) -> Vec<Arc<str>> {
        self.by_name.keys().cloned().collect()
    }

    pub(crate) fn count(&self) -> usize {
        self.by_name.len()
    }

    /// Frees those that have no value and no function, unless the host holds them.
    ///
    /// # Safety
    /// No code may be linked to one for which `is_linked` is false.
    #[expect(unsafe_code, reason = "frees records")]
    pub(in crate::calls) unsafe fn forget_unused(
        &mut self,
        is_linked: impl Fn(*const Global) -> bool,
    ) {
        let is_used = |global: &Global| {
            [global.value.get(), global.function.get()] != [Word::HOLE; 2]
                || global.is_held.get()
                || is_linked(global)
        };
        self.by_name.retain(|_, global| is_used(global));
        self.remembered.retain(|global| is_used(global));
        // SAFETY: those two and the links are all that point to a global which the host does not hold.
        unsafe { self.pool.retain(is_used) };
    }

    /// Counts toward the heap limit the names that were added after the first `known`.
    pub(crate) fn charge_names_from(&mut self, known: usize, heap: &mut Heap) {
        const ENTRY_BYTES: usize = size_of::<Global>() + 120;
        let added: usize = self.by_name[known..].keys().map(|name| ENTRY_BYTES + name.len()).sum();
        let charge = self.name_charge.get_or_insert_with(|| heap.reservation());
        charge.resize(charge.bytes() + added);
        heap.note_growth();
    }

    /// The defined functions that have a name.
    pub(crate) fn named_functions(&self) -> impl Iterator<Item = (&str, Word)> {
        let functions = self.by_name.iter().map(|(name, global)| (&**name, global.function.get()));
        functions.filter(|(_, function)| function.as_function().is_some())
    }

    /// The function of this name. If there is none yet, makes an undefined one.
    pub(crate) fn function(&mut self, heap: &mut Heap, name: &Arc<str>) -> Word {
        let global = self.find_or_add(name);
        let function =
            global.function.get().present().unwrap_or_else(|| heap.undefined_function(name));
        global.function.set(function);
        function
    }

    /// Sets a global, and returns the code that took its old value as a constant.
    #[must_use = "the code must be invalidated"]
    pub(in crate::calls) fn assign(
        &mut self,
        global: Pinned<Global>,
        value: Word,
    ) -> Vec<Rc<Compiled>> {
        let old = global.value.replace(value);
        if !global.is_remembered.replace(true) {
            self.remembered.push(global);
        }
        if old == value { Vec::new() } else { global.constancy.renew() }
    }

    pub(in crate::calls) fn trace_young(&mut self, tracer: &mut Tracer<'_>) {
        // Both tiers store to a global that varies without a write barrier, so it stays in the set.
        self.remembered.retain(|global| {
            tracer.cell(&global.value);
            global.is_remembered.set(global.varies.get());
            global.varies.get()
        });
    }

    pub(in crate::calls) fn trace_all(&self, tracer: &mut Tracer<'_>) {
        for global in self.pool.records() {
            tracer.cell(&global.value);
            tracer.cell(&global.function);
        }
    }
}

/// Libraries.
impl Globals {
    /// Offers the library's functions, after those of earlier ones. Returns those that are named
    /// already and have no value, which the caller must define.
    pub(crate) fn add_library(&mut self, library: &Arc<Library>) -> Vec<Arc<Routine>> {
        if self.libraries.iter().any(|known| Arc::ptr_eq(known, library)) {
            return Vec::new();
        }
        if library.keys().any(|name| self.library_function(name).is_none()) {
            self.libraries.push(Arc::clone(library));
        }
        let unassigned = self.by_name.iter().filter(|(_, global)| global.value.get() == Word::HOLE);
        unassigned.filter_map(|(name, _)| library.get(name)).cloned().collect()
    }

    pub(crate) fn library_function(&self, name: &str) -> Option<&Arc<Routine>> {
        self.libraries.iter().find_map(|library| library.get(name))
    }

    pub(crate) fn library_names(&self) -> impl Iterator<Item = &str> {
        self.libraries.iter().flat_map(|library| library.keys()).map(|name| &**name)
    }
}
