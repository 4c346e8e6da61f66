//! Samples, added up by their stacks.

use std::collections::HashMap;
use std::time::Duration;

use tuber::Span;
use tuber::nodes::Role;
use tuber::targets::{Activity, GuestFrame, TargetId};

/// Beyond this, a new stack keeps only its innermost frames. Beyond twice this, it is dropped.
const MAX_STACKS: usize = 200_000;

/// A tree of stacks.
#[derive(Default)]
pub(super) struct Profile {
    /// Each comes after its parent.
    pub(super) stacks: Vec<Stack>,
    /// By parent, target and place.
    numbers: HashMap<(Parent, TargetId, Span), usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Parent {
    Host,
    /// The outer calls are missing.
    Unknown,
    Stack(usize),
}

pub(super) struct Stack {
    pub(super) parent: Parent,
    pub(super) frame: GuestFrame,
    /// Of the samples that had exactly this stack.
    pub(super) spent: Vec<Spent>,
}

pub(super) struct Spent {
    pub(super) activity: Activity,
    pub(super) time: Duration,
    pub(super) ticks: u64,
}

impl Profile {
    /// `frames` has the outermost first. Returns false if there was no room.
    pub(super) fn add(&mut self, frames: &[GuestFrame], is_cut: bool, sample: Spent) -> bool {
        let is_programs = |frame: &GuestFrame| frame.role() == Role::Program;
        // What a language puts below the program, such as a protected call, is in every stack.
        let first = frames.iter().position(is_programs).unwrap_or(0);
        let last = frames.iter().rposition(is_programs).unwrap_or(0);
        let root = if is_cut { Parent::Unknown } else { Parent::Host };
        let whole = self.find(root, &frames[first..], MAX_STACKS);
        let found = whole.or_else(|| self.find(Parent::Unknown, &frames[last..], 2 * MAX_STACKS));
        let Some(Parent::Stack(index)) = found else { return found.is_some() };
        let spent = &mut self.stacks[index].spent;
        match spent.iter_mut().find(|it| it.activity == sample.activity) {
            Some(same) => {
                (same.time, same.ticks) = (same.time + sample.time, same.ticks + sample.ticks)
            }
            None => spent.push(sample),
        }
        true
    }

    /// Adds the stacks that are missing, unless there are `most` already.
    fn find(&mut self, root: Parent, frames: &[GuestFrame], most: usize) -> Option<Parent> {
        frames.iter().try_fold(root, |parent, frame| {
            // Where a builtin was is of no use to those who cannot see its source.
            let is_programs = frame.role() == Role::Program;
            let key = (
                parent,
                frame.target(),
                if is_programs { frame.location().span() } else { Span::default() },
            );
            if !self.numbers.contains_key(&key) && self.stacks.len() < most {
                self.numbers.insert(key, self.stacks.len());
                self.stacks.push(Stack { parent, frame: frame.clone(), spent: Vec::new() });
            }
            self.numbers.get(&key).copied().map(Parent::Stack)
        })
    }
}
