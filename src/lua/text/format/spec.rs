//! Splits a format into literal text and valid conversions.

use super::super::ascii::shown;

/// The most bytes that may stand between a `%` and its letter.
const MAX_MODIFIERS: usize = 20;

pub(super) const LEFT: u8 = 1;
pub(super) const PLUS: u8 = 2;
pub(super) const SPACE: u8 = 4;
pub(super) const ALTERNATE: u8 = 8;
pub(super) const ZEROS: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Literal(&'a [u8]),
    Spec(Spec),
}

/// One conversion, such as `%-8.3f`. Its width and precision are below 100.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spec {
    pub(super) letter: u8,
    pub(super) flags: u8,
    pub(super) width: u8,
    pub(super) precision: Option<u8>,
    takes: Takes,
}

/// The kind of argument that a conversion needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    Integer,
    Float,
    String,
    Quoted,
    Pointer,
}

/// The pieces in order, up to and including the first error.
#[inline]
pub(crate) fn pieces(format: &[u8]) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    let mut rest = format;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (piece, length) = match rest {
                [] => return None,
                [b'%', b'%', ..] => (Ok(Piece::Literal(b"%")), 2),
                [b'%', after @ ..] => match Spec::read(after) {
                    Ok((spec, length)) => (Ok(Piece::Spec(spec)), 1 + length),
                    Err(message) => (Err(message), rest.len()),
                },
                _ => {
                    let length = rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len());
                    (Ok(Piece::Literal(&rest[..length])), length)
                }
            };
            rest = &rest[length..];
            Some(piece)
        },
    )
}

impl Spec {
    pub(crate) fn takes(&self) -> Takes {
        self.takes
    }

    /// Whether it has no flags, width or precision.
    pub(crate) fn is_plain(&self) -> bool {
        self.flags == 0 && self.width == 0 && self.precision.is_none()
    }

    pub(super) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Reads the conversion that follows a `%`, and gives its length.
    #[inline]
    fn read(text: &[u8]) -> Result<(Self, usize), String> {
        let is_modifier = |byte: u8| byte.is_ascii_digit() || byte == b'.' || flag(byte) != 0;
        let count = text.iter().take_while(|&&byte| is_modifier(byte)).count();
        if count > MAX_MODIFIERS {
            return Err("invalid format (too long)".into());
        }
        let whole = || shown(text.get(..=count).unwrap_or(text));
        let letter = text.get(count).copied().unwrap_or(0);
        let (takes, allowed) = match letter {
            b'd' | b'i' => (Takes::Integer, LEFT | ZEROS | PLUS | SPACE),
            b'u' => (Takes::Integer, LEFT | ZEROS),
            b'o' | b'x' | b'X' => (Takes::Integer, LEFT | ZEROS | ALTERNATE),
            b'c' => (Takes::Integer, LEFT),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'g' | b'G' => (Takes::Float, u8::MAX),
            b's' => (Takes::String, LEFT),
            b'p' => (Takes::Pointer, LEFT),
            b'q' if count == 0 => (Takes::Quoted, 0),
            b'q' => return Err("specifier '%q' cannot have modifiers".into()),
            _ => return Err(format!("invalid conversion '%{}' to 'format'", whole())),
        };
        let mut rest = &text[..count];
        let mut flags = 0;
        while let [byte, after @ ..] = rest
            && flag(*byte) != 0
        {
            flags |= flag(*byte);
            rest = after;
        }
        let width = take_two_digits(&mut rest);
        let mut precision = None;
        if let [b'.', after @ ..] = rest
            && !matches!(letter, b'c' | b'p')
        {
            rest = after;
            precision = Some(take_two_digits(&mut rest));
        }
        if !rest.is_empty() || flags & !allowed != 0 {
            return Err(format!("invalid conversion specification: '%{}'", whole()));
        }
        Ok((Self { letter, flags, width, precision, takes }, count + 1))
    }
}

fn flag(byte: u8) -> u8 {
    match byte {
        b'-' => LEFT,
        b'+' => PLUS,
        b' ' => SPACE,
        b'#' => ALTERNATE,
        b'0' => ZEROS,
        _ => 0,
    }
}

fn take_two_digits(text: &mut &[u8]) -> u8 {
    let (value, rest) = match *text {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] => {
            ((tens - b'0') * 10 + (ones - b'0'), rest)
        }
        [ones @ b'0'..=b'9', rest @ ..] => (ones - b'0', rest),
        rest => (0, rest),
    };
    *text = rest;
    value
}
