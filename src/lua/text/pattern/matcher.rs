//! Tries a pattern at one position, backtracking with a stack of its own.

use std::ops::Range;

use smallvec::SmallVec;

use super::item::{Fault, Item};
use super::meter::{BATCH, MatchError, Meter};
use super::set::ByteSet;

/// Lua gives up at this depth too. It also counts captures and repetitions that leave no choice
/// here, so whatever it accepts fits.
const MAX_CHOICES: usize = 199;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Capture {
    Text(Range<usize>),
    /// Zero-based.
    Position(usize),
}

/// An item that can end somewhere else if what follows it fails.
struct Choice {
    item: usize,
    /// Where it ends in the attempt under way.
    end: usize,
    /// The earliest that it may end.
    floor: usize,
}

/// A position if there was a match.
type Outcome<E> = Result<Option<usize>, MatchError<E>>;

pub(super) struct Matcher<'a, E> {
    items: &'a [Item],
    subject: &'a [u8],
    choices: SmallVec<[Choice; 8]>,
    /// Backtracking need not restore these: a pattern has no branches, so every path to its end
    /// sets them all again.
    captures: &'a mut [Capture],
    pub(super) meter: Meter<'a, E>,
}

impl<'a, E> Matcher<'a, E> {
    #[inline]
    pub(super) fn new(
        items: &'a [Item],
        subject: &'a [u8],
        captures: &'a mut [Capture],
        meter: Meter<'a, E>,
    ) -> Self {
        Self { items, subject, choices: SmallVec::new(), captures, meter }
    }

    /// The end of the match that starts at `at`.
    #[inline]
    pub(super) fn attempt(&mut self, mut at: usize) -> Outcome<E> {
        self.choices.clear();
        let mut index = 0;
        while let Some(item) = self.items.get(index) {
            self.meter.spend(1)?;
            (index, at) = match self.step(item, index, at)? {
                Some(end) => (index + 1, end),
                None if self.choices.is_empty() => return Ok(None),
                None => match self.backtrack()? {
                    Some(resumption) => resumption,
                    None => return Ok(None),
                },
            };
        }
        Ok(Some(at))
    }

    /// Matches one item in the way that it prefers, and gives its end.
    #[inline(always)]
    fn step(&mut self, item: &Item, index: usize, at: usize) -> Outcome<E> {
        let subject = self.subject;
        let is_next = |set: &ByteSet| subject.get(at).is_some_and(|&byte| set.contains(byte));
        Ok(match item {
            Item::Literal(literal) => {
                // Most are a byte or two, for which a loop is faster than a call of `memcmp`.
                let end = at + literal.bytes().len();
                subject
                    .get(at..end)
                    .is_some_and(|text| text.iter().eq(literal.bytes()))
                    .then_some(end)
            }
            Item::One(set) => is_next(set).then_some(at + 1),
            Item::Optional(set) if is_next(set) => Some(self.choose(index, at + 1, at)?),
            Item::Optional(_) => Some(at),
            Item::Possessive { run, minimum } => {
                let end = self.meter.end_of_run(run, subject, at)?;
                (end >= at + usize::from(*minimum)).then_some(end)
            }
            Item::Greedy { run, minimum, .. } => {
                let end = self.meter.end_of_run(run, subject, at)?;
                let floor = at + usize::from(*minimum);
                if end > floor {
                    Some(self.choose(index, end, floor)?)
                } else {
                    (end == floor).then_some(end)
                }
            }
            Item::Lazy { skip, .. } => {
                let end = self.meter.end_of_run(skip, subject, at)?;
                Some(self.choose(index, end, at)?)
            }
            Item::Repeat(..) => unreachable!("compiling replaces every repetition"),
            Item::Open(capture) => {
                self.captures[usize::from(*capture)] = Capture::Text(at..at);
                Some(at)
            }
            Item::Close(capture) => {
                if let Capture::Text(range) = &mut self.captures[usize::from(*capture)] {
                    range.end = at;
                }
                Some(at)
            }
            Item::Position(capture) => {
                self.captures[usize::from(*capture)] = Capture::Position(at);
                Some(at)
            }
            Item::BackReference(capture) => self.repeat_capture(*capture, at)?,
            Item::Balanced { open, close } => self.balance(*open, *close, at)?,
            Item::Frontier(set) => {
                // Both ends of the subject count as a zero byte.
                let inside = |at: usize| set.contains(subject.get(at).copied().unwrap_or(0));
                (inside(at) && !inside(at.wrapping_sub(1))).then_some(at)
            }
            Item::End => (at == subject.len()).then_some(at),
            Item::Fault(fault) => return Err((*fault).into()),
        })
    }

