//! Reads the text of a pattern as items.

use super::item::{Fault, Item, Literal, Repetition};
use super::set::ByteSet;

const MAX_CAPTURES: u8 = 32;

/// Whether `string.find` must treat the text as a pattern. If not, it searches for it as it is.
pub(crate) fn has_specials(pattern: &[u8]) -> bool {
    pattern.iter().any(|byte| {
        matches!(byte, b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-')
    })
}

/// The items, of which only the last can be a fault, and the number of captures.
pub(super) fn parse(text: &[u8]) -> (Vec<Item>, u8) {
    let mut parser = Parser { items: Vec::with_capacity(text.len() + 1), captures: 0, open: 0 };
    if let Err(fault) = parser.read(text) {
        parser.items.push(Item::Fault(fault));
    }
    (parser.items, parser.captures)
}

struct Parser {
    items: Vec<Item>,
    captures: u8,
    /// A bit for each capture that is still open. The highest is the innermost.
    open: u32,
}

/// A part that matches exactly one byte.
enum Single {
    Byte(u8),
    Set(ByteSet),
}

impl Single {
    fn escaped(byte: u8) -> Self {
        ByteSet::class(byte).map_or(Self::Byte(byte), Self::Set)
    }

    fn set(self) -> ByteSet {
        match self {
            Self::Byte(byte) => ByteSet::of(byte),
            Self::Set(set) => set,
        }
    }
}

impl Parser {
    fn read(&mut self, mut text: &[u8]) -> Result<(), Fault> {
        loop {
            text = match text {
                [] if self.open != 0 => return Err(Fault::UnfinishedCapture),
                [] => return Ok(()),
                [b'$'] => self.push(Item::End, &[]),
                [b'(', b')', rest @ ..] => {
                    let index = self.new_capture()?;
                    self.push(Item::Position(index), rest)
                }
                [b'(', rest @ ..] => {
                    let index = self.new_capture()?;
                    self.open |= 1 << index;
                    self.push(Item::Open(index), rest)
                }
                [b')', rest @ ..] => {
                    let index = self.open.checked_ilog2().ok_or(Fault::UnopenedCapture)?;
                    self.open ^= 1 << index;
                    self.push(Item::Close(index as u8), rest)
                }
                [b'%', b'b', open, close, rest @ ..] => {
                    self.push(Item::Balanced { open: *open, close: *close }, rest)
                }
                [b'%', b'b', ..] => return Err(Fault::BalanceArguments),
                [b'%', b'f', b'[', rest @ ..] => {
                    let (set, rest) = bracketed(rest)?;
                    self.push(Item::Frontier(set), rest)
                }
                [b'%', b'f', ..] => return Err(Fault::FrontierSet),
                [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                    let index = self.closed_capture(digit - b'0')?;
                    self.push(Item::BackReference(index), rest)
                }
                [b'%', byte, rest @ ..] => self.push_single(Single::escaped(*byte), rest),
                [b'%'] => return Err(Fault::EndsWithEscape),
                [b'[', rest @ ..] => {
                    let (set, rest) = bracketed(rest)?;
                    self.push_single(Single::Set(set), rest)
                }
                [b'.', rest @ ..] => self.push_single(Single::Set(ByteSet::ALL), rest),
                [byte, rest @ ..] => self.push_single(Single::Byte(*byte), rest),
            };
        }
    }

    /// Hands `rest` back, as the text that is left to read.
    fn push<'a>(&mut self, item: Item, rest: &'a [u8]) -> &'a [u8] {
        self.items.push(item);
        rest
    }

    /// Also reads the quantifier, if `rest` starts with one.
    fn push_single<'a>(&mut self, single: Single, rest: &'a [u8]) -> &'a [u8] {
        let repetition = match (rest.first(), &single) {
            (Some(b'*'), _) => Repetition::Longest { minimum: 0 },
            (Some(b'+'), _) => Repetition::Longest { minimum: 1 },
            (Some(b'-'), _) => Repetition::Shortest,
            (Some(b'?'), _) => return self.push(Item::Optional(single.set()), &rest[1..]),
            (_, Single::Set(set)) => return self.push(Item::One(*set), rest),
            (_, Single::Byte(byte)) => {
                if let Some(Item::Literal(literal)) = self.items.last_mut()
                    && literal.push(*byte)
                {
                    return rest;
                }
                return self.push(Item::Literal(Literal::new(*byte)), rest);
            }
        };
        self.push(Item::Repeat(single.set(), repetition), &rest[1..])
    }

    fn new_capture(&mut self) -> Result<u8, Fault> {
        if self.captures == MAX_CAPTURES {
            return Err(Fault::TooManyCaptures);
        }
        self.captures += 1;
        Ok(self.captures - 1)
    }

    fn closed_capture(&self, digit: u8) -> Result<u8, Fault> {
        let is_closed = |&index: &u8| index < self.captures && self.open >> index & 1 == 0;
        digit.checked_sub(1).filter(is_closed).ok_or(Fault::CaptureIndex(digit))
    }
}

/// Reads what follows a `[`, and gives the set and the text after its `]`.
fn bracketed(text: &[u8]) -> Result<(ByteSet, &[u8]), Fault> {
    let (negated, text) = text.strip_prefix(b"^").map_or((false, text), |rest| (true, rest));
    let mut end = 0;
    loop {
        end += match text.get(end).ok_or(Fault::UnclosedSet)? {
            b']' if end > 0 => break,
            b'%' => 2,
            _ => 1,
        };
    }
    let (mut set, mut members) = (ByteSet::NONE, &text[..end]);
    loop {
        let more;
        (more, members) = match members {
            [] => return Ok((if negated { set.complement() } else { set }, &text[end + 1..])),
            [b'%', byte, rest @ ..] => (Single::escaped(*byte).set(), rest),
            // In `[!-%%]` the range takes one `%`, and Lua lets the other escape the bracket.
            [b'%'] => (ByteSet::of(b']'), &[][..]),
            [first, b'-', last, rest @ ..] => (ByteSet::range(*first, *last), rest),
            [byte, rest @ ..] => (ByteSet::of(*byte), rest),
        };
        set = set.union(more);
    }
}
