//! Which parameters each node's value may be a copy of.
//!
//! Only copies count: through locals, branches and blocks. An operation's result is not traced back
//! to its operands, since their context does not in general decide the result's kind. Where it
//! does, that operation becomes polymorphic too, and makes its own report.

use std::ops::BitOr;

use crate::arena::Id;
use crate::nodes::{NodeIndex, NodeKind, Tree, VariableSlot};

/// A set of the first parameters of a function. Later ones never tell clones apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Parameters(u32);

const MAX_PARAMETERS: usize = u32::BITS as usize - 1;
/// Among a value's sources, whatever is not a parameter.
const OTHER: u32 = 1 << MAX_PARAMETERS;

impl Parameters {
    pub(super) fn first(count: usize) -> Self {
        Self((1 << count.min(MAX_PARAMETERS)) - 1)
    }

    pub(super) fn only(parameter: usize) -> Self {
        Self(1 << parameter)
    }

    pub(super) fn contains(self, parameter: usize) -> bool {
        parameter < MAX_PARAMETERS && self.0 >> parameter & 1 != 0
    }

    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        (0..(u32::BITS - self.0.leading_zeros()) as usize)
            .filter(move |&index| self.contains(index))
    }
}

impl BitOr for Parameters {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Ignores the order of statements: a local has the sources of everything assigned to it.
pub(super) struct ParameterFlow {
    /// For each node, and then for each local.
    sources: Vec<u32>,
}

impl ParameterFlow {
    pub(super) fn of(tree: &Tree) -> Self {
        let local = |slot: u16| tree.nodes.len() + usize::from(slot);
        let mut sources = vec![0; tree.nodes.len() + tree.locals.len()];
        for slot in 0..tree.parameters {
            sources[local(slot)] = 1 << MAX_PARAMETERS.min(slot.into());
        }
        let mut copies = Vec::new();
        for node in tree.nodes.ids() {
            let (to, children) = (node.index(), tree.nodes.children(node).map(Id::index));
            let into_node = |from| (from, to);
            match tree.nodes[node].kind {
                NodeKind::Get(VariableSlot::Local(slot)) => copies.push((local(slot), to)),
                NodeKind::Set(VariableSlot::Local(slot)) | NodeKind::Declare(slot) => {
                    copies.extend(children.map(into_node).chain([(to, local(slot))]));
                }
                NodeKind::And | NodeKind::Or => copies.extend(children.map(into_node)),
                NodeKind::If => copies.extend(children.skip(1).map(into_node)),
                NodeKind::Block if tree.nodes[node].first_child.is_some() => {
                    copies.extend(children.last().map(into_node));
                }
                NodeKind::Try(slot) | NodeKind::Cleanup(slot) => {
                    sources[local(slot)] |= OTHER;
                    copies.extend(children.map(into_node));
                }
                _ => sources[to] = OTHER,
            }
        }
        copies.sort_unstable();
        let mut changed: Vec<_> = (0..sources.len()).filter(|&index| sources[index] != 0).collect();
        while let Some(from) = changed.pop() {
            let onward = &copies[copies.partition_point(|copy| copy.0 < from)..];
            for &(_, to) in onward.iter().take_while(|copy| copy.0 == from) {
                if sources[from] & !sources[to] != 0 {
                    sources[to] |= sources[from];
                    changed.push(to);
                }
            }
        }
        Self { sources }
    }

    pub(super) fn parameters(&self, node: NodeIndex) -> Parameters {
        Parameters(self.sources[node.index()] & !OTHER)
    }

    /// The parameter whose value the node always has.
    pub(super) fn only_parameter(&self, node: NodeIndex) -> Option<usize> {
        let sources = self.sources[node.index()];
        (sources.is_power_of_two() && sources != OTHER).then(|| sources.trailing_zeros() as usize)
    }
}
