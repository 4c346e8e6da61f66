//! What is wrong with a chunk, and where.

use super::ast::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    /// The line that the parser had reached, which can be after that of `at`.
    pub(crate) line: u32,
    pub(crate) at: Range,
    /// Without the `chunk:line: ` before it. It quotes the source, so it may not be UTF-8.
    pub(crate) message: Vec<u8>,
}

/// The error is boxed to keep the frames of the recursive rules small.
pub(super) type Parsed<T> = Result<T, Box<SyntaxError>>;

const AT_END: &str = " near <eof>";

impl SyntaxError {
    #[cold]
    pub(super) fn new(line: u32, at: Range, message: &str) -> Box<Self> {
        Box::new(Self { line, at, message: message.into() })
    }

    #[cold]
    pub(super) fn near_end(line: u32, at: Range, message: &str) -> Box<Self> {
        Self::new(line, at, &format!("{message}{AT_END}"))
    }

    /// Quotes `token` after the message, as far as its first zero byte.
    #[cold]
    pub(super) fn near(line: u32, at: Range, message: &str, token: &[u8]) -> Box<Self> {
        let mut error = Self::new(line, at, &format!("{message} near '"));
        error.message.extend(token.iter().take_while(|&&byte| byte != 0));
        error.message.push(b'\'');
        error
    }
}

/// Whether the text only ended too soon, so that a prompt should ask for another line.
pub(crate) fn is_incomplete(error: &SyntaxError) -> bool {
    error.message.ends_with(AT_END.as_bytes())
}
