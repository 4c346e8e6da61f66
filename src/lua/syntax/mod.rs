//! Turns Lua 5.4 source into a tree whose names and gotos are resolved.
//!
//! Programs match on the text of syntax errors, so each has the wording and the line that the
//! reference implementation (PUC Lua) gives it.

// A module imports only from those above it.
pub(crate) mod ast;

mod error;

mod fold;

mod token;

mod typography;

mod strings;

mod lexer;

mod respell;

mod cursor;

mod scopes;

mod jumps;

mod parser;

// The grammar: each adds its rules to `Parser`.
mod expressions;
mod functions;
mod statements;
mod variables;

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use bumpalo::Bump;

pub(crate) use ast::*;
pub(crate) use error::{SyntaxError, is_incomplete};
use jumps::Jumps;
use parser::Parser;
pub(crate) use respell::{MAX_GROWTH, respell};

/// Turns each line end (`\n`, `\r`, `\r\n` or `\n\r`) into one `\n`.
pub(crate) fn normalize(bytes: &[u8]) -> Cow<'_, [u8]> {
    if !bytes.contains(&b'\r') {
        return Cow::Borrowed(bytes);
    }
    let mut text = Vec::with_capacity(bytes.len());
    let mut rest = bytes;
    loop {
        let (byte, tail) = match rest {
            [b'\r', b'\n', tail @ ..] | [b'\n', b'\r', tail @ ..] | [b'\r', tail @ ..] => {
                (b'\n', tail)
            }
            [byte, tail @ ..] => (*byte, tail),
            [] => return Cow::Owned(text),
        };
        text.push(byte);
        rest = tail;
    }
}

/// Parses a chunk. `text` is [normalized](normalize), and shorter than 4 GiB.
pub(crate) fn parse<'a>(arena: &'a Bump, text: &'a [u8]) -> Result<&'a Function<'a>, SyntaxError> {
    let pass = |jumps| {
        let mut parser = Parser::new(arena, text, jumps)?;
        let chunk = *parser.chunk()?;
        let mentions = arena.alloc_slice_copy(&parser.mentions);
        Ok((&*arena.alloc(Function { mentions, ..chunk }), parser.jumps))
    };
    // A forward goto is in the tree, which cannot change, before its label is known. So a chunk
    // that has one is read again, with the answers.
    let result = pass(Jumps::default()).and_then(|(chunk, jumps)| match jumps.for_second_pass() {
        Some(jumps) => Ok(pass(jumps)?.0),
        None => Ok(chunk),
    });
    result.map_err(|error: Box<SyntaxError>| *error)
}