    /// Notes a choice, and hands its end back.
    #[inline]
    fn choose(&mut self, item: usize, end: usize, floor: usize) -> Result<usize, Fault> {
        if self.choices.len() == MAX_CHOICES {
            return Err(Fault::TooComplex);
        }
        self.choices.push(Choice { item, end, floor });
        Ok(end)
    }

    /// Moves the latest choice that has another end, and gives the item and position to go on from.
    fn backtrack(&mut self) -> Result<Option<(usize, usize)>, MatchError<E>> {
        let Self { items, subject, choices, meter, .. } = self;
        while let Some(choice) = choices.last_mut() {
            let end = match &items[choice.item] {
                Item::Greedy { follow, .. } => {
                    last_of(follow, subject, choice.floor..choice.end, meter)?
                }
                Item::Lazy { set, skip } => match subject.get(choice.end) {
                    Some(&byte) if set.contains(byte) => {
                        Some(meter.end_of_run(skip, subject, choice.end + 1)?)
                    }
                    _ => None,
                },
                _ => (choice.end > choice.floor).then_some(choice.floor),
            };
            if let Some(end) = end {
                choice.end = end;
                return Ok(Some((choice.item + 1, end)));
            }
            choices.pop();
        }
        Ok(None)
    }

    fn repeat_capture(&mut self, capture: u8, at: usize) -> Outcome<E> {
        let Capture::Text(range) = &self.captures[usize::from(capture)] else { return Ok(None) };
        let end = at + range.len();
        let Some(text) = self.subject.get(at..end) else { return Ok(None) };
        for (earlier, later) in self.subject[range.clone()].chunks(BATCH).zip(text.chunks(BATCH)) {
            // Most comparisons end at once, and should not pay for a whole batch.
            if earlier[0] != later[0] {
                return Ok(None);
            }
            self.meter.spend(later.len())?;
            if earlier != later {
                return Ok(None);
            }
        }
        Ok(Some(end))
    }

    fn balance(&mut self, open: u8, close: u8, at: usize) -> Outcome<E> {
        if self.subject.get(at) != Some(&open) {
            return Ok(None);
        }
        let (mut depth, mut start) = (1_usize, at + 1);
        for batch in self.subject[start..].chunks(BATCH) {
            let closer = batch.iter().position(|&byte| {
                // `close` is tested first, since it may be the same byte as `open`.
                depth = if byte == close { depth - 1 } else { depth + usize::from(byte == open) };
                depth == 0
            });
            self.meter.spend(closer.unwrap_or(batch.len()))?;
            if let Some(offset) = closer {
                return Ok(Some(start + offset + 1));
            }
            start += batch.len();
        }
        Ok(None)
    }
}

/// The last position in the range whose byte is in the set.
fn last_of<E>(
    set: &ByteSet,
    subject: &[u8],
    range: Range<usize>,
    meter: &mut Meter<'_, E>,
) -> Outcome<E> {
    let mut start = range.end;
    for batch in subject[range].rchunks(BATCH) {
        start -= batch.len();
        let found = batch.iter().rposition(|&byte| set.contains(byte));
        meter.spend(batch.len() - found.unwrap_or(0))?;
        if let Some(offset) = found {
            return Ok(Some(start + offset));
        }
    }
    Ok(None)
}
