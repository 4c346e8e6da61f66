//! Gives values their stack slots.
//!
//! A phi and its inputs share one where they can, so that a variable that lives on the stack is not copied at each
//! merge. In SSA form two values are live together only if one is live where the other is defined, so it is enough to
//! look at each definition.

use super::lifetimes::Lifetimes;
use crate::arena::{BitSet, Id, Table};
use crate::jit::ir::V;

pub(super) struct Slots {
    of_value: Table<V, Option<u16>>,
    of_group: Table<V, Option<u16>>,
    /// The values that take their group's slot.
    sharers: BitSet,
    /// For each group, the only one of those that may be live now.
    residents: Table<V, Option<V>>,
    busy_until: Vec<u32>,
}

impl Slots {
    /// The first `reserved` are given to no value.
    pub(super) fn new(values: usize, reserved: usize) -> Self {
        Self {
            of_value: vec![None; values].into(),
            of_group: vec![None; values].into(),
            sharers: BitSet::new(values),
            residents: vec![None; values].into(),
            busy_until: vec![u32::MAX; reserved],
        }
    }

    pub(super) fn count(&self) -> usize {
        self.busy_until.len()
    }

    pub(super) fn enter_block(&mut self, live: &BitSet, lifetimes: &Lifetimes) {
        for value in live.iter().filter(|&it| self.sharers.contains(it)).map(V::from_index) {
            self.residents[lifetimes.group[value]] = Some(value);
        }
    }

    /// `live` are the values that outlast the definition.
    pub(super) fn define(&mut self, value: V, live: &BitSet, lifetimes: &Lifetimes) {
        let resident = &mut self.residents[lifetimes.group[value]];
        if resident.is_none_or(|it| !live.contains(it.index())) {
            *resident = Some(value);
            self.sharers.insert(value.index());
        }
    }

    pub(super) fn of(&self, value: V) -> Option<u16> {
        self.of_value[value]
    }

    /// The value's slot, which it shares only with values that are never live with it.
    pub(super) fn take(&mut self, value: V, lifetimes: &Lifetimes) -> u16 {
        let (group, busy_until) = (lifetimes.group[value], &mut self.busy_until);
        *self.of_value[value].get_or_insert_with(|| {
            if self.sharers.contains(value.index()) {
                *self.of_group[group]
                    .get_or_insert_with(|| reserve(busy_until, lifetimes.group_span[group]))
            } else {
                reserve(busy_until, lifetimes.span[value])
            }
        })
    }
}

fn reserve(busy_until: &mut Vec<u32>, (start, end): (u32, u32)) -> u16 {
    let slot = busy_until.iter().position(|&until| until < start).unwrap_or_else(|| {
        busy_until.push(0);
        busy_until.len() - 1
    });
    busy_until[slot] = end;
    // The compiler refuses a frame long before this could wrap.
    slot as u16
}
