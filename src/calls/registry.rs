//! Owns an engine's targets, bodies and globals, links roots to them, and frees dead ones.

use std::cell::{Cell, LazyCell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use super::holds::Holds;
use super::splitting::{Instance, Ledger, Sharing, Stamping};
use super::target::Lineage;
use super::{Body, CallCounts, Compiled, Global, Links, Policy, SiteRef, Target, TargetId};
use crate::arena::Map;
use crate::bytecode::{Bytecode, Routine};
use crate::heap::{CodeRef, CodeTracer, Heap, Marked, Pinned, Pool, Tracer, Word};
use crate::nodes::{Constant, Node};

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) targets: Pool<Target>,
    pub(crate) bodies: Pool<Body>,
    globals: Pool<Global>,
    global_names: Map<Arc<str>, Pinned<Global>>,
    pub(super) libraries: Vec<Arc<super::Library>>,
    /// The bodies and globals that may hold young values.
    watched_bodies: Vec<Pinned<Body>>,
    watched_globals: Vec<Pinned<Global>>,
    /// What compiled code calls to have a target interpreted; zero until there is such code.
    interpreter_entry: usize,
    targets_made: u64,
    /// The clones that have not been freed, oldest first.
    clones: Map<TargetId, Pinned<Target>>,
    /// The values that stamps have taken since the last young collection.
    watched_instances: Vec<Instance>,
    pub(crate) ledger: Ledger,
    pub(crate) held_targets: Holds<Pinned<Target>>,
    pub(crate) held_sites: Holds<SiteRef>,
    /// A row for each target that was made while the call profile was on.
    pub(crate) call_counts: Vec<Rc<CallCounts>>,
    counts_calls: bool,
}

impl Registry {
    pub(crate) fn new_target(&mut self, heap: &mut Heap, routine: Arc<Routine>) -> Pinned<Target> {
        heap.add_pressure(size_of::<Target>() + routine.root.0.nodes.len() * size_of::<Node>());
        let mut target = self.blank_target(routine);
        if self.counts_calls {
            let name = Arc::clone(&target.callee.root.0.name);
            let counts = Rc::new(CallCounts { name, ..CallCounts::default() });
            self.call_counts.push(Rc::clone(&counts));
            target.counts = Some(counts);
        }
        self.ledger.note_original(target.size());
        self.targets.insert(target)
    }

    /// A new target whose body is a flat copy of the source's uninitialized one.
    pub(crate) fn clone_target(
        &mut self,
        heap: &mut Heap,
        source: Pinned<Target>,
    ) -> Pinned<Target> {
        let mut clone = self.blank_target(Arc::clone(&source.routine));
        clone.lineage = Some(Lineage::next_of(source));
        clone.counts.clone_from(&source.counts);
        clone.allows_cloning.set(true);
        let clone = self.targets.insert(clone);
        let (model, bytecode) = (self.body(heap, source), clone.routine.bytecode());
        // A source in which a node was replaced has tables of its own.
        let links = if Arc::ptr_eq(&model.bytecode, bytecode) {
            Rc::clone(&model.links)
        } else {
            Rc::new(self.link(heap, bytecode, &model.links.nested))
        };
        let body = self.install_body(clone, bytecode, links);
        heap.add_pressure(size_of::<Target>() + body.copied_bytes());
        self.ledger.note_clone(clone.size());
        self.clones.insert(clone.id, clone);
        clone
    }

    fn blank_target(&mut self, routine: Arc<Routine>) -> Target {
        self.targets_made += 1;
        Target::new(TargetId(self.targets_made), routine, self.interpreter_entry)
    }

    pub(crate) fn targets(&self) -> &[Pinned<Target>] {
        self.targets.records()
    }

    pub(crate) fn clones(&self) -> impl ExactSizeIterator<Item = Pinned<Target>> {
        self.clones.values().copied()
    }

    pub(super) fn find_clone(&self, id: TargetId) -> Option<Pinned<Target>> {
        self.clones.get(&id).copied()
    }

    /// To be called with the first policy, and whenever it changes.
    pub(crate) fn follow(&mut self, policy: &Policy) {
        self.ledger.growth = policy.splitting.growth_limit;
        self.counts_calls = policy.counts_calls;
        self.targets.records().iter().for_each(|target| target.next_check.set(0));
    }

    /// Lets go of what the host has dropped its handles to. A site that no root adopted ends here.
    pub(crate) fn prune_holds(&mut self) {
        self.held_targets.prune(drop);
        self.held_sites.prune(|site| {
            if site.owner.get().is_none() {
                site.discard();
            }
        });
    }

    pub(crate) fn interpreter_entry(&self) -> usize {
        self.interpreter_entry
    }

    /// To be called before anything is compiled.
    pub(crate) fn set_interpreter_entry(&mut self, entry: usize) {
        self.interpreter_entry = entry;
        self.targets.records().iter().for_each(|target| target.callee.entry.set(entry));
    }

    /// The target's body, which its first call makes.
    pub(crate) fn body(&mut self, heap: &mut Heap, target: Pinned<Target>) -> Pinned<Body> {
        target.body.get().unwrap_or_else(|| {
            let bytecode = target.routine.bytecode();
            let links = Rc::new(self.link(heap, bytecode, &[]));
            self.install_body(target, bytecode, links)
        })
    }

    /// Gives the target of `old` an uninitialized body of an edited tree.
    pub(crate) fn replace_body(
        &mut self,
        heap: &mut Heap,
        old: &Body,
        bytecode: &Arc<Bytecode>,
    ) -> Pinned<Body> {
        let links = Rc::new(self.link(heap, bytecode, &old.links.nested));
        let body = self.install_body(old.target, bytecode, links);
        heap.add_pressure(body.copied_bytes());
        body
    }

