//! Counts the work of a search and charges for it in batches.

use super::item::Fault;
use super::set::Run;

/// The steps in a batch, and so the most bytes that one scan may look at between two charges.
pub(super) const BATCH: usize = 2048;

/// A search that takes fewer steps is free.
const FREE_STEPS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MatchError<E> {
    /// The pattern is malformed or too complex.
    Pattern(String),
    /// A charge was refused.
    Stopped(E),
}

impl<E> From<Fault> for MatchError<E> {
    fn from(fault: Fault) -> Self {
        Self::Pattern(fault.message())
    }
}

/// A step is one item tried or one byte looked at.
pub(super) struct Meter<'a, E> {
    unpaid: usize,
    charge: &'a mut dyn FnMut(usize) -> Result<(), E>,
}

impl<'a, E> Meter<'a, E> {
    pub(super) fn new(charge: &'a mut dyn FnMut(usize) -> Result<(), E>) -> Self {
        Self { unpaid: 0, charge }
    }

    #[inline(always)]
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), MatchError<E>> {
        self.unpaid += steps;
        if self.unpaid < BATCH { Ok(()) } else { self.pay().map_err(MatchError::Stopped) }
    }

    /// Charges for the last part of a batch, lest many searches of middling length go unpaid.
    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), MatchError<E>> {
        if self.unpaid < FREE_STEPS { Ok(()) } else { self.pay().map_err(MatchError::Stopped) }
    }

    #[cold]
    fn pay(&mut self) -> Result<(), E> {
        (self.charge)(std::mem::take(&mut self.unpaid))
    }

    /// Where the run that starts at `at` ends.
    #[inline(always)]
    pub(super) fn end_of_run(
        &mut self,
        run: &Run,
        subject: &[u8],
        mut at: usize,
    ) -> Result<usize, MatchError<E>> {
        if let Run::All = run {
            return Ok(subject.len());
        }
        loop {
            let length = run.length(&subject[at..subject.len().min(at + BATCH)]);
            self.spend(length)?;
            at += length;
            if length < BATCH {
                return Ok(at);
            }
        }
    }
}
