//! What the heap keeps for a value of the host's that it has taken over, or may write to.
//!
//! Such a value may hold handles, which are roots, to guest values that hold the value in turn. So a
//! full collection asks each value for its handles. One that nobody else holds is then no root, but is
//! alive only if the value is.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::rc::{Rc, Weak};

use super::foreign::Foreign;
use super::handle::HeldRoot;
use super::loan::Loan;
use crate::arena::Map;
use crate::heap::{Handle, Heap, ShapeId, Tracer, Word};

/// What a value that has reached old space is taken to hold at least, since its type may not say.
const MIN_PROMOTED_BYTES: usize = 16 << 10;
/// Marking this much takes about as long as filling a nursery.
const SMALL_HEAP_BYTES: usize = 256 << 10;
/// About what an entry of [`Owner::replaced`] takes.
const ENTRY_BYTES: usize = 40;

/// A value that the heap has taken over.
pub(crate) trait Owned: Send {
    fn bytes(&self) -> usize;

    fn trace(&self, visit: &mut dyn FnMut(&Handle));

    /// If others may own it too: its address, and how many owners it has.
    fn sharing(&self) -> Option<(usize, usize)>;
}

pub(crate) struct Owner {
    /// A leaked box, since views point into it. `None` for a value that is only lent.
    value: Option<NonNull<dyn Owned>>,
    pub(crate) loan: Loan,
    /// No other owner in its heap has had it, though one may have had the same memory.
    pub(crate) number: usize,
    /// The addresses of the value's class and of the value, where each path starts.
    pub(crate) origin: [usize; 2],
    /// The value's memory, or for a lent one what the guest has added to it.
    value_bytes: Cell<usize>,
    /// The stamp that the latest write began.
    pub(crate) last_write: Cell<i64>,
    /// Whether Rust code has a `&mut` to a part of it.
    pub(crate) is_writing: Cell<bool>,
    /// The stamp under which each part was last replaced, by the hash of its path.
    pub(crate) replaced: RefCell<Map<u64, i64>>,
    /// During a full collection, the handles that the value has shown.
    held: RefCell<Vec<HeldRoot>>,
    /// Whether marking has traced those.
    is_scanned: Cell<bool>,
}

impl Owner {
    pub(crate) fn of_lent(loan: Loan, origin: [usize; 2]) -> Self {
        Self {
            value: None,
            loan,
            number: 0,
            origin,
            value_bytes: Cell::new(0),
            last_write: Cell::new(0),
            is_writing: Cell::new(false),
            replaced: RefCell::default(),
            held: RefCell::default(),
            is_scanned: Cell::new(false),
        }
    }

    /// `origin` gets the place where the value stays from now on.
    pub(crate) fn of_given<O: Owned + 'static>(
        value: O,
        bytes: usize,
        origin: impl FnOnce(NonNull<O>) -> [usize; 2],
    ) -> Self {
        let value = NonNull::from(Box::leak(Box::new(value)));
        let mut owner = Self::of_lent(Loan::ENDLESS, origin(value));
        owner.value = Some(value);
        owner.value_bytes.set(bytes);
        owner
    }

    pub(crate) fn has_value(&self) -> bool {
        self.value.is_some()
    }

    pub(super) fn bytes(&self) -> usize {
        let own = size_of::<Self>() + self.replaced.borrow().len() * ENTRY_BYTES;
        self.value_bytes.get().saturating_add(own)
    }

    /// Only at a safepoint.
    fn value(&self) -> Option<&dyn Owned> {
        // SAFETY: the box stays until the owner is dropped, and no write spans a safepoint.
        self.value.map(|value| unsafe { value.as_ref() })
    }

    pub(in crate::heap) fn trace_held(&self, tracer: &mut Tracer<'_>) {
        if tracer.is_full() {
            self.is_scanned.set(true);
            self.held.borrow().iter().for_each(|root| root.trace(tracer));
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: `of_given` leaked this box, and each view of it kept the owner alive.
        drop(self.value.map(|value| unsafe { Box::from_raw(value.as_ptr()) }));
    }
}

