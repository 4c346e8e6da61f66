//! Builds a script's functions as trees of nodes.

mod lists;
mod operations;
mod scalars;
mod strands;
mod tables;

use std::collections::HashMap;

use tuber::nodes::{Label, NodeId, Operation, Root, RootBuilder, Variable};
use tuber::{Engine, Error, Program, Source, Span};

use super::syntax::{Form, Function, LABELS, Node, Op, Script, TEXTS};
use operations::Revisions;
pub(super) use operations::text;

pub(super) struct Trees {
    program: Program,
    has_table_conventions: bool,
    intercepts_errors: bool,
    pub(super) revisions: Vec<Program>,
}

impl Trees {
    pub(super) fn of(script: &Script) -> Result<Self, Error> {
        let source = Source::new("generated", " ".repeat(1 << 15));
        let mut builder = Builder { script, source, operations: HashMap::new(), offset: 0 };
        let program = builder.program(&script.functions)?;
        let revisions = script.revisions.chunks(1).map(|it| builder.program(it));
        let &Script { has_table_conventions, intercepts_errors, .. } = script;
        Ok(Self {
            program,
            has_table_conventions,
            intercepts_errors,
            revisions: revisions.collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn load(&self, engine: &mut Engine) -> Result<(), Error> {
        engine.scope(|cx| _ = cx.state::<Revisions>().0.set(self.revisions.clone()));
        if self.has_table_conventions {
            engine.scope(|cx| cx.use_table_conventions());
        }
        if self.intercepts_errors {
            engine.as_one_call(|caller| caller.intercept_errors(strands::intercept));
        }
        engine.load(&self.program).map(drop)
    }
}

struct Builder<'s> {
    script: &'s Script,
    source: Source,
    operations: HashMap<Op, Operation>,
    /// Gives each node its own place, so that the stacks of errors can be compared.
    offset: usize,
}

impl Builder<'_> {
    fn program(&mut self, functions: &[Function]) -> Result<Program, Error> {
        functions
            .iter()
            .try_fold(Program::builder(), |program, it| {
                self.root(it).map(|root| program.function(root))
            })?
            .build()
    }

    fn root(&mut self, function: &Function) -> Result<Root, Error> {
        let mut tree = RootBuilder::new(&function.name, &self.source);
        tree.allow_cloning().on_unassigned(|_| Error::guest("unassigned"));
        if self.script.is_observable {
            tree.keep_locals_observable();
        }
        if function.traits.keeps_caller {
            tree.keep_caller();
        }
        if function.traits.forbids_yields {
            tree.forbid_yields();
        }
        let declare = |(slot, name): (usize, &String)| match slot.checked_sub(function.captures) {
            None => tree.capture(name),
            Some(slot) if function.traits.is_variadic && slot + 1 == function.parameters => {
                tree.rest_parameter(name)
            }
            Some(slot) if slot < function.parameters => tree.parameter(name),
            Some(_) => tree.local(name),
        };
        let variables: Vec<_> = function.variables.iter().enumerate().map(declare).collect();
        for slot in (function.captures..variables.len()).filter(|&slot| !sets(&function.body, slot))
        {
            tree.assume_final(variables[slot]);
        }
        let labels = [0; LABELS].map(|_| tree.label());
        let body = self.node(&mut tree, &variables, &labels, &function.body)?;
        tree.finish(body)
    }

    fn node(
        &mut self,
        tree: &mut RootBuilder,
        variables: &[Variable],
        labels: &[Label],
        node: &Node,
    ) -> Result<NodeId, Error> {
        let children = node.children.iter().map(|child| self.node(tree, variables, labels, child));
        let children = children.collect::<Result<Vec<_>, _>>()?;
        self.offset += 1;
        tree.at(Span::new(self.offset, self.offset + 1));
        Ok(match &node.form {
            Form::Null => tree.null(),
            Form::Bool(value) => tree.bool(*value),
            Form::Int(value) => tree.integer(&value.to_string()),
            Form::Float(value) => tree.float(*value),
            Form::Text(index) => tree.string(TEXTS[*index]),
            Form::Function(name) if self.offset.is_multiple_of(3) => tree.global(name),
            Form::Function(name) => tree.function(name),
            Form::Get(slot) => tree.get(variables[*slot]),
            Form::Set(slot) => tree.set(variables[*slot], children[0]),
            Form::Declare(slot) => tree.declare(variables[*slot], children[0]),
            Form::Global(name) => tree.global(name),
            Form::SetGlobal(name) => tree.set_global(name, children[0]),
            Form::DefineGlobal(name) => tree.define_global(name, children[0]),
            Form::Closure(function, captured) => {
                let captured: Vec<_> = captured.iter().map(|&slot| variables[slot]).collect();
                tree.closure(&self.root(function)?, &captured)
            }
            Form::Block => tree.block(&children),
            Form::If => tree.if_else(children[0], children[1], children[2]),
            Form::And => tree.and(&children),
            Form::Or => tree.or(&children),
            Form::Loop => tree.stepped_loop(children[0], children[1], children[2]),
            Form::Break => tree.break_loop(),
            Form::Continue => tree.continue_loop(),
            Form::Return => tree.return_value(children[0]),
            Form::Throw => tree.throw(children[0]),
            Form::Try(caught) => tree.try_catch(children[0], variables[*caught], children[1]),
            Form::Cleanup(caught) => tree.try_cleanup(children[0], variables[*caught], children[1]),
            Form::Labelled(label) => tree.labelled(labels[*label], children[0]),
            Form::Exit(label) => tree.exit(labels[*label]),
            Form::TailCall => tree.tail_call(children[0]),
            Form::Apply(op) => {
                let operation =
                    self.operations.entry(*op).or_insert_with(|| operations::operation(*op));
                match op {
                    Op::Has(name) | Op::Field(name) | Op::SetField(name) | Op::Invoke(name) => {
                        tree.named_operation(operation, name, &children)
                    }
                    _ => tree.operation(operation, &children),
                }
            }
        })
    }
}

/// Whether the node, or a closure that it makes, sets this variable.
fn sets(node: &Node, slot: usize) -> bool {
    let here = match &node.form {
        Form::Set(own) | Form::Try(own) | Form::Cleanup(own) => *own == slot,
        Form::Closure(function, captured) => {
            (0..).zip(captured).any(|(inner, &outer)| outer == slot && sets(&function.body, inner))
        }
        _ => false,
    };
    here || node.children.iter().any(|child| sets(child, slot))
}
