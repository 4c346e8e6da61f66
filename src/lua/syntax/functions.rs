//! The rules for functions, of which the chunk is one.

use super::ast::{Attribute, Block, Expression, ExpressionKind, Function, Range, StatementKind};
use super::cursor::Mark;
use super::error::Parsed;
use super::lexer::is_in_name;
use super::parser::Parser;
use super::token::{Kind, Value};

/// A longer key gives no name to the function that is stored at it.
const MAX_NAME: usize = 200;

/// What is known of a function before its body.
#[derive(Default)]
struct Header<'a> {
    is_method: bool,
    signature: u32,
    parameters: u32,
    start: u32,
    line: u32,
    name: Option<&'a str>,
}

fn closure<'a>(function: &'a Function<'a>) -> Expression<'a> {
    Expression { kind: ExpressionKind::Function(function), range: function.range, at: function.end }
}

impl<'a> Parser<'a> {
    pub(super) fn chunk(&mut self) -> Parsed<&'a Function<'a>> {
        let body = self.open_block()?;
        if !self.tokens.is_at(Kind::Eof) {
            return Err(self.tokens.missing(Kind::Eof));
        }
        let end = Mark { kind: Kind::Eof, range: self.tokens.current.range, line: 0 };
        self.finish_function(&Header::default(), body, end)
    }

    pub(super) fn anonymous_function(&mut self) -> Parsed<Expression<'a>> {
        let keyword = self.tokens.take()?;
        let keyword = Mark { line: self.tokens.current.line, ..keyword };
        Ok(closure(self.function(keyword, None, false)?))
    }

    /// What follows `local`.
    pub(super) fn local_function(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let (name, _) = self.tokens.name()?;
        self.check_room(1)?;
        let local = self.declare(name, Attribute::None)?;
        let keyword = Mark { line: self.tokens.current.line, ..keyword };
        let function = self.function(keyword, Some(name), false)?;
        Ok(StatementKind::LocalFunction { local, function })
    }

    pub(super) fn function_statement(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let (target, name, is_method) = self.function_name(keyword)?;
        let function = self.function(keyword, Some(name), is_method)?;
        if !matches!(target.kind, ExpressionKind::Index { .. }) {
            self.assign(name, target.range)?;
        }
        let values = std::slice::from_ref(self.arena.alloc(closure(function)));
        Ok(StatementKind::Assign { targets: std::slice::from_ref(target), values })
    }

    /// The target of a function statement, its text without blanks, and whether it is a method.
    fn function_name(&mut self, keyword: Mark) -> Parsed<(&'a Expression<'a>, &'a str, bool)> {
        let mut target = self.variable()?;
        let mut path = bumpalo::collections::String::new_in(self.arena);
        let mut is_method = false;
        loop {
            if let Value::Name(name) = self.tokens.previous.value {
                path.push_str(name);
            }
            if is_method || !matches!(self.tokens.current.kind, Kind::Dot | Kind::Colon) {
                break;
            }
            is_method = self.tokens.is_at(Kind::Colon);
            path.push(if is_method { ':' } else { '.' });
            (target.kind, target.at) = self.member(&target)?;
            target.range = self.tokens.since(target.range);
        }
        if self.tokens.previous.line != keyword.line {
            target.at = keyword.range;
        }
        Ok((self.arena.alloc(target), path.into_bump_str(), is_method))
    }

    /// From the parameters to `end`. The function is defined on `keyword.line`.
    fn function(
        &mut self,
        keyword: Mark,
        name: Option<&'a str>,
        is_method: bool,
    ) -> Parsed<&'a Function<'a>> {
        let Mark { range, line, .. } = keyword;
        self.scopes.enter_function(line).map_err(|message| self.misuse((range, message)))?;
        self.jumps.enter_function();
        let signature = self.tokens.current.range.start;
        let parameters = self.parameters(is_method)?;
        let body = self.open_block()?;
        let end = self.tokens.close(Kind::End, keyword)?;
        self.finish_function(
            &Header { is_method, signature, parameters, start: range.start, line, name },
            body,
            end,
        )
    }

    fn parameters(&mut self, is_method: bool) -> Parsed<u32> {
        self.tokens.expect(Kind::OpenParen)?;
        if is_method {
            self.declare("self", Attribute::None)?;
        }
        let mut has_more = !self.tokens.is_at(Kind::CloseParen);
        while has_more {
            if self.tokens.take_if(Kind::ThreeDots)? {
                self.scopes.function().is_variadic = true;
                break;
            }
            if !self.tokens.is_at(Kind::Name) {
                return Err(self.tokens.error("<name> or '...' expected"));
            }
            let (name, _) = self.tokens.name()?;
            self.check_room(1)?;
            self.declare(name, Attribute::None)?;
            has_more = self.tokens.take_if(Kind::Comma)?;
        }
        self.tokens.expect(Kind::CloseParen)?;
        Ok(self.scopes.function().locals.len() as u32)
    }

    fn finish_function(
        &mut self,
        header: &Header<'a>,
        body: Block<'a>,
        end: Mark,
    ) -> Parsed<&'a Function<'a>> {
        let labels = self.jumps.leave_function().map_err(|misuse| self.misuse(misuse))?;
        // The locals last through `end`, where the function returns.
        let scope = self.scopes.leave_function(end.range.end);
        Ok(self.arena.alloc(Function {
            is_method: header.is_method,
            signature: header.signature,
            constants: self.arena.alloc_slice_fill_iter(scope.constants.into_values()),
            parameters: header.parameters,
            is_variadic: scope.is_variadic,
            locals: self.arena.alloc_slice_copy(&scope.locals),
            upvalues: self.arena.alloc_slice_copy(&scope.upvalues),
            labels: self.arena.alloc_slice_copy(&labels),
            body,
            range: Range { start: header.start, end: end.range.end },
            line_defined: header.line,
            last_line: end.line,
            mentions: &[],
            end: end.range,
            name: header.name,
        }))
    }

    /// If `value` is a function, names it after the target or the key that it is stored at.
    pub(super) fn name_function(&self, value: &mut Expression<'a>, place: &Expression<'a>) {
        if !matches!(value.kind, ExpressionKind::Function(_)) {
            return;
        }
        let source = place.range.of(self.tokens.text);
        let is_path = source.iter().all(|&byte| is_in_name(byte) || byte == b'.');
        let name = match place.kind {
            ExpressionKind::String(key) => key,
            _ if is_path => source,
            ExpressionKind::Index {
                key: &Expression { kind: ExpressionKind::String(key), .. },
                ..
            } => key,
            _ => return,
        };
        if name.len() <= MAX_NAME
            && let Ok(name) = str::from_utf8(name)
        {
            self.rename_function(value, name);
        }
    }

    pub(super) fn rename_function(&self, value: &mut Expression<'a>, name: &'a str) {
        if let ExpressionKind::Function(function) = &mut value.kind {
            *function = self.arena.alloc(Function { name: Some(name), ..**function });
        }
    }
}
