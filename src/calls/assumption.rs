//! Facts that machine code relies on without checking them.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::Compiled;

/// The code that must stop when some fact changes.
#[derive(Default)]
pub(crate) struct Assumption {
    dependents: RefCell<Vec<Weak<Compiled>>>,
    /// How often the fact has changed.
    pub(crate) renewals: Cell<u64>,
}

impl Assumption {
    pub(crate) fn add_dependent(&self, code: &Rc<Compiled>) {
        let mut dependents = self.dependents.borrow_mut();
        if dependents.len() == dependents.capacity() {
            dependents.retain(|dependent| dependent.strong_count() > 0);
        }
        dependents.push(Rc::downgrade(code));
    }

    /// The code that relied on the fact. The assumption starts afresh, for its next value.
    #[must_use = "the code must be invalidated"]
    pub(crate) fn renew(&self) -> Vec<Rc<Compiled>> {
        self.renewals.update(|count| count + 1);
        self.dependents.take().iter().filter_map(Weak::upgrade).collect()
    }
}
