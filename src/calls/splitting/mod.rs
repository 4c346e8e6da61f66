//! Splitting: which call sites get clones of their target.
//!
//! A [`Strategy`] decides, and a [`Splitter`] carries that out. A strategy keeps no state of its
//! own: what it learns is in the sites and the targets, and is freed with them.

mod context;
mod flow;
mod heuristic;
mod ledger;
mod policy;
mod polymorphism;
mod refusal;
mod report;
mod shared;
mod splitter;
mod stamp;
mod stamps;
mod variety;

pub(super) use flow::ParameterFlow;
pub(crate) use ledger::Ledger;
pub(crate) use policy::SplittingPolicy;
pub use refusal::Refusal;
pub(crate) use report::{Polymorphism, Report};
pub(super) use shared::Sharing;
pub(crate) use splitter::Splitter;
pub(super) use stamp::{ArgumentStamp, Instance};
pub(super) use stamps::{Stamping, release_stamped};

use super::{Site, SiteRef};
use crate::heap::Word;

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

    pub(crate) fn strategy(self) -> &'static dyn Strategy {
        match self {
            Self::Off => &Off,
            Self::Heuristic => &heuristic::Heuristic,
            Self::Stamps => &stamps::Stamps,
            Self::Polymorphism => &polymorphism::Marking,
            Self::Shared => &shared::Shared,
        }
    }
}

pub(crate) trait Strategy {
    /// A site has been made.
    fn meet(&self, _: &mut Splitter<'_>, _: &SiteRef) {}

    /// Picks the target for a call of a watched site. The call is counted and has not begun.
    fn route(&self, splitter: &mut Splitter<'_>, site: &SiteRef, arguments: &[Word]);

    /// Whether one of the site's next calls is due to decide about it.
    fn is_pending(&self, _: &SplittingPolicy, _: &Site) -> bool {
        false
    }

    /// Whether the strategy must see every call of the site.
    fn keeps_watching(&self, policy: &SplittingPolicy, site: &Site) -> bool {
        self.is_pending(policy, site)
    }

    /// A node has become more polymorphic.
    fn report(&self, _: &mut Splitter<'_>, _: &Report) {}

    /// Whether a node whose new case runs guest code reports after that, rather than before.
    fn hears_reports_late(&self) -> bool {
        false
    }

    /// Gives a site that is not cloned, and whose root allows it, a clone of its own.
    fn force(&self, splitter: &mut Splitter<'_>, site: &SiteRef) -> Result<(), Refusal> {
        splitter.split_by_force(site);
        Ok(())
    }

    /// Whether the budget has a base, and takes back what a freed clone cost.
    fn has_renewable_budget(&self) -> bool {
        true
    }
}

struct Off;

impl Strategy for Off {
    fn route(&self, _: &mut Splitter<'_>, _: &SiteRef, _: &[Word]) {}
}
