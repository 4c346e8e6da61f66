//! Refuses a source whose code would not fit in memory, before any of it is built.

use tuber::{Error, ErrorKind, Limit, Source};

use super::lexer::{Lexer, TokenKind};

const MAX_TOKENS: usize = 1 << 24;
/// The most that a token's syntax, nodes, bytecode and first specialization take.
const BYTES_PER_TOKEN: usize = 512;
/// Shorter sources are not worth a second pass.
const SMALL_BYTES: usize = 64 << 10;

/// `max_nesting` is the depth at which the parser gives up, and so builds no more.
pub(super) fn check(source: &Source, max_nesting: usize) -> Result<(), Error> {
    let (name, bytes) = (source.name(), source.text().len());
    Source::check_size(name, bytes)?;
    if bytes <= SMALL_BYTES {
        return Ok(());
    }
    let tokens = count_tokens(source, max_nesting);
    let needed = tokens.saturating_mul(BYTES_PER_TOKEN);
    let message = if tokens > MAX_TOKENS {
        format!("{name} has more than the limit of {MAX_TOKENS} tokens")
    } else if !is_available(needed) {
        format!("{name} is too large: it may need {} MiB, which the system refuses", needed >> 20)
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Limit(Limit::SourceSize), message))
}

/// Up to the first fault, which is the parser's to report, or to one beyond the limit.
fn count_tokens(source: &Source, max_nesting: usize) -> usize {
    let (mut lexer, mut count, mut depth) = (Lexer::new(source), 0, 0_usize);
    while count <= MAX_TOKENS
        && depth <= 2 * max_nesting
        && let Ok(token) = lexer.next()
        && token.kind != TokenKind::End
    {
        count += 1;
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    count
}

/// An ordinary allocation that fails ends the process. This one touches no page and is given back.
fn is_available(bytes: usize) -> bool {
    let mut room = Vec::<u8>::new();
    let is_granted = room.try_reserve_exact(bytes).is_ok();
    // Otherwise the optimizer takes an unused allocation to succeed.
    std::hint::black_box(room);
    is_granted
}
