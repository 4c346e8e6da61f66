//! Turns the syntax tree of a function into nodes, and resolves its names.

use std::collections::HashMap;

use tuber::nodes::{NodeId, Operation, Root, RootBuilder, Variable, with_stack};
use tuber::{Error, Source, Span};

use super::operations::OPERATIONS;
use super::syntax::{
    Block, Expression, File, Form, Function, Input, Operator, Precedence, Statement, Suffix,
};

pub(super) fn function(
    source: &Source,
    file: &File<'_>,
    function: &Function<'_>,
) -> Result<Root, Error> {
    let mut tree = RootBuilder::new(function.name, source);
    tree.allow_cloning().at(function.span).on_unassigned(|variable| {
        let (name, location) = (variable.name(), variable.location());
        Error::guest(format!("Variable {name} is read before it is assigned at {location}"))
    });
    if file.is_inspected {
        tree.keep_locals_observable();
    }
    let visible = function.parameters.iter().map(|&name| (name, tree.parameter(name))).collect();
    let mut translator = Translator { tree, visible, is_at_prompt: false };
    let body = [translator.block(function.body), translator.tree.null()];
    let body = translator.tree.at(function.span).block(&body);
    translator.tree.finish(body)
}

/// The statements of a prompt's input, as a root that returns the input's result.
pub(super) fn input(source: &Source, input: &Input<'_>) -> Result<Root, Error> {
    let tree = RootBuilder::new("prompt", source);
    let mut translator = Translator { tree, visible: HashMap::new(), is_at_prompt: true };
    let statements = translator.block(Block { assigned: &[], statements: input.statements });
    let result = translator.statement(&Statement::Return(input.result));
    let body = translator.tree.block(&[statements, result]);
    translator.tree.finish(body)
}

struct Translator<'s> {
    tree: RootBuilder,
    /// An inner block never declares a name again, so one table serves all that are open.
    visible: HashMap<&'s str, Variable>,

    /// There every name is a global, so that it outlives the input.
    is_at_prompt: bool,
}

impl<'s> Translator<'s> {
    fn block(&mut self, block: Block<'s>) -> NodeId {
        let mut declared = Vec::new();
        for &name in block.assigned {
            self.visible.entry(name).or_insert_with(|| {
                declared.push(name);
                self.tree.local(name)
            });
        }
        let statements: Vec<_> =
            with_stack(|| block.statements.iter().map(|it| self.statement(it)).collect());
        declared.into_iter().for_each(|name| _ = self.visible.remove(name));
        self.tree.block(&statements)
    }

    fn statement(&mut self, statement: &Statement<'s>) -> NodeId {
        match *statement {
            Statement::If(condition, then, otherwise) => {
                let (condition, then) =
                    (self.condition(condition, condition.span), self.block(then));
                let otherwise =
                    self.block(otherwise.unwrap_or(Block { assigned: &[], statements: &[] }));
                self.tree.if_else(condition, then, otherwise)
            }
            Statement::While(keyword, condition, body) => {
                let (test, body) = (self.condition(condition, condition.span), self.block(body));
                self.tree.at(keyword).while_loop(test, body)
            }
            Statement::Break => self.tree.break_loop(),
            Statement::Continue => self.tree.continue_loop(),
            Statement::Return(value) => {
                let value = match value {
                    Some(value) => self.expression(value),
                    None => self.tree.null(),
                };
                self.tree.return_value(value)
            }
            Statement::Expression(expression) => self.expression(expression),
        }
    }

    /// An expression that must be a Boolean; if it is not, the error points at `blamed`.
    fn condition(&mut self, expression: Expression<'s>, blamed: Span) -> NodeId {
        let node = self.expression(expression);
        match expression.form {
            Form::Chain(_, [(operator, _), ..])
                if operator.precedence() <= Precedence::Comparison =>
            {
                node
            }
            _ => self.tree.at(blamed).operation(&OPERATIONS.to_boolean, &[node]),
        }
    }

    fn expression(&mut self, expression: Expression<'s>) -> NodeId {
        with_stack(|| match *expression.form {
            Form::Number(digits) => self.tree.at(expression.span).integer(digits),
            Form::String(text) => self.tree.at(expression.span).string(text),
            Form::Name(name, span, suffixes) => self.suffixed_name(name, span, suffixes),
            Form::Chain(first, rest) => self.chain(first, rest),
        })
    }

