//! Lowers a verified tree to bytecode.
//!
//! Temporaries are a stack. An operand that is a local is used in place, unless a later operand
//! could assign it. A read is checked only where the local may still be unassigned, and a captured
//! local gets a cell at the start only if it may be used before it is declared.

mod control;

use smallvec::SmallVec;

use super::{Bytecode, Handler, Instruction, Loop, Operand, Packed, Pc, Register, Routine};
use crate::arena::{BitSet, with_stack};
use crate::nodes::{NodeIndex, NodeKind, Root, Tree, VariableSlot};

pub(super) fn lower(root: &Root, burns_fuel: bool) -> Bytecode {
    let tree = &*root.0;
    let mut lowering = Lowering::of(tree, BitSet::new(tree.locals.len()), burns_fuel);
    if lowering.early_cells.iter().next().is_some() {
        lowering = Lowering::of(tree, lowering.early_cells, burns_fuel);
    }
    let Lowering { instructions, origins, mut loops, handlers, frame_size, .. } = lowering;
    loops.sort_by_key(|it| it.header);
    let mut takes_first = BitSet::new(instructions.len());
    for (pc, &origin) in origins.iter().enumerate() {
        if tree.operation(origin).is_some_and(|operation| operation.0.has_one_result) {
            takes_first.insert(pc);
        }
    }
    Bytecode {
        root: root.clone(),
        packed: instructions.iter().enumerate().map(|(pc, it)| Packed::new(it, pc)).collect(),
        instructions,
        origins,
        frame_size: frame_size.into(),
        loops,
        handlers,
        nested: tree.nested.iter().map(|(root, _)| Routine::new(root.clone())).collect(),
        takes_first,
        in_loops: Default::default(),
        liveness: Default::default(),
    }
}

/// The jumps to a place that is not reached yet.
type Label = Vec<Pc>;

struct OpenLoop {
    breaks: Label,
    continues: Label,
}

struct Lowering<'t> {
    tree: &'t Tree,
    instructions: Vec<Instruction>,
    origins: Vec<NodeIndex>,
    loops: Vec<Loop>,
    handlers: Vec<Handler>,
    open_loops: Vec<OpenLoop>,
    /// The jumps to the end of the innermost node that has each label.
    exits: Vec<Label>,
    /// How many handlers cover the present place.
    open_handlers: usize,
    /// The captured locals that may be used before they are declared.
    early_cells: BitSet,
    last_header: Option<Pc>,
    first_temporary: Register,
    /// The first temporary that is not in use.
    top: u16,
    frame_size: u16,
    /// The locals that are assigned on every path to here.
    assigned: BitSet,
    assigned_in_order: Vec<u16>,
    burns_fuel: bool,
    /// The operations so far in the innermost loop or else the function, but for those in loops within it.
    operations: u32,
}

impl<'t> Lowering<'t> {
    fn of(tree: &'t Tree, early_cells: BitSet, burns_fuel: bool) -> Self {
        let first_temporary = Register::local(tree.locals.len() as u16);
        let mut lowering = Self {
            tree,
            instructions: Vec::new(),
            origins: Vec::new(),
            loops: Vec::new(),
            handlers: Vec::new(),
            open_loops: Vec::new(),
            exits: vec![Label::new(); tree.labels as usize],
            open_handlers: 0,
            early_cells,
            last_header: None,
            first_temporary,
            top: first_temporary.0,
            frame_size: first_temporary.0,
            assigned: BitSet::new(tree.locals.len()),
            assigned_in_order: Vec::new(),
            burns_fuel,
            operations: 0,
        };
        lowering.prologue();
        let burn =
            if tree.is_free_to_call || tree.is_builtin { None } else { lowering.burn(tree.body) };
        lowering.return_value(tree.body, tree.body, false);
        lowering.set_amount(burn);
        lowering
    }

    /// Makes the place where a function or a loop's turn pays for all its operations.
    fn burn(&mut self, origin: NodeIndex) -> Option<Pc> {
        self.burns_fuel.then(|| self.emit(origin, Instruction::Burn { amount: 0 }))
    }

