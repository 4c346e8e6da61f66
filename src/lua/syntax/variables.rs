//! The rules that declare, read and assign variables.

use super::ast::Mention;
use smallvec::SmallVec;

use super::ast::{Attribute, Expression, ExpressionKind, Range, StatementKind};
use super::error::Parsed;
use super::parser::{Parser, finish};
use super::scopes::ENVIRONMENT;
use super::token::{Kind, Value};

impl<'a> Parser<'a> {
    pub(super) fn variable(&mut self) -> Parsed<Expression<'a>> {
        let (name, range) = self.tokens.name()?;
        let leaf = |kind| Expression { kind, range, at: range };
        let resolved = self.resolve(name)?;
        if resolved.is_none() || name == ENVIRONMENT {
            self.mentions.push(Mention::Global(name));
        }
        if let Some(kind) = resolved {
            return Ok(leaf(kind));
        }
        let environment = self.resolve(ENVIRONMENT)?.expect("the chunk declares `_ENV`");
        Ok(leaf(ExpressionKind::Global { environment: self.arena.alloc(leaf(environment)), name }))
    }

    fn resolve(&mut self, name: &str) -> Parsed<Option<ExpressionKind<'a>>> {
        self.scopes.resolve(name).map_err(|message| self.tokens.error(&message))
    }

    pub(super) fn assign(&mut self, name: &str, at: Range) -> Parsed<()> {
        self.scopes.assign(name).map_err(|message| self.misuse((at, message)))
    }

    /// What follows `local`. `None` if it only names a literal.
    pub(super) fn locals(&mut self) -> Parsed<Option<StatementKind<'a>>> {
        let mut names = SmallVec::<[(&str, Attribute); 2]>::new();
        loop {
            let (name, at) = self.tokens.name()?;
            self.check_room(names.len() + 1)?;
            let attribute = self.attribute()?;
            if attribute == Attribute::Close && names.iter().any(|other| other.1 == attribute) {
                let message = "multiple to-be-closed variables in local list";
                return Err(self.tokens.error_at(self.tokens.since(at), message));
            }
            names.push((name, attribute));
            if !self.tokens.take_if(Kind::Comma)? {
                break;
            }
        }
        let has_values = self.tokens.take_if(Kind::Assign)?;
        let values = if has_values { self.expression_list()? } else { &mut [] };
        self.declare_locals(&names, values)
    }

    fn declare_locals(
        &mut self,
        mut names: &[(&'a str, Attribute)],
        values: &'a mut [Expression<'a>],
    ) -> Parsed<Option<StatementKind<'a>>> {
        for (value, (name, _)) in values.iter_mut().zip(names) {
            self.rename_function(value, name);
        }
        let mut values = &*values;
        // As in PUC Lua, only the last of a list can become a literal.
        let mut literal = None;
        if let ([others @ .., (name, Attribute::Const)], [rest @ .., value]) = (names, values)
            && others.len() == rest.len()
            && value.kind.is_literal()
        {
            (names, values, literal) = (others, rest, Some((*name, value.kind)));
        }
        let locals = names.iter().map(|&(name, attribute)| self.declare(name, attribute));
        let locals = locals.collect::<Parsed<SmallVec<[_; 4]>>>()?;
        if let Some((name, value)) = literal {
            self.scopes.declare_literal(name, value, self.tokens.previous.range.end);
        }
        let locals = &*self.arena.alloc_slice_copy(&locals);
        Ok((!locals.is_empty()).then_some(StatementKind::Local { locals, values }))
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        if !self.tokens.take_if(Kind::Less)? {
            return Ok(Attribute::None);
        }
        let (name, at) = self.tokens.name()?;
        self.tokens.expect(Kind::Greater)?;
        match name {
            "const" => Ok(Attribute::Const),
            "close" => Ok(Attribute::Close),
            _ => Err(self.tokens.error_at(at, &format!("unknown attribute '{name}'"))),
        }
    }

    pub(super) fn call_or_assignment(&mut self) -> Parsed<StatementKind<'a>> {
        let first = self.chain()?;
        match (self.tokens.current.kind, first.kind) {
            (Kind::Assign | Kind::Comma, _) => self.assignment(first),
            (_, ExpressionKind::Call { .. } | ExpressionKind::MethodCall { .. }) => {
                Ok(StatementKind::Call(first))
            }
            _ => Err(self.tokens.error("syntax error")),
        }
    }

    fn assignment(&mut self, first: Expression<'a>) -> Parsed<StatementKind<'a>> {
        let base = self.expressions.len();
        self.add_target(first)?;
        while self.tokens.take_if(Kind::Comma)? {
            let target = self.chain()?;
            // Each target counts as a level of nesting, which bounds their number.
            self.descend()?;
            self.add_target(target)?;
        }
        let targets = finish(self.arena, &mut self.expressions, base);
        self.tokens.expect(Kind::Assign)?;
        let values = self.expression_list()?;
        self.ascend(targets.len() as u32 - 1);
        for (value, target) in values.iter_mut().zip(&*targets) {
            self.name_function(value, target);
        }
        for target in targets.iter_mut().rev() {
            if !matches!(target.kind, ExpressionKind::Variable(_)) {
                target.at = self.tokens.delayed(target.at);
            }
        }
        Ok(StatementKind::Assign { targets, values })
    }

    fn add_target(&mut self, target: Expression<'a>) -> Parsed<()> {
        // The tree cannot tell the name of a constant from a literal, but the last token can.
        match (target.kind, self.tokens.previous.value) {
            (ExpressionKind::Index { .. }, _) => {}
            (_, Value::Name(name)) => self.assign(name, target.range)?,
            _ => return Err(self.tokens.error("syntax error")),
        }
        self.expressions.push(target);
        Ok(())
    }
}
