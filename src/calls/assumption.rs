//! Facts that machine code relies on without checking them.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use super::Compiled;

/// A fact that compiled code relies on, with the code that must be invalidated when it changes.
#[derive(Default)]
pub(crate) struct Assumption {
    dependents: Cell<Vec<Weak<Compiled>>>,
    /// How often the fact has changed.
    pub(crate) renewals: Cell<u64>,
}

impl Assumption {
    pub(crate) fn add_dependent(&self, code: &Rc<Compiled>) {
        let mut dependents = self.dependents.take();
        if dependents.len() == dependents.capacity() {
            dependents.retain(|dependent| dependent.strong_count() > 0);
        }
        dependents.push(Rc::downgrade(code));
        self.dependents.set(dependents);
    }

    /// To be called when the fact changes. Returns the code that relied on it; new code can rely on
    /// its new value.
    #[must_use = "the code must be invalidated"]
    pub(crate) fn renew(&self) -> Vec<Rc<Compiled>> {
        self.renewals.update(|count| count + 1);
        self.dependents.take().iter().filter_map(Weak::upgrade).collect()
    }

    /// The same for a change that matters only to some of the code. The rest goes on relying on the fact.
    #[must_use = "the code must be invalidated"]
    pub(crate) fn renew_for(&self, is_affected: impl Fn(&Compiled) -> bool) -> Vec<Rc<Compiled>> {
        let valid = self.renew().into_iter().filter(|code| code.is_valid.get());
        let (affected, others): (Vec<_>, Vec<_>) = valid.partition(|code| is_affected(code));
        self.dependents.set(others.iter().map(Rc::downgrade).collect());
        affected
    }
}
