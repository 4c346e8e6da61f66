//! Call targets, as a host or a language sees them.

use std::fmt;
use std::sync::Arc;

use super::{
    DirectCallSite, Node, Obstacle, PlannedCall, Profiled, Sketch, TargetId,
    check_captures_nothing, foreign,
};
use crate::arena::Pinned;
use crate::calls::{Body, Hold, Report, SiteRef, Target};
use crate::diagnostics::Error;
use crate::heap::{Handle, Kind};
use crate::nodes::{NodeId, Replacement, Root};
use crate::vm::Machine;

/// Keeps a call target alive. Cheap to clone, and equal to other handles of the same target.
#[derive(Clone)]
pub struct CallTarget {
    id: TargetId,
    hold: Arc<Hold>,
}

impl CallTarget {
    pub(super) fn hold(machine: &mut Machine, target: Pinned<Target>) -> Self {
        Self { id: target.id, hold: machine.registry.held_targets.hold(target) }
    }

    /// The number that events and plans know the target by.
    pub fn id(&self) -> TargetId {
        self.id
    }
}

impl PartialEq for CallTarget {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.hold, &other.hold)
    }
}

impl Eq for CallTarget {}

impl std::hash::Hash for CallTarget {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Debug for CallTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CallTarget").field(&self.id).finish()
    }
}

/// An open [`CallTarget`], from [`Targets::target`](super::Targets::target).
pub struct TargetView<'t> {
    machine: &'t mut Machine,
    target: Pinned<Target>,
    /// Keeps `target` alive through collections.
    _held: CallTarget,
}

/// Calling.
impl<'t> TargetView<'t> {
    pub(super) fn open(machine: &'t mut Machine, handle: &CallTarget) -> Result<Self, Error> {
        let target = machine.registry.held_targets.open(&handle.hold);
        Ok(Self {
            target: target.ok_or_else(|| foreign("call target"))?,
            machine,
            _held: handle.clone(),
        })
    }

    /// Calls the target indirectly. Such a call counts as no site, and is never split or inlined.
    ///
    /// # Errors
    /// If the guest fails, the root captures variables, or a handle belongs to another engine.
    pub fn call(&mut self, arguments: &[Handle]) -> Result<Handle, Error> {
        let target = self.target;
        self.machine.call_chosen(&target, arguments, |machine, _| {
            machine.note_indirect_call(target);
            target
        })
    }

    /// A new direct call site of this target. It is discarded with its last handle, unless a
    /// target [adopts](Self::adopt) it.
    pub fn new_site(&mut self) -> DirectCallSite {
        let site = SiteRef::detached(self.target);
        self.machine.split(|splitter| splitter.add_site(&site, None));
        DirectCallSite::hold(self.machine, site)
    }

    /// Makes a site from [`Self::new_site`] a child of this target's root, which keeps it for as
    /// long as the target lives. A clone starts with no sites.
    ///
    /// # Errors
    /// If the site is or was part of a target already, or belongs to another engine.
    pub fn adopt(&mut self, site: &DirectCallSite) -> Result<(), Error> {
        let site = site.open(self.machine)?;
        if site.owner.get().is_some() || !site.is_registered() {
            return Err(Error::usage("The call site has been part of a target already"));
        }
        self.body().adopt(&site);
        Ok(())
    }

    /// A new function value that runs this target.
    ///
    /// # Errors
    /// If the root captures variables.
    pub fn to_function(&mut self) -> Result<Handle, Error> {
        check_captures_nothing(&self.target)?;
        let heap = &mut self.machine.world.heap;
        let function = heap.closure(self.target.code(), &[]);
        Ok(heap.keep(function))
    }

    /// The root's name, then ` <opt>` if it is compiled, then ` <split-INDEX-STAMP>` for a clone.
    pub fn name(&self) -> String {
        self.target.name()
    }

    /// The uninitialized tree that it was made from, and that its clones are copied from.
    pub fn root(&self) -> &Root {
        &self.target.callee.root
    }

