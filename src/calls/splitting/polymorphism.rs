//! Truffle's present strategy: a report of polymorphism flags its target and that target's sole
//! callers, and each site of a flagged target gets its own clone.

use super::splitter::require;
use super::strategy::Strategy;
use super::{Refusal, Report, Splitter, SplittingPolicy};
use crate::arena::Pinned;
use crate::calls::site::Decision;
use crate::calls::{Site, SiteRef, Target};
use crate::heap::Word;

pub(super) struct Marking;

impl Strategy for Marking {
    fn route(&self, splitter: &mut Splitter<'_>, site: &SiteRef, _: &[Word]) {
        if self.is_pending(splitter.settings(), site) {
            site.decision.set(Decision::Final);
            splitter.split_if(site, check(splitter, site));
        }
    }

    fn is_pending(&self, _: &SplittingPolicy, site: &Site) -> bool {
        site.decision.get() == Decision::Open && site.current.get().needs_split()
    }

    fn report(&self, splitter: &mut Splitter<'_>, report: &Report) {
        let max_depth = splitter.settings().max_propagation_depth;
        for target in to_flag(report.body.target, max_depth).unwrap_or_default() {
            splitter.flag(&target, Vec::new);
            // Watching a site again invalidates its owner's code, in vain if no clone is allowed.
            if splitter.check_allowed(&target).is_err() {
                continue;
            }
            for site in target.known_sites() {
                if site.decision.get() == Decision::Open {
                    splitter.watch_again(&site);
                }
            }
        }
    }

    fn hears_reports_late(&self) -> bool {
        true
    }

    fn force(&self, splitter: &mut Splitter<'_>, site: &SiteRef) -> Result<(), Refusal> {
        require(splitter.settings().allows_forced_splits, Refusal::Disabled)?;
        splitter.check_allowed(&site.original)?;
        splitter.check_recursion(site)?;
        splitter.split_by_force(site);
        Ok(())
    }
}

fn check(splitter: &Splitter<'_>, site: &Site) -> Result<(), Refusal> {
    splitter.check_allowed(&site.original)?;
    splitter.check_recursion(site)?;
    splitter.check_budget(&site.original)?;
    require(site.original.size() <= splitter.settings().max_callee_size, Refusal::TooLarge)
}

/// The target and its chain of sole callers, if that ends at a target which is flagged or has had
/// several sites. Otherwise one caller brings all the polymorphism, and no clone would help.
fn to_flag(mut target: Pinned<Target>, max_depth: usize) -> Option<Vec<Pinned<Target>>> {
    let mut chain = Vec::new();
    while !target.needs_split() {
        let is_unshared = target.known_site_count() == 0 || target.calls.get() == 1;
        if chain.len() > max_depth || is_unshared || chain.contains(&target) {
            return None;
        }
        chain.push(target);
        let Some(site) = target.sole_site() else { break };
        target = site.owning_target()?;
    }
    Some(chain)
}