    fn chain(&mut self, first: Expression<'s>, rest: &[(Operator, Expression<'s>)]) -> NodeId {
        if let [(logical @ (Operator::And | Operator::Or), _), ..] = *rest {
            let operands = std::iter::once(first).chain(rest.iter().map(|&(_, operand)| operand));
            let operands: Vec<_> =
                operands.map(|it| self.condition(it, first.span.to(it.span))).collect();
            return if logical == Operator::And {
                self.tree.and(&operands)
            } else {
                self.tree.or(&operands)
            };
        }
        let (mut left, mut rest) = (self.expression(first), rest);
        let mut is_string = matches!(first.form, Form::String(_));
        while let [(operator, next), ..] = *rest {
            // Once one side is a string, each `+` that follows appends, so they are done at once.
            is_string =
                operator == Operator::Add && (is_string || matches!(next.form, Form::String(_)));
            let appended = rest
                .iter()
                .take(OPERATIONS.joins.len() + 1)
                .take_while(|it| is_string && it.0 == Operator::Add);
            let (taken, later) = rest.split_at(appended.count().max(1));
            let rights = taken.iter().map(|&(_, operand)| self.expression(operand));
            let operands: Vec<_> = std::iter::once(left).chain(rights).collect();
            let operation = if taken.len() == 1 {
                binary(operator)
            } else {
                &OPERATIONS.joins[taken.len() - 2]
            };
            left = self
                .tree
                .at(first.span.to(taken[taken.len() - 1].1.span))
                .operation(operation, &operands);
            rest = later;
        }
        left
    }

    fn suffixed_name(
        &mut self,
        name: &str,
        span: Span,
        mut suffixes: &[(Suffix<'s>, Span)],
    ) -> NodeId {
        let mut node = match (self.visible.get(name).copied(), suffixes) {
            (_, [(Suffix::Assign(value), span), rest @ ..]) if self.is_at_prompt => {
                suffixes = rest;
                let value = self.expression(*value);
                self.tree.at(*span).define_global(name, value)
            }
            _ if self.is_at_prompt => self.tree.at(span).global(name),
            (Some(variable), [(Suffix::Assign(value), span), rest @ ..]) => {
                suffixes = rest;
                let value = self.expression(*value);
                self.tree.at(*span).set(variable, value)
            }
            (Some(variable), _) => self.tree.at(span).get(variable),
            (None, _) => self.tree.at(span).function(name),
        };
        while let [(suffix, span), rest @ ..] = suffixes {
            let (stored, span) = match rest {
                [(Suffix::Assign(value), whole), ..] => (Some(*value), *whole),
                _ => (None, *span),
            };
            suffixes = &rest[usize::from(stored.is_some())..];
            node = self.suffix(node, suffix, stored, span);
        }
        node
    }

    fn suffix(
        &mut self,
        base: NodeId,
        suffix: &Suffix<'s>,
        stored: Option<Expression<'s>>,
        span: Span,
    ) -> NodeId {
        let inner = match suffix {
            Suffix::Call(arguments) => arguments,
            Suffix::Key(key) => std::slice::from_ref(key),
            _ => &[],
        };
        let rest = inner.iter().chain(&stored).map(|&operand| self.expression(operand));
        let operands: Vec<_> = std::iter::once(base).chain(rest).collect();
        let tree = self.tree.at(span);
        match (suffix, stored) {
            (Suffix::Field(name), None) => {
                tree.named_operation(&OPERATIONS.read_field, name, &operands)
            }
            (Suffix::Field(name), Some(_)) => {
                tree.named_operation(&OPERATIONS.write_field, name, &operands)
            }
            (Suffix::Key(_), None) => tree.operation(&OPERATIONS.read_key, &operands),
            (Suffix::Key(_), Some(_)) => tree.operation(&OPERATIONS.write_key, &operands),
            _ => tree.operation(&OPERATIONS.call, &operands),
        }
    }
}

fn binary(operator: Operator) -> &'static Operation {
    match operator {
        Operator::Less => &OPERATIONS.less,
        Operator::LessOrEqual => &OPERATIONS.less_or_equal,
        Operator::Greater => &OPERATIONS.greater,
        Operator::GreaterOrEqual => &OPERATIONS.greater_or_equal,
        Operator::Equal => &OPERATIONS.equal,
        Operator::NotEqual => &OPERATIONS.not_equal,
        Operator::Add => &OPERATIONS.add,
        Operator::Subtract => &OPERATIONS.subtract,
        Operator::Multiply => &OPERATIONS.multiply,
        Operator::Divide => &OPERATIONS.divide,
        Operator::And | Operator::Or => unreachable!("these are structure, not operations"),
    }
}