    fn set_amount(&mut self, burn: Option<Pc>) {
        if let Some(pc) = burn {
            self.instructions[pc] = Instruction::Burn { amount: 1 + self.operations };
        }
    }

    fn prologue(&mut self) {
        let (tree, origin) = (self.tree, self.tree.body);
        for (slot, local) in (0..).zip(&tree.locals) {
            let (register, is_parameter) = (Register::local(slot), slot < tree.parameters);
            let is_early = local.is_captured
                && !is_parameter
                && (tree.is_observable || self.early_cells.contains(slot.into()));
            if is_early {
                self.emit(origin, Instruction::Null { to: register });
            }
            if is_early || local.is_captured && is_parameter {
                let is_final = is_parameter && self.is_final(slot);
                self.emit(origin, Instruction::NewCell { to: register, from: register, is_final });
            }
            if is_early || is_parameter {
                self.note_assigned(slot);
            }
        }
    }

    /// An observable local can be set from outside.
    fn is_final(&self, slot: u16) -> bool {
        self.tree.locals[usize::from(slot)].is_final && !self.tree.is_observable
    }

    fn emit(&mut self, origin: NodeIndex, instruction: Instruction) -> Pc {
        self.instructions.push(instruction);
        self.origins.push(origin);
        self.instructions.len() - 1
    }

    fn temporary(&mut self) -> Register {
        self.top += 1;
        self.frame_size = self.frame_size.max(self.top);
        Register(self.top - 1)
    }

    /// Frees the temporaries that `lower` takes.
    fn scoped<R>(&mut self, lower: impl FnOnce(&mut Self) -> R) -> R {
        let top = self.top;
        let result = with_stack(|| lower(self));
        self.top = top;
        result
    }

    /// Lowers code that may not run, so that its assignments prove nothing afterwards.
    fn conditional(&mut self, lower: impl FnOnce(&mut Self)) {
        let before = self.assigned_in_order.len();
        lower(self);
        self.assigned_in_order.drain(before..).for_each(|slot| self.assigned.remove(slot.into()));
    }

    fn note_assigned(&mut self, slot: u16) {
        if self.assigned.insert(slot.into()) {
            self.assigned_in_order.push(slot);
        }
    }

    fn children<const N: usize>(&self, node: NodeIndex) -> [NodeIndex; N] {
        let mut children = self.tree.nodes.children(node);
        std::array::from_fn(|_| children.next().expect("the builder gave the node its children"))
    }

    /// The slot of a local that lives in its register rather than in a cell.
    fn plain_local(&self, place: VariableSlot) -> Option<u16> {
        match place {
            VariableSlot::Local(slot) if !self.tree.locals[usize::from(slot)].is_captured => {
                Some(slot)
            }
            _ => None,
        }
    }

    /// The register that holds a captured variable's cell.
    fn cell(&mut self, origin: NodeIndex, place: VariableSlot) -> Register {
        match place {
            VariableSlot::Local(slot) => {
                if !self.assigned.contains(slot.into()) {
                    self.early_cells.insert(slot.into());
                }
                Register::local(slot)
            }
            VariableSlot::Capture(index) => {
                let to = self.temporary();
                self.emit(origin, Instruction::LoadCapture { to, index });
                to
            }
        }
    }

    fn copy(&mut self, origin: NodeIndex, to: Option<Register>, from: Register) {
        if let Some(to) = to.filter(|&to| to != from) {
            self.emit(origin, Instruction::Move { to, from });
        }
    }

    fn null(&mut self, origin: NodeIndex, to: Option<Register>) {
        if let Some(to) = to {
            self.emit(origin, Instruction::Null { to });
        }
    }

    /// The register of the local that the node reads, if it is such a node.
    fn read_in_place(&mut self, node: NodeIndex) -> Option<Register> {
        let NodeKind::Get(place) = self.tree.nodes[node].kind else { return None };
        let slot = self.plain_local(place)?;
        if !self.assigned.contains(slot.into()) {
            self.emit(node, Instruction::CheckAssigned { local: Register::local(slot) });
            self.note_assigned(slot);
        }
        Some(Register::local(slot))
    }