    fn body(&mut self) -> Pinned<Body> {
        self.machine.registry.body(&mut self.machine.world.heap, self.target)
    }
}

/// Cloning.
impl TargetView<'_> {
    /// Whether it may be cloned. An engine that does not optimize clones nothing.
    pub fn is_cloning_allowed(&self) -> bool {
        self.machine.policy.allows_cloning(&self.target)
    }

    /// Overrules the root, for this target of this engine. Clones that exist stay in use.
    pub fn set_cloning_allowed(&mut self, is_allowed: bool) {
        self.target.allows_cloning.set(is_allowed);
    }

    /// A new target with a flat copy of the uninitialized tree and fresh profiles, or `None` if
    /// cloning is not allowed. The splitting budget is not charged for it.
    pub fn clone_uninitialized(&mut self) -> Option<CallTarget> {
        self.is_cloning_allowed().then(|| {
            let machine = &mut *self.machine;
            machine.collect_for_host();
            let clone = machine.registry.clone_target(&mut machine.world.heap, self.target);
            CallTarget::hold(machine, clone)
        })
    }

    /// The target that this is a clone of.
    pub fn source(&mut self) -> Option<CallTarget> {
        Some(CallTarget::hold(self.machine, self.target.source()?))
    }

    /// Its number among the clones of its source, from zero.
    pub fn clone_index(&self) -> Option<u64> {
        Some(self.target.lineage.as_ref()?.index)
    }

    /// What this clone was made for under [`Splitting::Shared`](super::Splitting::Shared): the
    /// parameters that tell it from the others, by name, and what its first call passed in each.
    pub fn purpose(&self) -> Vec<(String, Sketch)> {
        let name = |index: usize| self.root().slots().nth(index).unwrap_or_default().to_owned();
        self.target.purpose().iter().map(|(index, sketch)| (name(*index), sketch.clone())).collect()
    }

    /// Its clones, and theirs, that have not been freed; oldest first.
    pub fn clones(&mut self) -> Vec<CallTarget> {
        let descends = |clone: &Pinned<Target>| {
            std::iter::successors(clone.source(), |it| it.source()).any(|it| it == self.target)
        };
        let clones: Vec<_> = self.machine.registry.clones().filter(descends).collect();
        clones.into_iter().map(|clone| CallTarget::hold(self.machine, clone)).collect()
    }

    /// How many direct call sites have this as their current target.
    pub fn known_site_count(&self) -> usize {
        self.target.known_site_count()
    }

    /// The direct call sites in its nodes, and then those that it has adopted.
    pub fn sites(&mut self) -> Vec<DirectCallSite> {
        let sites = self.target.own_sites().into_iter();
        sites.map(|site| DirectCallSite::hold(self.machine, site)).collect()
    }

    /// Whether reports of polymorphism have flagged it, so that its sites get clones.
    pub fn needs_split(&self) -> bool {
        self.target.needs_split()
    }

    /// Reports by hand that one of its nodes has become more polymorphic.
    pub fn report_polymorphism(&mut self) {
        let report = Report::by_hand(self.body(), None);
        self.machine.split(|splitter| splitter.report(&report));
    }

    /// The summary of its arguments under [`Splitting::Stamps`](super::Splitting::Stamps): `U`
    /// before any call, or else a letter for each argument and their number, as in `[CI].2`.
    pub fn stamp(&self) -> String {
        self.target.argument_summary()
    }
}

