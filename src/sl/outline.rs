//! Tells a check where the values of a program go.

use std::collections::HashMap;

use tuber::check::{Outline, Slot};
use tuber::nodes::with_stack;
use tuber::{Caller, Error, Language, Source, Span};

use super::parser;
use super::syntax::{Block, Expression, Form, Statement, Suffix};

/// The source of a program. Few are checked, so it is parsed again for that.
pub(super) struct Text(pub(super) Source);

impl Language for Text {
    fn outline(&self, _: &mut Caller<'_>, outline: &mut Outline) -> Result<(), Error> {
        let scratch = bumpalo::Bump::new();
        for function in with_stack(|| parser::parse(&self.0, &scratch))?.functions {
            let parameters: Vec<_> =
                function.parameters.iter().map(|_| outline.variable()).collect();
            let (global, result) = (outline.define_global(function.name), outline.variable());
            let value = outline.function(&parameters, result);
            outline.assign(global, value);
            let visible = function.parameters.iter().copied().zip(parameters).collect();
            Walk { outline, source: &self.0, visible, result }.block(function.body);
        }
        Ok(())
    }
}

struct Walk<'w, 's> {
    outline: &'w mut Outline,
    source: &'w Source,
    visible: HashMap<&'s str, Slot>,
    result: Slot,
}

impl<'s> Walk<'_, 's> {
    fn block(&mut self, block: Block<'s>) {
        let mut declared = Vec::new();
        for &name in block.assigned {
            self.visible.entry(name).or_insert_with(|| {
                declared.push(name);
                self.outline.variable()
            });
        }
        with_stack(|| block.statements.iter().for_each(|it| self.statement(it)));
        declared.into_iter().for_each(|name| _ = self.visible.remove(name));
    }

    fn statement(&mut self, statement: &Statement<'s>) {
        match *statement {
            Statement::If(condition, then, otherwise) => {
                self.expression(condition);
                [Some(then), otherwise].into_iter().flatten().for_each(|block| self.block(block));
            }
            Statement::While(_, condition, body) => {
                self.expression(condition);
                self.block(body);
            }
            Statement::Return(Some(value)) => {
                let value = self.expression(value);
                self.outline.assign(self.result, value);
            }
            Statement::Expression(expression) => _ = self.expression(expression),
            Statement::Break | Statement::Continue | Statement::Return(None) => {}
        }
    }

    fn expression(&mut self, expression: Expression<'s>) -> Slot {
        with_stack(|| match *expression.form {
            Form::Number(_) | Form::String(_) => self.outline.unknown(),
            Form::Name(name, span, suffixes) => self.suffixed_name(name, span, suffixes),
            Form::Chain(first, rest) => {
                self.expression(first);
                rest.iter().for_each(|&(_, operand)| _ = self.expression(operand));
                self.outline.unknown()
            }
        })
    }

    fn suffixed_name(&mut self, name: &str, span: Span, suffixes: &[(Suffix<'s>, Span)]) -> Slot {
        let local = self.visible.get(name).copied();
        let mut value =
            local.unwrap_or_else(|| self.outline.global(name, self.source.location(span)));
        for (index, (suffix, span)) in suffixes.iter().enumerate() {
            let place = self.source.location(*span);
            value = match *suffix {
                Suffix::Call(arguments) => {
                    let arguments: Vec<_> =
                        arguments.iter().map(|&it| self.expression(it)).collect();
                    self.outline.call((value, None), &arguments, false, place)
                }
                Suffix::Field(name) => self.outline.member(value, name, place),
                Suffix::Key(key) => match (key.form, self.expression(key)) {
                    (Form::String(name), _) => self.outline.member(value, name, place),
                    _ => self.outline.element(value),
                },
                Suffix::Assign(assigned) => {
                    let assigned = self.expression(assigned);
                    if index == 0 {
                        self.outline.assign(value, assigned);
                    }
                    assigned
                }
            };
        }
        value
    }
}