    /// Evaluates a node into some register, which may be a local's.
    fn register(&mut self, node: NodeIndex) -> Register {
        self.read_in_place(node).unwrap_or_else(|| self.in_temporary(node))
    }

    fn in_temporary(&mut self, node: NodeIndex) -> Register {
        let to = self.temporary();
        self.lower(node, Some(to));
        to
    }

    fn return_value(&mut self, origin: NodeIndex, value: NodeIndex, wants_tail: bool) {
        let from = self.scoped(|this| this.register(value));
        let gives_list =
            self.tree.operation(value).is_some_and(|operation| !operation.0.has_one_result);
        let is_tail = wants_tail && gives_list && self.open_handlers == 0;
        self.emit(origin, Instruction::Return { from, is_tail });
    }

    /// Evaluates a node into `to`, or for its effects alone.
    fn lower(&mut self, node: NodeIndex, to: Option<Register>) {
        self.scoped(|this| this.lower_in_scope(node, to));
    }

    fn lower_in_scope(&mut self, node: NodeIndex, to: Option<Register>) {
        let tree = self.tree;
        match tree.nodes[node].kind {
            NodeKind::Constant(constant) => {
                if let Some(to) = to {
                    self.emit(node, Instruction::Constant { to, constant });
                }
            }
            NodeKind::Get(place) => match (self.read_in_place(node), to) {
                (Some(from), _) => self.copy(node, to, from),
                (None, Some(to)) => {
                    let cell = self.cell(node, place);
                    self.emit(node, Instruction::LoadCell { to, cell });
                }
                (None, None) => {}
            },
            NodeKind::Set(place) => self.assign(node, place, to),
            NodeKind::Declare(slot) => self.assign(node, VariableSlot::Local(slot), to),
            NodeKind::GetGlobal(global) => {
                let to = to.unwrap_or_else(|| self.temporary());
                self.emit(node, Instruction::LoadGlobal { to, global });
            }
            NodeKind::SetGlobal { global, defines } => {
                let from = self.register(self.children::<1>(node)[0]);
                self.emit(node, Instruction::StoreGlobal { global, from, defines });
                self.copy(node, to, from);
            }
            NodeKind::Closure(nested) => {
                let Some(to) = to else { return };
                let places = &tree.nested[nested as usize].1;
                let cells = places.iter().map(|&place| self.cell(node, place)).collect();
                self.emit(node, Instruction::Closure { to, nested, cells });
            }
            NodeKind::Block if tree.nodes[node].first_child.is_none() => self.null(node, to),
            NodeKind::Block => {
                for child in tree.nodes.children(node) {
                    self.lower(child, to.filter(|_| tree.nodes[child].next_sibling.is_none()));
                }
            }
            NodeKind::If => self.if_else(node, to),
            NodeKind::And => self.short_circuit(node, false, to),
            NodeKind::Or => self.short_circuit(node, true, to),
            NodeKind::Loop => {
                self.repeat(node);
                self.null(node, to);
            }
            kind @ (NodeKind::Break | NodeKind::Continue) => {
                let jump = self.jump(node);
                let open = self.open_loops.last_mut().expect("the builder checked for a loop");
                if kind == NodeKind::Break { &mut open.breaks } else { &mut open.continues }
                    .push(jump);
            }
            NodeKind::Labelled(label) => {
                self.labelled(node, label);
                self.null(node, to);
            }
            NodeKind::Exit(label) => {
                let jump = self.jump(node);
                self.exits[label as usize].push(jump);
            }
            kind @ (NodeKind::Return | NodeKind::TailCall) => {
                self.return_value(node, self.children::<1>(node)[0], kind == NodeKind::TailCall)
            }
            NodeKind::Throw => {
                let from = self.register(self.children::<1>(node)[0]);
                self.emit(node, Instruction::Throw { from });
            }
            NodeKind::Try(slot) | NodeKind::Cleanup(slot) => self.try_catch(node, slot, to),
            NodeKind::Operation { .. } => self.operation_chain(node, to),
        }
    }

