//! A hash table from small integers to words, for sparse elements.
//!
//! Such keys have no order to keep, so a key can sit beside its value and a look-up touches one
//! cache line. Probing is linear, and the hash is seeded for each table.

use std::hash::BuildHasher;

use super::Word;

/// Below every small integer.
const VACANT: i64 = i64::MIN;
const MIN_SLOTS: usize = 8;

#[derive(Default)]
pub(super) struct IntegerMap {
    /// None, or a power of two of them, at most half in use. A vacant one has the hole.
    slots: Box<[(i64, Word)]>,
    len: usize,
    hasher: foldhash::fast::RandomState,
}

impl IntegerMap {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn home(&self, key: i64) -> usize {
        self.hasher.hash_one(key) as usize & self.slots.len().wrapping_sub(1)
    }

    #[inline]
    fn after(&self, index: usize) -> usize {
        (index + 1) & (self.slots.len() - 1)
    }

    /// The key's slot, or the vacant one where it would go. Beyond the slots if there are none.
    #[inline]
    fn find(&self, key: i64) -> usize {
        let mut index = self.home(key);
        while self.slots.get(index).is_some_and(|slot| slot.0 != key && slot.0 != VACANT) {
            index = self.after(index);
        }
        index
    }

    /// The hole for an absent key.
    #[inline]
    pub(super) fn get(&self, key: i64) -> Word {
        self.slots.get(self.find(key)).map_or(Word::HOLE, |slot| slot.1)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: i64) -> Option<&mut Word> {
        let index = self.find(key);
        self.slots.get_mut(index).filter(|slot| slot.0 == key).map(|slot| &mut slot.1)
    }

    /// Returns the value that is replaced.
    #[inline]
    pub(super) fn insert(&mut self, key: i64, value: Word) -> Option<Word> {
        if let Some(present) = self.get_mut(key) {
            return Some(std::mem::replace(present, value));
        }
        if (self.len + 1) * 2 > self.slots.len() {
            self.rebuild(|_, _| true);
        }
        self.place(key, value);
        None
    }

    fn place(&mut self, key: i64, value: Word) {
        self.slots[self.find(key)] = (key, value);
        self.len += 1;
    }

    pub(super) fn remove(&mut self, key: i64) {
        if self.get_mut(key).is_none() {
            return;
        }
        // The entries after it may have been pushed past it, so they are placed again.
        let mut index = self.find(key);
        while let (moved @ Word::MIN_INT.., value) =
            std::mem::replace(&mut self.slots[index], (VACANT, Word::HOLE))
        {
            self.len -= 1;
            if moved != key {
                self.place(moved, value);
            }
            index = self.after(index);
        }
        if self.len * 16 < self.slots.len() {
            self.rebuild(|_, _| true);
        }
    }

    /// Keeps the entries that `keep` accepts, in a table with room for as many again.
    pub(super) fn rebuild(&mut self, mut keep: impl FnMut(i64, Word) -> bool) {
        let kept: Vec<_> = self.iter().filter(|&(key, value)| keep(key, value)).collect();
        let slots = (kept.len() * 3).next_power_of_two().max(MIN_SLOTS);
        (self.slots, self.len) = (vec![(VACANT, Word::HOLE); slots].into(), 0);
        kept.into_iter().for_each(|(key, value)| self.place(key, value));
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (i64, Word)> {
        self.slots.iter().copied().filter(|slot| slot.0 != VACANT)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_behaves_as_a_map(changes in prop::collection::vec((-40..40_i64, any::<Option<i32>>()), 0..400)) {
            let (mut map, mut model) = (IntegerMap::default(), BTreeMap::new());
            for (key, value) in changes {
                match value.map(Word::small) {
                    Some(value) => prop_assert_eq!(map.insert(key, value), model.insert(key, value)),
                    None => drop((map.remove(key), model.remove(&key))),
                }
                prop_assert_eq!(map.len(), model.len());
            }
            for key in -40..40 {
                prop_assert_eq!(map.get(key).present(), model.get(&key).copied());
            }
        }
    }
}