    fn install_body(
        &mut self,
        target: Pinned<Target>,
        bytecode: &Arc<Bytecode>,
        links: Rc<Links>,
    ) -> Pinned<Body> {
        let body = self.bodies.insert(Body::new(target, bytecode, links));
        target.body.set(Some(body));
        self.watch_body(body);
        body
    }

    /// `nested` has the targets of the first closures, if they exist already.
    fn link(&mut self, heap: &mut Heap, bytecode: &Bytecode, nested: &[Pinned<Target>]) -> Links {
        let tree = &bytecode.root.0;
        self.resolve_all(heap, tree);
        let mut value = |constant: &Constant| match constant {
            Constant::Null => Word::NULL,
            Constant::Bool(value) => Word::bool(*value),
            Constant::Integer(value) => heap.integer(value.clone()),
            Constant::Float(bits) => heap.float(f64::from_bits(*bits)),
            Constant::String(text) => heap.intern(text),
            Constant::Function(name) => self.function(heap, name),
        };
        Links {
            constants: tree.constants.iter().map(|constant| Cell::new(value(constant))).collect(),
            globals: tree.globals.iter().map(|name| self.global(name)).collect(),
            nested: (bytecode.nested.iter().enumerate())
                .map(|(index, routine)| {
                    let existing = nested.get(index).copied();
                    existing.unwrap_or_else(|| self.new_target(heap, Arc::clone(routine)))
                })
                .collect(),
            flow: OnceCell::new(),
        }
    }

    pub(crate) fn global(&mut self, name: &Arc<str>) -> Pinned<Global> {
        let entry = self.global_names.entry(Arc::clone(name));
        *entry.or_insert_with(|| self.globals.insert(Global::new()))
    }

    pub(crate) fn find_global(&self, name: &str) -> Option<Pinned<Global>> {
        self.global_names.get(name).copied()
    }

    pub(super) fn unassigned_globals(&self) -> impl Iterator<Item = &str> {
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

    /// To be called when a body has taken a value that may be young.
    pub(crate) fn watch_body(&mut self, body: Pinned<Body>) {
        if !body.is_watched.replace(true) {
            self.watched_bodies.push(body);
        }
    }

    pub(super) fn watch_instances<'i>(&mut self, instances: impl Iterator<Item = &'i Instance>) {
        self.watched_instances.extend(instances.cloned());
    }

    pub(crate) fn trace_young(&mut self, tracer: &mut Tracer<'_>) {
        self.watched_instances.drain(..).for_each(|instance| instance.trace(tracer));
        for body in self.watched_bodies.drain(..) {
            body.is_watched.set(false);
            body.trace_values(tracer);
        }
        // Both tiers store to a global that varies without a barrier, so it stays watched.
        self.watched_globals.retain(|global| {
            tracer.cell(&global.value);
            global.is_watched.set(global.varies.get());
            global.varies.get()
        });
    }

    /// Marks the targets and bodies that a full collection reaches. `roots` traces the words, and
    /// lists the bodies, that are in use outside the heap and this registry.
    pub(crate) fn marker<'m, 'r>(&'m mut self, roots: &'m mut TraceRoots<'r>) -> Marker<'m, 'r> {
        self.prune_holds();
        Marker { registry: self, roots, bodies: Vec::new() }
    }

    /// Clears the references that keep nothing alive: known sites, and tables of clones.
    pub(crate) fn forget_unmarked(&mut self) {
        for body in self.bodies.records().iter().filter(|body| !body.is_marked.get()) {
            body.sites().iter().for_each(SiteRef::discard);
        }
        self.clones.retain(|_, clone| {
            if !clone.is_marked.get() {
                Sharing::unlist(clone);
                Stamping::unlist(*clone);
                self.ledger.used -= clone.lineage.as_ref().map_or(0, |it| it.refund.get());
            }
            clone.is_marked.get()
        });
    }
}

impl Marked for Target {
    fn mark(&self) -> &Cell<bool> {
        &self.is_marked
    }
}

impl Marked for Body {
    fn mark(&self) -> &Cell<bool> {
        &self.is_marked
    }
}

type TraceRoots<'r> = dyn FnMut(&mut Tracer<'_>, &mut Vec<Pinned<Body>>) + 'r;

pub(crate) struct Marker<'m, 'r> {
    registry: &'m Registry,
    roots: &'m mut TraceRoots<'r>,
    /// Reached, and perhaps not traced yet.
    bodies: Vec<Pinned<Body>>,
}

impl Marker<'_, '_> {
    fn trace_bodies(&mut self, tracer: &mut Tracer<'_>) {
        while let Some(body) = self.bodies.pop() {
            if !body.is_marked.replace(true) {
                body.trace_fully(tracer, &mut self.bodies);
            }
        }
    }
}

impl CodeTracer for Marker<'_, '_> {
    fn trace_roots(&mut self, tracer: &mut Tracer<'_>) {
        self.registry.held_targets.records().for_each(|target| tracer.code(target.code()));
        self.registry.held_sites.records().for_each(|site| site.trace(tracer));
        for global in self.registry.globals.records() {
            tracer.cell(&global.value);
            tracer.cell(&global.function);
        }
        (self.roots)(tracer, &mut self.bodies);
        self.trace_bodies(tracer);
    }

    fn trace_code(&mut self, code: CodeRef, tracer: &mut Tracer<'_>) {
        let target = Target::of(code);
        if !target.is_marked.replace(true) {
            self.bodies.extend(target.body.get());
            target.source().inspect(|source| tracer.code(source.code()));
            LazyCell::get(&target.stamping).inspect(|stamping| stamping.trace(tracer));
            target.compiled().inspect(|code| code.trace(tracer, &mut self.bodies));
            self.trace_bodies(tracer);
        }
    }
}