    fn assign(&mut self, node: NodeIndex, place: VariableSlot, to: Option<Register>) {
        let [value] = self.children(node);
        // These write their register last, so a local can take the result directly.
        let writes_last = matches!(
            self.tree.nodes[value].kind,
            NodeKind::Constant(_)
                | NodeKind::Get(_)
                | NodeKind::GetGlobal(_)
                | NodeKind::Operation { .. }
        );
        let from = match self.plain_local(place).filter(|_| writes_last) {
            Some(slot) => {
                self.lower(value, Some(Register::local(slot)));
                Register::local(slot)
            }
            None => self.register(value),
        };
        self.store(node, place, from);
        self.copy(node, to, from);
    }

    fn store(&mut self, node: NodeIndex, place: VariableSlot, from: Register) {
        if let Some(slot) = self.plain_local(place) {
            self.copy(node, Some(Register::local(slot)), from);
            return self.note_assigned(slot);
        }
        match (self.tree.nodes[node].kind, place) {
            (NodeKind::Set(_), _) | (_, VariableSlot::Capture(_)) => {
                let cell = self.cell(node, place);
                self.emit(node, Instruction::StoreCell { cell, from });
            }
            (_, VariableSlot::Local(slot)) => {
                let (to, is_final) = (Register::local(slot), self.is_final(slot));
                self.emit(node, Instruction::NewCell { to, from, is_final });
                self.note_assigned(slot);
            }
        }
    }

    /// Lowers an operation, and without recursing the chain of operations that are each the first
    /// operand of the one before, as in `a + b + c`.
    fn operation_chain(&mut self, last: NodeIndex, to: Option<Register>) {
        let nodes = &self.tree.nodes;
        let is_operation =
            |node: &NodeIndex| matches!(nodes[*node].kind, NodeKind::Operation { .. });
        let chain: SmallVec<[_; 8]> =
            std::iter::successors(Some(last), |&node| nodes[node].first_child.filter(is_operation))
                .collect();
        let (_spare, first) = (self.temporary(), self.temporary());
        for &node in chain.iter().rev() {
            let operands = self.scoped(|this| this.operands(node, first));
            self.operations += 1;
            self.emit(
                node,
                Instruction::Operate { to: to.filter(|_| node == last).unwrap_or(first), operands },
            );
        }
    }

    /// Evaluates an operation's operands. The first goes to `first`, or is there already if it is
    /// itself an operation.
    fn operands(&mut self, node: NodeIndex, first: Register) -> SmallVec<[Operand; 3]> {
        let tree = self.tree;
        let NodeKind::Operation { operation, name } = tree.nodes[node].kind else {
            unreachable!("a chain has only operations");
        };
        let is_variadic = tree.operations[usize::from(operation)].0.is_variadic;
        let children: SmallVec<[_; 4]> = tree.nodes.children(node).collect();
        // Whoever inspects an observable frame can also write to it, from any operation.
        let may_assign = |&child: &NodeIndex| {
            tree.nodes[child].assigns || tree.is_observable && tree.nodes[child].operates
        };
        let stable_from = children.iter().rposition(may_assign).unwrap_or(0);
        let mut operands = SmallVec::new();
        for (position, &child) in children.iter().enumerate() {
            let can_stay = !is_variadic && position >= stable_from;
            let in_place = can_stay.then(|| self.read_in_place(child)).flatten();
            operands.push(match (tree.nodes[child].kind, in_place) {
                (_, Some(local)) => Operand::Register(local),
                (NodeKind::Operation { .. }, _) if position == 0 => Operand::Register(first),
                _ if position == 0 => {
                    self.lower(child, Some(first));
                    Operand::Register(first)
                }
                (NodeKind::Constant(constant), _)
                    if !is_variadic && children.len() == 2 && name.is_none() =>
                {
                    Operand::Constant(constant)
                }
                _ => Operand::Register(self.in_temporary(child)),
            });
        }
        operands.extend(name.map(Operand::Constant));
        operands
    }
}
