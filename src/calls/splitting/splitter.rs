//! The checks and moves that all strategies are made of.

use std::rc::Rc;
use std::sync::Arc;

use super::{Refusal, SplittingPolicy};
use crate::arena::Pinned;
use crate::calls::site::Decision;
use crate::calls::strategy_state::StrategyState;
use crate::calls::{Compiled, EventKind, Events, Owner, Policy, Registry, Site, SiteRef, Target};
use crate::heap::Heap;

/// A chain of clones may pass through one function this often.
const MAX_RECURSIVE_CLONES: usize = 3;

/// The parts of an engine that splitting changes. Nothing here collects or runs guest code.
pub(crate) struct Splitter<'m> {
    pub(crate) heap: &'m mut Heap,
    pub(crate) registry: &'m mut Registry,
    pub(crate) events: &'m mut Events,
    pub(crate) policy: &'m Policy,
    /// The code that the engine must invalidate afterwards.
    pub(crate) outdated: Vec<Rc<Compiled>>,
}

impl<'m> Splitter<'m> {
    /// Outdates the machine code that contains the site's owner, as replacing the site's node would.
    pub(crate) fn note_change(&mut self, site: &Site) {
        if let Some(Owner { body, .. }) = site.owner.get() {
            self.outdated.extend(body.rewriting.renew());
            self.policy.note_replacement(&body.target);
        }
    }

    pub(super) fn settings(&self) -> &'m SplittingPolicy {
        &self.policy.splitting
    }
}

/// Present in a target that reports of polymorphism have flagged.
struct NeedsSplit;

impl StrategyState for NeedsSplit {}

impl Target {
    pub(crate) fn needs_split(&self) -> bool {
        self.strategy_states.get::<NeedsSplit>().is_some()
    }
}

/// The checks.
impl Splitter<'_> {
    pub(super) fn check_allowed(&self, callee: &Target) -> Result<(), Refusal> {
        require(self.settings().is_enabled && !self.settings().favours_latency, Refusal::Disabled)?;
        require(self.policy.allows_cloning(callee), Refusal::NotAllowed)
    }

    /// Refuses to clone a recursion without end. It counts the callee's clones on the way from the
    /// site's owner to the owner of the site that this was cloned for, and so on.
    pub(super) fn check_recursion(&self, site: &Site) -> Result<(), Refusal> {
        let owners = std::iter::successors(site.owning_target(), |owner| {
            self.registry.find_clone(owner.lineage.as_ref()?.cloned_for.get()?)
        });
        let mut clones = owners.filter(|owner| owner.source() == Some(site.original));
        require(clones.nth(MAX_RECURSIVE_CLONES - 1).is_none(), Refusal::Recursive)
    }

    pub(super) fn check_budget(&self, callee: &Target) -> Result<(), Refusal> {
        let ledger = &self.registry.ledger;
        require(ledger.used + callee.size() < ledger.limit(self.settings()), Refusal::OverBudget)
    }
}

pub(super) fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// The moves.
impl Splitter<'_> {
    /// Gives the site a new clone if the checks have passed, and tells the listeners either way.
    pub(super) fn split_if(
        &mut self,
        site: &SiteRef,
        checks: Result<(), Refusal>,
    ) -> Option<Pinned<Target>> {
        if let Err(reason) = checks {
            self.refuse(site, reason);
            return None;
        }
        Some(self.split(site, false))
    }

    pub(super) fn split_by_force(&mut self, site: &SiteRef) {
        site.decision.set(Decision::Private);
        self.registry.ledger.forced_splits += 1;
        self.split(site, true);
    }

    fn split(&mut self, site: &SiteRef, is_forced: bool) -> Pinned<Target> {
        let (source, size) = (site.original, site.original.size());
        let clone = self.registry.clone_target(self.heap, source);
        if let Some(lineage) = &clone.lineage {
            lineage.cloned_for.set(site.owning_target().map(|owner| owner.id));
            let is_refunded = self.settings().strategy.has_renewable_budget();
            lineage.refund.set(if is_refunded { size } else { 0 });
        }
        self.registry.ledger.used += size;
        self.registry.ledger.splits += 1;
        if self.settings().keeps_summary {
            let name = Arc::clone(&source.callee.root.0.name);
            *self.registry.ledger.splits_by_target.entry(name).or_default() += 1;
            self.tally_waste(source);
        }
        self.events.emit(&source, || {
            let kind = EventKind::Split { clone: clone.id, clone_name: clone.name(), is_forced };
            (kind, site.location())
        });
        self.retarget(site, clone);
        clone
    }

    /// Counts as wasted the clones that the callee's own sites call, and those that theirs call. A
    /// new clone of the callee starts with no sites, so it does not use them.
    fn tally_waste(&mut self, callee: Pinned<Target>) {
        let mut owners = vec![callee];
        while let Some(owner) = owners.pop() {
            for site in owner.own_sites().iter().filter(|site| site.is_cloned()) {
                let clone = site.current.get();
                if clone.lineage.as_ref().is_some_and(|lineage| !lineage.is_wasted.replace(true)) {
                    self.registry.ledger.wasted_targets += 1;
                    self.registry.ledger.wasted_nodes += clone.size() as u64;
                    owners.push(clone);
                }
            }
        }
    }

    /// Moves the site to a target that exists already.
    pub(super) fn share(&mut self, site: &SiteRef, target: Pinned<Target>) {
        if site.current.get() != target {
            self.events.emit(&target, || (EventKind::Share, site.location()));
            self.retarget(site, target);
        }
    }

    fn retarget(&mut self, site: &SiteRef, target: Pinned<Target>) {
        self.note_change(site);
        site.move_to(target);
    }

    pub(super) fn refuse(&mut self, site: &Site, reason: Refusal) {
        self.events.emit(&site.original, || (EventKind::Refuse { reason }, site.location()));
    }

    /// Has the strategy see the site's next call, which machine code would not show it.
    pub(super) fn watch_again(&mut self, site: &Site) {
        site.watch();
        site.was_awaited.set(false);
        self.note_change(site);
    }

    /// Sets the target's needs-split flag.
    pub(super) fn flag(&mut self, target: &Target, parameters: impl FnOnce() -> Vec<String>) {
        target.strategy_states.get_or_insert_with(|| NeedsSplit);
        self.events.emit(target, || (EventKind::Flag { parameters: parameters() }, None));
    }
}
