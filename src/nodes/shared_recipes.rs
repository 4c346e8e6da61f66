//! Lets all the nodes that come to the same steps share one recipe, in all engines.
//!
//! A recipe is plain data, whose numbers each engine reads in its own heap. Tenants that run the same code on the
//! same types mostly write down the same ones.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, Weak};

use hashbrown::HashTable;

use super::{Recipe, Step, Temp};

/// Those of one operation, by their hashes. It keeps none alive.
#[derive(Default)]
pub(super) struct SharedRecipes {
    table: Mutex<HashTable<(u64, Weak<Recipe>)>>,
    hasher: foldhash::fast::RandomState,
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
            let recipe = Arc::new(Recipe::new(inputs, steps, result));
            if let Some(table) = &mut table {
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
