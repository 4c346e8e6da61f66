//! What a node costs, and how tools describe it.

use super::{NodeIndex, NodeKind, NodeState, Operation, Tree};

/// How much a node adds to machine code, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum NodeCost {
    /// Nothing, as for a wrapper.
    None,
    /// It has not run yet.
    Uninitialized,
    /// It has one case.
    #[default]
    Monomorphic,
    /// It has several.
    Polymorphic,
    /// It has the slow case that takes anything.
    Megamorphic,
}

/// What is the same for all nodes of one operation.
///
/// ```
/// use tuber::nodes::{NodeCost, NodeInfo};
///
/// let info = NodeInfo::default().with_cost(NodeCost::None).with_language("calculator");
/// assert_eq!((info.cost(), info.language(), info.description()), (NodeCost::None, "calculator", ""));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeInfo {
    cost: NodeCost,
    short_name: String,
    description: String,
    language: String,
}

impl NodeInfo {
    /// Fixes the cost of the nodes. With [`NodeCost::Monomorphic`], the default, each node's cost
    /// follows from its specializations.
    #[must_use]
    pub fn with_cost(self, cost: NodeCost) -> Self {
        Self { cost, ..self }
    }

    /// Sets a name for tools to show.
    #[must_use]
    pub fn with_short_name(self, short_name: &str) -> Self {
        Self { short_name: short_name.to_owned(), ..self }
    }

    /// Says what the nodes do.
    #[must_use]
    pub fn with_description(self, description: &str) -> Self {
        Self { description: description.to_owned(), ..self }
    }

    /// Says which language they belong to.
    #[must_use]
    pub fn with_language(self, language: &str) -> Self {
        Self { language: language.to_owned(), ..self }
    }

    /// The declared cost.
    pub fn cost(&self) -> NodeCost {
        self.cost
    }

    /// Empty by default.
    pub fn short_name(&self) -> &str {
        &self.short_name
    }

    /// Empty by default.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Empty by default.
    pub fn language(&self) -> &str {
        &self.language
    }
}

impl Tree {
    pub(crate) fn operation(&self, node: NodeIndex) -> Option<&Operation> {
        let NodeKind::Operation { operation, .. } = self.nodes[node].kind else { return None };
        Some(&self.operations[usize::from(operation)])
    }

    /// The cost of a node that has this state and this many cases.
    pub(crate) fn cost(&self, node: NodeIndex, state: NodeState, cases: usize) -> NodeCost {
        let Some(Operation(operation)) = self.operation(node) else { return NodeCost::default() };
        let mut specializations = operation.specializations.iter().enumerate();
        match cases + usize::from(state.has_fallen_back()) {
            _ if operation.info.cost != NodeCost::default() => operation.info.cost,
            0 => NodeCost::Uninitialized,
            _ if specializations
                .any(|(bit, it)| it.is_megamorphic && state.active >> bit & 1 != 0) =>
            {
                NodeCost::Megamorphic
            }
            1 => NodeCost::Monomorphic,
            _ => NodeCost::Polymorphic,
        }
    }
}
