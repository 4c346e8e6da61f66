//! Cuts a source into tokens.

use tuber::{Source, Span};

use crate::errors::CompileErrors;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A keyword or punctuation, which its text tells apart.
    Fixed,
    Identifier,
    Number,
    String,
    End,
}

#[derive(Clone, Copy)]
pub(crate) struct Token<'s> {
    pub(crate) kind: TokenKind,
    /// As in the source, so a string has its quotes.
    pub(crate) text: &'s str,
    pub(crate) span: Span,
}

const KEYWORDS: [&str; 16] = [
    "and", "class", "else", "false", "for", "fun", "if", "nil", "or", "print", "return", "super",
    "this", "true", "var", "while",
];

/// The last token is the end. What is no token is reported and left out.
pub(crate) fn scan<'s>(source: &'s Source, errors: &mut CompileErrors) -> Vec<Token<'s>> {
    let (text, mut start, mut tokens) = (source.text(), 0, Vec::new());
    // Counted as it goes, since a long line may have many errors.
    let mut column = 1;
    while let Some(first) = text[start..].chars().next() {
        let (length, piece) = piece(first, &text[start..]);
        let span = Span::new(start, start + length);
        match piece {
            Piece::Token(kind) => tokens.push(Token { kind, text: &text[start..][..length], span }),
            Piece::Blank => {}
            Piece::Stray => errors.on_character(&source.location(span), first, column),
            Piece::Fault(message) => errors.on_line(&source.location(span), message),
        }
        for character in text[start..][..length].chars() {
            column = if character == '\n' { 1 } else { column + 1 };
        }
        start += length;
    }
    tokens.push(Token { kind: TokenKind::End, text: "", span: Span::new(start, start) });
    tokens
}

enum Piece {
    Token(TokenKind),
    Blank,
    /// A character that starts no token.
    Stray,
    Fault(&'static str),
}

/// What `rest` starts with, and its length.
fn piece(first: char, rest: &str) -> (usize, Piece) {
    let end_of = |start: usize, belongs: fn(&u8) -> bool| {
        start + rest.as_bytes()[start..].iter().take_while(|&byte| belongs(byte)).count()
    };
    let (length, kind) = match first {
        ' ' | '\t' | '\r' | '\n' => return (1, Piece::Blank),
        '/' if rest.starts_with("//") => return (end_of(2, |&byte| byte != b'\n'), Piece::Blank),
        '(' | ')' | '{' | '}' | ',' | '.' | ';' | '+' | '-' | '*' | '/' => (1, TokenKind::Fixed),
        '!' | '=' | '<' | '>' => (1 + usize::from(rest[1..].starts_with('=')), TokenKind::Fixed),
        '"' => match rest[1..].find('"') {
            Some(inside) => (inside + 2, TokenKind::String),
            None => return (rest.len(), Piece::Fault("Unterminated string.")),
        },
        '0'..='9' => {
            let whole = end_of(0, u8::is_ascii_digit);
            let has_fraction = matches!(rest.as_bytes()[whole..], [b'.', b'0'..=b'9', ..]);
            let length = if has_fraction { end_of(whole + 1, u8::is_ascii_digit) } else { whole };
            (length, TokenKind::Number)
        }
        'a'..='z' | 'A'..='Z' | '_' => {
            let length = end_of(0, |&byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let is_keyword = KEYWORDS.contains(&&rest[..length]);
            (length, if is_keyword { TokenKind::Fixed } else { TokenKind::Identifier })
        }
        _ => return (first.len_utf8(), Piece::Stray),
    };
    (length, Piece::Token(kind))
}
