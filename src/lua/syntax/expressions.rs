//! The rules for expressions.

use super::ast::{
    BinaryOperator, Expression, ExpressionKind, Field, Mention, Method, Range, UnaryOperator,
};
use super::error::Parsed;
use super::fold;
use super::parser::{Parser, finish};
use super::token::{Kind, Value};
use crate::lua::arithmetic::Operator;

#[derive(Clone, Copy)]
enum Infix {
    And,
    Or,
    Binary(BinaryOperator),
}

const COMPARISON: u8 = 3;
const UNARY: u8 = 11;

/// The operator and its precedence. A higher one binds tighter.
fn infix(kind: Kind) -> Option<(Infix, u8)> {
    use BinaryOperator::*;
    let (operator, precedence) = match kind {
        Kind::Or => return Some((Infix::Or, 1)),
        Kind::And => return Some((Infix::And, 2)),
        Kind::Equal => (Equal, COMPARISON),
        Kind::NotEqual => (NotEqual, COMPARISON),
        Kind::Less => (Less, COMPARISON),
        Kind::LessOrEqual => (LessOrEqual, COMPARISON),
        Kind::Greater => (Greater, COMPARISON),
        Kind::GreaterOrEqual => (GreaterOrEqual, COMPARISON),
        Kind::Bar => (Arithmetic(Operator::BitOr), 4),
        Kind::Tilde => (Arithmetic(Operator::BitXor), 5),
        Kind::Ampersand => (Arithmetic(Operator::BitAnd), 6),
        Kind::ShiftLeft => (Arithmetic(Operator::ShiftLeft), 7),
        Kind::ShiftRight => (Arithmetic(Operator::ShiftRight), 7),
        Kind::TwoDots => (Concat, 8),
        Kind::Plus => (Arithmetic(Operator::Add), 9),
        Kind::Minus => (Arithmetic(Operator::Subtract), 9),
        Kind::Star => (Arithmetic(Operator::Multiply), 10),
        Kind::Slash => (Arithmetic(Operator::Divide), 10),
        Kind::TwoSlashes => (Arithmetic(Operator::FloorDivide), 10),
        Kind::Percent => (Arithmetic(Operator::Modulo), 10),
        Kind::Caret => (Arithmetic(Operator::Power), 12),
        _ => return None,
    };
    Some((Infix::Binary(operator), precedence))
}

fn prefix(kind: Kind) -> Option<UnaryOperator> {
    match kind {
        Kind::Minus => Some(UnaryOperator::Arithmetic(Operator::Negate)),
        Kind::Not => Some(UnaryOperator::Not),
        Kind::Hash => Some(UnaryOperator::Length),
        Kind::Tilde => Some(UnaryOperator::Arithmetic(Operator::Complement)),
        _ => None,
    }
}

