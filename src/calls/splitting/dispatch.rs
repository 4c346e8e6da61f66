//! Passes what the runtime reports to the strategy that the policy has chosen.

use super::heuristic::Heuristic;
use super::polymorphism::Marking;
use super::shared::Shared;
use super::stamps::Stamps;
use super::strategy::Strategy;
use super::{Refusal, Report, Splitter, Splitting};
use crate::calls::{Body, EventKind, Owner, Policy, SiteRef};
use crate::heap::Word;

struct Off;

impl Strategy for Off {
    fn route(&self, _: &mut Splitter<'_>, _: &SiteRef, _: &[Word]) {}
}

impl Policy {
    pub(crate) fn strategy(&self) -> &'static dyn Strategy {
        if !self.optimizes {
            return &Off;
        }
        match self.splitting.strategy {
            Splitting::Off => &Off,
            Splitting::Heuristic => &Heuristic,
            Splitting::Stamps => &Stamps,
            Splitting::Polymorphism => &Marking,
            Splitting::Shared => &Shared,
        }
    }

    /// Whether to put off compiling the body, since machine code runs no strategy. Each site is
    /// waited for once: it may never be called again.
    pub(crate) fn awaits_splitting(&self, body: &Body) -> bool {
        let mut awaits = false;
        for site in body.node_sites() {
            if self.strategy().is_pending(&self.splitting, &site) && !site.was_awaited.replace(true)
            {
                site.watch();
                awaits = true;
            }
        }
        awaits
    }
}

impl Splitter<'_> {
    pub(crate) fn add_site(&mut self, site: &SiteRef, owner: Option<Owner>) {
        site.register(owner);
        self.policy.strategy().meet(self, site);
    }

    pub(crate) fn route(&mut self, site: &SiteRef, arguments: &[Word]) {
        if site.is_registered() {
            self.policy.strategy().route(self, site, arguments);
        }
    }

    pub(crate) fn report(&mut self, report: &Report) {
        let tree = &report.body.bytecode.root.0;
        let node =
            || report.node.map_or("root".into(), |node| tree.describe(tree.nodes[node].kind));
        self.events.emit(&report.body.target, || {
            (EventKind::Report { node: node() }, report.node.map(|node| tree.location(node)))
        });
        if self.settings().keeps_summary {
            let operation = report.node.and_then(|node| tree.operation(node));
            let name = operation.map_or_else(node, |operation| operation.name().to_owned());
            *self.registry.ledger.reports_by_node.entry(name).or_default() += 1;
        }
        self.policy.strategy().report(self, report);
    }

    /// Whether the site has a clone now, or gets one at its next call.
    pub(crate) fn force(&mut self, site: &SiteRef) -> bool {
        if !self.policy.allows_cloning(&site.original) || !site.is_registered() {
            self.refuse(site, Refusal::NotAllowed);
            return false;
        }
        if site.is_cloned() {
            return true;
        }
        let outcome = self.policy.strategy().force(self, site);
        if let Err(reason) = outcome {
            self.refuse(site, reason);
        }
        outcome.is_ok()
    }
}
