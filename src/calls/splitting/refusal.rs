//! The reasons for not splitting a site.

use std::fmt;

/// Why a site was not given a clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// Splitting is turned off.
    Disabled,
    /// The root does not allow cloning.
    NotAllowed,
    /// The site is inside the callee, or inside a chain of its clones.
    Recursive,
    /// The clone would not fit in the engine's budget.
    OverBudget,
    /// The callee has too many nodes.
    TooLarge,
    /// The callee is monomorphic and holds several sites.
    Monomorphic,
    /// The site itself passes many contexts, so its clone would be polymorphic too.
    VariedSite,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Disabled => "splitting is off",
            Self::NotAllowed => "its root does not allow cloning",
            Self::Recursive => "the call is recursive",
            Self::OverBudget => "the budget is spent",
            Self::TooLarge => "it is too large",
            Self::Monomorphic => "it is monomorphic and has several sites",
            Self::VariedSite => "the site passes many contexts",
        })
    }
}
