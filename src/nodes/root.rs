//! A finished, verified tree.

use crate::diagnostics::Span;
use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::panics::Shared;
use super::{Constant, ConstantId, GlobalId, Node, NodeIndex, Operation, Unassigned, VariableSlot};
use crate::arena::{Set, Table, with_stack};
use crate::diagnostics::{Error, Location, Source};

/// A function's tree, before any run has specialized it.
///
/// A root is immutable and holds no engine's values, so call targets, their clones, and any
/// number of engines share it. It displays as an indented tree.
#[derive(Clone)]
pub struct Root(pub(crate) Arc<Tree>);

/// Whose code a [`Root`] is. Profiles go by this; running does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// The user's. This is the default.
    Program,
    /// The language's: a function of its library, such as one from [`Root::builtin`].
    Builtin,
    /// A part of the language's library that users do not know by name.
    Internal,
    /// The host's, from [`Engine::define`](crate::Engine::define).
    Host,
}

#[derive(Clone)]
pub(crate) struct Tree {
    pub(crate) name: Arc<str>,
    pub(crate) source: Source,
    pub(crate) nodes: Table<NodeIndex, Node>,
    pub(crate) body: NodeIndex,
    /// How many nodes the body has; none if the root is one Rust function.
    pub(crate) size: u32,
    pub(crate) parameters: u16,
    /// The parameters, then the other locals.
    pub(crate) locals: Vec<Local>,
    pub(crate) captures: Vec<Arc<str>>,
    pub(crate) constants: Table<ConstantId, Constant>,
    pub(crate) globals: Table<GlobalId, Arc<str>>,
    pub(crate) operations: Vec<Operation>,
    /// The roots of closures, with the variables of this root that each captures.
    pub(crate) nested: Vec<(Root, Vec<VariableSlot>)>,
    pub(crate) labels: u32,
    /// Where in the source each of these locals stays alive.
    pub(crate) scopes: Vec<(u16, Span)>,
    pub(crate) data: Option<Arc<dyn Any + Send + Sync>>,
    /// Present if this is only the outline of a tree, with no nodes.
    pub(super) deferred: Option<Arc<Deferred>>,
    /// Whether the last parameter takes the extra arguments.
    pub(crate) is_variadic: bool,
    pub(crate) keeps_caller: bool,
    pub(crate) keeps_function: bool,
    pub(crate) forbids_yields: bool,
    pub(crate) is_free_to_call: bool,
    pub(crate) role: Role,
    pub(crate) allows_cloning: bool,
    pub(crate) is_observable: bool,
    /// Whether [`Root::builtin`] made this root, of its one operation.
    pub(crate) is_builtin: bool,
    pub(crate) unassigned: fn(&Unassigned<'_>) -> Error,
}

#[derive(Clone)]
pub(crate) struct Local {
    pub(crate) name: Arc<str>,
    /// Whether a closure captures it, so that it lives in a cell.
    pub(crate) is_captured: bool,
    pub(crate) is_final: bool,
}

/// Makes a whole root of its outline.
type Completion = Shared<dyn Fn(&Tree) -> Root + Send + Sync>;

pub(super) struct Deferred {
    complete: Completion,
    whole: OnceLock<Root>,
}

impl Deferred {
    pub(super) fn new(complete: Completion) -> Self {
        Self { complete, whole: OnceLock::new() }
    }
}

impl Root {
    /// Itself with all its nodes, which a [deferred](super::RootBuilder::finish_later) root gets here.
    pub(crate) fn whole(&self) -> &Self {
        let deferred = self.0.deferred.as_ref();
        deferred.map_or(self, |it| it.whole.get_or_init(|| it.complete.get()(&self.0)))
    }

    /// The name that stack traces show.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The source that its spans refer to.
    pub fn source(&self) -> &Source {
        &self.0.source
    }

    /// Whose code it is.
    pub fn role(&self) -> Role {
        self.0.role
    }

    /// How many parameters it has. A missing argument is null, and extra ones are dropped.
    pub fn parameter_count(&self) -> usize {
        self.0.parameters.into()
    }

    /// What the language [attached](super::RootBuilder::attach) to it, if that is a `T`.
    pub fn data<T: Any>(&self) -> Option<&T> {
        self.0.data.as_ref()?.downcast_ref()
    }

    /// The frame descriptor: the names of the parameters, and then of the other locals. A clone's
    /// frames have the same slots.
    pub fn slots(&self) -> impl ExactSizeIterator<Item = &str> {
        self.whole().0.locals.iter().map(|local| &*local.name)
    }

    /// Whether its call targets start out allowing clones; see
    /// [`RootBuilder::allow_cloning`](super::RootBuilder::allow_cloning).
    pub fn is_cloning_allowed(&self) -> bool {
        self.0.allows_cloning
    }

    /// Its own tree and those of all its closures, each once.
    pub(crate) fn trees(&self) -> Vec<&Tree> {
        let (mut trees, mut seen, mut next) = (vec![&*self.0], Set::default(), 0);
        while let Some(&tree) = trees.get(next) {
            for (nested, _) in &tree.nested {
                if seen.insert(Arc::as_ptr(&nested.0)) {
                    trees.push(&nested.0);
                }
            }
            next += 1;
        }
        trees
    }
}

impl Tree {
    /// What callers and closures rely on, and so what every version of a function must share.
    pub(super) fn signature(&self) -> impl PartialEq + use<> {
        (
            self.parameters,
            self.is_variadic,
            self.captures.len(),
            self.keeps_caller,
            self.keeps_function,
        )
    }

    pub(crate) fn location(&self, node: NodeIndex) -> Location {
        self.source.location(self.nodes[node].span)
    }

    /// The nodes of the body, each before its children.
    pub(crate) fn preorder(&self) -> impl Iterator<Item = NodeIndex> {
        let mut pending: Vec<_> = (self.size > 0).then_some(self.body).into_iter().collect();
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(self.nodes[node].next_sibling);
            pending.extend(self.nodes[node].first_child);
            Some(node)
        })
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        // Closures may nest more deeply than the stack allows.
        if !self.nested.is_empty() {
            with_stack(|| self.nested.clear());
        }
    }
}

impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Root").field(&self.name()).finish()
    }
}
