//! Truffle's argument-stamp strategy: sites whose arguments have the same stamp share a clone.

use std::cell::RefCell;

use super::stamp::ArgumentStamp;
use super::strategy::Strategy;
use super::{Refusal, Splitter, SplittingPolicy};
use crate::arena::{Map, Pinned};
use crate::calls::site::Decision;
use crate::calls::strategy_state::StrategyState;
use crate::calls::{Site, SiteRef, Target};
use crate::heap::{Tracer, Word};

pub(super) struct Stamps;

/// What this strategy keeps in a site: the stamp of all that the site has passed.
#[derive(Default)]
struct SiteStamp(RefCell<ArgumentStamp>);

impl StrategyState for SiteStamp {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.0.borrow().trace(tracer);
    }
}

/// What it keeps in a target.
#[derive(Default)]
struct Stamping {
    /// All that the target has been called with.
    stamp: RefCell<ArgumentStamp>,
    /// The clones that its sites share. This keeps none of them alive.
    clones: RefCell<Map<ArgumentStamp, Pinned<Target>>>,
    /// Present while the target is in its source's table of clones.
    entry: RefCell<Option<TableEntry>>,
}

struct TableEntry {
    source: Pinned<Target>,
    key: ArgumentStamp,
}

impl Stamping {
    fn of(target: &Target) -> &Self {
        target.strategy_states.get_or_insert_with(Self::default)
    }

    /// Takes a clone out of its source's table, and says whether it was there.
    fn unlist(&self) -> bool {
        let Some(TableEntry { source, key }) = self.entry.take() else { return false };
        Self::of(&source).clones.borrow_mut().swap_remove(&key);
        true
    }
}

impl StrategyState for Stamping {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.stamp.borrow().trace(tracer);
        if let Some(entry) = &*self.entry.borrow() {
            entry.key.trace(tracer);
        }
    }

    fn release(&self) -> bool {
        self.unlist()
    }

    fn forget(&self) {
        self.unlist();
    }

    fn argument_summary(&self) -> Option<String> {
        Some(self.stamp.borrow().to_string())
    }
}

impl Strategy for Stamps {
    fn meet(&self, splitter: &mut Splitter<'_>, site: &SiteRef) {
        if site.original.is_larger_than(splitter.settings().max_callee_size) {
            site.decision.set(Decision::Final);
            splitter.refuse(site, Refusal::TooLarge);
        }
    }

    fn route(&self, splitter: &mut Splitter<'_>, site: &SiteRef, arguments: &[Word]) {
        let settings = splitter.settings();
        let SiteStamp(site_stamp) = site.strategy_states.get_or_insert_with(SiteStamp::default);
        let old = site_stamp.take();
        let new = old.join(&ArgumentStamp::of(arguments, settings));
        if new != old {
            for instance in new.instances() {
                splitter.registry.remember_place(&instance.0);
            }
        }
        site_stamp.replace(new.clone());
        let is_allowed = splitter.check_allowed(&site.original).is_ok();
        match site.decision.get() {
            Decision::Private => {}
            Decision::Forced if splitter.policy.allows_cloning(&site.original) => {
                splitter.split_by_force(site);
            }
            _ if is_allowed && settings.is_aggressive => {
                site.decision.set(Decision::Private);
                let checks = splitter.check_recursion(site);
                splitter.split_if(site, checks.and(splitter.check_budget(&site.original)));
            }
            Decision::Open if is_allowed && site.calls.get() >= settings.start_call_count => {
                choose(splitter, site, &old, &new);
            }
            _ => {}
        }
        Stamping::of(&site.current.get()).stamp.replace_with(|stamp| stamp.join(&new));
    }

    fn is_pending(&self, policy: &SplittingPolicy, site: &Site) -> bool {
        match site.decision.get() {
            Decision::Open => site.calls.get() < policy.start_call_count,
            decision => decision == Decision::Forced,
        }
    }

    fn keeps_watching(&self, _: &SplittingPolicy, _: &Site) -> bool {
        true
    }

    fn force(&self, splitter: &mut Splitter<'_>, site: &SiteRef) -> Result<(), Refusal> {
        site.decision.set(Decision::Forced);
        splitter.watch_again(site);
        Ok(())
    }
}

fn choose(splitter: &mut Splitter<'_>, site: &SiteRef, old: &ArgumentStamp, new: &ArgumentStamp) {
    let (original, current) = (site.original, site.current.get());
    let has = |target: Pinned<Target>, stamp: &ArgumentStamp| {
        *Stamping::of(&target).stamp.borrow() == *stamp
    };
    if has(current, new) {
        return;
    }
    let listed = Stamping::of(&original).clones.borrow().get(new).copied();
    if has(original, new) {
        splitter.share(site, original);
    } else if current.known_site_count() == 1 && has(current, old) {
        if site.is_cloned() {
            list(original, current, new);
        }
    } else if let Some(clone) = listed {
        splitter.share(site, clone);
    } else if let Some(clone) = splitter.split_if(site, splitter.check_budget(&original)) {
        list(original, clone, new);
    } else {
        site.decision.set(Decision::Final);
    }
}

fn list(source: Pinned<Target>, clone: Pinned<Target>, key: &ArgumentStamp) {
    // Only the clone traces its key. An insertion would keep an equal key that is in the table
    // already, whose instances nobody would trace, so that entry is removed first.
    let displaced = Stamping::of(&source).clones.borrow().get(key).copied();
    if let Some(displaced) = displaced {
        Stamping::of(&displaced).unlist();
    }
    Stamping::of(&clone).unlist();
    Stamping::of(&clone).entry.replace(Some(TableEntry { source, key: key.clone() }));
    Stamping::of(&source).clones.borrow_mut().insert(key.clone(), clone);
}
