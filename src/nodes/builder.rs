//! Builds a tree from its leaves up, and verifies it on the way:
//!
//! - every node and variable comes from this builder, and a node has one parent;
//! - an operation has the operands and the name that it takes, a closure its captures;
//! - `break` and `continue` are inside a loop's body;
//! - the frame has room for the locals and the deepest expression.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use dashu_int::IBig;

use super::root::Local;
use super::{
    Caller, Constant, ConstantId, Node, NodeIndex, NodeKind, NodeState, Operation, Place, Root,
    Specialization, Tree, Unassigned,
};
use crate::arena::{Id, Map, Table};
use crate::diagnostics::{Error, Source, Span};
use crate::heap::{Handle, MAX_STRING_BYTES};

/// The most locals and temporaries that one activation can have.
const MAX_FRAME_SLOTS: usize = 60_000;
/// About the default limit on an integer's size. Reading digits takes more than linear time.
const MAX_DIGITS: usize = 5_000_000;

/// A node that a [`RootBuilder`] made. It can become the child of one other node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    pub(crate) index: NodeIndex,
    builder: u32,
}

/// A parameter, a local or a captured variable of one [`RootBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    place: Place,
    builder: u32,
}

/// A number that tells the ids of one builder from those of others.
pub(super) fn builder_tag() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Makes the nodes of one function, children first.
///
/// Every node has a value; a node that only acts gives null. A mistake does not stop the
/// builder: [`RootBuilder::finish`] reports the first one.
///
/// ```
/// use tuber::nodes::RootBuilder;
/// use tuber::{Engine, Program, Source};
///
/// let mut tree = RootBuilder::new("orDefault", &Source::new("example", ""));
/// let given = tree.parameter("given");
/// let choices = [tree.get(given), tree.string("none")];
/// let body = tree.or(&choices);
///
/// let mut engine = Engine::default();
/// engine.load(&Program::builder().function(tree.finish(body)?).build()?)?;
/// let or_default = engine.function::<(Option<String>,), String>("orDefault")?;
/// assert_eq!(or_default.call(&mut engine, (None,))?, "none");
/// # Ok::<(), tuber::Error>(())
/// ```
pub struct RootBuilder {
    pub(super) tree: Tree,
    subtrees: Table<NodeIndex, Subtree>,
    constants: Map<Constant, ()>,
    globals: Map<Arc<str>, ()>,
    operations: Map<usize, ()>,
    span: Span,
    pub(super) tag: u32,
    mistake: Option<Error>,
}

#[derive(Clone, Copy, Default)]
struct Subtree {
    has_parent: bool,
    /// Has a `break` or `continue` with no loop around it yet.
    leaves_loop: bool,
    size: u32,
    /// At least the number of temporaries that lowering uses for it.
    temporaries: usize,
}

fn index_in<K: Hash + Eq>(table: &mut Map<K, ()>, key: K) -> usize {
    table.insert_full(key, ()).0
}

impl RootBuilder {
    /// A builder for the function `name`, whose spans refer to `source`.
    pub fn new(name: &str, source: &Source) -> Self {
        let tree = Tree {
            name: name.into(),
            source: source.clone(),
            nodes: Table::default(),
            body: NodeIndex::default(),
            size: 0,
            parameters: 0,
            locals: Vec::new(),
            captures: Vec::new(),
            constants: Table::default(),
            globals: Table::default(),
            operations: Vec::new(),
            nested: Vec::new(),
            allows_cloning: false,
            is_observable: false,
            is_builtin: false,
            unassigned: |variable| variable.default_error(),
        };
        Self {
            tree,
            subtrees: Table::default(),
            constants: Map::default(),
            globals: Map::default(),
            operations: Map::default(),
            span: Span::default(),
            tag: builder_tag(),
            mistake: None,
        }
    }

    /// Lets the runtime give call sites their own clones of this function.
    pub fn allow_cloning(&mut self) -> &mut Self {
        self.tree.allows_cloning = true;
        self
    }

    /// Keeps every local for whoever inspects the stack. Otherwise a compiled activation leaves
    /// out those that it has no more use for, and may show a copy of an object that it made.
    pub fn keep_locals_observable(&mut self) -> &mut Self {
        self.tree.is_observable = true;
        self
    }

