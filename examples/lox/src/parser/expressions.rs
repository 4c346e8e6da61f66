//! Expressions.

use tuber::nodes::{NodeId, Operation};

use super::{ClassKind, Parsed, Parser};
use crate::operations::OPERATIONS;
use crate::scanner::{Token, TokenKind};

/// An expression whose node waits for the next token, which may assign to it or call it.
#[derive(Clone, Copy)]
enum Expression<'s> {
    Value(NodeId),
    Variable(Token<'s>),
    Property(NodeId, Token<'s>),
    SuperMethod(Token<'s>),
}

/// The precedence and meaning of an operator that evaluates both its operands.
fn binary_operator(text: &str) -> Option<(u8, &'static Operation)> {
    Some(match text {
        "==" => (0, &OPERATIONS.equal),
        "!=" => (0, &OPERATIONS.not_equal),
        "<" => (1, &OPERATIONS.less),
        "<=" => (1, &OPERATIONS.less_or_equal),
        ">" => (1, &OPERATIONS.greater),
        ">=" => (1, &OPERATIONS.greater_or_equal),
        "+" => (2, &OPERATIONS.add),
        "-" => (2, &OPERATIONS.subtract),
        "*" => (3, &OPERATIONS.multiply),
        "/" => (3, &OPERATIONS.divide),
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    pub(super) fn expression(&mut self) -> Parsed {
        self.nested(Self::assignment)
    }

    pub(super) fn expression_before(&mut self, end: &str, place: &str) -> Parsed {
        let value = self.expression()?;
        self.expect(end, place).map(|_| value)
    }

    fn assignment(&mut self) -> Parsed {
        let target = self.logical("or", |it| it.logical("and", |it| it.binary(0)))?;
        let Some(equals) = self.accept("=") else { return Ok(self.value(target)) };
        let value = self.expression()?;
        Ok(match target {
            Expression::Variable(name) => match self.scopes.resolve(name.text) {
                Some(variable) => self.at(name.span).set(variable, value),
                None => self.at(name.span).set_global(name.text, value),
            },
            Expression::Property(instance, name) => {
                self.named(&OPERATIONS.set, name, &[instance, value])
            }
            Expression::Value(_) | Expression::SuperMethod(_) => {
                self.syntax_error(equals, "Invalid assignment target.");
                value
            }
        })
    }

    fn logical(
        &mut self,
        operator: &str,
        operand: fn(&mut Self) -> Parsed<Expression<'s>>,
    ) -> Parsed<Expression<'s>> {
        let first = operand(self)?;
        if self.peek().text != operator {
            return Ok(first);
        }
        let mut operands = vec![self.value(first)];
        while self.accept(operator).is_some() {
            let next = operand(self)?;
            operands.push(self.value(next));
        }
        let tree = self.tree();
        Ok(Expression::Value(if operator == "or" {
            tree.or(&operands)
        } else {
            tree.and(&operands)
        }))
    }

    fn binary(&mut self, least_precedence: u8) -> Parsed<Expression<'s>> {
        let mut left = self.unary()?;
        while let Some((precedence, operation)) = binary_operator(self.peek().text)
            && precedence >= least_precedence
        {
            let (first, operator) = (self.value(left), self.advance());
            let right = self.binary(precedence + 1)?;
            let operands = [first, self.value(right)];
            left = Expression::Value(self.at(operator.span).operation(operation, &operands));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression<'s>> {
        let operation = match self.peek().text {
            "-" => &OPERATIONS.negate,
            "!" => &OPERATIONS.not,
            _ => return self.suffixed(),
        };
        let (operator, operand) = (self.advance(), self.nested(Self::unary)?);
        let operand = self.value(operand);
        Ok(Expression::Value(self.at(operator.span).operation(operation, &[operand])))
    }

    fn suffixed(&mut self) -> Parsed<Expression<'s>> {
        let mut expression = self.primary()?;
        loop {
            expression = if self.accept("(").is_some() {
                Expression::Value(self.call(expression)?)
            } else if self.accept(".").is_some() {
                let instance = self.value(expression);
                Expression::Property(instance, self.identifier("property name after '.'")?)
            } else {
                return Ok(expression);
            };
        }
    }

    /// Parses from after the opening parenthesis on.
    fn call(&mut self, callee: Expression<'s>) -> Parsed {
        let mut operands = match callee {
            Expression::Property(instance, _) => vec![instance],
            Expression::SuperMethod(name) => {
                let superclass = self.hidden_variable("super");
                let method = self.named(&OPERATIONS.super_method, name, &[superclass]);
                vec![method, self.hidden_variable("this")]
            }
            _ => vec![self.value(callee)],
        };
        operands.extend(self.list("arguments", Self::expression)?);
        let end = self.expect(")", "after arguments")?.span;
        Ok(match callee {
            Expression::Property(_, name) => {
                self.at(name.span.to(end)).named_operation(&OPERATIONS.invoke, name.text, &operands)
            }
            Expression::SuperMethod(_) => {
                self.at(end).operation(&OPERATIONS.call_method, &operands)
            }
            _ => self.at(end).operation(&OPERATIONS.call, &operands),
        })
    }

    fn primary(&mut self) -> Parsed<Expression<'s>> {
        let token = self.peek();
        let value = match (token.kind, token.text) {
            (TokenKind::Identifier, _) => return Ok(Expression::Variable(self.advance())),
            (TokenKind::Number, digits) => {
                self.tree().float(digits.parse().expect("the scanner took only digits"))
            }
            (TokenKind::String, quoted) => self.at(token.span).string(&quoted[1..quoted.len() - 1]),
            (_, "true" | "false") => self.tree().bool(token.text == "true"),
            (_, "nil") => self.tree().null(),
            (_, "this") => {
                if self.class.is_none() {
                    self.resolver_error(token, "Can't use 'this' outside of a class.");
                }
                self.hidden_variable("this")
            }
            (_, "super") => return self.super_method(),
            (_, "(") => {
                self.advance();
                return self.expression_before(")", "after expression").map(Expression::Value);
            }
            _ => return Err(self.expected("expression")),
        };
        self.advance();
        Ok(Expression::Value(value))
    }

    fn super_method(&mut self) -> Parsed<Expression<'s>> {
        let keyword = self.advance();
        match self.class {
            None => self.resolver_error(keyword, "Can't use 'super' outside of a class."),
            Some(ClassKind::Base) => {
                self.resolver_error(keyword, "Can't use 'super' in a class with no superclass.");
            }
            Some(ClassKind::Derived) => {}
        }
        self.expect(".", "after 'super'")?;
        self.identifier("superclass method name").map(Expression::SuperMethod)
    }

    fn value(&mut self, expression: Expression<'s>) -> NodeId {
        match expression {
            Expression::Value(node) => node,
            Expression::Variable(name) => self.read(name),
            Expression::Property(instance, name) => self.named(&OPERATIONS.get, name, &[instance]),
            Expression::SuperMethod(name) => {
                let operands = [self.hidden_variable("super"), self.hidden_variable("this")];
                self.named(&OPERATIONS.bind_super, name, &operands)
            }
        }
    }

    pub(super) fn read(&mut self, name: Token<'s>) -> NodeId {
        let Some(variable) = self.scopes.resolve(name.text) else {
            return self.at(name.span).global(name.text);
        };
        if self.initializing == Some(variable) {
            self.resolver_error(name, "Can't read local variable in its own initializer.");
        }
        self.at(name.span).get(variable)
    }

    /// `this` or `super`. Where there is none, an error has been reported.
    pub(super) fn hidden_variable(&mut self, name: &str) -> NodeId {
        match self.scopes.resolve(name) {
            Some(variable) => self.tree().get(variable),
            None => self.tree().null(),
        }
    }

    fn named(&mut self, operation: &Operation, name: Token<'s>, operands: &[NodeId]) -> NodeId {
        self.at(name.span).named_operation(operation, name.text, operands)
    }
}
