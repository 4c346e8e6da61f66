//! Finds the calls of functions that nobody defines, without running anything. The submodules deal
//! with such names as operands.

mod hint;
mod operands;
mod refusal;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::{Engine, Program};
use crate::diagnostics::Location;
use crate::nodes::{Constant, Node, NodeIndex, NodeKind, Root, Tree, shortened_name};

/// A place that calls a function by a name that has none. See [`Engine::undefined_calls`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndefinedCall {
    function: Arc<str>,
    location: Location,
}

impl UndefinedCall {
    /// The name that is called.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// Where it is called.
    pub fn location(&self) -> &Location {
        &self.location
    }
}

impl fmt::Display for UndefinedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = shortened_name(&self.function);
        write!(f, "`{name}` is called at {} but not defined", self.location)
    }
}

impl Program {
    /// The names that loading it can define: its functions, its libraries' and its globals.
    pub fn defined_names(&self) -> BTreeSet<&str> {
        let libraries = self.0.libraries.iter().flat_map(Self::functions);
        let mut defined: BTreeSet<_> = self.functions().chain(libraries).map(Root::name).collect();
        for tree in self.trees() {
            defined.extend(tree.nodes.iter().filter_map(|node| match node.kind {
                NodeKind::SetGlobal { global, defines: true } => Some(&*tree.globals[global]),
                _ => None,
            }));
        }
        defined
    }
}

impl Engine {
    /// The calls in `program` of names that neither it, its language nor this engine defines, in
    /// the order of the source. Ask before [`Engine::load`] to refuse a program with a typo.
    ///
    /// A call is a variadic operation whose first operand is a global or a named function. What a
    /// guest defines from text while it runs is not foreseen.
    #[must_use]
    pub fn undefined_calls(&self, program: &Program) -> Vec<UndefinedCall> {
        let (trees, defined) = (program.trees(), program.defined_names());
        let calls = trees.iter().flat_map(|tree| tree.nodes.iter().filter_map(|it| call(tree, it)));
        let mut calls: Vec<_> = calls
            .filter(|it| !defined.contains(it.function()) && !self.machine.defines(it.function()))
            .collect();
        calls.sort_by_key(|call| call.location.span().start());
        calls
    }
}

/// The name of the function, defined or not, that the node stands for.
fn named_function(tree: &Tree, node: NodeIndex) -> Option<&str> {
    let NodeKind::Constant(constant) = tree.nodes[node].kind else { return None };
    let Constant::Function(name) = &tree.constants[constant] else { return None };
    Some(name)
}

fn call(tree: &Tree, node: &Node) -> Option<UndefinedCall> {
    let NodeKind::Operation { operation, name: None } = node.kind else { return None };
    let callee =
        node.first_child.filter(|_| tree.operations[usize::from(operation)].0.is_variadic)?;
    Some(UndefinedCall {
        function: Arc::clone(global_name(tree, callee)?),
        location: tree.location(callee),
    })
}

/// The global or the named function that the node reads.
pub(super) fn global_name(tree: &Tree, node: NodeIndex) -> Option<&Arc<str>> {
    match tree.nodes[node].kind {
        NodeKind::GetGlobal(global) => Some(&tree.globals[global]),
        NodeKind::Constant(constant) => match &tree.constants[constant] {
            Constant::Function(name) => Some(name),
            _ => None,
        },
        _ => None,
    }
}
