//! Finds the locals that a function only compares with string literals.
//!
//! A host's string that is read into one need not be copied: it is enough to know which of the
//! literals it equals.

use std::collections::HashMap;

use tuber::nodes::with_stack;

use super::syntax::{Block, Expression, Form, Operator, Statement, Suffix};

/// Each read of the field goes through all the literals, so beyond this a copy is cheaper.
const MAX_LITERALS: usize = 32;
/// Each assignment gets a copy of all the literals, so long ones would take quadratic time.
const MAX_LITERAL_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct ComparedLocals<'s> {
    /// `None` for a name that has another use.
    literals: HashMap<&'s str, Option<Vec<&'s str>>>,
}

impl<'s> ComparedLocals<'s> {
    pub(super) fn of(body: Block<'s>) -> Self {
        let mut locals = Self::default();
        locals.block(body);
        locals
    }

    /// What `name` is compared with, if it has no other use.
    pub(super) fn literals(&self, name: &str) -> Option<&[&'s str]> {
        self.literals.get(name)?.as_deref()
    }

    fn block(&mut self, block: Block<'s>) {
        with_stack(|| block.statements.iter().for_each(|it| self.statement(it)));
    }

    fn statement(&mut self, statement: &Statement<'s>) {
        match *statement {
            Statement::If(condition, then, otherwise) => {
                self.expression(condition);
                [Some(then), otherwise].into_iter().flatten().for_each(|it| self.block(it));
            }
            Statement::While(_, condition, body) => {
                self.expression(condition);
                self.block(body);
            }
            Statement::Return(Some(value)) | Statement::Expression(value) => self.expression(value),
            Statement::Return(None) | Statement::Break | Statement::Continue => {}
        }
    }

    fn expression(&mut self, expression: Expression<'s>) {
        with_stack(|| match *expression.form {
            Form::Number(_) | Form::String(_) => {}
            Form::Name(name, _, suffixes) => {
                if !matches!(suffixes, [(Suffix::Assign(_), _), ..]) {
                    self.literals.insert(name, None);
                }
                suffixes.iter().for_each(|(suffix, _)| self.suffix(suffix));
            }
            Form::Chain(left, &[(Operator::Equal | Operator::NotEqual, right)]) => {
                self.compared(left, right);
                self.compared(right, left);
            }
            Form::Chain(first, rest) => {
                self.expression(first);
                rest.iter().for_each(|&(_, operand)| self.expression(operand));
            }
        });
    }

    fn suffix(&mut self, suffix: &Suffix<'s>) {
        match *suffix {
            Suffix::Call(arguments) => arguments.iter().for_each(|&it| self.expression(it)),
            Suffix::Key(inner) | Suffix::Assign(inner) => self.expression(inner),
            Suffix::Field(_) => {}
        }
    }

    fn compared(&mut self, side: Expression<'s>, other: Expression<'s>) {
        let (&Form::Name(name, _, []), &Form::String(literal)) = (side.form, other.form) else {
            return self.expression(side);
        };
        let entry = self.literals.entry(name).or_insert(Some(Vec::new()));
        if let Some(literals) = entry.as_mut().filter(|it| !it.contains(&literal)) {
            literals.push(literal);
            entry.take_if(|literals| {
                literals.len() > MAX_LITERALS || literal.len() > MAX_LITERAL_BYTES
            });
        }
    }
}
