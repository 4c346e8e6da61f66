//! The parser's place among the tokens, and the errors that point there.

use bumpalo::Bump;

use super::ast::Range;
use super::error::{Parsed, SyntaxError};
use super::lexer::Lexer;
use super::strings::long_bracket;
use super::token::{Kind, Token, Value};
use super::typography;

pub(super) struct Cursor<'a> {
    pub(super) text: &'a [u8],
    /// The first token that no rule has taken.
    pub(super) current: Token<'a>,
    pub(super) previous: Token<'a>,
    lexer: Lexer<'a>,
    peeked: Option<Token<'a>>,
    /// `on_line_of` has given out no empty range from this offset on.
    unclaimed: u64,
}

/// A token that was taken, as far as a later message needs it.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) kind: Kind,
    pub(super) range: Range,
    pub(super) line: u32,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(arena: &'a Bump, text: &'a [u8]) -> Parsed<Self> {
        let mut lexer = Lexer::new(arena, text);
        let current = lexer.token()?;
        let previous = Token { range: Range::default(), ..current };
        Ok(Self { text, current, previous, lexer, peeked: None, unclaimed: 0 })
    }

    pub(super) fn is_at(&self, kind: Kind) -> bool {
        self.current.kind == kind
    }

    /// The kind of the token after the current one.
    pub(super) fn peek(&mut self) -> Parsed<Kind> {
        let token = self.peeked.map_or_else(|| self.lexer.token(), Ok)?;
        self.peeked = Some(token);
        Ok(token.kind)
    }

    pub(super) fn take(&mut self) -> Parsed<Mark> {
        self.previous = self.current;
        self.current = self.peeked.take().map_or_else(|| self.lexer.token(), Ok)?;
        let Token { kind, range, line, .. } = self.previous;
        Ok(Mark { kind, range, line })
    }

    pub(super) fn take_if(&mut self, kind: Kind) -> Parsed<bool> {
        let is_there = self.is_at(kind);
        if is_there {
            self.take()?;
        }
        Ok(is_there)
    }

    pub(super) fn expect(&mut self, kind: Kind) -> Parsed<Mark> {
        if self.is_at(kind) { self.take() } else { Err(self.missing(kind)) }
    }

    /// Takes the token that closes `opening`.
    pub(super) fn close(&mut self, kind: Kind, opening: Mark) -> Parsed<Mark> {
        if self.is_at(kind) || opening.line == self.current.line {
            return self.expect(kind);
        }
        let (closer, opener) = (kind.description(), opening.kind.description());
        Err(self.error(&format!("{closer} expected (to close {opener} at line {})", opening.line)))
    }

    pub(super) fn name(&mut self) -> Parsed<(&'a str, Range)> {
        let Value::Name(name) = self.current.value else { return Err(self.missing(Kind::Name)) };
        Ok((name, self.take()?.range))
    }

    /// From the start of `first` to the end of the last token taken.
    pub(super) fn since(&self, first: Range) -> Range {
        first.to(self.previous.range)
    }

    /// Moves an operation's position to the line of the last token taken. PUC Lua blames that
    /// line for some operations, because it has read so far when it compiles them.
    pub(super) fn delayed(&mut self, at: Range) -> Range {
        self.on_line_of(self.previous, at)
    }

    /// `at` if it is on the line where `token` ends, and else an empty range there that no other
    /// operation has. A token has two of those to give, after which `at` stays where it is.
    pub(super) fn on_line_of(&mut self, token: Token, at: Range) -> Range {
        let end = u64::from(token.range.end);
        let offset = self.unclaimed.max(end.saturating_sub(1));
        if at.start >= token.line_start || offset > end {
            return at;
        }
        self.unclaimed = offset + 1;
        Range { start: offset as u32, end: offset as u32 }
    }

    #[cold]
    pub(super) fn missing(&self, kind: Kind) -> Box<SyntaxError> {
        self.error(&format!("{} expected", kind.description()))
    }

    /// An error in the meaning of `at`, which quotes no token.
    #[cold]
    pub(super) fn error_at(&self, at: Range, message: &str) -> Box<SyntaxError> {
        SyntaxError::new(self.current.line, at, message)
    }

    /// An error that quotes the current token.
    #[cold]
    pub(super) fn error(&self, message: &str) -> Box<SyntaxError> {
        let Token { kind, value, range, line, .. } = self.current;
        let source = range.of(self.text);
        match (kind, value, source) {
            (Kind::Eof, ..) => SyntaxError::near_end(line, range, message),
            (_, Value::String(value), _) => {
                let width = long_bracket(source).unwrap_or(1);
                let near = [&source[..width], value, &source[source.len() - width..]].concat();
                SyntaxError::near(line, range, message, &near)
            }
            (.., [0]) => SyntaxError::new(line, range, message),
            (.., [byte]) if !byte.is_ascii_graphic() => {
                let near = format!("<\\{byte}>");
                let mut error = SyntaxError::near(line, range, message, near.as_bytes());
                if let Some((length, note)) =
                    typography::explain(&self.text[range.start as usize..])
                {
                    error.at.end = range.start + length as u32;
                    error.message.extend(format!(" ({note})").bytes());
                }
                error
            }
            _ => SyntaxError::near(line, range, message, source),
        }
    }
}
