//! A site on trial calls the original, until it has shown that it is hot enough for a clone.

use std::cell::RefCell;

use super::context::Context;
use crate::calls::Site;
use crate::calls::strategy_state::StrategyState;

/// The calls and loop turns that a site must have caused.
const MIN_HEAT: u64 = 1000;

/// The context that the site last passed, while its trial runs.
#[derive(Default)]
pub(super) struct Trial(RefCell<Option<Context>>);

impl StrategyState for Trial {}

impl Trial {
    pub(super) fn start(site: &Site, context: Context) {
        site.strategy_states.get_or_insert_with(Self::default).0.replace(Some(context));
    }

    pub(super) fn is_running(site: &Site) -> bool {
        site.strategy_states.get::<Self>().is_some_and(|trial| trial.0.borrow().is_some())
    }

    pub(super) fn end(site: &Site) -> Option<Context> {
        site.strategy_states.get::<Self>()?.0.take()
    }

    /// The original's mean heat for each call stands in for that of the site's own calls.
    pub(super) fn is_passed(site: &Site) -> bool {
        let heat_per_call = site.original.heat.get() / site.original.calls.get().max(1);
        site.calls.get().saturating_mul(heat_per_call.max(1)) >= MIN_HEAT
    }
}
