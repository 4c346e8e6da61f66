//! What a compilation did with a call, and why.

use std::fmt;

/// Whether a compilation inlined a call, and why. It displays as the reason.
///
/// The names in backticks are those of [`Options::option`](crate::Options::option).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InliningDecision {
    /// Inlined: the language asked for it.
    Forced,
    /// Inlined: the callee costs about as much as the call.
    Trivial,
    /// Inlined: it was among the calls that run most often for their callees' size.
    Worthwhile,
    /// `FunctionInlining` is off.
    Disabled,
    /// The call is indirect: its node has met too many functions, or never caches one.
    Indirect,
    /// The function has been given other code since the site called it.
    Redefined,
    /// The callee has not run, so there is no profile to compile it from.
    NeverRan,
    /// The callee is too large to compile.
    TooLarge,
    /// The callee is already inlined in itself as often as `InliningMaxRecursion`, or recursion's
    /// share of the budget, allows.
    Recursive,
    /// The site is inside too many inlined calls.
    TooDeep,
    /// The site runs rarely for the callee's size, beside the hottest one.
    Cold,
    /// The callee does so much in one call that the call itself costs next to nothing.
    LongRunning,
    /// The callee often catches an error, which leaves machine code for all that it is inlined in.
    Catching,
    /// The callee does not fit in what is left of `InliningBudget`, or of `InliningMaxCallerSize`
    /// under the reference rules.
    OverBudget,
    /// Under the reference rules, the callee has too many sites for its size.
    WidelyCalled,
}

impl InliningDecision {
    /// Whether the call was inlined.
    pub fn is_inlined(self) -> bool {
        matches!(self, Self::Forced | Self::Trivial | Self::Worthwhile)
    }
}

impl fmt::Display for InliningDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Forced => "the language asked for it",
            Self::Trivial => "the callee is tiny",
            Self::Worthwhile => "the call is hot for the callee's size",
            Self::Disabled => "inlining is off",
            Self::Indirect => "the call has many targets",
            Self::Redefined => "the callee has been redefined",
            Self::NeverRan => "the callee has not run",
            Self::TooLarge => "the callee is too large to compile",
            Self::Recursive => "the recursion is inlined as far as it may be",
            Self::TooDeep => "the call is inside too many inlined ones",
            Self::Cold => "the call is cold for the callee's size",
            Self::LongRunning => "the callee runs so long that the call costs next to nothing",
            Self::Catching => "the callee often catches an error",
            Self::OverBudget => "the callee does not fit in what is left of the budget",
            Self::WidelyCalled => "the callee has too many sites for its size",
        })
    }
}
