//! The choice of a strategy, and the limits and switches of splitting.

/// How an engine picks the call sites that get clones. Parses from and displays as its name in
/// lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Splitting {
    /// Only where the language forces it.
    Off,
    /// Each site of a small callee that is a leaf or polymorphic, at the site's second call.
    Heuristic,
    /// Sites share a clone for each summary of all their arguments.
    Stamps,
    /// Each site of a callee that has reported polymorphism.
    Polymorphism,
    /// Sites share a clone for each context: the kinds, shapes or functions in just those
    /// parameters that reported polymorphism traces back to.
    #[default]
    Shared,
}

impl Splitting {
    /// Every strategy.
    pub const ALL: &[Self] =
        &[Self::Off, Self::Heuristic, Self::Stamps, Self::Polymorphism, Self::Shared];

    /// Whether the budget has a base, and takes back what a freed clone cost.
    pub(super) fn has_renewable_budget(self) -> bool {
        match self {
            Self::Off | Self::Heuristic | Self::Stamps | Self::Shared => true,
            Self::Polymorphism => false,
        }
    }
}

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
