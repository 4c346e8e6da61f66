//! Makes a tree that differs from another in one node.

use std::ops::{Deref, DerefMut};

use super::{NodeId, NodeIndex, Root, RootBuilder, Tree, Variable};
use crate::arena::Map;
use crate::diagnostics::Error;

/// A [`RootBuilder`] for the node that takes another's place; see
/// [`TargetView::replace`](crate::targets::TargetView::replace).
///
/// New nodes have the old node's span until [`RootBuilder::at`] says otherwise. They may use new
/// locals, but the function keeps its parameters and captured variables.
#[derive(Debug)]
pub struct Replacement {
    builder: RootBuilder,
    children: Vec<NodeId>,
}

impl Replacement {
    /// The old node's children. Those that the new node takes keep their specializations.
    pub fn children(&self) -> Vec<NodeId> {
        self.children.clone()
    }

    /// The first parameter, local or captured variable that has this name.
    pub fn variable(&self, name: &str) -> Option<Variable> {
        let tree = &self.builder.tree;
        let names = tree.locals.iter().map(|local| &local.name).chain(&tree.captures);
        names.zip(self.builder.variables()).find(|(it, _)| ***it == *name).map(|(_, it)| it)
    }

    /// The edited tree, and for each node that it copied the one that it was copied from. Every
    /// node goes through the builder again, so the result is verified like any other tree.
    pub(crate) fn apply(
        tree: &Tree,
        replaced: NodeIndex,
        build: impl FnOnce(&mut Self) -> NodeId,
    ) -> Result<(Root, Map<NodeIndex, NodeIndex>), Error> {
        let mut edit = Self { builder: RootBuilder::reopen(tree), children: Vec::new() };
        let mut nodes: Vec<_> = tree.preorder().collect();
        nodes.reverse();
        let (mut copies, mut build) = (Map::<_, NodeId>::default(), Some(build));
        for node in nodes {
            edit.children = tree.nodes.children(node).map(|child| copies[&child]).collect();
            let Some(build) = build.take_if(|_| node == replaced) else {
                copies.insert(node, edit.builder.copy(&tree.nodes[node], &edit.children));
                continue;
            };
            let tag = edit.builder.at(tree.nodes[node].span).tag;
            copies.insert(node, build(&mut edit));
            if edit.builder.tag != tag {
                return Err(Error::definition("A replacement's builder was swapped for another"));
            }
        }
        if edit.builder.tree.signature() != tree.signature() {
            edit.builder.refuse("a replacement cannot add parameters or captured variables");
        }
        let root = edit.builder.finish(copies[&tree.body])?;
        copies.swap_remove(&replaced);
        Ok((root, copies.into_iter().map(|(old, new)| (new.index, old)).collect()))
    }
}

impl Deref for Replacement {
    type Target = RootBuilder;

    fn deref(&self) -> &RootBuilder {
        &self.builder
    }
}

impl DerefMut for Replacement {
    fn deref_mut(&mut self) -> &mut RootBuilder {
        &mut self.builder
    }
}
