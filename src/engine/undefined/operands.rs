//! Finds the undefined names that operations would refuse, without running anything.

use std::collections::{BTreeSet, HashMap};

use super::hint::hint;
use super::named_function;
use crate::engine::{Engine, Program};
use crate::nodes::{
    NameWording, NodeIndex, NodeKind, Operation, Root, Tree, UndefinedName, VariableSlot,
    shortened_name,
};

impl Engine {
    /// The names in `program` that neither it, its language nor this engine defines, and that an
    /// operation or a builtin [refuses](crate::nodes::OperationBuilder::refuse_undefined), in the
    /// order of the source. Ask before [`Engine::load`], as with [`Engine::undefined_calls`].
    ///
    /// A name is followed through a local that holds nothing but such names, and no further.
    ///
    /// ```
    /// use tuber::{Engine, Source, sl};
    ///
    /// let text = r#"function is_dutch(country) { return contry == "NL"; }"#;
    /// let found = Engine::default().undefined_operands(&sl::parse(&Source::new("a.sl", text))?);
    /// assert_eq!((found[0].name(), found[0].near_name()), ("contry", Some("country")));
    /// # Ok::<(), tuber::Error>(())
    /// ```
    #[must_use]
    pub fn undefined_operands(&self, program: &Program) -> Vec<UndefinedName> {
        let search = Search {
            engine: self,
            program,
            defined: program.defined_names(),
            own_functions: program.functions().map(|root| (root.name(), root)).collect(),
        };
        let mut found = Vec::new();
        for tree in program.trees() {
            search.tree(tree, &mut found);
        }
        found.sort_by_key(|name| name.location.span().start());
        found.dedup_by(|a, b| a.location == b.location && a.name == b.name);
        found
    }
}

struct Search<'p> {
    engine: &'p Engine,
    program: &'p Program,
    defined: BTreeSet<&'p str>,
    own_functions: HashMap<&'p str, &'p Root>,
}

/// A node that is an undefined name, with that name.
type Mention<'t> = (NodeIndex, &'t str);

impl Search<'_> {
    fn tree(&self, tree: &Tree, found: &mut Vec<UndefinedName>) {
        let (mut held, mut hints) = (self.names_held_by_locals(tree), HashMap::new());
        for node in tree.nodes.ids() {
            for (operand, wording) in self.refused_operands(tree, node) {
                let mentions = match tree.nodes[operand].kind {
                    NodeKind::Get(VariableSlot::Local(slot)) => held[usize::from(slot)].take(),
                    _ => self.mention(tree, operand).map(|mention| vec![mention]),
                };
                for (mention, name) in mentions.unwrap_or_default() {
                    let hint = hints.entry(name).or_insert_with(|| {
                        let registry = &self.engine.machine.registry;
                        hint(registry, name, Some(tree), self.defined.iter().copied())
                    });
                    found.push(UndefinedName {
                        name: shortened_name(name).into_owned(),
                        location: tree.location(mention),
                        hint: hint.clone(),
                        wording,
                    });
                }
            }
        }
    }

    /// The undefined name that is the node's value, as in `name` and `local = name`.
    fn mention<'t>(&self, tree: &'t Tree, mut node: NodeIndex) -> Option<Mention<'t>> {
        while let NodeKind::Set(_) = tree.nodes[node].kind {
            node = tree.nodes[node].first_child?;
        }
        let name = named_function(tree, node)?;
        let is_defined = self.defined.contains(name) || self.engine.machine.defines(name);
        (!is_defined).then_some((node, name))
    }

    /// For each local, the undefined names that are assigned to it; `None` if it can hold more.
    fn names_held_by_locals<'t>(&self, tree: &'t Tree) -> Vec<Option<Vec<Mention<'t>>>> {
        let mut held = Vec::new();
        for (slot, local) in tree.locals.iter().enumerate() {
            let is_set_elsewhere = slot < tree.parameters.into() || local.is_captured;
            held.push((!is_set_elsewhere).then(Vec::new));
        }
        for node in tree.nodes.iter() {
            let (slot, mention) = match node.kind {
                NodeKind::Set(VariableSlot::Local(slot)) | NodeKind::Declare(slot) => {
                    (slot, node.first_child.and_then(|value| self.mention(tree, value)))
                }
                NodeKind::Try(slot) | NodeKind::Cleanup(slot) => (slot, None),
                _ => continue,
            };
            match (&mut held[usize::from(slot)], mention) {
                (Some(mentions), Some(mention)) => mentions.push(mention),
                (mentions, _) => *mentions = None,
            }
        }
        held
    }

    /// The node's operands that its operation refuses to be undefined, or the builtin that it calls.
    fn refused_operands(&self, tree: &Tree, node: NodeIndex) -> Vec<(NodeIndex, NameWording)> {
        let Some(operation) = tree.operation(node) else { return Vec::new() };
        let mut refused: Vec<_> = refusals(operation).collect();
        if operation.0.is_variadic
            && let Some(callee) = tree.nodes[node].first_child
            && let Some(root) = named_function(tree, callee).and_then(|name| self.root(name))
            && root.0.is_builtin
        {
            let arguments = refusals(&root.0.operations[0]);
            refused.extend(arguments.map(|(index, wording)| (1 + index, wording)));
        }
        let operand = |(index, wording)| Some((tree.nodes.children(node).nth(index)?, wording));
        refused.into_iter().filter_map(operand).collect()
    }

    /// The function that `name` will have once the program is loaded.
    fn root(&self, name: &str) -> Option<Root> {
        if let Some(&root) = self.own_functions.get(name) {
            return Some(root.clone());
        }
        let registry = &self.engine.machine.registry;
        if let Some(value) = registry.globals.find(name).and_then(|it| it.value.get().present()) {
            return Some(value.as_function()?.code().callee().root.clone());
        }
        let mut libraries = self.program.0.libraries.iter();
        let routine = registry.globals.library_function(name);
        let routine = routine.or_else(|| libraries.find_map(|it| it.as_library().get(name)))?;
        Some(routine.root.clone())
    }
}

fn refusals(operation: &Operation) -> impl Iterator<Item = (usize, NameWording)> {
    operation.0.specializations.iter().filter_map(|it| it.refused_operand)
}
