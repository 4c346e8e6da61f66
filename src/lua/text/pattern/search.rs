//! Finds the first position at which a pattern matches.

use std::ops::Range;

use memchr::memmem::Finder;
use smallvec::SmallVec;

use super::compile::{Pattern, Start};
use super::item::Item;
use super::matcher::{Capture, Matcher};
use super::meter::{BATCH, MatchError, Meter};

#[derive(Debug, Default)]
pub(crate) struct Match {
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// Only those that the pattern spells out.
    pub(crate) captures: SmallVec<[Capture; 4]>,
}

impl Match {
    /// Returns whether there is such a range.
    #[inline]
    pub(crate) fn move_to(&mut self, range: Option<Range<usize>>) -> bool {
        range.map(|range| (self.start, self.end) = (range.start, range.end)).is_some()
    }
}

impl Pattern {
    /// Whether there is a match at or after `start`, or only at `start` if the pattern is anchored. `found` becomes the
    /// first one, since moving that would take as long as a short search.
    ///
    /// `gsub` and `gmatch` pass the end of their previous match as `not_ending_at`, so that no
    /// empty match directly follows another match. `charge` gets the steps taken since its last
    /// call, every few thousand steps and at the end, unless there were very few.
    #[inline]
    pub(crate) fn find<E>(
        &self,
        subject: &[u8],
        start: usize,
        not_ending_at: Option<usize>,
        charge: &mut impl FnMut(usize) -> Result<(), E>,
        found: &mut Match,
    ) -> Result<bool, MatchError<E>> {
        found.captures.clear();
        let mut meter = Meter::new(charge);
        // Patterns such as `.` and `%w+` match so often that setting up a matcher would dominate.
        if let [item @ (Item::One(_) | Item::Possessive { minimum: 1, .. })] = &self.items[..]
            && !self.is_anchored()
            && start <= subject.len()
            && not_ending_at.is_none_or(|end| end <= start)
        {
            let start = self.next_start(subject, start, &mut meter)?;
            let end = match item {
                Item::Possessive { run, .. } => meter.end_of_run(run, subject, start)?,
                _ => subject.len().min(start + 1),
            };
            meter.finish()?;
            return Ok(found.move_to((start < end).then_some(start..end)));
        }
        if self.cannot_end(subject) {
            return Ok(false);
        }
        for _ in 0..self.captures {
            found.captures.push(Capture::Position(0));
        }
        let mut matcher = Matcher::new(&self.items, subject, &mut found.captures, meter);
        let range = self.search(&mut matcher, subject, start, not_ending_at)?;
        matcher.meter.finish()?;
        drop(matcher);
        Ok(found.move_to(range))
    }

    /// Whether it must end in a text that the subject does not end in.
    #[inline(always)]
    fn cannot_end(&self, subject: &[u8]) -> bool {
        matches!(
            (&self.start, &self.items[..]),
            (Start::FromEnd(_), [.., Item::Literal(last), Item::End]) if !subject.ends_with(last.bytes())
        )
    }

    fn search<E>(
        &self,
        matcher: &mut Matcher<'_, E>,
        subject: &[u8],
        mut at: usize,
        not_ending_at: Option<usize>,
    ) -> Result<Option<Range<usize>>, MatchError<E>> {
        while at <= subject.len() {
            at = self.next_start(subject, at, &mut matcher.meter)?;
            match (matcher.attempt(at)?, &self.leading_run) {
                (Some(end), _) if Some(end) != not_ending_at => return Ok(Some(at..end)),
                _ if self.is_anchored() => break,
                (None, Some(run)) => at = matcher.meter.end_of_run(run, subject, at)? + 1,
                _ => at += 1,
            }
        }
        Ok(None)
    }

    /// The first position from `at` that is worth trying, which may be the end of the subject.
    #[inline(always)]
    fn next_start<E>(
        &self,
        subject: &[u8],
        at: usize,
        meter: &mut Meter<'_, E>,
    ) -> Result<usize, MatchError<E>> {
        match &self.start {
            Start::Anchored | Start::Anywhere => Ok(at),
            Start::Outside(run) => meter.end_of_run(run, subject, at),
            Start::Prefix(finder) => next_prefix(finder, subject, at, meter),
            Start::FromEnd(width) => Ok(subject
                .len()
                .checked_sub(*width)
                .filter(|&start| start >= at)
                .unwrap_or(subject.len())),
        }
    }
}

/// Where the prefix next occurs, or else the end of the subject.
fn next_prefix<E>(
    finder: &Finder<'_>,
    subject: &[u8],
    from: usize,
    meter: &mut Meter<'_, E>,
) -> Result<usize, MatchError<E>> {
    // The windows overlap, so that none cuts an occurrence in two.
    let width = BATCH + finder.needle().len() - 1;
    for start in (from..subject.len()).step_by(BATCH) {
        let window = &subject[start..subject.len().min(start + width)];
        let found = finder.find(window);
        meter.spend(found.unwrap_or(window.len()))?;
        if let Some(offset) = found {
            return Ok(start + offset);
        }
    }
    Ok(subject.len())
}
