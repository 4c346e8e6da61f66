//! Owns an engine's targets, bodies and globals, and links roots to them.

mod link;
mod tracing;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use tracing::DoubtfulCaches;

use super::globals::Globals;
use super::holds::Holds;
use super::splitting::Ledger;
use super::target::Lineage;
use super::{
    Assumption, Body, CallCounts, CodeCharge, Compiled, Global, Links, Policy, SiteRef, Target,
    TargetId,
};
use crate::arena::{Map, Pinned, Pool};
use crate::bytecode::{Bytecode, Routine};
use crate::heap::{Heap, ShapeId, Word};
use crate::nodes::Node;

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) targets: Pool<Target>,
    pub(crate) bodies: Pool<Body>,
    pub(crate) globals: Globals,
    /// The assumption that the heap is not full. Machine code that stores inline relies on it.
    pub(crate) free_stores: Assumption,
    /// The assumption that no final variable is set, and no function is given another variable to share.
    pub(crate) fixed_captures: Assumption,
    /// That no allocation site has stopped giving its objects space for elements.
    pub(crate) capacities: Assumption,
    /// That the field which a shape adds is never overwritten, or that the shape stays stable.
    pub(crate) shape_assumptions: Map<ShapeId, Assumption>,
    /// The remembered set: the bodies, and the places in strategies' state, that may have taken a
    /// young value since the last young collection.
    remembered_bodies: Vec<Pinned<Body>>,
    remembered_places: Vec<Rc<Cell<Word>>>,
    /// What compiled code calls to have a target interpreted; zero until there is such code.
    interpreter_entry: usize,
    targets_made: u64,
    /// The clones that have not been freed, oldest first.
    clones: Map<TargetId, Pinned<Target>>,
    pub(crate) ledger: Ledger,
    pub(crate) held_targets: Holds<Pinned<Target>>,
    pub(crate) held_sites: Holds<SiteRef>,
    /// A row for each target that was made while the call profile was on.
    pub(crate) call_counts: Vec<Rc<CallCounts>>,
    counts_calls: bool,
    /// Whether bodies get the bytecode that burns fuel.
    pub(crate) burns_fuel: bool,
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
        // Asking a deferred root for its size would build it, so that earns next to nothing.
        self.ledger.note_original(target.callee.root.0.size as usize + 1);
        self.targets.insert(target)
    }

    /// A new target whose body is a flat copy of the source's uninitialized one.
    pub(crate) fn clone_target(
        &mut self,
        heap: &mut Heap,
        source: Pinned<Target>,
    ) -> Pinned<Target> {
        let mut clone = self.blank_target(Arc::clone(&source.routine));
        clone.lineage = Some(Box::new(Lineage::next_of(source)));
        clone.counts.clone_from(&source.counts);
        clone.charge.clone_from(&source.charge);
        clone.allows_cloning.set(true);
        let clone = self.targets.insert(clone);
        let (model, bytecode) = (self.body(heap, source), clone.routine.bytecode(self.burns_fuel));
        // A source in which a node was replaced has tables of its own.
        let links = if Arc::ptr_eq(&model.bytecode, bytecode) {
            Rc::clone(&model.links)
        } else {
            Rc::new(self.link(heap, &clone, bytecode, &model.links.nested))
        };
        let body = self.install_body(heap, clone, bytecode, links);
        body.charge(heap, size_of::<Target>() + size_of::<Lineage>() + body.copied_bytes());
        self.ledger.note_clone(clone.size());
        self.clones.insert(clone.id, clone);
        clone
    }

    fn blank_target(&mut self, routine: Arc<Routine>) -> Target {
        self.targets_made += 1;
        Target::new(TargetId(self.targets_made), routine, self.interpreter_entry)
    }

    /// About the memory of the targets and the bodies of the host's programs. The heap counts what guests load.
    pub(crate) fn bytes(&self) -> usize {
        let targets = self.targets().iter().filter(|target| target.charge.is_none());
        let bodies = self.bodies.records().iter().filter(|body| body.target.charge.is_none());
        targets.count() * size_of::<Target>() + bodies.map(|body| body.bytes()).sum::<usize>()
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

    /// Sets a global, and returns the code that took its old value as a constant.
    #[must_use = "the code must be invalidated"]
    pub(crate) fn assign(&mut self, global: Pinned<Global>, value: Word) -> Vec<Rc<Compiled>> {
        self.globals.assign(global, value)
    }

    /// To be called with the first policy, and whenever it changes.
    pub(crate) fn follow(&mut self, policy: &Policy) {
        self.ledger.growth = policy.splitting.growth_limit;
        self.counts_calls = policy.counts_calls;
        for target in self.targets.records().iter() {
            target.next_check.set(0);
        }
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
        for target in self.targets.records().iter() {
            target.callee.entry.set(entry);
        }
    }

    /// The target's body, which its first call makes.
    pub(crate) fn body(&mut self, heap: &mut Heap, target: Pinned<Target>) -> Pinned<Body> {
        target.body.get().unwrap_or_else(|| {
            let bytecode = target.routine.bytecode(self.burns_fuel);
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
        self.remember_body(body);
        body
    }
}