#[derive(Default)]
pub(in crate::heap) struct Owners {
    /// Those that have a value of their own, and some that are gone.
    given: Vec<Weak<Owner>>,
    /// How many were given since the host last asked, and the count of collections at the first of them.
    recent: Option<(usize, u64)>,
    last_number: usize,
}

impl Heap {
    pub(crate) fn add_owner(&mut self, mut owner: Owner) -> Word {
        self.owners.last_number += 1;
        owner.number = self.owners.last_number;
        let owner = Rc::new(owner);
        if owner.value.is_some() {
            let Owners { given, recent, .. } = &mut self.owners;
            if given.len() == given.capacity() {
                given.retain(|owner| owner.strong_count() > 0);
                given.reserve(given.len());
            }
            given.push(Rc::downgrade(&owner));
            recent.get_or_insert((0, self.collections)).0 += 1;
        }
        self.allocate_owner(ShapeId::FOREIGN, Foreign::Owner(owner)).word()
    }

    /// Counts what a write has added to an owner's value, or taken from it.
    pub(crate) fn resize_owner(&mut self, cell: Word, growth: isize, has_new_entry: bool) {
        let (Some(owner), Some(cell)) = (cell.as_owner(), cell.as_cell()) else { return };
        owner.value_bytes.update(|bytes| bytes.saturating_add_signed(growth));
        self.charge(cell, growth.max(0) as usize + usize::from(has_new_entry) * ENTRY_BYTES);
    }

    #[inline]
    pub(crate) fn has_recent_owners(&self) -> bool {
        self.owners.recent.is_some()
    }

    /// To be called before the collection that is to drop the values which a call was given. Those that
    /// an earlier one has promoted wait for a full collection, so they bring that nearer. Returns whether the heap is
    /// so small that it should come now.
    pub(crate) fn forget_recent_owners(&mut self) -> bool {
        let promoted =
            self.owners.recent.take().filter(|&(_, collections)| collections != self.collections);
        let Some((count, _)) = promoted else { return false };
        self.add_pressure(count.saturating_mul(MIN_PROMOTED_BYTES));
        self.old.bytes < SMALL_HEAP_BYTES
    }

    /// Before a full collection traces the handles: finds those that only the heap's own values hold.
    /// A cycle does this at its start and again in its final pause, since those values change with no barrier.
    /// Returns the owners that marking has scanned in between.
    ///
    /// A collection in one pause also measures each value again, since its methods may have changed it.
    pub(in crate::heap) fn loosen_held_handles(&mut self) -> Vec<Rc<Owner>> {
        self.owners.given.retain(|owner| owner.strong_count() > 0);
        let mut owners: Vec<_> = self.owners.given.iter().filter_map(Weak::upgrade).collect();
        owners.iter().for_each(|owner| owner.held.borrow_mut().clear());
        self.handles.forget_inner_counts();
        // How many owners each shared value has here, and whether its handles have been counted.
        let mut shared = Map::<usize, (usize, bool)>::default();
        for (address, _) in owners.iter().filter_map(|owner| owner.value()?.sharing()) {
            shared.entry(address).or_default().0 += 1;
        }
        for (owner, value) in owners.iter().filter_map(|owner| Some((owner, owner.value()?))) {
            let is_counted = match value.sharing() {
                Some((address, count)) if shared[&address].0 != count => continue,
                Some((address, _)) => std::mem::replace(&mut shared[&address].1, true),
                None => false,
            };
            let mut hold = |handle: &Handle| {
                owner.held.borrow_mut().extend(self.hold(handle, !is_counted));
            };
            // A value that panics keeps the rest of its handles as roots.
            let measured = catch_unwind(AssertUnwindSafe(|| {
                value.trace(&mut hold);
                if !self.is_marking() {
                    owner.value_bytes.set(value.bytes());
                }
            }));
            crate::arena::discard(measured);
        }
        owners.retain(|owner| owner.is_scanned.take());
        owners
    }

    /// When marking has ended.
    pub(in crate::heap) fn release_held_handles(&mut self) {
        for owner in self.owners.given.iter().filter_map(Weak::upgrade) {
            owner.held.take().into_iter().for_each(HeldRoot::release);
        }
    }
}
