//! The targets and sites that the host has handles to. They are roots for the collector.

use std::hash::Hash;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};

use crate::arena::Map;

/// Keeps one record alive. It may be dropped on any thread, so it only leaves word of that.
#[derive(Debug)]
pub(crate) struct Hold {
    number: u64,
    dropped: Sender<u64>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        // If the engine is gone, so is the record.
        _ = self.dropped.send(self.number);
    }
}

pub(crate) struct Holds<T> {
    records: Map<u64, (T, Weak<Hold>)>,
    /// The newest hold of each record.
    newest: Map<T, u64>,
    next_number: u64,
    dropped: Option<(Sender<u64>, Receiver<u64>)>,
}

impl<T> Default for Holds<T> {
    fn default() -> Self {
        Self { records: Map::default(), newest: Map::default(), next_number: 0, dropped: None }
    }
}

impl<T: Clone + Eq + Hash> Holds<T> {
    /// A record has one hold at a time, so holds compare as their records do.
    pub(crate) fn hold(&mut self, record: T) -> Arc<Hold> {
        let existing = self.newest.get(&record).and_then(|number| self.records[number].1.upgrade());
        existing.unwrap_or_else(|| {
            let (number, dropped) = (self.next_number, self.dropped.get_or_insert_with(channel));
            let hold = Arc::new(Hold { number, dropped: dropped.0.clone() });
            self.next_number += 1;
            self.newest.insert(record.clone(), number);
            self.records.insert(number, (record, Arc::downgrade(&hold)));
            hold
        })
    }

    /// `None` for a hold of another engine's.
    pub(crate) fn open(&self, hold: &Arc<Hold>) -> Option<T> {
        let (record, own) = self.records.get(&hold.number)?;
        std::ptr::eq(own.as_ptr(), Arc::as_ptr(hold)).then(|| record.clone())
    }

    /// Forgets the holds that were dropped, and shows `release` the records that have none now.
    pub(super) fn prune(&mut self, mut release: impl FnMut(T)) {
        for number in self.dropped.iter().flat_map(|(_, dropped)| dropped.try_iter()) {
            if let Some((record, _)) = self.records.swap_remove(&number)
                && self.newest.get(&record) == Some(&number)
            {
                self.newest.swap_remove(&record);
                release(record);
            }
        }
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &T> {
        self.newest.keys()
    }
}
