//! Builds a tree from its leaves up, and verifies it on the way:
//!
//! - every node and variable comes from this builder, and a node has one parent;
//! - an operation has the operands and the name that it takes, a closure its captures;
//! - `break` and `continue` are inside a loop's body;
//! - an exit is inside the node that has its label;
//! - the frame has room for the locals and the deepest expression.

mod builtin;
mod deferred;
mod exits;
mod makers;
mod traits;

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::root::Local;
use super::{Constant, Node, NodeIndex, NodeKind, Root, Tree, VariableSlot};
use crate::arena::{Id, Set, Table};
use crate::diagnostics::{Error, Source, Span};

/// The most locals and temporaries that one activation can have.
const MAX_FRAME_SLOTS: usize = 60_000;
/// Most functions have fewer, and are built with no reallocation.
const USUAL_NODES: usize = 112;

/// A node that a [`RootBuilder`] made. It can become the child of one other node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    pub(crate) index: NodeIndex,
    builder: u32,
}

/// A parameter, a local or a captured variable of one [`RootBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    place: VariableSlot,
    builder: u32,
}

/// The name of a node that [`RootBuilder::exit`] can leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    index: u32,
    builder: u32,
}

impl Variable {
    /// A parameter's or a local's index among [`Root::slots`]. `None` for a captured variable.
    pub fn slot(self) -> Option<usize> {
        if let VariableSlot::Local(slot) = self.place { Some(slot.into()) } else { None }
    }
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
    constants: Set<Constant>,
    globals: Set<Arc<str>>,
    operations: Set<usize>,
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

impl RootBuilder {
    /// A builder for the function `name`, whose spans refer to `source`.
    pub fn new(name: &str, source: &Source) -> Self {
        let tree = Tree {
            name: name.into(),
            source: source.clone(),
            nodes: Vec::with_capacity(USUAL_NODES).into(),
            body: NodeIndex::default(),
            size: 0,
            parameters: 0,
            locals: Vec::new(),
            captures: Vec::new(),
            constants: Table::default(),
            globals: Table::default(),
            operations: Vec::new(),
            nested: Vec::new(),
            labels: 0,
            scopes: Vec::new(),
            data: None,
            deferred: None,
            is_variadic: false,
            keeps_caller: false,
            keeps_function: false,
            forbids_yields: false,
            is_free_to_call: false,
            role: super::Role::Program,
            allows_cloning: false,
            is_observable: false,
            is_builtin: false,
            unassigned: |variable| variable.default_error(),
        };
        Self {
            tree,
            subtrees: Vec::with_capacity(USUAL_NODES).into(),
            constants: Set::with_capacity_and_hasher(USUAL_NODES / 8, Default::default()),
            globals: Set::default(),
            operations: Set::with_capacity_and_hasher(USUAL_NODES / 8, Default::default()),
            span: Span::default(),
            tag: builder_tag(),
            mistake: None,
        }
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
        if self.tree.is_variadic {
            self.refuse(format!("parameter `{name}` comes after the rest"));
        }
        self.tree.parameters = self.tree.parameters.saturating_add(1);
        self.local(name)
    }

    /// The last parameter, which gets a tuple of all the arguments that are left.
    pub fn rest_parameter(&mut self, name: &str) -> Variable {
        let rest = self.parameter(name);
        self.tree.is_variadic = true;
        rest
    }

    /// A new local. Reading it before it is assigned is an error, unless a closure captures it:
    /// then it starts as null.
    pub fn local(&mut self, name: &str) -> Variable {
        let slot = self.checked_count(self.tree.locals.len(), "locals");
        self.tree.locals.push(Local { name: name.into(), is_captured: false, is_final: false });
        Variable { place: VariableSlot::Local(slot), builder: self.tag }
    }

    /// The next variable that this function shares with the one that makes its closures.
    pub fn capture(&mut self, name: &str) -> Variable {
        let index = self.checked_count(self.tree.captures.len(), "captured variables");
        self.tree.captures.push(name.into());
        Variable { place: VariableSlot::Capture(index), builder: self.tag }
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
        if self.mistake.is_none() {
            self.check_exits(body.index);
        }
        self.checked_count(self.tree.locals.len() + subtree.temporaries, "locals and temporaries");
        self.tree.body = body.index;
        self.tree.size = subtree.size;
        self.tree.constants = self.constants.drain(..).collect();
        self.tree.globals = self.globals.drain(..).collect();
        self.into_root()
    }

    fn into_root(mut self) -> Result<Root, Error> {
        self.tree.nodes.shrink_to_fit();
        self.mistake.map_or_else(|| Ok(Root(Arc::new(self.tree))), Err)
    }

    /// A builder that has all of `tree` but its nodes, which [`Self::copy`] brings over.
    pub(super) fn reopen(tree: &Tree) -> Self {
        let mut builder = Self::new(&tree.name, &tree.source);
        builder.tree = tree.clone();
        builder.tree.nodes = Table::default();
        builder.constants = tree.constants.iter().cloned().collect();
        builder.globals = tree.globals.iter().cloned().collect();
        builder.operations = tree.operations.iter().map(|it| Arc::as_ptr(&it.0).addr()).collect();
        builder
    }

    /// A node of the reopened tree, over new children.
    pub(super) fn copy(&mut self, node: &Node, children: &[NodeId]) -> NodeId {
        self.at(node.span).node(node.kind, children)
    }

    /// The parameters, the other locals, and then the captured variables.
    pub(super) fn variables(&self) -> impl Iterator<Item = Variable> + use<> {
        let locals = (0..self.tree.locals.len() as u16).map(VariableSlot::Local);
        let (captures, builder) =
            ((0..self.tree.captures.len() as u16).map(VariableSlot::Capture), self.tag);
        locals.chain(captures).map(move |place| Variable { place, builder })
    }

    fn node(&mut self, kind: NodeKind, children: &[NodeId]) -> NodeId {
        let is_operation = matches!(kind, NodeKind::Operation { .. });
        let mut node = Node {
            kind,
            first_child: None,
            next_sibling: None,
            span: self.span,
            assigns: matches!(
                kind,
                NodeKind::Set(_) | NodeKind::Declare(_) | NodeKind::Try(_) | NodeKind::Cleanup(_)
            ),
            operates: is_operation,
        };
        let leaves_loop = matches!(kind, NodeKind::Break | NodeKind::Continue);
        let mut subtree = Subtree { has_parent: false, leaves_loop, size: 1, temporaries: 2 };
        if let NodeKind::Closure(nested) = kind {
            subtree.temporaries += self.tree.nested[nested as usize].1.len();
        }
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
                _ if matches!(kind, NodeKind::Cleanup(_)) => 3,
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

    fn place(&mut self, variable: Variable) -> VariableSlot {
        let exists = match variable.place {
            VariableSlot::Local(slot) => usize::from(slot) < self.tree.locals.len(),
            VariableSlot::Capture(index) => usize::from(index) < self.tree.captures.len(),
        };
        if variable.builder == self.tag && exists {
            return variable.place;
        }
        self.refuse("a variable comes from another builder");
        VariableSlot::Capture(0)
    }

    fn checked_count(&mut self, count: usize, what: &str) -> u16 {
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
