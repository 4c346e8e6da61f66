//! Splits source text into tokens, one at a time, so that the first error is the earliest.

use tuber::{Error, ErrorKind, Source, Span};

use super::syntax::Operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Name,
    Keyword,
    Number,
    String,
    Operator(Operator),
    Punctuation,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub(super) kind: TokenKind,
    pub(super) text: &'s str,
    pub(super) span: Span,
}

const KEYWORDS: [&str; 8] =
    ["function", "if", "else", "while", "break", "continue", "return", "debugger"];

pub(super) struct Lexer<'s> {
    source: &'s Source,
    offset: usize,
}

pub(super) fn syntax_error(source: &Source, span: Span, what: &str) -> Error {
    let place = source.location(span);
    let message = format!(
        "Error(s) parsing script:\n-- line {} col {}: {what}",
        place.line(),
        place.column()
    );
    Error::new(ErrorKind::Syntax, message).at(place)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

impl<'s> Lexer<'s> {
    pub(super) fn new(source: &'s Source) -> Self {
        let text = source.text();
        let offset = if text.starts_with("#!") { text.find('\n').unwrap_or(text.len()) } else { 0 };
        Self { source, offset }
    }

    fn rest(&self) -> &'s str {
        &self.source.text()[self.offset..]
    }

    fn error(&self, length: usize, what: &str) -> Error {
        syntax_error(self.source, Span::new(self.offset, self.offset + length), what)
    }

    fn run_of(&self, belongs: fn(u8) -> bool) -> usize {
        self.rest().bytes().take_while(|&byte| belongs(byte)).count()
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            self.offset += self.run_of(|byte| byte.is_ascii_whitespace());
            let rest = self.rest();
            if rest.starts_with("//") {
                self.offset += rest.find('\n').unwrap_or(rest.len());
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let unclosed = || self.error(2, "this comment is never closed with `*/`");
                self.offset += comment.find("*/").ok_or_else(unclosed)? + "/**/".len();
            } else {
                return Ok(());
            }
        }
    }

    pub(super) fn next(&mut self) -> Result<Token<'s>, Error> {
        self.skip_blanks()?;
        let rest = self.rest();
        let operator = |operator, length| (TokenKind::Operator(operator), length);
        let (kind, length) = match rest.as_bytes() {
            [] => (TokenKind::End, 0),
            [b'0', b'0'..=b'9', ..] => {
                let second_digit = Span::new(self.offset + 1, self.offset + 2);
                return Err(syntax_error(
                    self.source,
                    second_digit,
                    "a number cannot have a leading zero",
                ));
            }
            [b'0'..=b'9', ..] => (TokenKind::Number, self.run_of(|byte| byte.is_ascii_digit())),
            [first, ..] if is_name_byte(*first) => {
                let length = self.run_of(is_name_byte);
                let is_keyword = KEYWORDS.contains(&&rest[..length]);
                (if is_keyword { TokenKind::Keyword } else { TokenKind::Name }, length)
            }
            [b'"', inside @ ..] => {
                match inside.iter().position(|byte| matches!(byte, b'"' | b'\n')) {
                    Some(end) if inside[end] == b'"' => (TokenKind::String, end + 2),
                    end => return Err(self.unclosed_string(&rest[..=end.unwrap_or(inside.len())])),
                }
            }
            [b'|', b'|', ..] => operator(Operator::Or, 2),
            [b'&', b'&', ..] => operator(Operator::And, 2),
            [b'<', b'=', ..] => operator(Operator::LessOrEqual, 2),
            [b'>', b'=', ..] => operator(Operator::GreaterOrEqual, 2),
            [b'=', b'=', ..] => operator(Operator::Equal, 2),
            [b'!', b'=', ..] => operator(Operator::NotEqual, 2),
            [b'<', ..] => operator(Operator::Less, 1),
            [b'>', ..] => operator(Operator::Greater, 1),
            [b'+', ..] => operator(Operator::Add, 1),
            [b'-', ..] => operator(Operator::Subtract, 1),
            [b'*', ..] => operator(Operator::Multiply, 1),
            [b'/', ..] => operator(Operator::Divide, 1),
            [first, ..] if b"(){}[],;.=".contains(first) => (TokenKind::Punctuation, 1),
            _ => {
                let character = rest.chars().next().unwrap_or_default();
                return Err(self.error(character.len_utf8(), &explain(character)));
            }
        };
        self.offset += length;
        Ok(Token {
            kind,
            text: &rest[..length],
            span: Span::new(self.offset - length, self.offset),
        })
    }

    fn unclosed_string(&self, string: &str) -> Error {
        let hint =
            if string.contains(['“', '”']) { "; a curly quote does not close it" } else { "" };
        self.error(
            string.len(),
            &format!("this string needs a closing `\"` on the same line{hint}"),
        )
    }
}

/// Why a character cannot start a token, and what to write instead.
fn explain(character: char) -> String {
    let code = format!("U+{:04X}", u32::from(character));
    match character {
        '%' => "there is no `%`; for `a % b` write `a - a / b * b`".into(),
        '!' => {
            "there is no `!`; use the opposite comparison, or for `!a` write `a == (1 == 0)`".into()
        }
        '&' | '|' => format!("there is no `{character}`; write `{character}{character}`"),
        '#' => "a comment starts with `//`, not `#`".into(),
        '\'' | '`' => "a string goes in double quotes, `\"`".into(),
        '“' | '”' | '„' | '‘' | '’' => {
            format!("a curly quote, {character} ({code}); write a straight `\"`")
        }
        '–' | '—' | '−' => format!("a typographic dash, {character} ({code}); write `-`"),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => {
            format!("a non-breaking space ({code}); write an ordinary space")
        }
        '\u{feff}' => format!("a byte order mark ({code}) that is not at the start; delete it"),
        _ if character.is_whitespace() => {
            format!("an unusual space ({code}); write an ordinary one")
        }
        _ if character.is_alphanumeric() => {
            format!(
                "`{character}` cannot be in a name, which has ASCII letters, digits, `_` and `$`"
            )
        }
        _ if character.is_ascii_graphic() => format!("unexpected character `{character}`"),
        _ => format!("unexpected character {code}; delete it"),
    }
}