    /// Words the error for reading a local or global before it is assigned.
    pub fn on_unassigned(&mut self, error: fn(&Unassigned<'_>) -> Error) -> &mut Self {
        self.tree.unassigned = error;
        self
    }

    /// Sets the span of the nodes that are made from now on.
    pub fn at(&mut self, span: Span) -> &mut Self {
        self.span = span;
        self
    }

    /// The next parameter. Parameters come before all locals.
    pub fn parameter(&mut self, name: &str) -> Variable {
        if self.tree.locals.len() != usize::from(self.tree.parameters) {
            self.refuse(format!("parameter `{name}` comes after a local"));
        }
        self.tree.parameters = self.tree.parameters.saturating_add(1);
        self.local(name)
    }

    /// A new local. Reading it before it is assigned is an error, unless a closure captures it:
    /// then it starts as null.
    pub fn local(&mut self, name: &str) -> Variable {
        let slot = self.narrow(self.tree.locals.len(), "locals");
        self.tree.locals.push(Local { name: name.into(), is_captured: false });
        Variable { place: Place::Local(slot), builder: self.tag }
    }

    /// The next variable that this function shares with the one that makes its closures.
    pub fn capture(&mut self, name: &str) -> Variable {
        let index = self.narrow(self.tree.captures.len(), "captured variables");
        self.tree.captures.push(name.into());
        Variable { place: Place::Capture(index), builder: self.tag }
    }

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
        let text = self.text(text);
        self.constant(Constant::String(text))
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
            if let Place::Local(slot) = *place {
                self.tree.locals[usize::from(slot)].is_captured = true;
            }
        }
        self.tree.nested.push((root.clone(), places));
        let closure = self.node(NodeKind::Closure(self.tree.nested.len() as u32 - 1), &[]);
        self.subtrees[closure.index].temporaries += captured.len();
        closure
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
        let name = self.text(name);
        let name = self.constant_id(Constant::String(name));
        self.operation_node(operation, Some(name), operands)
    }

    /// The function that evaluates `body` and returns its value.
    ///
    /// # Errors
    /// The first mistake that was made in building it.
    pub fn finish(mut self, body: NodeId) -> Result<Root, Error> {
        let subtree = self.adopt(body).map_or_else(Subtree::default, |it| self.subtrees[it]);
        if subtree.leaves_loop {
            self.refuse("`break` or `continue` is outside a loop's body");
        }
        self.narrow(self.tree.locals.len() + subtree.temporaries, "locals and temporaries");
        if let Some(mistake) = self.mistake {
            return Err(mistake);
        }
        self.tree.body = body.index;
        self.tree.size = subtree.size;
        self.tree.constants = self.constants.into_keys().collect();
        self.tree.globals = self.globals.into_keys().collect();
        Ok(Root(Arc::new(self.tree)))
    }

    /// A root that has no tree: a call runs `function` with the parameters' values. It counts as
    /// one node, and can hold call sites by [adopting](crate::targets::TargetView::adopt) them.
    ///
    /// # Errors
    /// The first mistake that was made in building it.
    pub fn finish_with<F>(mut self, function: F) -> Result<Root, Error>
    where
        F: Fn(&mut Caller<'_>, &[Handle]) -> Result<Handle, Error> + Send + Sync + 'static,
    {
        let function = Arc::new(function);
        let only = Specialization::new("run", move |steps| {
            let (function, operands) = (Arc::clone(&function), steps.operands());
            steps.reentering(&operands, move |caller, operands| function(caller, operands))
        });
        let parameters: Vec<_> = self.variables().take(self.tree.parameters.into()).collect();
        let operands: Vec<_> = parameters.into_iter().map(|it| self.get(it)).collect();
        let operation = Operation::builder(&self.tree.name, operands.len()).with(only).build()?;
        let body = self.operation(&operation, &operands);
        self.subtrees[body.index].size = 0;
        self.finish(body)
    }

    /// A builder that has all of `tree` but its nodes, which [`Self::copy`] brings over.
    pub(super) fn reopen(tree: &Tree) -> Self {
        let mut builder = Self::new(&tree.name, &tree.source);
        builder.tree = tree.clone();
        builder.tree.nodes = Table::default();
        builder.constants = tree.constants.iter().map(|it| (it.clone(), ())).collect();
        builder.globals = tree.globals.iter().map(|it| (Arc::clone(it), ())).collect();
        builder.operations =
            tree.operations.iter().map(|it| (Arc::as_ptr(&it.0).addr(), ())).collect();
        builder
    }

    /// A node of the reopened tree, over new children.
    pub(super) fn copy(&mut self, node: &Node, children: &[NodeId]) -> NodeId {
        let copy = self.at(node.span).node(node.kind, children);
        if let NodeKind::Closure(nested) = node.kind {
            self.subtrees[copy.index].temporaries += self.tree.nested[nested as usize].1.len();
        }
        copy
    }

    /// The parameters, the other locals, and then the captured variables.
    pub(super) fn variables(&self) -> impl Iterator<Item = Variable> + use<> {
        let locals = (0..self.tree.locals.len() as u16).map(Place::Local);
        let (captures, builder) =
            ((0..self.tree.captures.len() as u16).map(Place::Capture), self.tag);
        locals.chain(captures).map(move |place| Variable { place, builder })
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
        let operation = self.narrow(index, "different operations");
        self.node(NodeKind::Operation { operation, name }, operands)
    }

    fn constant_id(&mut self, constant: Constant) -> ConstantId {
        ConstantId::from_index(index_in(&mut self.constants, constant))
    }

    fn global_id(&mut self, name: &str) -> super::GlobalId {
        let name = self.text(name);
        Id::from_index(index_in(&mut self.globals, name))
    }

    fn constant(&mut self, constant: Constant) -> NodeId {
        let id = self.constant_id(constant);
        self.node(NodeKind::Constant(id), &[])
    }

    fn node(&mut self, kind: NodeKind, children: &[NodeId]) -> NodeId {
        let is_operation = matches!(kind, NodeKind::Operation { .. });
        let mut node = Node {
            kind,
            first_child: None,
            next_sibling: None,
            span: self.span,
            assigns: matches!(kind, NodeKind::Set(_) | NodeKind::Declare(_) | NodeKind::Try(_)),
            operates: is_operation,
            state: NodeState::default(),
        };
        let leaves_loop = matches!(kind, NodeKind::Break | NodeKind::Continue);
        let mut subtree = Subtree { has_parent: false, leaves_loop, size: 1, temporaries: 2 };
        for (position, &child) in children.iter().enumerate().rev() {
            let Some(child) = self.adopt(child) else { continue };
            let (below, child_node) = (self.subtrees[child], &mut self.tree.nodes[child]);
            child_node.next_sibling = node.first_child.replace(child);
            node.assigns |= child_node.assigns;
            node.operates |= child_node.operates;
            subtree.leaves_loop |= below.leaves_loop && !(kind == NodeKind::Loop && position == 1);
            subtree.size += below.size;
            // A chain of operations, each the first operand of the next, shares its temporaries.
            let held = match child_node.kind {
                NodeKind::Operation { .. } if is_operation && position == 0 => 0,
                _ if is_operation => position + 2,
                _ => 1,
            };
            subtree.temporaries = subtree.temporaries.max(held + below.temporaries);
        }
        self.subtrees.push(subtree);
        NodeId { index: self.tree.nodes.push(node), builder: self.tag }
    }

    fn adopt(&mut self, child: NodeId) -> Option<NodeIndex> {
        if child.builder != self.tag || child.index.index() >= self.subtrees.len() {
            self.refuse("a node comes from another builder");
            return None;
        }
        if std::mem::replace(&mut self.subtrees[child.index].has_parent, true) {
            self.refuse(format!("node {:?} is used twice", child.index));
            return None;
        }
        Some(child.index)
    }

    fn place(&mut self, variable: Variable) -> Place {
        let exists = match variable.place {
            Place::Local(slot) => usize::from(slot) < self.tree.locals.len(),
            Place::Capture(index) => usize::from(index) < self.tree.captures.len(),
        };
        if variable.builder == self.tag && exists {
            return variable.place;
        }
        self.refuse("a variable comes from another builder");
        Place::Capture(0)
    }

    fn local_slot(&mut self, variable: Variable) -> u16 {
        let Place::Local(slot) = self.place(variable) else {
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

    fn narrow(&mut self, count: usize, what: &str) -> u16 {
        if count > MAX_FRAME_SLOTS {
            self.refuse(format!("it has more than {MAX_FRAME_SLOTS} {what}"));
        }
        count.min(MAX_FRAME_SLOTS) as u16
    }

    pub(super) fn refuse(&mut self, mistake: impl fmt::Display) {
        self.mistake.get_or_insert_with(|| {
            let error = Error::definition(format!("Cannot build `{}`: {mistake}", self.tree.name));
            error.at(self.tree.source.location(self.span))
        });
    }
}

impl fmt::Debug for RootBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RootBuilder").field("name", &self.tree.name).finish_non_exhaustive()
    }
}
