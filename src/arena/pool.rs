//! Records whose addresses bytecode and machine code hold.
//!
//! A pool belongs to one engine, and its [`Pinned`] pointers never leave that engine. Records
//! change through `Cell`s only. The collector decides when one is dead: see [`Pool::sweep`].

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::NonNull;

use typed_arena::Arena;

/// An arena doubles, which would leave half of a small engine's slots unused. So the first slots come from
/// small arenas, each for a quarter more.
const SMALL_POOL_RECORDS: usize = 256;

pub(crate) struct Pool<T> {
    /// They only provide slots: the pool drops the records in them.
    arenas: Vec<Arena<MaybeUninit<T>>>,
    /// How many slots the last of them has without growing.
    spare: usize,
    live: Vec<Pinned<T>>,
    /// The slots whose records have been dropped.
    free: Vec<NonNull<T>>,
}

/// A record that a full collection marks if it reaches it.
pub(crate) trait Marked {
    fn mark(&self) -> &Cell<bool>;
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { arenas: Vec::new(), spare: 0, live: Vec::new(), free: Vec::new() }
    }
}

impl<T> Pool<T> {
    pub(crate) fn insert(&mut self, record: T) -> Pinned<T> {
        let slot = self.free.pop().unwrap_or_else(|| self.new_slot());
        // SAFETY: the arena keeps the slot in place for as long as the pool lives. The slot is
        // new, or `retain` dropped its record.
        unsafe { slot.write(record) };
        self.live.push(Pinned(slot));
        Pinned(slot)
    }

    fn new_slot(&mut self) -> NonNull<T> {
        let count = self.live.len();
        if self.spare == 0 && count < SMALL_POOL_RECORDS {
            self.spare = (count / 4).max(3);
            self.arenas.push(Arena::with_capacity(self.spare));
        }
        self.spare = self.spare.saturating_sub(1);
        let arena = self.arenas.last().expect("the first record makes one");
        NonNull::from(arena.alloc(MaybeUninit::uninit())).cast()
    }

    /// The records, oldest first.
    pub(crate) fn records(&self) -> &[Pinned<T>] {
        &self.live
    }

    /// Drops the records that are not marked, and unmarks the rest.
    ///
    /// # Safety
    /// No pointer to an unmarked record may be used afterwards.
    pub(crate) unsafe fn sweep(&mut self)
    where
        T: Marked,
    {
        // SAFETY: passed on to the caller.
        unsafe { self.retain(|record| record.mark().replace(false)) }
    }

    /// # Safety
    /// No pointer to a record that `keep` refuses may be used afterwards.
    pub(crate) unsafe fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        for dead in self.live.extract_if(.., |record| !keep(record)) {
            // SAFETY: the record was live, and the caller promises that nobody uses it again.
            super::discard(unsafe { dead.0.read() });
            self.free.push(dead.0);
        }
    }
}

impl<T> Drop for Pool<T> {
    fn drop(&mut self) {
        // SAFETY: the engine that holds every pointer into the pool is being dropped.
        unsafe { self.retain(|_| false) }
    }
}

/// A pointer to a record in a [`Pool`]; compares by identity.
#[repr(transparent)]
pub(crate) struct Pinned<T>(NonNull<T>);

impl<T> Pinned<T> {
    pub(crate) fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// A part of the record, which lives as long as the record does.
    #[inline]
    pub(crate) fn part<P>(self, find: fn(&T) -> &P) -> Pinned<P> {
        Pinned(NonNull::from(find(&self)))
    }

    /// # Safety
    /// `address` must be that of a live record of this type.
    #[inline]
    pub(crate) unsafe fn from_address(address: usize) -> Self {
        // SAFETY: a record's address is not null.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(address)) })
    }
}

impl<T> Deref for Pinned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the record is live by the contract of `Pool::sweep`, and never borrowed mutably.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for Pinned<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pinned<T> {}

impl<T> PartialEq for Pinned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Pinned<T> {}

impl<T> std::hash::Hash for Pinned<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> std::fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("_")
    }
}
