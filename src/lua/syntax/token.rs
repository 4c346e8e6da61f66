//! The words and symbols of Lua.

use super::ast::Range;
use crate::lua::text::number::Number;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) value: Value<'a>,
    pub(super) range: Range,
    /// The line that it ends on.
    pub(super) line: u32,
    /// The offset at which that line starts.
    pub(super) line_start: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    None,
    Name(&'a str),
    Number(Number),
    String(&'a [u8]),
}

macro_rules! kinds {
    (keywords { $($keyword:ident $word:literal)* } symbols { $($symbol:ident $text:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Kind {
            $($keyword,)*
            $($symbol,)*
            Name,
            /// A number or a string.
            Literal,
            /// A byte that starts no token. No rule accepts it.
            Stray,
            Eof,
        }

        impl Kind {
            pub(super) fn of_word(word: &str) -> Self {
                match word {
                    $($word => Self::$keyword,)*
                    _ => Self::Name,
                }
            }

            /// How a message asks for it.
            pub(super) fn description(self) -> &'static str {
                match self {
                    $(Self::$keyword => concat!("'", $word, "'"),)*
                    $(Self::$symbol => concat!("'", $text, "'"),)*
                    Self::Name => "<name>",
                    Self::Literal => "<literal>",
                    Self::Stray => "<symbol>",
                    Self::Eof => "<eof>",
                }
            }
        }
    };
}

kinds! {
    keywords {
        And "and" Break "break" Do "do" Else "else" Elseif "elseif" End "end" False "false"
        For "for" Function "function" Goto "goto" If "if" In "in" Local "local" Nil "nil"
        Not "not" Or "or" Repeat "repeat" Return "return" Then "then" True "true" Until "until"
        While "while"
    }
    symbols {
        Plus "+" Minus "-" Star "*" Slash "/" TwoSlashes "//" Percent "%" Caret "^" Hash "#"
        Ampersand "&" Tilde "~" Bar "|" ShiftLeft "<<" ShiftRight ">>"
        Equal "==" NotEqual "~=" Less "<" LessOrEqual "<=" Greater ">" GreaterOrEqual ">="
        OpenParen "(" CloseParen ")" OpenBrace "{" CloseBrace "}" OpenBracket "[" CloseBracket "]"
        Assign "=" Semicolon ";" Colon ":" TwoColons "::" Comma "," Dot "." TwoDots ".."
        ThreeDots "..."
    }
}

impl Kind {
    /// The longest symbol that `text` starts with, and its length.
    pub(super) fn of_symbol(text: &[u8]) -> (Self, usize) {
        match text {
            [b'.', b'.', b'.', ..] => (Self::ThreeDots, 3),
            [b'.', b'.', ..] => (Self::TwoDots, 2),
            [b'/', b'/', ..] => (Self::TwoSlashes, 2),
            [b':', b':', ..] => (Self::TwoColons, 2),
            [b'<', b'<', ..] => (Self::ShiftLeft, 2),
            [b'>', b'>', ..] => (Self::ShiftRight, 2),
            [b'=', b'=', ..] => (Self::Equal, 2),
            [b'~', b'=', ..] => (Self::NotEqual, 2),
            [b'<', b'=', ..] => (Self::LessOrEqual, 2),
            [b'>', b'=', ..] => (Self::GreaterOrEqual, 2),
            [byte, ..] => (Self::of_byte(*byte), 1),
            [] => (Self::Eof, 0),
        }
    }

    fn of_byte(byte: u8) -> Self {
        match byte {
            b'+' => Self::Plus,
            b'-' => Self::Minus,
            b'*' => Self::Star,
            b'/' => Self::Slash,
            b'%' => Self::Percent,
            b'^' => Self::Caret,
            b'#' => Self::Hash,
            b'&' => Self::Ampersand,
            b'~' => Self::Tilde,
            b'|' => Self::Bar,
            b'<' => Self::Less,
            b'>' => Self::Greater,
            b'(' => Self::OpenParen,
            b')' => Self::CloseParen,
            b'{' => Self::OpenBrace,
            b'}' => Self::CloseBrace,
            b'[' => Self::OpenBracket,
            b']' => Self::CloseBracket,
            b'=' => Self::Assign,
            b';' => Self::Semicolon,
            b':' => Self::Colon,
            b',' => Self::Comma,
            b'.' => Self::Dot,
            _ => Self::Stray,
        }
    }

    pub(super) fn ends_block(self) -> bool {
        matches!(self, Self::End | Self::Else | Self::Elseif | Self::Until | Self::Eof)
    }
}
