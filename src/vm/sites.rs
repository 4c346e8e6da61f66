//! Shows the splitting strategy and the value profiles the calls that they watch.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Machine;
use super::interpreter::quicken_unless_watched;
use crate::arena::Pinned;
use crate::calls::{CallKind, Case, Owner, SiteRef, Splitter, Target};
use crate::heap::Word;

/// How many calls of each site, and results of each target, are watched at least.
const WATCHED_CALLS: u64 = 16;

impl Machine {
    /// Runs `work`, and then stops the code that it has made outdated.
    pub(crate) fn split<R>(&mut self, work: impl FnOnce(&mut Splitter<'_>) -> R) -> R {
        let mut splitter = Splitter {
            heap: &mut self.world.heap,
            registry: &mut self.registry,
            events: &mut self.events,
            policy: &self.policy,
            outdated: Vec::new(),
        };
        let result = work(&mut splitter);
        let outdated = splitter.outdated;
        self.invalidate(outdated, "one of its calls is being split");
        result
    }

    /// Before a counted call through the case's site, with `count` arguments above `base`.
    #[inline(never)]
    pub(super) fn watch_call(&mut self, case: &Rc<Case>, base: usize, count: usize) {
        let Some(site) = SiteRef::of(case) else { return };
        let arguments = SmallVec::<[_; 8]>::from_slice(&self.stack.registers[base + 1..][..count]);
        self.route(&site, &arguments);
        let stays_watched = site.calls.get() < WATCHED_CALLS
            || site.original.counts.is_some()
            || self.policy.strategy().keeps_watching(&self.policy.splitting, &site);
        site.is_watched.set(stays_watched);
        if let Some(Owner { body, pc: Some(pc) }) = site.owner.get().filter(|_| !stays_watched) {
            quicken_unless_watched(&body, pc);
        }
    }

    /// Lets the strategy choose the target of a counted call, and profiles the arguments there.
    pub(crate) fn route(&mut self, site: &SiteRef, arguments: &[Word]) {
        self.split(|splitter| splitter.route(site, arguments));
        site.current.get().values.see_direct_call(arguments);
    }

    /// To be called before a call that goes through no site.
    #[inline]
    pub(crate) fn note_indirect_call(&mut self, target: Pinned<Target>) {
        target.count_call(CallKind::Indirect);
        target.values.see_indirect_call();
    }

    /// Profiles a result, and says whether to show the next one too.
    pub(crate) fn watch_result(&mut self, target: Pinned<Target>, result: Word) -> bool {
        target.values.see_result(result);
        target.calls.get() < WATCHED_CALLS && target.values.result_kind().is_some()
    }
}
