//! The limits and switches of splitting.

use super::Splitting;

/// The settings of all strategies. `engine::targets::settings` names them.
#[derive(Clone, Debug)]
pub(crate) struct SplittingPolicy {
    pub(crate) strategy: Splitting,
    pub(crate) is_enabled: bool,
    pub(crate) favours_latency: bool,
    pub(crate) max_callee_size: usize,
    pub(crate) max_shared_callee_size: usize,
    pub(crate) growth_limit: f64,
    pub(crate) base_budget: usize,
    pub(crate) start_call_count: u64,
    pub(crate) has_type_instance_stamps: bool,
    pub(crate) has_class_instance_stamps: bool,
    pub(crate) is_aggressive: bool,
    pub(crate) max_propagation_depth: usize,
    pub(crate) allows_forced_splits: bool,
    pub(crate) keeps_summary: bool,
}

impl Default for SplittingPolicy {
    fn default() -> Self {
        Self {
            strategy: Splitting::default(),
            is_enabled: true,
            favours_latency: false,
            max_callee_size: 100,
            max_shared_callee_size: 5000,
            growth_limit: 1.5,
            base_budget: 50_000,
            start_call_count: 3,
            has_type_instance_stamps: true,
            has_class_instance_stamps: false,
            is_aggressive: false,
            max_propagation_depth: 5,
            allows_forced_splits: true,
            keeps_summary: false,
        }
    }
}
