//! The nodes that a language can make.

use std::hash::Hash;
use std::sync::Arc;

use dashu_int::IBig;

use super::{NodeId, RootBuilder, Variable};
use crate::arena::{Id, Set};
use crate::heap::MAX_STRING_BYTES;
use crate::nodes::{Constant, ConstantId, GlobalId, NodeKind, Operation, Root, VariableSlot};

/// About the default limit on an integer's size. Reading digits takes more than linear time.
const MAX_DIGITS: usize = 5_000_000;

impl RootBuilder {
    /// The null value.
    pub fn null(&mut self) -> NodeId {
        self.constant(Constant::Null)
    }

    /// A boolean.
    pub fn bool(&mut self, value: bool) -> NodeId {
        self.constant(Constant::Bool(value))
    }

    /// An integer.
    pub fn int(&mut self, value: i64) -> NodeId {
        self.constant(Constant::Integer(value.into()))
    }

    /// An integer of any size, from decimal digits with an optional sign.
    pub fn integer(&mut self, digits: &str) -> NodeId {
        if digits.len() > MAX_DIGITS {
            self.refuse(format!("an integer has more than {MAX_DIGITS} digits"));
            return self.null();
        }
        let value = digits.parse().unwrap_or_else(|_| {
            self.refuse(format!("`{digits}` is not a decimal integer"));
            IBig::ZERO
        });
        self.constant(Constant::Integer(value))
    }

    /// A float.
    pub fn float(&mut self, value: f64) -> NodeId {
        self.constant(Constant::Float(value.to_bits()))
    }

    /// A string.
    pub fn string(&mut self, text: &str) -> NodeId {
        let id = self.string_id(text);
        self.node(NodeKind::Constant(id), &[])
    }

    /// A string of any bytes.
    pub fn byte_string(&mut self, bytes: &[u8]) -> NodeId {
        match str::from_utf8(bytes) {
            Ok(text) => self.string(text),
            Err(_) if bytes.len() <= MAX_STRING_BYTES => {
                self.constant(Constant::Bytes(bytes.into()))
            }
            Err(_) => self.string(&String::from_utf8_lossy(bytes)),
        }
    }

    /// The tuple of no values.
    pub fn empty_tuple(&mut self) -> NodeId {
        self.constant(Constant::EmptyTuple)
    }

    /// The engine's function called `name`. It is a value even before a program defines it, and
    /// stays the same value when one redefines it.
    pub fn function(&mut self, name: &str) -> NodeId {
        let name = self.text(name);
        self.constant(Constant::Function(name))
    }

    /// A variable's value.
    pub fn get(&mut self, variable: Variable) -> NodeId {
        let place = self.place(variable);
        self.node(NodeKind::Get(place), &[])
    }

    /// Assigns a variable, and gives the value.
    pub fn set(&mut self, variable: Variable, value: NodeId) -> NodeId {
        let place = self.place(variable);
        self.node(NodeKind::Set(place), &[value])
    }

    /// Like [`RootBuilder::set`], but closures that were made earlier keep the old variable.
    pub fn declare(&mut self, local: Variable, value: NodeId) -> NodeId {
        let slot = self.local_slot(local);
        self.node(NodeKind::Declare(slot), &[value])
    }

    /// A global's value; an error if it has none.
    pub fn global(&mut self, name: &str) -> NodeId {
        let global = self.global_id(name);
        self.node(NodeKind::GetGlobal(global), &[])
    }

    /// Assigns a global, and gives the value; an error if it has none yet.
    pub fn set_global(&mut self, name: &str, value: NodeId) -> NodeId {
        let global = self.global_id(name);
        self.node(NodeKind::SetGlobal { global, defines: false }, &[value])
    }

    /// Assigns a global whether or not it has a value, and gives the value.
    pub fn define_global(&mut self, name: &str, value: NodeId) -> NodeId {
        let global = self.global_id(name);
        self.node(NodeKind::SetGlobal { global, defines: true }, &[value])
    }

    /// A new function that runs `root`, with a variable of this function for each of its captures.
    pub fn closure(&mut self, root: &Root, captured: &[Variable]) -> NodeId {
        let (name, wanted) = (root.name(), root.0.captures.len());
        if captured.len() != wanted {
            self.refuse(format!("`{name}` captures {wanted} variables, not {}", captured.len()));
        }
        let places: Vec<_> = captured.iter().map(|&variable| self.place(variable)).collect();
        for place in &places {
            if let VariableSlot::Local(slot) = *place {
                self.tree.locals[usize::from(slot)].is_captured = true;
            }
        }
        self.tree.nested.push((root.clone(), places));
        self.node(NodeKind::Closure(self.tree.nested.len() as u32 - 1), &[])
    }

