//! What is known of values within the blocks that some block dominates.

use crate::arena::{Id, Table};
use crate::jit::ir::{BlockId, Flow, V};

/// Only so many of a value's latest facts are looked at, which keeps a pass linear.
const MAX_FACTS: usize = 24;

/// A pass that visits nodes in order adds a fact where it starts to hold, so it also holds for the
/// rest of that block.
pub(super) struct Facts<T> {
    latest: Table<V, Option<u32>>,
    facts: Vec<(T, BlockId, Option<u32>)>,
}

impl<T: Copy> Facts<T> {
    pub(super) fn new(values: usize) -> Self {
        Self { latest: vec![None; values].into(), facts: Vec::with_capacity(values / 2) }
    }

    pub(super) fn add(&mut self, value: V, block: BlockId, fact: T) {
        if let Some(latest) = self.latest.get_mut(value.index()) {
            self.facts.push((fact, block, latest.replace(self.facts.len() as u32)));
        }
    }

    /// The facts that hold in `block`, latest first.
    pub(super) fn at(&self, value: V, block: BlockId, flow: &Flow) -> impl Iterator<Item = T> {
        let fact = |index: Option<u32>| index.map(|index| &self.facts[index as usize]);
        std::iter::successors(fact(self.latest.get(value.index()).copied().flatten()), move |it| {
            fact(it.2)
        })
        .take(MAX_FACTS)
        .filter(move |it| flow.dominates(it.1, block))
        .map(|it| it.0)
    }
}
