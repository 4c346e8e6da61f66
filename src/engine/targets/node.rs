//! The nodes of a call target, as a host or a language sees them.

use std::fmt;
use std::sync::Arc;

use crate::calls::{Body, Case, Sketch};
use crate::diagnostics::Location;
use crate::heap::Heap;
use crate::nodes::{NodeCost, NodeIndex, NodeInfo, Operation, Root};

/// A node of a call target, as it was when [`TargetView::nodes`](super::TargetView::nodes) looked.
/// It displays as it does in a printed [`Root`].
#[derive(Clone)]
pub struct Node {
    tree: Root,
    index: NodeIndex,
    depth: usize,
    cost: NodeCost,
    /// The specialization of each case.
    cases: Vec<usize>,
    accepted: Vec<Vec<Option<Sketch>>>,
}

impl Node {
    pub(super) fn all_of(heap: &Heap, body: &Body) -> Vec<Self> {
        let tree = &body.bytecode.root;
        // The depths of the nodes that the walk has yet to reach, the next one last.
        let mut depths = vec![0];
        let node = |index: NodeIndex| {
            let (depth, links) = (depths.pop().unwrap_or_default(), &tree.0.nodes[index]);
            depths.extend(links.next_sibling.map(|_| depth));
            depths.extend(links.first_child.map(|_| depth + 1));
            let cases = body.cases_of(body.node_state(index));
            let accepted_by = |case: &Case| {
                let operands = (0..).zip(tree.0.nodes.children(index));
                operands.map(|(operand, _)| Sketch::of_operand(heap, case, operand)).collect()
            };
            let accepted = cases.iter().map(|case| accepted_by(case)).collect();
            let cases = cases.iter().map(|case| case.specialization()).collect();
            Self { tree: tree.clone(), index, depth, cost: body.cost(index), cases, accepted }
        };
        tree.0.preorder().map(node).collect()
    }

    pub(super) fn index_in(&self, tree: &Root) -> Option<NodeIndex> {
        Arc::ptr_eq(&self.tree.0, &tree.0).then_some(self.index)
    }

    /// Its operation; `None` for a node of structure, such as a loop or a constant.
    pub fn operation(&self) -> Option<&Operation> {
        self.tree.0.operation(self.index)
    }

    /// What its operation declared, or else the default.
    pub fn info(&self) -> NodeInfo {
        self.operation().map(|operation| operation.info().clone()).unwrap_or_default()
    }

    /// How many nodes are around it.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// What it adds to machine code.
    pub fn cost(&self) -> NodeCost {
        self.cost
    }

    /// The name of the specialization of each of its cases, in the order that it tries them.
    pub fn specializations(&self) -> Vec<&str> {
        let name = |&index: &usize| Some(&*self.operation()?.0.specializations[index].name);
        self.cases.iter().filter_map(name).collect()
    }

    /// For each of those cases, what it accepts as each operand; `None` where that is several kinds.
    pub fn accepted(&self) -> &[Vec<Option<Sketch>>] {
        &self.accepted
    }

    /// The start of its source text, with that of its operands, for people to read.
    pub fn excerpt(&self) -> String {
        self.tree.0.excerpt(self.index)
    }

    /// Its place in the source.
    pub fn location(&self) -> Location {
        self.tree.0.location(self.index)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tree.0.describe(self.tree.0.nodes[self.index].kind))
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Node").field(&self.to_string()).field(&self.cost).finish()
    }
}
