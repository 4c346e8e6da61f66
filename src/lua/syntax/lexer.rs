//! Splits text into tokens, one at a time, so that the first error is the earliest.

use std::borrow::Cow;

use bumpalo::Bump;

use super::ast::Range;
use super::error::{Parsed, SyntaxError};
use super::strings::{self, is_space, long_bracket, run};
use super::token::{Kind, Token, Value};
use crate::lua::text::number;

pub(super) struct Lexer<'a> {
    arena: &'a Bump,
    text: &'a [u8],
    offset: usize,
    line: u32,
    line_start: u32,
}

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Lexer<'a> {
    pub(super) fn new(arena: &'a Bump, text: &'a [u8]) -> Self {
        Self { arena, text, offset: 0, line: 1, line_start: 0 }
    }

    pub(super) fn token(&mut self) -> Parsed<Token<'a>> {
        self.skip_blanks()?;
        let start = self.offset;
        let rest = self.rest();
        let (kind, value) = match rest {
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = run(rest, is_in_name);
                self.offset += length;
                let word = str::from_utf8(&rest[..length]).unwrap_or_default();
                match Kind::of_word(word) {
                    Kind::Name => (Kind::Name, Value::Name(word)),
                    keyword => (keyword, Value::None),
                }
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Literal, self.numeral()?),
            [b'"' | b'\'', ..] => (Kind::Literal, Value::String(self.quoted()?)),
            [b'[', b'[' | b'=', ..] => (Kind::Literal, Value::String(self.long_string()?)),
            _ => {
                let (kind, length) = Kind::of_symbol(rest);
                self.offset += length;
                (kind, Value::None)
            }
        };
        let range = self.since(start);
        Ok(Token { kind, value, range, line: self.line, line_start: self.line_start })
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    fn since(&self, start: usize) -> Range {
        Range::new(start, self.offset)
    }

    /// Moves over bytes that may have line ends among them.
    fn skip(&mut self, length: usize) {
        for &byte in &self.rest()[..length] {
            self.offset += 1;
            if byte == b'\n' {
                self.line = self.line.saturating_add(1);
                self.line_start = self.offset as u32;
            }
        }
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            self.skip(run(self.rest(), is_space));
            let Some(comment) = self.rest().strip_prefix(b"--") else { return Ok(()) };
            self.offset += 2;
            match long_bracket(comment) {
                Some(width) => _ = self.bracketed(width, "comment")?,
                None => self.offset += run(comment, |byte| byte != b'\n'),
            }
        }
    }

    /// Takes all that looks like a numeral, so that `1..2` and `3x` are errors, not two tokens.
    fn numeral(&mut self) -> Parsed<Value<'a>> {
        let (start, rest) = (self.offset, self.rest());
        let (exponent, mut length) = match rest {
            [b'0', b'x' | b'X', ..] => (b'p', 2),
            [b'.', b'0', b'x' | b'X', ..] => (b'p', 3),
            _ => (b'e', 1),
        };
        while let Some(&byte) = rest.get(length) {
            if byte.to_ascii_lowercase() == exponent {
                length += 1 + usize::from(matches!(rest.get(length + 1), Some(b'+' | b'-')));
            } else if byte.is_ascii_hexdigit() || byte == b'.' {
                length += 1;
            } else {
                length += usize::from(is_in_name(byte));
                break;
            }
        }
        self.offset += length;
        let numeral = &rest[..length];
        number::parse(numeral).map(Value::Number).ok_or_else(|| {
            SyntaxError::near(self.line, self.since(start), "malformed number", numeral)
        })
    }

    fn quoted(&mut self) -> Parsed<&'a [u8]> {
        let start = self.offset;
        match strings::quoted(self.rest()) {
            Ok((Cow::Borrowed(value), length)) => {
                self.offset += length;
                Ok(value)
            }
            Ok((Cow::Owned(value), length)) => {
                self.skip(length);
                Ok(self.arena.alloc_slice_copy(&value))
            }
            Err(flaw) => {
                self.skip(flaw.offset);
                Err(match flaw.near {
                    Some(near) => {
                        SyntaxError::near(self.line, self.since(start), flaw.message, &near)
                    }
                    None => SyntaxError::near_end(self.line, self.since(start), flaw.message),
                })
            }
        }
    }

    fn long_string(&mut self) -> Parsed<&'a [u8]> {
        let Some(width) = long_bracket(self.rest()) else {
            let length = 1 + run(&self.rest()[1..], |byte| byte == b'=');
            let at = Range::new(self.offset, self.offset + length);
            let message = "invalid long string delimiter";
            return Err(SyntaxError::near(self.line, at, message, at.of(self.text)));
        };
        self.bracketed(width, "string")
    }

    fn bracketed(&mut self, width: usize, what: &str) -> Parsed<&'a [u8]> {
        let Some((value, length)) = strings::long(self.rest(), width) else {
            let at = Range::new(self.offset, self.offset + width);
            let message = format!("unfinished long {what} (starting at line {})", self.line);
            self.skip(self.rest().len());
            return Err(SyntaxError::near_end(self.line, at, &message));
        };
        self.skip(length);
        Ok(value)
    }
}
