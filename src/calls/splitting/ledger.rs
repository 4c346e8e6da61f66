//! An engine's splitting budget, and the tallies of its splitting summary.

use std::sync::Arc;

use crate::arena::Map;

/// Sizes are in nodes.
#[derive(Default)]
pub(crate) struct Ledger {
    /// What each node of a new function adds to `earned`.
    pub(crate) growth: f64,
    pub(crate) earned: usize,
    pub(crate) used: usize,
    pub(crate) original_nodes: u64,
    pub(crate) clones: u64,
    pub(crate) copied_nodes: u64,
    pub(crate) splits: u64,
    pub(crate) forced_splits: u64,
    pub(crate) executed_nodes: u64,
    // The rest is kept only if a summary was asked for.
    pub(crate) wasted_nodes: u64,
    pub(crate) wasted_targets: u64,
    pub(crate) splits_by_target: Map<Arc<str>, u64>,
    pub(crate) reports_by_node: Map<String, u64>,
}

impl Ledger {
    pub(crate) fn note_original(&mut self, size: usize) {
        self.original_nodes += size as u64;
        self.earned = (self.earned as f64 + self.growth * size as f64) as usize;
    }

    pub(crate) fn note_clone(&mut self, size: usize) {
        self.clones += 1;
        self.copied_nodes += size as u64;
    }

    /// The budget that clones must stay below.
    pub(crate) fn limit(&self, policy: &super::SplittingPolicy) -> usize {
        let has_base = policy.strategy.has_renewable_budget();
        self.earned.saturating_add(if has_base { policy.base_budget } else { 0 })
    }
}
