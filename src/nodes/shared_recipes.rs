//! Lets all the nodes that come to the same steps share one recipe, in all engines.
//!
//! A recipe is plain data, whose numbers each engine reads in its own heap. Tenants that run the same code on the
//! same types mostly write down the same ones.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, Weak};

use hashbrown::HashTable;

use super::{Recipe, Step, Temp};

type Table = Mutex<HashTable<(u64, Weak<Recipe>)>>;

/// Those of one operation, by their hashes. It keeps none alive.
#[derive(Default)]
pub(super) struct SharedRecipes {
    table: Arc<Table>,
    hasher: foldhash::fast::RandomState,
}

/// Takes a recipe that is dropped off its table, whose weak pointer would keep its memory.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    table: Weak<Table>,
    hash: u64,
}

impl Drop for Listing {
    fn drop(&mut self) {
        if let Some(table) = self.table.upgrade()
            && let Ok(mut table) = table.try_lock()
            && let Ok(entry) = table.find_entry(self.hash, |(_, known)| known.strong_count() == 0)
        {
            entry.remove();
        }
    }
}

impl SharedRecipes {
    pub(super) fn get(&self, inputs: u32, mut steps: Vec<Step>, result: Temp) -> Arc<Recipe> {
        let hash = self.hasher.hash_one((inputs, &steps, result));
        // Nobody waits for the lock, which in the child of a `fork` may be held for ever.
        let mut table = self.table.try_lock().ok();
        let known = table.as_ref().and_then(|table| {
            let mut candidates = table.iter_hash(hash).filter_map(|(_, known)| known.upgrade());
            candidates.find(|known| {
                (known.inputs, &known.steps, known.result) == (inputs, &steps, result)
            })
        });
        known.unwrap_or_else(|| {
            steps.shrink_to_fit();
            let _listing = Some(Listing { table: Arc::downgrade(&self.table), hash });
            let recipe = Arc::new(Recipe { _listing, ..Recipe::new(inputs, steps, result) });
            if let Some(table) = &mut table {
                // Some were dropped while the table was locked.
                if table.len() == table.capacity() {
                    table.retain(|(_, known)| known.strong_count() > 0);
                    let live = table.len();
                    table.reserve(live, |&(hash, _)| hash);
                }
                table.insert_unique(hash, (hash, Arc::downgrade(&recipe)), |&(hash, _)| hash);
            }
            recipe
        })
    }
}