fn string(name: &str, range: Range) -> Expression<'_> {
    Expression { kind: ExpressionKind::String(name.as_bytes()), range, at: range }
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed<Expression<'a>> {
        self.operation(0)
    }

    pub(super) fn expression_list(&mut self) -> Parsed<&'a mut [Expression<'a>]> {
        let base = self.expressions.len();
        loop {
            let mut value = self.expression()?;
            if !self.tokens.take_if(Kind::Comma)? {
                self.expressions.push(value);
                return Ok(finish(self.arena, &mut self.expressions, base));
            }
            self.delay_read(&mut value);
            self.expressions.push(value);
        }
    }

    /// If `value` reads a table, reports its errors on the line of the last token taken.
    pub(super) fn delay_read(&mut self, value: &mut Expression<'a>) {
        if matches!(value.kind, ExpressionKind::Index { .. } | ExpressionKind::Global { .. }) {
            value.at = self.tokens.delayed(value.at);
        }
    }

    /// An expression whose operators all have at least the precedence `lowest`.
    fn operation(&mut self, lowest: u8) -> Parsed<Expression<'a>> {
        tuber::nodes::with_stack(|| self.operation_here(lowest))
    }

    fn operation_here(&mut self, lowest: u8) -> Parsed<Expression<'a>> {
        self.descend()?;
        let mut left = match prefix(self.tokens.current.kind) {
            Some(operator) => self.unary(operator)?,
            None => self.operand()?,
        };
        while let Some((operator, precedence)) = infix(self.tokens.current.kind)
            && precedence >= lowest
        {
            let token = self.tokens.take()?;
            self.delay_read(&mut left);
            let leans_right = matches!(token.kind, Kind::TwoDots | Kind::Caret);
            let right = self.operation(precedence + u8::from(!leans_right))?;
            left.kind = self.combine(operator, &left, &right);
            left.range = left.range.to(right.range);
            left.at = match precedence {
                COMPARISON => self.tokens.delayed(token.range),
                _ => token.range,
            };
        }
        self.ascend(1);
        Ok(left)
    }

    fn combine(
        &self,
        operator: Infix,
        left: &Expression<'a>,
        right: &Expression<'a>,
    ) -> ExpressionKind<'a> {
        let keep = |operand: &Expression<'a>| &*self.arena.alloc(*operand);
        match (operator, fold::truth(&left.kind)) {
            (Infix::And, Some(true)) | (Infix::Or, Some(false)) if right.kind.is_literal() => {
                right.kind
            }
            (Infix::And, _) => ExpressionKind::And(keep(left), keep(right)),
            (Infix::Or, _) => ExpressionKind::Or(keep(left), keep(right)),
            (Infix::Binary(operator), _) => fold::binary(operator, &left.kind, &right.kind)
                .unwrap_or_else(|| ExpressionKind::Binary(operator, keep(left), keep(right))),
        }
    }

    fn unary(&mut self, operator: UnaryOperator) -> Parsed<Expression<'a>> {
        let at = self.tokens.take()?.range;
        let operand = self.operation(UNARY)?;
        let kind = fold::unary(operator, &operand.kind)
            .unwrap_or_else(|| ExpressionKind::Unary(operator, self.arena.alloc(operand)));
        Ok(Expression { kind, range: at.to(operand.range), at })
    }

    fn operand(&mut self) -> Parsed<Expression<'a>> {
        let kind = match (self.tokens.current.kind, self.tokens.current.value) {
            (_, Value::Number(number)) => ExpressionKind::Number(number),
            (_, Value::String(bytes)) => ExpressionKind::String(bytes),
            (Kind::Nil, _) => ExpressionKind::Nil,
            (Kind::True, _) => ExpressionKind::Bool(true),
            (Kind::False, _) => ExpressionKind::Bool(false),
            (Kind::ThreeDots, _) if self.scopes.function().is_variadic => ExpressionKind::Varargs,
            (Kind::ThreeDots, _) => {
                return Err(self.tokens.error("cannot use '...' outside a vararg function"));
            }
            (Kind::OpenBrace, _) => return self.table(),
            (Kind::Function, _) => return self.anonymous_function(),
            _ => return self.chain(),
        };
        let range = self.tokens.take()?.range;
        Ok(Expression { kind, range, at: range })
    }

    /// A name or an expression in parentheses, and the indexes and calls after it.
    pub(super) fn chain(&mut self) -> Parsed<Expression<'a>> {
        let mut value = match self.tokens.current.kind {
            Kind::Name => self.variable()?,
            Kind::OpenParen => self.parenthesized()?,
            _ => return Err(self.tokens.error("unexpected symbol")),
        };
        loop {
            (value.kind, value.at) = match (self.tokens.current.kind, self.tokens.current.value) {
                (Kind::Dot, _) => self.member(&value)?,
                (Kind::OpenBracket, _) => {
                    let key = self.bracketed_key()?;
                    (self.index(&value, key), self.tokens.previous.range)
                }
                (Kind::Colon, _) => {
                    self.tokens.take()?;
                    let (name, name_at) = self.tokens.name()?;
                    self.mentions.push(Mention::Method(name));
                    self.delay_read(&mut value);
                    let method = self.arena.alloc(Method { receiver: value, name, name_at });
                    let (arguments, at) = self.arguments()?;
                    (ExpressionKind::MethodCall { method, arguments }, at)
                }
                (Kind::OpenParen | Kind::OpenBrace, _) | (_, Value::String(_)) => {
                    let function = self.arena.alloc(value);
                    let (arguments, at) = self.arguments()?;
                    (ExpressionKind::Call { function, arguments }, at)
                }
                _ => return Ok(value),
            };
            value.range = self.tokens.since(value.range);
        }
    }

    fn parenthesized(&mut self) -> Parsed<Expression<'a>> {
        let opening = self.tokens.take()?;
        let mut inner = self.expression()?;
        self.tokens.close(Kind::CloseParen, opening)?;
        self.delay_read(&mut inner);
        let kind = match inner.kind {
            literal if literal.is_literal() => literal,
            _ => ExpressionKind::Parenthesized(self.arena.alloc(inner)),
        };
        Ok(Expression { kind, range: self.tokens.since(opening.range), at: opening.range })
    }

    /// Takes a separator and a name, which indexes `table`.
    pub(super) fn member(&mut self, table: &Expression<'a>) -> Parsed<(ExpressionKind<'a>, Range)> {
        self.tokens.take()?;
        let (name, at) = self.tokens.name()?;
        Ok((self.index(table, string(name, at)), at))
    }

    fn index(&self, table: &Expression<'a>, key: Expression<'a>) -> ExpressionKind<'a> {
        ExpressionKind::Index { table: self.arena.alloc(*table), key: self.arena.alloc(key) }
    }

    fn bracketed_key(&mut self) -> Parsed<Expression<'a>> {
        self.tokens.take()?;
        let key = self.expression()?;
        self.tokens.expect(Kind::CloseBracket)?;
        Ok(key)
    }

    /// The arguments of a call, and its position.
    fn arguments(&mut self) -> Parsed<(&'a [Expression<'a>], Range)> {
        let first = self.tokens.current.range;
        let at = match (self.tokens.current.kind, self.tokens.current.value) {
            (Kind::OpenParen, _) => {
                let opening = self.tokens.take()?;
                let is_empty = self.tokens.is_at(Kind::CloseParen);
                let arguments = if is_empty { &mut [] } else { self.expression_list()? };
                self.tokens.close(Kind::CloseParen, opening)?;
                if let Some(last) = arguments.last_mut() {
                    self.delay_read(last);
                }
                return Ok((arguments, first));
            }
            (Kind::OpenBrace, _) => first,
            // The call is on the line where the string ends.
            (_, Value::String(_)) => Range { start: first.end - 1, end: first.end },
            _ => return Err(self.tokens.error("function arguments expected")),
        };
        let argument = self.operand()?;
        Ok((std::slice::from_ref(self.arena.alloc(argument)), at))
    }

    fn table(&mut self) -> Parsed<Expression<'a>> {
        let opening = self.tokens.take()?;
        let base = self.fields.len();
        while !self.tokens.is_at(Kind::CloseBrace) {
            self.delay_last_item(base);
            self.field()?;
            if !self.tokens.take_if(Kind::Comma)? && !self.tokens.take_if(Kind::Semicolon)? {
                break;
            }
        }
        // Not the opening brace, which is the position of the call in `f{}`.
        let at = self.tokens.close(Kind::CloseBrace, opening)?.range;
        self.delay_last_item(base);
        let kind = ExpressionKind::Table(finish(self.arena, &mut self.fields, base));
        Ok(Expression { kind, range: opening.range.to(at), at })
    }

    fn delay_last_item(&mut self, base: usize) {
        if let Some(&Field::Positional(mut item)) = self.fields[base..].last() {
            self.delay_read(&mut item);
            self.fields.pop();
            self.fields.push(Field::Positional(item));
        }
    }

    fn field(&mut self) -> Parsed<()> {
        let key = if self.tokens.is_at(Kind::OpenBracket) {
            self.bracketed_key()?
        } else if self.tokens.is_at(Kind::Name) && self.tokens.peek()? == Kind::Assign {
            let (name, range) = self.tokens.name()?;
            string(name, range)
        } else {
            let item = self.expression()?;
            self.fields.push(Field::Positional(item));
            return Ok(());
        };
        let sign = self.tokens.expect(Kind::Assign)?.range;
        let mut value = self.expression()?;
        self.name_function(&mut value, &key);
        let [key, value] = self.arena.alloc([key, value]);
        self.fields.push(Field::Keyed { key, value, at: self.tokens.delayed(sign) });
        Ok(())
    }
}
