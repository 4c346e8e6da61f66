//! Direct call sites, as a host or a language sees them.

use std::fmt;
use std::sync::Arc;

use super::{CallTarget, foreign};
use crate::calls::{CallKind, Hold, SiteRef};
use crate::diagnostics::{Error, Location};
use crate::heap::Handle;
use crate::nodes::Root;
use crate::vm::Machine;

/// A place that always calls one target or a clone of it: a case that
/// [`Miss::call`](crate::nodes::Miss::call) recorded, or what
/// [`TargetView::new_site`](super::TargetView::new_site) made.
///
/// Cheap to clone, and equal to other handles of the same site.
#[derive(Clone)]
pub struct DirectCallSite(Arc<Hold>);

impl DirectCallSite {
    pub(super) fn hold(machine: &mut Machine, site: SiteRef) -> Self {
        site.is_exposed.set(true);
        Self(machine.registry.held_sites.hold(site))
    }

    pub(super) fn open(&self, machine: &Machine) -> Result<SiteRef, Error> {
        machine.registry.held_sites.open(&self.0).ok_or_else(|| foreign("call site"))
    }
}

impl PartialEq for DirectCallSite {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for DirectCallSite {}

impl fmt::Debug for DirectCallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DirectCallSite").finish_non_exhaustive()
    }
}

/// An open [`DirectCallSite`], from [`Targets::site`](super::Targets::site).
pub struct SiteView<'t> {
    machine: &'t mut Machine,
    site: SiteRef,
    /// Keeps the site's targets alive through collections.
    _held: DirectCallSite,
}

impl<'t> SiteView<'t> {
    pub(super) fn open(machine: &'t mut Machine, handle: &DirectCallSite) -> Result<Self, Error> {
        Ok(Self { site: handle.open(machine)?, machine, _held: handle.clone() })
    }

    /// Calls through the site. If the strategy splits it, this call already runs the clone.
    ///
    /// # Errors
    /// If the guest fails, the root captures variables, or a handle belongs to another engine.
    pub fn call(&mut self, arguments: &[Handle]) -> Result<Handle, Error> {
        let site = &self.site;
        self.machine.call_chosen(&site.original, arguments, |machine, arguments| {
            site.calls.update(|calls| calls + 1);
            machine.route(site, arguments);
            site.current.get().count_call(CallKind::Direct);
            site.current.get()
        })
    }

    /// The target that the site was made for. It never changes.
    pub fn call_target(&mut self) -> CallTarget {
        CallTarget::hold(self.machine, self.site.original)
    }

    /// The clone that the site calls, if it has one.
    pub fn cloned_target(&mut self) -> Option<CallTarget> {
        self.is_cloned().then(|| self.current_target())
    }

    /// The clone, or else the original.
    pub fn current_target(&mut self) -> CallTarget {
        CallTarget::hold(self.machine, self.site.current.get())
    }

    /// The present tree of the current target.
    pub fn current_root(&self) -> Root {
        let target = self.site.current.get();
        target.body.get().map_or(target.callee.root.clone(), |body| body.bytecode.root.clone())
    }

    /// Whether the site calls a clone.
    pub fn is_cloned(&self) -> bool {
        self.site.is_cloned()
    }

    /// The target that the site is part of.
    pub fn owner(&mut self) -> Option<CallTarget> {
        Some(CallTarget::hold(self.machine, self.site.owning_target()?))
    }

    /// Where the site is, if it is in a node.
    pub fn location(&self) -> Option<Location> {
        self.site.location()
    }

    /// Whether its node has dropped it, or its owner has been freed. It then counts as no known
    /// site, and is never split.
    pub fn is_discarded(&self) -> bool {
        !self.site.is_registered()
    }

    /// How often it has called, outside machine code.
    pub fn call_count(&self) -> u64 {
        self.site.calls.get()
    }

    /// Whether its target may be cloned.
    pub fn is_cloning_allowed(&self) -> bool {
        self.machine.policy.allows_cloning(&self.site.original)
    }

    /// Forces a split, whatever the budget and the callee's size. Under
    /// [`Splitting::Stamps`](super::Splitting::Stamps) the clone is made at the site's next call.
    ///
    /// Returns true, and does nothing, if the site has a clone. Returns false, and does nothing, if
    /// cloning is not allowed or the strategy refuses.
    pub fn clone_call_target(&mut self) -> bool {
        let is_cloned = self.machine.split(|splitter| splitter.force(&self.site));
        self.machine.world.heap.rebase_meter();
        is_cloned
    }

    /// Whether the engine can inline calls at all.
    pub fn is_inlinable(&self) -> bool {
        self.machine.policy.optimizes
    }

    /// Whether the latest compilation that met the site inlined it. Machine code cannot inline a
    /// call that Rust code makes.
    pub fn is_inlined(&self) -> bool {
        self.site.is_inlined.get()
    }

    /// Has later compilations inline the site however rare or widely used its callee is, as long
    /// as the caller has room.
    pub fn force_inlining(&mut self) {
        self.site.is_inlining_forced.set(true);
    }

    /// Whether [`Self::force_inlining`] was called.
    pub fn is_inlining_forced(&self) -> bool {
        self.site.is_inlining_forced.get()
    }
}

impl fmt::Debug for SiteView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SiteView").field(&self.site.current.get().name()).finish()
    }
}
