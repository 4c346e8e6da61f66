//! Refuses a source whose code would not fit in memory or in time, before any of it is built.

use tuber::nodes::{Context, Reservation};
use tuber::{Error, ErrorKind, Limit, Source};

use super::lexer::{Lexer, TokenKind};

/// How many blocks, parentheses, arguments, keys and assigned values may be around one another.
pub(super) const MAX_NESTING: usize = 1000;

const MAX_TOKENS: usize = 1 << 24;
/// The most that a token's syntax, nodes, bytecode and first specialization take.
const BYTES_PER_TOKEN: usize = 512;
/// Shorter sources are not worth a second pass.
const SMALL_BYTES: usize = 64 << 10;

/// The most that parsing takes for a token, with its syntax and nodes, and for a byte of text.
const PARSED_TOKEN_BYTES: usize = 256;
const PARSED_TEXT_BYTES: usize = 2;
const TOKEN_NANOSECONDS: usize = 500;
const TEXT_NANOSECONDS: usize = 8;
/// Reading a long integer takes up to this long for each digit.
const DIGIT_NANOSECONDS: usize = 300;

#[derive(Default)]
struct Size {
    tokens: usize,
    digits: usize,
}

/// Charges for parsing a source that a guest has made. Parsing cannot be stopped once it has begun.
pub(super) fn charge_parsing(cx: &Context<'_>, source: &Source) -> Result<Reservation, Error> {
    let bytes = source.text().len();

    let Size { tokens, digits } = measure(source, || cx.charge_work(TOKEN_NANOSECONDS))?;
    let scratch = cx.charge_bytes(
        tokens.saturating_mul(PARSED_TOKEN_BYTES).saturating_add(bytes * PARSED_TEXT_BYTES),
    )?;
    let work =
        [(tokens, TOKEN_NANOSECONDS), (bytes, TEXT_NANOSECONDS), (digits, DIGIT_NANOSECONDS)];
    cx.charge_work(
        work.iter()
            .fold(0_usize, |sum, &(count, each)| sum.saturating_add(count.saturating_mul(each))),
    )?;
    Ok(scratch)
}

pub(super) fn check(source: &Source) -> Result<(), Error> {
    let (name, bytes) = (source.name(), source.text().len());
    Source::check_size(name, bytes)?;
    if bytes <= SMALL_BYTES {
        return Ok(());
    }
    let tokens = measure(source, || Ok(()))?.tokens;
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

/// Up to the first fault, which is the parser's to report, or to one token beyond the limit. The
/// parser gives up on deep nesting, and so builds no more.
fn measure(source: &Source, before_token: impl Fn() -> Result<(), Error>) -> Result<Size, Error> {
    let (mut lexer, mut size, mut depth) = (Lexer::new(source), Size::default(), 0_usize);
    while size.tokens <= MAX_TOKENS
        && depth <= 2 * MAX_NESTING
        && let Ok(token) = lexer.next()
        && token.kind != TokenKind::End
    {
        before_token()?;
        size.tokens += 1;
        if token.kind == TokenKind::Number {
            size.digits += token.text.len();
        }

        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(size)
}

/// An ordinary allocation that fails ends the process. This one touches no page and is given back.
fn is_available(bytes: usize) -> bool {
    let mut room = Vec::<u8>::new();
    let is_granted = room.try_reserve_exact(bytes).is_ok();
    // Otherwise the optimizer takes an unused allocation to succeed.
    std::hint::black_box(room);
    is_granted
}
