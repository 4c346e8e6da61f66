//! Statements.

use tuber::nodes::NodeId;

use super::{Parsed, Parser};
use crate::operations::OPERATIONS;
use crate::scanner::Token;
use crate::scopes::FunctionKind;

impl<'s> Parser<'s> {
    pub(super) fn statement(&mut self) -> Parsed {
        let rest: fn(&mut Self, Token<'s>) -> Parsed = match self.peek().text {
            "{" => |it, _| it.in_block(Self::block),
            "if" => |it, _| it.if_statement(),
            "while" => Self::while_statement,
            "for" => |it, keyword| it.in_block(|it| it.for_statement(keyword)),
            "print" => Self::print_statement,
            "return" => Self::return_statement,
            _ => return self.expression_statement(),
        };
        let first = self.advance();
        self.nested(|it| rest(it, first))
    }

    /// Parses from after the opening brace on.
    pub(super) fn block(&mut self) -> Parsed {
        let mut statements = Vec::new();
        self.declarations_until("}", &mut statements)?;
        self.expect("}", "after block")?;
        Ok(self.tree().block(&statements))
    }

    fn expression_statement(&mut self) -> Parsed {
        self.expression_before(";", "after expression")
    }

    fn if_statement(&mut self) -> Parsed {
        self.expect("(", "after 'if'")?;
        let condition = self.expression_before(")", "after if condition")?;
        let then = self.statement()?;
        let otherwise = match self.accept("else") {
            Some(_) => self.statement()?,
            None => self.tree().null(),
        };
        Ok(self.tree().if_else(condition, then, otherwise))
    }

    fn while_statement(&mut self, keyword: Token<'s>) -> Parsed {
        self.expect("(", "after 'while'")?;
        let condition = self.expression_before(")", "after condition")?;
        let body = self.statement()?;
        Ok(self.at(keyword.span).while_loop(condition, body))
    }

    fn for_statement(&mut self, keyword: Token<'s>) -> Parsed {
        self.expect("(", "after 'for'")?;
        let initializer = match self.accept("var") {
            Some(_) => self.variable_declaration()?,
            None => self.clause(";", "after expression")?,
        };
        let condition = self.clause(";", "after loop condition")?;
        let increment = self.clause(")", "after for clauses")?;
        let body = self.statement()?;
        let steps = [initializer, self.at(keyword.span).stepped_loop(condition, body, increment)];
        Ok(self.tree().block(&steps))
    }

    /// A clause of a `for`. One that is left out is `true`.
    fn clause(&mut self, end: &str, place: &str) -> Parsed {
        match self.accept(end) {
            Some(_) => Ok(self.tree().bool(true)),
            None => self.expression_before(end, place),
        }
    }

    fn print_statement(&mut self, keyword: Token<'s>) -> Parsed {
        let value = self.expression_before(";", "after value")?;
        Ok(self.at(keyword.span).operation(&OPERATIONS.print, &[value]))
    }

    fn return_statement(&mut self, keyword: Token<'s>) -> Parsed {
        let (kind, has_value) = (self.scopes.function_kind(), self.accept(";").is_none());
        if kind == FunctionKind::Script {
            self.resolver_error(keyword, "Can't return from top-level code.");
        } else if kind == FunctionKind::Initializer && has_value {
            self.resolver_error(keyword, "Can't return a value from an initializer.");
        }
        let value = if has_value {
            self.expression_before(";", "after return value")?
        } else {
            self.default_result()
        };
        Ok(self.tree().return_value(value))
    }

    /// What the present function returns if it names no value.
    pub(super) fn default_result(&mut self) -> NodeId {
        match self.scopes.function_kind() {
            FunctionKind::Initializer => self.hidden_variable("this"),
            _ => self.tree().null(),
        }
    }
}