    /// Runs the nodes in order, and gives the last one's value.
    pub fn block(&mut self, nodes: &[NodeId]) -> NodeId {
        self.node(NodeKind::Block, nodes)
    }

    /// Gives `otherwise` if the condition is `false` or null, and else `then`.
    pub fn if_else(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        self.node(NodeKind::If, &[condition, then, otherwise])
    }

    /// Gives the first operand that is `false` or null, or else the last. Later ones do not run.
    pub fn and(&mut self, operands: &[NodeId]) -> NodeId {
        if operands.is_empty() { self.bool(true) } else { self.node(NodeKind::And, operands) }
    }

    /// Gives the first operand that is neither `false` nor null, or else the last.
    pub fn or(&mut self, operands: &[NodeId]) -> NodeId {
        if operands.is_empty() { self.bool(false) } else { self.node(NodeKind::Or, operands) }
    }

    /// Runs `body` until the condition is `false` or null.
    pub fn while_loop(&mut self, condition: NodeId, body: NodeId) -> NodeId {
        let step = self.block(&[]);
        self.stepped_loop(condition, body, step)
    }

    /// A loop that runs `step` after each turn, also one that `continue` ends.
    pub fn stepped_loop(&mut self, condition: NodeId, body: NodeId, step: NodeId) -> NodeId {
        self.node(NodeKind::Loop, &[condition, body, step])
    }

    /// Leaves the innermost loop whose body this is in.
    pub fn break_loop(&mut self) -> NodeId {
        self.node(NodeKind::Break, &[])
    }

    /// Ends the turn of the innermost loop whose body this is in.
    pub fn continue_loop(&mut self) -> NodeId {
        self.node(NodeKind::Continue, &[])
    }

    /// Returns from the function.
    pub fn return_value(&mut self, value: NodeId) -> NodeId {
        self.node(NodeKind::Return, &[value])
    }

    /// Throws a value to the innermost handler, in this activation or a caller.
    pub fn throw(&mut self, value: NodeId) -> NodeId {
        self.node(NodeKind::Throw, &[value])
    }

    /// Gives the value of `body`. If that throws or fails with a guest error, declares `caught`
    /// as the thrown value or the error's message, and gives the value of `handler`.
    pub fn try_catch(&mut self, body: NodeId, caught: Variable, handler: NodeId) -> NodeId {
        let slot = self.local_slot(caught);
        self.node(NodeKind::Try(slot), &[body, handler])
    }

    /// Evaluates the operands in order, and applies `operation` to them.
    pub fn operation(&mut self, operation: &Operation, operands: &[NodeId]) -> NodeId {
        self.operation_node(operation, None, operands)
    }

    /// The same, for an operation that takes a name, such as a property's.
    pub fn named_operation(
        &mut self,
        operation: &Operation,
        name: &str,
        operands: &[NodeId],
    ) -> NodeId {
        let name = self.string_id(name);
        self.operation_node(operation, Some(name), operands)
    }

    fn operation_node(
        &mut self,
        operation: &Operation,
        name: Option<ConstantId>,
        operands: &[NodeId],
    ) -> NodeId {
        if let Err(mistake) = operation.check_use(operands.len(), name.is_some()) {
            self.refuse(mistake);
        }
        let index = index_in(&mut self.operations, Arc::as_ptr(&operation.0).addr());
        if index == self.tree.operations.len() {
            self.tree.operations.push(operation.clone());
        }
        let operation = self.checked_count(index, "different operations");
        self.node(NodeKind::Operation { operation, name }, operands)
    }

    fn constant_id(&mut self, constant: Constant) -> ConstantId {
        ConstantId::from_index(index_in(&mut self.constants, constant))
    }

    /// Allocates only for a text that is new.
    fn string_id(&mut self, text: &str) -> ConstantId {
        if let Some(index) = self.constants.get_index_of(text) {
            return ConstantId::from_index(index);
        }
        let text = self.text(text);
        self.constant_id(Constant::String(text))
    }

    fn global_id(&mut self, name: &str) -> GlobalId {
        let name = self.text(name);
        Id::from_index(index_in(&mut self.globals, name))
    }

    fn constant(&mut self, constant: Constant) -> NodeId {
        let id = self.constant_id(constant);
        self.node(NodeKind::Constant(id), &[])
    }

    pub(super) fn local_slot(&mut self, variable: Variable) -> u16 {
        let VariableSlot::Local(slot) = self.place(variable) else {
            self.refuse("only a local can be declared");
            return 0;
        };
        slot
    }

    fn text(&mut self, text: &str) -> Arc<str> {
        if text.len() <= MAX_STRING_BYTES {
            return text.into();
        }
        self.refuse(format!("a string has more than {MAX_STRING_BYTES} bytes"));
        Arc::default()
    }
}

fn index_in<K: Hash + Eq>(table: &mut Set<K>, key: K) -> usize {
    table.insert_full(key).0
}
