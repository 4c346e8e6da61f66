//! Reads string literals: quoted ones with their escapes, and those in long brackets.

use std::borrow::Cow;

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// How many bytes at the start of `text` pass `test`.
pub(super) fn run(text: &[u8], test: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !test(byte)).unwrap_or(text.len())
}

/// The length of the long bracket, such as `[==[`, that `text` starts with.
pub(super) fn long_bracket(text: &[u8]) -> Option<usize> {
    let level = run(text.strip_prefix(b"[")?, |byte| byte == b'=');
    (text.get(level + 1) == Some(&b'[')).then_some(level + 2)
}

/// The value and the length of the string that starts `text` with a bracket of `width` bytes.
/// `None` if it is never closed.
pub(super) fn long(text: &[u8], width: usize) -> Option<(&[u8], usize)> {
    let mut close = width;
    loop {
        close += run(&text[close..], |byte| byte != b']');
        let level = run(text.get(close + 1..)?, |byte| byte == b'=');
        if level + 2 == width && text.get(close + level + 1) == Some(&b']') {
            let value = &text[width..close];
            return Some((value.strip_prefix(b"\n").unwrap_or(value), close + width));
        }
        close += level + 1;
    }
}

/// Why a quoted string is malformed.
pub(super) struct Flaw {
    pub(super) message: &'static str,
    /// How many bytes of the text come before the one that is wrong.
    pub(super) offset: usize,
    /// What the error quotes, or `None` for the end of the text.
    pub(super) near: Option<Vec<u8>>,
}

/// The value and the length of the string that starts `text` with a quote.
pub(super) fn quoted(text: &[u8]) -> Result<(Cow<'_, [u8]>, usize), Flaw> {
    let quote = text[0];
    let mut value = Vec::new();
    let mut offset = 1;
    loop {
        let rest = &text[offset..];
        let plain = &rest[..run(rest, |byte| byte != quote && byte != b'\\' && byte != b'\n')];
        let end = offset + plain.len();
        if offset == 1 && text.get(end) == Some(&quote) {
            return Ok((Cow::Borrowed(plain), end + 1));
        }
        value.extend_from_slice(plain);
        let message = "unfinished string";
        match &text[end..] {
            [] | [b'\\'] => return Err(Flaw { message, offset: text.len(), near: None }),
            [b'\n', ..] => {
                value.insert(0, quote);
                return Err(Flaw { message, offset: end, near: Some(value) });
            }
            rest @ [b'\\', ..] => match escape(rest, &mut value) {
                Ok(length) => offset = end + length,
                Err((message, wrong)) => {
                    let near = [&[quote], &value[..], &rest[..rest.len().min(wrong + 1)]].concat();
                    return Err(Flaw { message, offset: end + wrong, near: Some(near) });
                }
            },
            _ => return Ok((Cow::Owned(value), end + 1)),
        }
    }
}

/// The length of an escape, or a message and the offset of the byte that is wrong.
type Escaped = Result<usize, (&'static str, usize)>;

/// Adds the escape that starts `text` to `value`. A byte follows the backslash.
fn escape(text: &[u8], value: &mut Vec<u8>) -> Escaped {
    let (byte, length) = match text[1] {
        b'a' => (7, 2),
        b'b' => (8, 2),
        b't' => (b'\t', 2),
        b'n' => (b'\n', 2),
        b'v' => (11, 2),
        b'f' => (12, 2),
        b'r' => (b'\r', 2),
        byte @ (b'\\' | b'"' | b'\'' | b'\n') => (byte, 2),
        b'x' => ((hex_digit(text, 2)? * 16 + hex_digit(text, 3)?) as u8, 4),
        b'0'..=b'9' => {
            let end = 1 + run(&text[1..text.len().min(4)], |byte| byte.is_ascii_digit());
            let code = text[1..end].iter().fold(0, |n, digit| n * 10 + u32::from(digit - b'0'));
            (u8::try_from(code).map_err(|_| ("decimal escape too large", end))?, end)
        }
        b'z' => return Ok(2 + run(&text[2..], is_space)),
        b'u' => return unicode_escape(text, value),
        _ => return Err(("invalid escape sequence", 1)),
    };
    value.push(byte);
    Ok(length)
}

fn hex_digit(text: &[u8], offset: usize) -> Result<u32, (&'static str, usize)> {
    let digit = text.get(offset).and_then(|&byte| char::from(byte).to_digit(16));
    digit.ok_or(("hexadecimal digit expected", offset))
}

fn unicode_escape(text: &[u8], value: &mut Vec<u8>) -> Escaped {
    if text.get(2) != Some(&b'{') {
        return Err(("missing '{'", 2));
    }
    let mut code = hex_digit(text, 3)?;
    let mut offset = 4;
    while let Ok(digit) = hex_digit(text, offset) {
        if code >= 1 << 27 {
            return Err(("UTF-8 value too large", offset));
        }
        code = code * 16 + digit;
        offset += 1;
    }
    if text.get(offset) != Some(&b'}') {
        return Err(("missing '}'", offset));
    }
    push_utf8(code, value);
    Ok(offset + 1)
}

/// Lua has the first form of UTF-8, with surrogates and up to 31 bits, so `char` will not do.
fn push_utf8(code: u32, value: &mut Vec<u8>) {
    if code < 0x80 {
        return value.push(code as u8);
    }
    // With `n` bytes after the first, there is room for `5n + 6` bits.
    let following = (code.ilog2() - 1) / 5;
    value.push(!(0x7F >> following) | (code >> (6 * following)) as u8);
    value.extend((0..following).rev().map(|place| 0x80 | (code >> (6 * place)) as u8 & 0x3F));
}