/// Nodes.
impl TargetView<'_> {
    /// How many nodes it was made with, the root included. Budgets count these.
    pub fn size(&self) -> usize {
        self.target.size()
    }

    /// How many of its nodes have a cost that is not trivial now, the root included.
    pub fn non_trivial_size(&self) -> usize {
        self.target.non_trivial_size()
    }

    /// The bytes of nodes and bytecode that it has a copy of, and that cloning copies.
    pub fn copied_bytes(&mut self) -> usize {
        self.body().copied_bytes()
    }

    /// The nodes below the root as they are now, each before its children.
    pub fn nodes(&mut self) -> Vec<Node> {
        let body = self.body();
        Node::all_of(&self.machine.world.heap, &body)
    }

    /// Its nodes and bytecode with all that they have learned, for people to read.
    pub fn dump(&mut self) -> String {
        let body = self.body();
        format!("{}{}", body.bytecode.root, super::dump::Dump(&body))
    }

    /// The same without the nodes.
    pub fn bytecode(&mut self) -> String {
        super::dump::Dump(&self.body()).to_string()
    }

    /// Replaces one of its [nodes](Self::nodes) with the one that `build` makes, in this target
    /// alone. Activations that are running finish with the old tree. Machine code of this target,
    /// and code that it is inlined in, is thrown away.
    ///
    /// # Errors
    /// If the node is not of the target's present tree, or the new tree is malformed. The target
    /// then stays as it was.
    pub fn replace(
        &mut self,
        node: &Node,
        reason: &str,
        build: impl FnOnce(&mut Replacement) -> NodeId,
    ) -> Result<(), Error> {
        let body = self.body();
        let stale =
            || Error::usage(format!("The node is not in the present tree of `{}`", self.name()));
        let node = node.index_in(&body.bytecode.root).ok_or_else(stale)?;
        self.machine.replace_node(body, node, reason, build)?;
        self.machine.world.heap.rebase_meter();
        Ok(())
    }

    /// How often its node-rewriting assumption has been invalidated and renewed: by replacing a
    /// node, or by splitting one of its sites.
    pub fn rewrite_count(&self) -> u64 {
        self.target.body.get().map_or(0, |body| body.rewriting.renewals.get())
    }
}

/// Profiles and compilation.
impl TargetView<'_> {
    /// How often it was called, not counting calls from machine code to machine code.
    pub fn call_count(&self) -> u64 {
        self.target.calls.get()
    }

    /// Those calls, and the turns of its loops outside machine code.
    pub fn call_and_loop_count(&self) -> u64 {
        self.target.heat.get()
    }

    /// Counts the turns of a loop that Rust code ran, which brings compilation nearer.
    pub fn report_loop_count(&mut self, turns: u32) {
        self.target.add_turns(turns);
    }

    /// The kind of each argument of its direct calls, or `None` for one that has had several.
    /// Another number of arguments, or a later indirect call, ends the profile.
    ///
    /// It has seen all calls through [`SiteView::call`](super::SiteView::call), and the first few
    /// of each site in a node.
    pub fn argument_profile(&self) -> Profiled<Vec<Option<Kind>>> {
        match &*self.target.values.arguments.borrow() {
            Profiled::Unseen => Profiled::Unseen,
            Profiled::Seen(kinds) => Profiled::Seen(kinds.to_vec()),
            Profiled::Ended => Profiled::Ended,
        }
    }

    /// The kind of its results. Another kind, or null, ends the profile.
    ///
    /// It has seen the results of all calls through this module, and the first few of the others.
    pub fn return_profile(&self) -> Profiled<Kind> {
        self.target.values.result.get()
    }

    /// Its speculation log: the bets that its machine code has lost, and will not make again.
    pub fn failed_speculations(&self) -> Vec<String> {
        self.target.failed_speculations.borrow().iter().map(ToString::to_string).collect()
    }

    /// Whether it or one of its loops is being compiled on another thread.
    pub fn is_compiling(&self) -> bool {
        self.machine.is_compiling(self.target)
    }

    /// Whether it has machine code.
    pub fn is_compiled(&self) -> bool {
        self.target.is_compiled.get()
    }

    /// Whether the compiler has given up on it.
    pub fn has_failed_to_compile(&self) -> bool {
        self.target.cannot_be_compiled.get()
    }

    /// What last kept it, or one of its loops, from being compiled.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.target.obstacle.get()
    }

    /// The sites that its machine code was planned with, or `None` if it is not compiled.
    pub fn inlining_plan(&self) -> Option<Vec<PlannedCall>> {
        self.is_compiled().then(|| self.target.plan.borrow().clone())
    }
}

impl fmt::Debug for TargetView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TargetView").field(&self.name()).finish()
    }
}
