//! Writes source again in one fixed spelling: without comments, and with each token on its own line as before.

use std::io::Write;

use bumpalo::Bump;

use super::lexer::{Lexer, is_in_name};
use super::token::{Kind, Value};
use crate::lua::text::number::Number;

/// No text grows by more than this factor, as `.5` does to `5e-1`.
pub(crate) const MAX_GROWTH: usize = 4;

/// `None` if the [normalized](super::normalize) text has a malformed token.
pub(crate) fn respell(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let arena = Bump::new();
    let (mut lexer, mut line) = (Lexer::new(&arena, text), 1);
    loop {
        let token = lexer.token().ok()?;
        if token.kind == Kind::Eof {
            return Some(());
        }
        let spelling = token.range.of(text);
        let inner_lines = memchr::memchr_iter(b'\n', spelling).count();
        out.resize(out.len() + (token.line - line) as usize - inner_lines, b'\n');
        line = token.line;
        let first = match token.value {
            Value::String(_) => b'"',
            Value::Number(_) => b'0',
            Value::Name(_) | Value::None => spelling[0],
        };
        if out.last().is_some_and(|&last| could_join(last, first)) {
            out.push(b' ');
        }
        match token.value {
            Value::String(string) => write_string(out, string, inner_lines),
            Value::Number(number) => write_numeral(out, number).ok()?,
            Value::Name(_) | Value::None => out.extend_from_slice(spelling),
        }
    }
}

fn could_join(last: u8, first: u8) -> bool {
    let is_wordy = |byte| is_in_name(byte) || byte == b'.';
    let is_joining_symbol = |byte| b"-/:<=>[~".contains(&byte);
    is_wordy(last) && is_wordy(first) || is_joining_symbol(last) && is_joining_symbol(first)
}

fn write_string(out: &mut Vec<u8>, string: &[u8], inner_lines: usize) {
    out.push(b'"');
    for &byte in string {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            _ => out.push(byte),
        }
    }
    if inner_lines > 0 {
        out.extend(b"\\z");
        out.resize(out.len() + inner_lines, b'\n');
    }
    out.push(b'"');
}

fn write_numeral(out: &mut Vec<u8>, number: Number) -> std::io::Result<()> {
    match number {
        // A numeral has no sign, but one in hexadecimal wraps around.
        Number::Int(int @ ..0) => write!(out, "{int:#x}"),
        Number::Int(int) => write!(out, "{int}"),
        Number::Float(f64::INFINITY) => write!(out, "1e999"),
        Number::Float(float) => write!(out, "{float:e}"),
    }
}
