//! Truffle's argument-stamp strategy: sites whose arguments have the same stamp share a clone.

use std::cell::RefCell;

use super::{ArgumentStamp, Refusal, Splitter, SplittingPolicy, Strategy};
use crate::arena::{Map, Pinned};
use crate::calls::site::Decision;
use crate::calls::{Site, SiteRef, Target};
use crate::heap::{Tracer, Word};

pub(super) struct Stamps;

/// What this strategy keeps in a target.
#[derive(Default)]
pub(crate) struct Stamping {
    /// All that the target has been called with.
    pub(crate) stamp: RefCell<ArgumentStamp>,
    /// The clones that its sites share. This keeps none of them alive.
    clones: RefCell<Map<ArgumentStamp, Pinned<Target>>>,
    /// The key of a clone in its source's table, while it is there.
    key: RefCell<Option<ArgumentStamp>>,
}

impl Stamping {
    /// Takes a clone out of its source's table, and says whether it was there.
    pub(crate) fn unlist(clone: Pinned<Target>) -> bool {
        let (Some(key), Some(source)) = (clone.stamping.key.take(), clone.source()) else {
            return false;
        };
        source.stamping.clones.borrow_mut().swap_remove(&key);
        true
    }

    pub(crate) fn trace(&self, tracer: &mut Tracer<'_>) {
        self.stamp.borrow().trace(tracer);
        self.key.borrow().iter().for_each(|key| key.trace(tracer));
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
        let old = site.stamp.take();
        let new = old.join(&ArgumentStamp::of(arguments, settings));
        if new != old {
            splitter.registry.watch_instances(new.instances());
        }
        site.stamp.replace(new.clone());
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
        site.current.get().stamping.stamp.replace_with(|stamp| stamp.join(&new));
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
    let has =
        |target: Pinned<Target>, stamp: &ArgumentStamp| *target.stamping.stamp.borrow() == *stamp;
    if has(current, new) {
        return;
    }
    let listed = original.stamping.clones.borrow().get(new).copied();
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
    // The table's key must be the very one that its clone traces.
    let displaced = source.stamping.clones.borrow().get(key).copied();
    displaced.into_iter().chain([clone]).for_each(|it| _ = Stamping::unlist(it));
    clone.stamping.key.replace(Some(key.clone()));
    source.stamping.clones.borrow_mut().insert(key.clone(), clone);
}

/// Takes a stamped clone that has lost its last site out of the table. Returns the sites in it,
/// which must be discarded in turn.
pub(crate) fn release_stamped(target: Pinned<Target>) -> Vec<SiteRef> {
    if target.known_site_count() == 0 && Stamping::unlist(target) {
        target.own_sites()
    } else {
        Vec::new()
    }
}
