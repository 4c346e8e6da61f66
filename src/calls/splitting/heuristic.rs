//! Truffle's first strategy: at its second call, a site of a small callee gets its own clone.

use super::splitter::require;
use super::strategy::Strategy;
use super::{Refusal, Splitter, SplittingPolicy};
use crate::calls::site::Decision;
use crate::calls::{Site, SiteRef};
use crate::heap::Word;
use crate::nodes::NodeCost;

const DECIDING_CALL: u64 = 2;

pub(super) struct Heuristic;

impl Strategy for Heuristic {
    fn route(&self, splitter: &mut Splitter<'_>, site: &SiteRef, _: &[Word]) {
        if site.calls.get() == DECIDING_CALL && !site.is_cloned() {
            site.decision.set(Decision::Final);
            splitter.split_if(site, check(splitter, site));
        }
    }

    fn is_pending(&self, _: &SplittingPolicy, site: &Site) -> bool {
        site.calls.get() < DECIDING_CALL && !site.is_cloned()
    }
}

fn check(splitter: &Splitter<'_>, site: &Site) -> Result<(), Refusal> {
    let callee = site.original;
    splitter.check_allowed(&callee)?;
    require(!callee.is_larger_than(splitter.settings().max_callee_size), Refusal::TooLarge)?;
    let owner = site.owning_target();
    let is_inside = owner.is_some_and(|owner| owner == callee || owner.source() == Some(callee));
    require(!is_inside, Refusal::Recursive)?;
    let is_polymorphic = || callee.count_nodes(NodeCost::Polymorphic, 1) > 0;
    require(callee.own_sites().len() <= 1 || is_polymorphic(), Refusal::Monomorphic)?;
    // The rules above would clone mutual recursion as deeply as it runs.
    splitter.check_recursion(site)?;
    splitter.check_budget(&callee)
}
