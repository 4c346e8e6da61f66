//! The cells that a language wants to see once more when they have become unreachable.

use std::collections::VecDeque;

use super::weak::is_dead;
use crate::heap::{Heap, Tracer, Word, flag};

#[derive(Default)]
pub(in crate::heap) struct Finalization {
    /// In the order in which they were listed. Only a full collection lets go of them.
    listed: Vec<Word>,
    /// How many of them the latest young collection has seen.
    old_count: usize,
    /// Those that were found unreachable, next first. They are roots.
    due: VecDeque<Word>,
    /// Whether any of those may be young.
    has_young_due: bool,
}

impl Finalization {
    pub(super) fn trace_young(&mut self, tracer: &mut Tracer<'_>) {
        for word in &mut self.listed[self.old_count..] {
            tracer.word(word);
        }
        self.old_count = self.listed.len();
        if std::mem::take(&mut self.has_young_due) {
            self.trace_due(tracer);
        }
    }

    pub(super) fn trace_due(&mut self, tracer: &mut Tracer<'_>) {
        for word in &mut self.due {
            tracer.word(word);
        }
    }

    /// Queues the listed cells that `is_due` picks, newest first.
    fn queue(&mut self, is_due: impl Fn(Word) -> bool) {
        let are_old = self.old_count == self.listed.len();
        let found: Vec<_> = self.listed.extract_if(.., |word| is_due(*word)).collect();
        self.due.extend(found.iter().rev());
        self.old_count = if are_old { self.listed.len() } else { 0 };
        self.has_young_due |= !are_old;
    }

    /// Queues what marking has not reached, and brings it back to life. Returns whether any is due.
    pub(super) fn resurrect(&mut self, tracer: &mut Tracer<'_>) -> bool {
        self.queue(is_dead);
        self.trace_due(tracer);
        !self.due.is_empty()
    }
}

impl Heap {
    /// Lists a cell, unless it is listed or due already.
    pub(crate) fn finalize_when_dead(&mut self, word: Word) {
        self.note_observer();
        if let Some(cell) = word.as_cell().filter(|cell| !cell.has(flag::FINALIZABLE)) {
            cell.change_flags(flag::FINALIZABLE, 0);
            self.finalization.listed.push(word);
        }
    }

    /// Makes all listed cells due, as when a program ends.
    pub(crate) fn queue_all_finalizable(&mut self) {
        self.finalization.queue(|_| true);
    }

    pub(crate) fn due_for_finalization(&self) -> usize {
        self.finalization.due.len()
    }

    pub(crate) fn next_to_finalize(&mut self) -> Option<Word> {
        let word = self.finalization.due.pop_front()?;
        word.as_cell()?.change_flags(0, flag::FINALIZABLE);
        Some(word)
    }
}
