//! The rules for blocks and for control flow.

use super::ast::{Attribute, Block, Expression, LabelId, LocalId, Range, Statement, StatementKind};
use super::cursor::Mark;
use super::error::Parsed;
use super::jumps::Site;
use super::parser::{Parser, finish};
use super::token::Kind;

// The locals in which PUC Lua keeps the state of a loop. They count toward the limit.
const NUMERIC_STATE: usize = 3;
const GENERIC_STATE: usize = 4;

impl<'a> Parser<'a> {
    fn block(&mut self) -> Parsed<Block<'a>> {
        let height = self.scopes.height();
        let block = self.open_block()?;
        self.scopes.unwind(height, block.range.end);
        Ok(block)
    }

    /// A block whose locals stay in scope, until the caller ends it.
    pub(super) fn open_block(&mut self) -> Parsed<Block<'a>> {
        let start = self.tokens.previous.range.end;
        let (base, outer_labels) = (self.statements.len(), self.jumps.height());
        loop {
            match self.tokens.current.kind {
                kind if kind.ends_block() => break,
                Kind::Semicolon | Kind::TwoColons => self.labels(start)?,
                Kind::Return => break self.statement()?,
                _ => tuber::nodes::with_stack(|| self.statement())?,
            }
        }
        if self.jumps.height() > outer_labels {
            self.settle_labels(base);
            self.jumps.unwind(outer_labels);
        }
        let statements = finish(self.arena, &mut self.statements, base);
        Ok(Block { statements, range: Range { start, end: self.tokens.current.range.start } })
    }

    /// A run of labels and empty statements. Until `settle_labels`, each label holds its slot.
    fn labels(&mut self, block_start: u32) -> Parsed<()> {
        let mut run = Vec::new();
        while matches!(self.tokens.current.kind, Kind::Semicolon | Kind::TwoColons) {
            let Mark { kind, range, line } = self.tokens.take()?;
            if kind == Kind::TwoColons {
                let (name, _) = self.tokens.name()?;
                self.tokens.expect(Kind::TwoColons)?;
                run.push((name, Site { at: self.tokens.since(range), line }));
            }
        }
        // The condition after `until` still sees the block's locals.
        let is_last = self.tokens.current.kind.ends_block() && !self.tokens.is_at(Kind::Until);
        let base = self.statements.len();
        // Backward, so that of two errors the one that PUC Lua reports comes first.
        for (name, site) in run.into_iter().rev() {
            let scopes = (!is_last).then_some(&self.scopes);
            let slot = self.jumps.add_label(name, site, block_start, scopes);
            let slot = slot.map_err(|misuse| self.misuse(misuse))?;
            let kind = StatementKind::Label(LabelId(slot as u32));
            self.statements.push(Statement { kind, range: site.at });
        }
        self.statements[base..].reverse();
        Ok(())
    }

    /// Gives the labels of a finished block their ids, and drops those that no goto named.
    fn settle_labels(&mut self, base: usize) {
        for mut statement in self.statements.split_off(base) {
            if let StatementKind::Label(label) = &mut statement.kind {
                let Some(id) = self.jumps.id(label.0 as usize) else { continue };
                *label = id;
            }
            self.statements.push(statement);
        }
    }

    fn statement(&mut self) -> Parsed<()> {
        self.descend()?;
        let first = self.tokens.current.range;
        let kind = match self.tokens.current.kind {
            Kind::Local => self.local_statement().transpose(),
            Kind::Function => Some(self.function_statement()),
            Kind::If => Some(self.if_statement()),
            Kind::Do => Some(self.do_statement()),
            Kind::While => Some(self.while_loop()),
            Kind::Repeat => Some(self.repeat_loop()),
            Kind::For => Some(self.for_loop()),
            Kind::Return => Some(self.return_statement()),
            Kind::Break | Kind::Goto => Some(self.jump()),
            _ => Some(self.call_or_assignment()),
        };
        if let Some(kind) = kind {
            self.statements.push(Statement { kind: kind?, range: self.tokens.since(first) });
        }
        self.ascend(1);
        Ok(())
    }

    fn local_statement(&mut self) -> Parsed<Option<StatementKind<'a>>> {
        self.tokens.take()?;
        if self.tokens.is_at(Kind::Function) {
            self.local_function().map(Some)
        } else {
            self.locals()
        }
    }

    fn jump(&mut self) -> Parsed<StatementKind<'a>> {
        let Mark { kind, range, line } = self.tokens.take()?;
        if kind == Kind::Break {
            self.jumps.add_break(Site { at: range, line });
            return Ok(StatementKind::Break);
        }
        let (name, _) = self.tokens.name()?;
        let site = Site { at: self.tokens.since(range), line: self.tokens.previous.line };
        self.jumps
            .add_goto(name, site)
            .map(StatementKind::Goto)
            .map_err(|misuse| self.misuse(misuse))
    }

    fn return_statement(&mut self) -> Parsed<StatementKind<'a>> {
        self.tokens.take()?;
        let is_bare = self.tokens.current.kind.ends_block() || self.tokens.is_at(Kind::Semicolon);
        let values = if is_bare { &mut [] } else { self.expression_list()? };
        self.tokens.take_if(Kind::Semicolon)?;
        Ok(StatementKind::Return(values))
    }

    fn do_statement(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let body = self.block()?;
        self.tokens.close(Kind::End, keyword)?;
        Ok(StatementKind::Do(body))
    }

    fn if_statement(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let mut branches = Vec::new();
        loop {
            let mut condition = self.expression()?;
            self.tokens.expect(Kind::Then)?;
            self.delay_read(&mut condition);
            branches.push((condition, self.block()?));
            if !self.tokens.take_if(Kind::Elseif)? {
                break;
            }
        }
        let otherwise = if self.tokens.take_if(Kind::Else)? { Some(self.block()?) } else { None };
        self.tokens.close(Kind::End, keyword)?;
        Ok(StatementKind::If { branches: self.arena.alloc_slice_copy(&branches), otherwise })
    }

    fn stored_expression(&mut self) -> Parsed<&'a Expression<'a>> {
        Ok(self.arena.alloc(self.expression()?))
    }

    /// A loop's block and `end`. The variables declared since `height` end with it.
    fn loop_body(&mut self, keyword: Mark, height: usize) -> Parsed<Block<'a>> {
        self.jumps.enter_loop();
        let body = self.open_block()?;
        self.jumps.leave_loop();
        self.scopes.unwind(height, body.range.end);
        self.tokens.close(Kind::End, keyword)?;
        Ok(body)
    }

    fn while_loop(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let condition = self.stored_expression()?;
        self.tokens.expect(Kind::Do)?;
        Ok(StatementKind::While { condition, body: self.loop_body(keyword, self.scopes.height())? })
    }

    fn repeat_loop(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let height = self.scopes.height();
        self.jumps.enter_loop();
        let body = self.open_block()?;
        self.jumps.leave_loop();
        self.tokens.close(Kind::Until, keyword)?;
        let condition = self.stored_expression()?;
        self.scopes.unwind(height, condition.range.end);
        Ok(StatementKind::Repeat { body, condition })
    }

    fn for_loop(&mut self) -> Parsed<StatementKind<'a>> {
        let keyword = self.tokens.take()?;
        let (name, _) = self.tokens.name()?;
        match self.tokens.current.kind {
            Kind::Assign => self.numeric_for(keyword, name),
            Kind::Comma | Kind::In => self.generic_for(keyword, name),
            _ => Err(self.tokens.error("'=' or 'in' expected")),
        }
    }

    fn numeric_for(&mut self, keyword: Mark, name: &'a str) -> Parsed<StatementKind<'a>> {
        self.check_room(NUMERIC_STATE + 1)?;
        self.tokens.take()?;
        let start = self.stored_expression()?;
        self.tokens.expect(Kind::Comma)?;
        let limit = self.stored_expression()?;
        let has_step = self.tokens.take_if(Kind::Comma)?;
        let step = if has_step { Some(self.stored_expression()?) } else { None };
        let at = self.tokens.expect(Kind::Do)?.range;
        let height = self.scopes.height();
        self.scopes.declare_hidden(NUMERIC_STATE, at.end);
        let variable = self.declare(name, Attribute::None)?;
        let body = self.loop_body(keyword, height)?;
        Ok(StatementKind::NumericFor { variable, start, limit, step, body, at })
    }

    fn generic_for(&mut self, keyword: Mark, first: &'a str) -> Parsed<StatementKind<'a>> {
        let mut names = vec![first];
        self.check_room(GENERIC_STATE + 1)?;
        while self.tokens.take_if(Kind::Comma)? {
            names.push(self.tokens.name()?.0);
            self.check_room(GENERIC_STATE + names.len())?;
        }
        let at = self.tokens.expect(Kind::In)?.range;
        let at = self.tokens.on_line_of(self.tokens.current, at);
        let values = self.expression_list()?;
        let start = self.tokens.expect(Kind::Do)?.range.end;
        let height = self.scopes.height();
        self.scopes.declare_hidden(GENERIC_STATE, start);
        let variables = self.arena.alloc_slice_fill_copy(names.len(), LocalId(0));
        for (variable, name) in variables.iter_mut().zip(names) {
            *variable = self.declare(name, Attribute::None)?;
        }
        let body = self.loop_body(keyword, height)?;
        Ok(StatementKind::GenericFor { variables, values, body, at })
    }
}
