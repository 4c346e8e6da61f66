//! Lowers conditions, loops and handlers to jumps.

use super::{Label, Lowering, OpenLoop};
use crate::bytecode::{Handler, Instruction, Loop, Pc, Register};
use crate::nodes::{Constant, NodeIndex, NodeKind, VariableSlot};

impl Lowering<'_> {
    pub(super) fn jump(&mut self, origin: NodeIndex) -> Pc {
        self.emit(origin, Instruction::Jump { target: 0 })
    }

    fn bind(&mut self, label: impl IntoIterator<Item = Pc>) {
        let here = self.instructions.len();
        for pc in label {
            if let Instruction::Jump { target } | Instruction::Branch { target, .. } =
                &mut self.instructions[pc]
            {
                *target = here;
            }
        }
    }

    pub(super) fn if_else(&mut self, node: NodeIndex, to: Option<Register>) {
        let [condition, then, otherwise] = self.children(node);
        let mut to_otherwise = Label::new();
        self.branch(condition, false, &mut to_otherwise);
        self.conditional(|this| this.lower(then, to));
        let otherwise_node = &self.tree.nodes[otherwise];
        let is_inert = matches!(otherwise_node.kind, NodeKind::Block | NodeKind::Constant(_))
            && otherwise_node.first_child.is_none();
        let to_end = (to.is_some() || !is_inert).then(|| self.jump(node));
        self.bind(to_otherwise);
        self.conditional(|this| this.lower(otherwise, to));
        self.bind(to_end);
    }

    /// Evaluates a condition, and jumps to `label` if its truth is `when`.
    fn branch(&mut self, node: NodeIndex, when: bool, label: &mut Label) {
        let tree = self.tree;
        self.scoped(|this| match tree.nodes[node].kind {
            NodeKind::Constant(_) => {
                label.extend((this.truth_of(node) == Some(when)).then(|| this.jump(node)));
            }
            NodeKind::If => this.branch_on_choice(node, when, label),
            kind @ (NodeKind::And | NodeKind::Or) => {
                let (stops_on, mut past) = (kind == NodeKind::Or, Label::new());
                this.short_circuit_operands(node, |this, operand, is_last| {
                    if is_last || stops_on == when {
                        this.branch(operand, when, label);
                    } else {
                        this.branch(operand, stops_on, &mut past);
                    }
                });
                this.bind(past);
            }
            _ => {
                let condition = this.register(node);
                let consumes = condition >= this.first_temporary;
                label.push(
                    this.emit(node, Instruction::Branch { condition, when, target: 0, consumes }),
                );
            }
        });
    }

    fn truth_of(&self, node: NodeIndex) -> Option<bool> {
        let NodeKind::Constant(constant) = self.tree.nodes[node].kind else { return None };
        Some(!matches!(self.tree.constants[constant], Constant::Null | Constant::Bool(false)))
    }

    /// The same for an `if`, so that a negation, which chooses between constants, needs no code.
    fn branch_on_choice(&mut self, node: NodeIndex, when: bool, label: &mut Label) {
        let [condition, then, otherwise] = self.children(node);
        if let (Some(first), Some(second)) = (self.truth_of(then), self.truth_of(otherwise))
            && first != second
        {
            return self.branch(condition, when == first, label);
        }
        let mut to_otherwise = Label::new();
        self.branch(condition, false, &mut to_otherwise);
        self.conditional(|this| this.branch(then, when, label));
        let to_end = self.jump(node);
        self.bind(to_otherwise);
        self.conditional(|this| this.branch(otherwise, when, label));
        self.bind([to_end]);
    }

    pub(super) fn short_circuit(&mut self, node: NodeIndex, stops_on: bool, to: Option<Register>) {
        let (condition, mut end) = (to.unwrap_or_else(|| self.temporary()), Label::new());
        self.short_circuit_operands(node, |this, operand, is_last| {
            this.lower(operand, Some(condition));
            let branch =
                Instruction::Branch { condition, when: stops_on, target: 0, consumes: false };
            end.extend((!is_last).then(|| this.emit(operand, branch)));
        });
        self.bind(end);
    }

    /// Lowers each operand of an `and` or `or`, of which only the first is sure to run.
    fn short_circuit_operands(
        &mut self,
        node: NodeIndex,
        mut lower: impl FnMut(&mut Self, NodeIndex, bool),
    ) {
        let nodes = &self.tree.nodes;
        let mut operands = nodes.children(node).map(|it| (it, nodes[it].next_sibling.is_none()));
        if let Some((first, is_last)) = operands.next() {
            lower(self, first, is_last);
        }
        self.conditional(|this| {
            operands.for_each(|(operand, is_last)| lower(this, operand, is_last))
        });
    }

    pub(super) fn repeat(&mut self, node: NodeIndex) {
        let [condition, body, step] = self.children(node);
        // A loop that begins another's condition or body would share its header.
        if self.last_header == Some(self.instructions.len()) {
            let separator = self.jump(node);
            self.bind([separator]);
        }
        let (header, mut breaks) = (self.instructions.len(), Label::new());
        self.last_header = Some(header);
        let outer_operations = std::mem::take(&mut self.operations);
        self.branch(condition, false, &mut breaks);
        let burn = self.burn(node);
        self.open_loops.push(OpenLoop { breaks, continues: Label::new() });
        self.conditional(|this| this.lower(body, None));
        let OpenLoop { breaks, continues } = self.open_loops.pop().expect("pushed above");
        self.bind(continues);
        self.conditional(|this| this.lower(step, None));
        let repeat = self.emit(node, Instruction::Repeat { header });
        self.loops.push(Loop { header, repeat });
        self.set_amount(burn);
        self.operations = outer_operations;
        self.bind(breaks);
    }

    pub(super) fn try_catch(&mut self, node: NodeIndex, slot: u16, to: Option<Register>) {
        let [body, handler] = self.children(node);
        let first = self.instructions.len();
        self.open_handlers += 1;
        self.conditional(|this| this.lower(body, to));
        self.open_handlers -= 1;
        let to_end = self.jump(node);
        let saved =
            (self.tree.nodes[node].kind == NodeKind::Cleanup(slot)).then(|| self.temporary());
        self.conditional(|this| {
            this.scoped(|this| {
                let caught = this.temporary();
                this.handlers.push(Handler {
                    covers: first..to_end,
                    start: to_end + 1,
                    caught,
                    saved,
                });
                this.store(node, VariableSlot::Local(slot), caught);
            });
            this.lower(handler, to.filter(|_| saved.is_none()));
        });
        if let Some(from) = saved {
            self.emit(node, Instruction::Rethrow { from });
        }
        self.bind([to_end]);
    }

    pub(super) fn labelled(&mut self, node: NodeIndex, label: u32) {
        let ([body], outer) =
            (self.children(node), std::mem::take(&mut self.exits[label as usize]));
        self.conditional(|this| this.lower(body, None));
        let exits = std::mem::replace(&mut self.exits[label as usize], outer);
        self.bind(exits);
    }
}
