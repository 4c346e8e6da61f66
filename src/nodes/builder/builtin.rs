//! Roots that are one operation or one Rust function.

use std::sync::Arc;

use super::{NodeId, RootBuilder};
use crate::diagnostics::{Error, Source};
use crate::heap::Handle;
use crate::nodes::{Caller, Operation, Role, Root, Specialization};

impl RootBuilder {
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
        let arity = self.tree.parameters.into();
        let body = self
            .apply_to_parameters(&Operation::builder(&self.tree.name, arity).with(only).build()?);
        self.subtrees[body.index].size = 0;
        self.finish(body)
    }

    fn apply_to_parameters(&mut self, operation: &Operation) -> NodeId {
        let parameters = self.variables().take(self.tree.parameters.into());
        let operands: Vec<_> = parameters.map(|it| self.get(it)).collect();
        self.operation(operation, &operands)
    }
}

impl Root {
    /// A function that applies `operation` to its arguments and has the operation's name.
    ///
    /// It never shows on the guest stack. If the operation has a single specialization that is
    /// not cached, a direct call site runs those steps in place of a call, for as long as the
    /// function is not redefined; an object that they make then has that site as its own.
    ///
    /// # Errors
    /// If the operation takes a name, or a varying number of operands.
    pub fn builtin(operation: &Operation) -> Result<Self, Error> {
        if operation.0.is_variadic {
            let name = operation.name();
            return Err(Error::definition(format!("builtin `{name}` needs a fixed arity")));
        }
        let mut builder = RootBuilder::new(operation.name(), &Source::new("builtin", ""));
        (0..operation.0.arity).for_each(|_| _ = builder.parameter("_"));
        let body = builder.apply_to_parameters(operation);
        builder.tree.is_builtin = true;
        builder.role(Role::Builtin);
        builder.finish(body)
    }
}
