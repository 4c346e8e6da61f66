//! The state that the rules of the grammar share.

use super::ast::Mention;
use bumpalo::Bump;

use super::ast::{Attribute, Expression, Field, LocalId, Statement};
use super::cursor::Cursor;
use super::error::{Parsed, SyntaxError};
use super::jumps::{Jumps, Misuse};
use super::scopes::Scopes;

/// Bounds the recursion of the parser, and of all that walks the tree.
const MAX_DEPTH: u32 = 200;

pub(super) struct Parser<'a> {
    pub(super) arena: &'a Bump,
    pub(super) tokens: Cursor<'a>,
    pub(super) scopes: Scopes<'a>,
    pub(super) jumps: Jumps<'a>,
    pub(super) mentions: Vec<Mention<'a>>,

    // Unfinished lists, the innermost last. Each moves to the arena once its length is known.
    pub(super) expressions: Vec<Expression<'a>>,
    pub(super) fields: Vec<Field<'a>>,
    pub(super) statements: Vec<Statement<'a>>,
    depth: u32,
}

/// Moves the items of `stack` from `base` on to the arena.
pub(super) fn finish<'a, T: Copy>(arena: &'a Bump, stack: &mut Vec<T>, base: usize) -> &'a mut [T] {
    let list = arena.alloc_slice_copy(&stack[base..]);
    stack.truncate(base);
    list
}

impl<'a> Parser<'a> {
    pub(super) fn new(arena: &'a Bump, text: &'a [u8], jumps: Jumps<'a>) -> Parsed<Self> {
        Ok(Self {
            arena,
            tokens: Cursor::new(arena, text)?,
            scopes: Scopes::new(),
            jumps,
            mentions: Vec::new(),

            expressions: Vec::new(),
            fields: Vec::new(),
            statements: Vec::new(),
            depth: 0,
        })
    }

    pub(super) fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.tokens.error_at(self.tokens.current.range, "C stack overflow"));
        }
        Ok(())
    }

    pub(super) fn ascend(&mut self, levels: u32) {
        self.depth -= levels;
    }

    pub(super) fn misuse(&self, (at, message): Misuse) -> Box<SyntaxError> {
        self.tokens.error_at(at, &message)
    }

    /// Checks that there is room for `count` variables that are named but not yet in scope.
    pub(super) fn check_room(&mut self, count: usize) -> Parsed<()> {
        self.scopes.check_room(count).map_err(|message| self.tokens.error(&message))
    }

    /// Brings a local into scope after the last token taken.
    pub(super) fn declare(&mut self, name: &'a str, attribute: Attribute) -> Parsed<LocalId> {
        let at = self.tokens.previous.range;
        self.scopes.declare(name, attribute, at.end).map_err(|message| self.misuse((at, message)))
    }
}
