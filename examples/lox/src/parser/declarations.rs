//! Variables, functions and classes.

use tuber::Error;
use tuber::nodes::{NodeId, Root, Variable};

use super::{Abandon, ClassKind, Parsed, Parser};
use crate::class::{INITIALIZER_NAME, binder};
use crate::operations::OPERATIONS;
use crate::scanner::{Token, TokenKind};
use crate::scopes::FunctionKind;

/// Where parsing goes on after an error.
const STATEMENT_STARTS: [&str; 8] =
    ["class", "fun", "var", "for", "if", "while", "print", "return"];

impl<'s> Parser<'s> {
    /// Parses up to the token `end` or the end of the source, and recovers from errors.
    pub(super) fn declarations_until(&mut self, end: &str, nodes: &mut Vec<NodeId>) -> Parsed<()> {
        while !self.is_at(end) {
            match self.declaration() {
                Ok(node) => nodes.push(node),
                Err(Abandon::Statement) => self.skip_statement(),
                Err(Abandon::Source) => return Err(Abandon::Source),
            }
        }
        Ok(())
    }

    fn is_at(&self, end: &str) -> bool {
        self.peek().text == end || self.peek().kind == TokenKind::End
    }

    fn skip_statement(&mut self) {
        while self.advance().text != ";" && !STATEMENT_STARTS.iter().any(|it| self.is_at(it)) {}
    }

    fn declaration(&mut self) -> Parsed {
        if self.accept("var").is_some() {
            self.variable_declaration()
        } else if self.accept("fun").is_some() {
            let name = self.identifier("function name")?;
            self.recursive_declaration(name, |it| Ok(it.function(FunctionKind::Function, name)?.0))
        } else if self.accept("class").is_some() {
            let name = self.identifier("class name")?;
            self.recursive_declaration(name, |it| it.in_block(|it| it.class(name)))
        } else {
            self.statement()
        }
    }

    pub(super) fn variable_declaration(&mut self) -> Parsed {
        let name = self.identifier("variable name")?;
        self.initializing = self.new_local(name);
        let value = self.accept("=").map(|_| self.expression());
        let local = self.initializing.take();
        let value = value.unwrap_or_else(|| Ok(self.tree().null()))?;
        self.expect(";", "after variable declaration")?;
        Ok(match local {
            Some(local) => self.tree().declare(local, value),
            None => self.tree().define_global(name.text, value),
        })
    }

    /// Declares a variable before making its value, whose closures may capture it.
    fn recursive_declaration(
        &mut self,
        name: Token<'s>,
        value: impl FnOnce(&mut Self) -> Parsed,
    ) -> Parsed {
        let (local, value, tree) = (self.new_local(name), value(self)?, self.tree());
        let Some(local) = local else { return Ok(tree.define_global(name.text, value)) };
        let nil = tree.null();
        let steps = [tree.declare(local, nil), tree.set(local, value)];
        Ok(tree.block(&steps))
    }

    /// `None` where variables are global.
    fn new_local(&mut self, name: Token<'s>) -> Option<Variable> {
        let local = (!self.scopes.is_global()).then(|| self.at(name.span).local(name.text))?;
        self.bind(name, local);
        Some(local)
    }

    fn bind(&mut self, name: Token<'s>, variable: Variable) {
        if !self.scopes.bind(name.text, variable) {
            self.resolver_error(name, "Already a variable with this name in this scope.");
        }
    }

    /// Parses from the parameters on. Gives a node that makes the closure, and the arity.
    fn function(&mut self, kind: FunctionKind, name: Token<'s>) -> Parsed<(NodeId, usize)> {
        let what = if kind == FunctionKind::Function { "function" } else { "method" };
        self.expect("(", &format!("after {what} name"))?;
        let parameters = self.list("parameters", |it| it.identifier("parameter name"))?;
        self.expect(")", "after parameters")?;
        self.expect("{", &format!("before {what} body"))?;

        self.scopes.open_function(kind, name.text, self.source);
        let body = self.in_block(|it| it.nested(|it| it.function_body(kind, &parameters)));
        let finished = body.as_ref().copied().unwrap_or_else(|_| self.tree().null());
        let function = self.scopes.close_function(finished);
        body.map(|_| (self.closure(function), parameters.len()))
    }

    fn function_body(&mut self, kind: FunctionKind, parameters: &[Token<'s>]) -> Parsed {
        if kind != FunctionKind::Function {
            let this = self.tree().parameter("this");
            self.scopes.bind("this", this);
        }
        for &name in parameters {
            let parameter = self.tree().parameter(name.text);
            self.bind(name, parameter);
        }
        let steps = [self.block()?, self.default_result()];
        Ok(self.tree().block(&steps))
    }

    /// A function can be too large to build.
    fn closure(&mut self, function: Result<(Root, Vec<Variable>), Error>) -> NodeId {
        match function {
            Ok((root, captured)) => self.tree().closure(&root, &captured),
            Err(error) => {
                self.resolver_errors.add(&error);
                self.tree().null()
            }
        }
    }

    /// Parses from after the name on, in a block of its own that holds `super`.
    fn class(&mut self, name: Token<'s>) -> Parsed {
        let mut class = self.tree().named_operation(&OPERATIONS.new_class, name.text, &[]);
        let mut kind = ClassKind::Base;
        if self.accept("<").is_some() {
            let superclass = self.identifier("superclass name")?;
            if superclass.text == name.text {
                self.resolver_error(superclass, "A class can't inherit from itself.");
            }
            let (value, local) = (self.read(superclass), self.tree().local("super"));
            self.scopes.bind("super", local);
            let operands = [class, self.tree().declare(local, value)];
            class = self.at(superclass.span).operation(&OPERATIONS.inherit, &operands);
            kind = ClassKind::Derived;
        }
        let outer = self.class.replace(kind);
        let class = self.class_body(class);
        self.class = outer;
        class
    }

    fn class_body(&mut self, mut class: NodeId) -> Parsed {
        self.expect("{", "before class body")?;
        while !self.is_at("}") {
            let name = self.identifier("method name")?;
            let kind = match name.text {
                INITIALIZER_NAME => FunctionKind::Initializer,
                _ => FunctionKind::Method,
            };
            let (method, arity) = self.function(kind, name)?;
            let binder = binder(self.source, name.text, arity, &OPERATIONS.call_method);
            let operands = [class, method, self.closure(binder.map(|root| (root, Vec::new())))];
            class = self.tree().named_operation(&OPERATIONS.define_method, name.text, &operands);
        }
        self.expect("}", "after class body")?;
        Ok(class)
    }
}
