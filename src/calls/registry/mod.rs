//! Owns an engine's targets, bodies and globals, and links roots to them.

mod tracing;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use super::holds::Holds;
use super::splitting::{Instance, Ledger};
use super::target::Lineage;
use super::{
    Assumption, Body, CallCounts, CodeCharge, Global, Links, Policy, SiteRef, Target, TargetId,
};
use crate::arena::{Map, Pinned, Pool};
use crate::bytecode::{Bytecode, Routine};
use crate::heap::{Heap, Reservation, Word};
use crate::nodes::{Constant, Node};

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) targets: Pool<Target>,
    pub(crate) bodies: Pool<Body>,
    pub(super) globals: Pool<Global>,
    pub(super) global_names: Map<Arc<str>, Pinned<Global>>,
    /// For the names that guests' code has added. A global is never freed.
    pub(super) name_charge: Option<Reservation>,
    /// That the heap is not full. Machine code that stores inline relies on it.
    pub(crate) free_stores: Assumption,
    pub(super) libraries: Vec<Arc<super::Library>>,
    /// The bodies and globals that may hold young values.
    watched_bodies: Vec<Pinned<Body>>,
    pub(super) watched_globals: Vec<Pinned<Global>>,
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
    pub(crate) fn new_target(
        &mut self,
        heap: &mut Heap,
        routine: Arc<Routine>,
        charge: Option<Rc<CodeCharge>>,
    ) -> Pinned<Target> {
        if charge.is_none() {
            heap.add_pressure(size_of::<Target>() + routine.root.0.nodes.len() * size_of::<Node>());
        }
        let mut target = self.blank_target(routine);
        target.charge = charge;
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
        clone.charge.clone_from(&source.charge);
        clone.allows_cloning.set(true);
        let clone = self.targets.insert(clone);
        let (model, bytecode) = (self.body(heap, source), clone.routine.bytecode());
        // A source in which a node was replaced has tables of its own.
        let links = if Arc::ptr_eq(&model.bytecode, bytecode) {
            Rc::clone(&model.links)
        } else {
            Rc::new(self.link(heap, &clone, bytecode, &model.links.nested))
        };
        let body = self.install_body(heap, clone, bytecode, links);
        body.charge(heap, size_of::<Target>() + body.copied_bytes());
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
        // A target is freed only by a full collection, which prunes first, so this can wait.
        if self.held_targets.is_mostly_dropped() {
            self.held_targets.prune(drop);
        }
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
            let links = Rc::new(self.link(heap, &target, bytecode, &[]));
            self.install_body(heap, target, bytecode, links)
        })
    }

    /// Gives the target of `old` an uninitialized body of an edited tree.
    pub(crate) fn replace_body(
        &mut self,
        heap: &mut Heap,
        old: &Body,
        bytecode: &Arc<Bytecode>,
    ) -> Pinned<Body> {
        let links = Rc::new(self.link(heap, &old.target, bytecode, &old.links.nested));
        let body = self.install_body(heap, old.target, bytecode, links);
        body.charge(heap, body.copied_bytes());
        body
    }

    fn install_body(
        &mut self,
        heap: &Heap,
        target: Pinned<Target>,
        bytecode: &Arc<Bytecode>,
        links: Rc<Links>,
    ) -> Pinned<Body> {
        let body = self.bodies.insert(Body::new(heap, target, bytecode, links));
        target.body.set(Some(body));
        self.watch_body(body);
        body
    }

    /// `nested` has the targets of the first closures, if they exist already.
    fn link(
        &mut self,
        heap: &mut Heap,
        target: &Target,
        bytecode: &Bytecode,
        nested: &[Pinned<Target>],
    ) -> Links {
        let (tree, known_names) = (&bytecode.root.0, self.name_count());
        self.resolve_all(heap, tree);
        let mut value = |constant: &Constant| match constant {
            Constant::Null => Word::NULL,
            Constant::Bool(value) => Word::bool(*value),
            Constant::Integer(value) => heap.integer(value.clone()),
            Constant::Float(bits) => heap.float(f64::from_bits(*bits)),
            Constant::String(text) => heap.intern(text),
            Constant::Function(name) => self.function(heap, name),
        };
        let links = Links {
            constants: tree.constants.iter().map(|constant| Cell::new(value(constant))).collect(),
            globals: tree.globals.iter().map(|name| self.global(name)).collect(),
            nested: (bytecode.nested.iter().enumerate())
                .map(|(index, routine)| {
                    let existing = nested.get(index).copied();
                    existing.unwrap_or_else(|| {
                        self.new_target(heap, Arc::clone(routine), target.charge.clone())
                    })
                })
                .collect(),
            flow: OnceCell::new(),
        };
        if target.charge.is_some() {
            self.charge_names_from(known_names, heap);
        }
        links
    }
}
