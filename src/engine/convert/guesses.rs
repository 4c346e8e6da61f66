//! Tries the other readings of an ambiguous value when the likeliest does not fit the host's type.
//!
//! For `untagged`, `tag` and `flatten`, serde copies a value before it looks at the type, so we must
//! say "sequence" or "map" without knowing which is wanted. Its error does not say where a guess was
//! wrong either. So the conversion is run again with other guesses, the fewest changes first.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::Reader;
use crate::diagnostics::{Error, ErrorKind};

/// How many questions tell properties apart. Later doubts share one question for each sort.
const MAX_NAMED_QUESTIONS: usize = 5;
/// Once the failed attempts have copied this much, a large value gets only [`MIN_ATTEMPTS`].
const MAX_WASTED_BYTES: usize = 4 << 20;
const MIN_ATTEMPTS: usize = 8;
/// Longer names of properties count as one, so that comparing them stays cheap.
const MAX_PROPERTY_BYTES: usize = 200;

/// A value that has two readings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// An object with the keys 0, 1, ...: a sequence, or else a map.
    List,
    /// A map, or else a sequence.
    EmptyObject,
    /// A key that spells an integer: a text or that integer.
    IntegerKey,
}

/// The doubts of one sort in the properties of one name, which most likely have one Rust type.
type Question<'a> = (Doubt, Option<&'a str>);

#[derive(Default)]
pub(super) struct Guesses<'a> {
    /// In the order in which they came up. There are at most eight, and so 256 attempts.
    questions: RefCell<Vec<Question<'a>>>,
    /// A bit for each question that gets the less likely answer in this attempt.
    reversed: u32,
}

impl<'a> Guesses<'a> {
    /// The first result that `convert` gives, or else its error for the likeliest reading.
    pub(super) fn search<T>(
        reader: &Reader<'a>,
        convert: impl Fn(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut guesses, mut untried) = (Self::default(), VecDeque::new());
        let (mut first_error, mut attempts, mut wasted_bytes) = (None, 0, 0_usize);
        loop {
            let (outcome, copied_bytes) = reader.attempt(|| convert(&guesses));
            let error = match outcome {
                Err(error) if error.kind() == ErrorKind::Conversion => error,
                other => return other,
            };
            let error = first_error.take().unwrap_or(error);
            attempts += 1;
            wasted_bytes = wasted_bytes.saturating_add(copied_bytes);
            // Only questions after the last reversed one are added, so no set is tried twice.
            let next_question = (u32::BITS - guesses.reversed.leading_zeros()) as usize;
            for question in next_question..guesses.questions.get_mut().len() {
                untried.push_back(guesses.reversed | 1 << question);
            }
            let may_go_on = attempts < MIN_ATTEMPTS || wasted_bytes < MAX_WASTED_BYTES;
            match untried.pop_front() {
                Some(reversed) if may_go_on => guesses.reversed = reversed,
                _ => return Err(error),
            }
            first_error = Some(error);
        }
    }

    /// Whether this attempt takes the less likely reading of a value in `property`.
    pub(super) fn is_reversed(&self, doubt: Doubt, property: &'a str) -> bool {
        let mut questions = self.questions.borrow_mut();
        let mut question = (doubt, Some(property).filter(|it| it.len() <= MAX_PROPERTY_BYTES));
        if questions.len() >= MAX_NAMED_QUESTIONS && !questions.contains(&question) {
            question = (doubt, None);
        }
        let index = questions.iter().position(|&it| it == question).unwrap_or_else(|| {
            questions.push(question);
            questions.len() - 1
        });
        self.reversed & 1 << index != 0
    }
}
