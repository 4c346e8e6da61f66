//! The functions and blocks that are open, and which variable each name stands for in them.

use std::collections::HashMap;

use tuber::nodes::{NodeId, Root, RootBuilder, Variable};
use tuber::{Error, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FunctionKind {
    Script,
    Function,
    Method,
    Initializer,
}

/// A parameter or local, as its own function sees it.
#[derive(Clone, Copy)]
struct Binding {
    variable: Variable,
    function: usize,
    block: usize,
}

struct Function {
    kind: FunctionKind,
    tree: RootBuilder,
    /// For each variable of an outer function that this one uses, its own name for it.
    captures: HashMap<Variable, Variable>,
    /// The same variables in order, as the function around this one sees them.
    captured: Vec<Variable>,
}

/// The script is the first function. It starts with no block open, where variables are global.
#[derive(Default)]
pub(crate) struct Scopes<'s> {
    functions: Vec<Function>,
    /// The names that each open block declares.
    blocks: Vec<Vec<&'s str>>,
    /// The declarations of each name, innermost last.
    bindings: HashMap<&'s str, Vec<Binding>>,
}

impl<'s> Scopes<'s> {
    pub(crate) fn open_function(&mut self, kind: FunctionKind, name: &str, source: &Source) {
        let mut tree = RootBuilder::new(name, source);
        tree.allow_cloning().on_unassigned(|variable| {
            Error::guest(format!("Undefined variable '{}'.", variable.name()))
        });
        let (captures, captured) = Default::default();
        self.functions.push(Function { kind, tree, captures, captured });
    }

    /// The function's root, and the variables that a closure of it captures.
    pub(crate) fn close_function(&mut self, body: NodeId) -> Result<(Root, Vec<Variable>), Error> {
        let function = self.functions.pop().expect("a function is open");
        Ok((function.tree.finish(body)?, function.captured))
    }

    pub(crate) fn function_kind(&self) -> FunctionKind {
        self.functions.last().expect("a function is open").kind
    }

    pub(crate) fn tree(&mut self) -> &mut RootBuilder {
        &mut self.functions.last_mut().expect("a function is open").tree
    }

    pub(crate) fn open_block(&mut self) {
        self.blocks.push(Vec::new());
    }

    pub(crate) fn close_block(&mut self) {
        for name in self.blocks.pop().expect("a block is open") {
            self.bindings.get_mut(name).and_then(Vec::pop);
        }
    }

    pub(crate) fn is_global(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Gives a variable of the present function its name until the block ends. Returns whether
    /// the name is new to the block.
    pub(crate) fn bind(&mut self, name: &'s str, variable: Variable) -> bool {
        let (function, block) = (self.functions.len() - 1, self.blocks.len());
        self.blocks.last_mut().expect("a block is open").push(name);
        let bindings = self.bindings.entry(name).or_default();
        let is_new = bindings.last().is_none_or(|earlier| earlier.block != block);
        bindings.push(Binding { variable, function, block });
        is_new
    }

    /// The variable with this name, unless it is global. Every function between its own and the
    /// present one captures it.
    pub(crate) fn resolve(&mut self, name: &str) -> Option<Variable> {
        let binding = *self.bindings.get(name)?.last()?;
        let inner = &mut self.functions[binding.function + 1..];
        Some(inner.iter_mut().fold(binding.variable, |outer, function| {
            *function.captures.entry(outer).or_insert_with(|| {
                function.captured.push(outer);
                function.tree.capture(name)
            })
        }))
    }
}
