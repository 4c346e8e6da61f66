//! What the runtime asks of a splitting strategy.

use super::{Refusal, Report, Splitter, SplittingPolicy};
use crate::calls::{Site, SiteRef};
use crate::heap::Word;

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
}
