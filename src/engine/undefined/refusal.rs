//! Fails a running operation that was given an undefined function.

use std::ops::{ControlFlow, Range};

use super::hint::hint;
use super::named_function;
use crate::diagnostics::Error;
use crate::heap::{Handle, Kinds};
use crate::nodes::{
    Constant, MAX_CANDIDATES, MAX_NAME_BYTES, NameWording, OperationBuilder, Specialization, Tree,
    UndefinedName, shortened_name,
};
use crate::vm::Machine;

/// How many of the failing node's operands are searched for the name.
const MAX_OPERANDS: usize = 16;
/// How many of the innermost activations are searched before the other functions.
const MAX_CALLERS: usize = 32;
/// How many constants are searched for the function that has the name in it.
const MAX_CONSTANTS: usize = 100_000;

impl OperationBuilder {
    /// Fails with `error` if one of these operands is a
    /// [`Kind::UndefinedFunction`](crate::Kind::UndefinedFunction) and the specializations so far
    /// decline it. [`Engine::undefined_operands`](crate::Engine::undefined_operands) reports such
    /// operands before anything runs.
    ///
    /// This adds a specialization for each operand. They do not keep a builtin from being run in
    /// place, so the language's call must be able to go on to an indirect one.
    #[must_use]
    pub fn refuse_undefined(
        mut self,
        operands: Range<usize>,
        error: fn(&UndefinedName) -> Error,
    ) -> Self {
        let Range { start, end } = operands;
        for index in operands {
            let mut refusal = Specialization::new("undefined name", move |steps| {
                let operand = steps.operand(index);
                steps.expect(operand, Kinds::UNDEFINED_FUNCTION);
                // The first undefined one is blamed, whichever of these specializations is active.
                let refused: Vec<_> = steps.operands().into_iter().take(end).skip(start).collect();
                steps.reentering(&refused, move |caller, refused| {
                    let undefined = caller.machine().undefined_operand(refused, error);
                    Err(undefined
                        .map_or_else(|| Error::guest("Undefined name"), |it| it.to_error()))
                })
            });
            refusal.refused_operand = Some((index, error));
            self = self.with(refusal.exclude_from_reports());
        }
        self
    }
}

impl Machine {
    /// Describes the first undefined function among the running operation's `operands`.
    fn undefined_operand(
        &mut self,
        operands: &[Handle],
        wording: NameWording,
    ) -> Option<UndefinedName> {
        let mut words = operands.iter().filter_map(|operand| self.world.open(operand).ok());
        let name = words.find_map(|word| word.undefined_function_name()?.flat_text())?;
        let shown = shortened_name(name);

        // A builtin has no source, so the call of it is blamed.
        let mut activations = Vec::new();
        self.walk_stack(|_, activation| {
            activations.push(activation);
            if activations.len() < MAX_CALLERS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        let user = activations.first()?;

        let (tree, operation) = (&*user.body.bytecode.root.0, user.body.bytecode.origins[user.pc]);
        let written = tree.nodes.children(operation).take(MAX_OPERANDS).find(|&operand| {
            named_function(tree, operand).is_some_and(|it| shortened_name(it) == shown)
        });

        // The name may come from a caller, or from a function that has returned.
        let callers = activations.iter().map(|it| &*it.body.bytecode.root.0);
        let mut others: Vec<_> = self.registry.targets().iter().take(MAX_CANDIDATES).collect();
        others.retain(|target| target.body.get().is_some() && target.source().is_none());
        // The order of the registry depends on when it was collected.
        others.sort_by_key(|target| target.id);
        let others = others.into_iter().map(|target| &*target.callee.root.0);
        let writer = match written {
            Some(_) => Some(tree),
            None => first_naming(name, callers.chain(others)),
        };
        Some(UndefinedName {
            location: tree.location(written.unwrap_or(operation)),
            hint: hint(&self.registry, name, writer, std::iter::empty()),
            name: shown.into_owned(),
            wording,
        })
    }
}

/// The first of the trees that names the function `name`.
fn first_naming<'t>(name: &str, trees: impl Iterator<Item = &'t Tree>) -> Option<&'t Tree> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let constants = trees.flat_map(|tree| tree.constants.iter().map(move |it| (tree, it)));
    for (tree, constant) in constants.take(MAX_CONSTANTS) {
        if matches!(constant, Constant::Function(named) if **named == *name) {
            return Some(tree);
        }
    }
    None
}
