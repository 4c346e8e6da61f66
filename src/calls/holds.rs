//! The targets and sites that the host has handles to. They are roots for the collector.
//!
//! As with a [`Handle`](crate::Handle), the host's side is an `Arc` that any thread may drop, and
//! the engine learns of that from its count.

use std::hash::Hash;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use crate::arena::Map;

/// Keeps one record alive.
#[derive(Debug)]
pub(crate) struct Hold {
    /// The record's position in [`Holds`]. Only the owning engine changes it.
    index: AtomicUsize,
    _counted: Arc<()>,
}

pub(crate) struct Holds<T> {
    records: Map<T, Weak<Hold>>,
    /// Each live hold has a clone, so its count tells without a search whether any was dropped.
    counter: Option<Arc<()>>,
}

impl<T> Default for Holds<T> {
    fn default() -> Self {
        Self { records: Map::default(), counter: None }
    }
}

impl<T: Clone + Eq + Hash> Holds<T> {
    /// A record has one hold at a time, so holds compare as their records do.
    pub(crate) fn hold(&mut self, record: T) -> Arc<Hold> {
        let entry = self.records.entry(record);
        let index = AtomicUsize::new(entry.index());
        let known = entry.or_default();
        if let Some(hold) = known.upgrade() {
            return hold;
        }
        let counter = self.counter.get_or_insert_default();
        let hold = Arc::new(Hold { index, _counted: Arc::clone(counter) });
        *known = Arc::downgrade(&hold);
        hold
    }

    /// `None` for a hold of another engine's.
    pub(crate) fn open(&self, hold: &Arc<Hold>) -> Option<T> {
        let (record, own) = self.records.get_index(hold.index.load(Relaxed))?;
        std::ptr::eq(own.as_ptr(), Arc::as_ptr(hold)).then(|| record.clone())
    }

    /// Forgets the records whose holds were dropped, and passes each to `release`.
    pub(super) fn prune(&mut self, mut release: impl FnMut(T)) {
        // From the end, since the newest holds are the likeliest to have been dropped.
        for index in (0..self.records.len()).rev() {
            if self.live_count() >= self.records.len() {
                return;
            }
            if self.records[index].strong_count() > 0 {
                continue;
            }
            if let Some((record, _)) = self.records.swap_remove_index(index) {
                release(record);
            }
            if let Some(moved) = self.records.get_index(index).and_then(|(_, hold)| hold.upgrade())
            {
                moved.index.store(index, Relaxed);
            }
        }
    }

    /// Whether enough holds were dropped to pay for a search through all of them.
    pub(super) fn is_mostly_dropped(&self) -> bool {
        self.live_count() < self.records.len() / 2
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &T> {
        self.records.keys()
    }

    fn live_count(&self) -> usize {
        self.counter.as_ref().map_or(0, |counter| Arc::strong_count(counter) - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_releases_the_dropped_and_keeps_the_others_open() {
        let mut holds = Holds::default();
        let [a, b, c, d] = ['a', 'b', 'c', 'd'].map(|record| holds.hold(record));
        drop((a, b, c));
        let b = holds.hold('b');
        let mut released = Vec::new();
        holds.prune(|record| released.push(record));
        assert_eq!(released, ['c', 'a']);
        assert_eq!([holds.open(&b), holds.open(&d)], [Some('b'), Some('d')]);
        assert!(Arc::ptr_eq(&holds.hold('d'), &d));
        assert_eq!(holds.open(&Holds::default().hold('d')), None);
    }
}
