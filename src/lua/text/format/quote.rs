//! `%q`: source text that Lua reads back as the same value.

use super::super::float::{self, Text};
use super::super::number::{self, Number};

/// The most that `quote_string` writes for each byte, besides the two quotes.
pub(crate) const QUOTED_BYTES_PER_BYTE: usize = 4;

pub(crate) fn quote_string(out: &mut Vec<u8>, mut text: &[u8]) {
    let needs_escape = |byte: &u8| matches!(byte, b'"' | b'\\') || byte.is_ascii_control();
    out.push(b'"');
    while let Some(index) = text.iter().position(needs_escape) {
        out.extend_from_slice(&text[..index]);
        out.push(b'\\');
        let byte = text[index];
        text = &text[index + 1..];
        if matches!(byte, b'"' | b'\\' | b'\n') {
            out.push(byte);
        } else if text.first().is_some_and(u8::is_ascii_digit) {
            // A shorter escape would swallow the digit that follows.
            out.extend([byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit));
        } else {
            number::write(out, Number::Int(byte.into()));
        }
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

pub(crate) fn quote_number(out: &mut Vec<u8>, number: Number) {
    match number {
        // In decimal it would be read as the negation of a float.
        Number::Int(i64::MIN) => out.extend_from_slice(b"0x8000000000000000"),
        Number::Int(_) => number::write(out, number),
        Number::Float(value) if value.is_nan() => out.extend_from_slice(b"(0/0)"),
        Number::Float(value) => {
            if value.is_sign_negative() {
                out.push(b'-');
            }
            if value.is_infinite() {
                return out.extend_from_slice(b"1e9999");
            }
            let mut text = Text::from_slice(b"0x");
            float::hexadecimal(&mut text, value.abs(), None, false);
            out.extend_from_slice(&text);
        }
    }
}
