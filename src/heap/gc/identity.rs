//! Numbers that name cells for good, although cells move and their addresses are used again.

use crate::arena::Map;
use crate::heap::{Heap, ShapeId, Word, flag};

/// About what an entry takes, its share of the index included.
const ENTRY_BYTES: usize = 36;

/// Few cells are ever asked for a number, so headers have no bits for one. This keeps none alive.
#[derive(Default)]
pub(in crate::heap) struct Identities {
    young: Map<Word, u64>,
    old: Map<Word, u64>,
    last: u64,
}

impl Identities {
    #[inline]
    pub(in crate::heap) fn bytes(&self) -> usize {
        (self.young.len() + self.old.len()) * ENTRY_BYTES
    }

    /// To be called when all that lives in the nursery has been copied.
    pub(super) fn follow_promotions(&mut self) {
        for (word, number) in self.young.drain(..) {
            if let Some(cell) = word.as_cell_of(ShapeId::FORWARDED) {
                // SAFETY: forwarding left the copy's word there.
                self.old.insert(unsafe { cell.get(1) }, number);
            }
        }
    }

    pub(super) fn shrink(&mut self) {
        self.young.shrink_to_fit();
        self.old.shrink_to_fit();
    }

    pub(super) fn sweep(&mut self) {
        self.old.retain(|word, _| word.as_cell().is_none_or(|cell| cell.has(flag::MARKED)));
        self.old.shrink_to(self.old.len() * 4);
    }
}

impl Heap {
    /// Never zero.
    pub(crate) fn identity(&mut self, word: Word) -> u64 {
        let is_young = self.is_young(word);
        let Identities { young, old, last } = &mut self.identities;
        *if is_young { young } else { old }.entry(word).or_insert_with(|| {
            *last += 1;
            *last
        })
    }
}
