//! The nodes that leave others early: exits to labels, tail calls and cleanups.

use super::{Label, NodeId, RootBuilder, Variable};
use crate::nodes::{NodeIndex, NodeKind};

impl RootBuilder {
    /// A new label.
    pub fn label(&mut self) -> Label {
        self.tree.labels = self.tree.labels.saturating_add(1);
        Label { index: self.tree.labels - 1, builder: self.tag }
    }

    /// Runs `body`, which an [exit](RootBuilder::exit) to `label` ends early. Gives null.
    pub fn labelled(&mut self, label: Label, body: NodeId) -> NodeId {
        let index = self.label_index(label);
        self.node(NodeKind::Labelled(index), &[body])
    }

    /// Goes on after the innermost node around this one that has `label`, out of any loops on the way.
    pub fn exit(&mut self, label: Label) -> NodeId {
        let index = self.label_index(label);
        self.node(NodeKind::Exit(index), &[])
    }

    /// Returns the value of an operation. If that ends in a call, the callee's activation replaces this
    /// one, so any number of such calls need no more stack.
    ///
    /// It is an ordinary call in the body of a `try`, for an operation that has
    /// [one result](crate::nodes::OperationBuilder::one_result), and of a function that
    /// [keeps its caller](RootBuilder::keep_caller).
    pub fn tail_call(&mut self, operation: NodeId) -> NodeId {
        self.node(NodeKind::TailCall, &[operation])
    }

    /// As [`RootBuilder::try_catch`], but after `cleanup` the error goes on its way. A cleanup also runs
    /// when its coroutine is [closed](crate::nodes::Steps::close), and not before if the error ends that
    /// coroutine. It does not run when the body ends in any other way, nor for an error that no guest can
    /// catch.
    pub fn try_cleanup(&mut self, body: NodeId, caught: Variable, cleanup: NodeId) -> NodeId {
        let slot = self.local_slot(caught);
        self.node(NodeKind::Cleanup(slot), &[body, cleanup])
    }

    fn label_index(&mut self, label: Label) -> u32 {
        if label.builder != self.tag || label.index >= self.tree.labels {
            self.refuse("a label comes from another builder");
        }
        label.index
    }

    pub(super) fn check_exits(&mut self, body: NodeIndex) {
        enum Visit {
            Enter(NodeIndex),
            Leave(u32),
        }
        let mut open = vec![0_usize; self.tree.labels as usize];
        let mut pending = Vec::from_iter((!open.is_empty()).then_some(Visit::Enter(body)));
        while let Some(visit) = pending.pop() {
            let node = match visit {
                Visit::Enter(node) => self.tree.nodes[node],
                Visit::Leave(label) => {
                    open[label as usize] -= 1;
                    continue;
                }
            };
            pending.extend(node.next_sibling.map(Visit::Enter));
            match node.kind {
                NodeKind::Labelled(label) => {
                    open[label as usize] += 1;
                    pending.push(Visit::Leave(label));
                }
                NodeKind::Exit(label) if open[label as usize] == 0 => {
                    return self
                        .at(node.span)
                        .refuse("an exit is outside the node that has its label");
                }
                _ => {}
            }
            pending.extend(node.first_child.map(Visit::Enter));
        }
    }
}
