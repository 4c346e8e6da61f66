//! The kinds of a target's arguments and results.
//!
//! The interpreter shows a profile the first calls of each site and the first results of each
//! `Return`, and no others, so that its fast paths stay free. Compiled code therefore guards what
//! it takes from a profile, and is thrown away when such a guard fails.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use crate::heap::{Kind, Word};

/// What a profile knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profiled<T> {
    /// It has seen nothing yet.
    #[default]
    Unseen,
    /// All that it has seen fits this.
    Seen(T),
    /// It has given up for good.
    Ended,
}

/// The kind of each argument, or `None` for one that has had several.
type ArgumentKinds = SmallVec<[Option<Kind>; 8]>;

#[derive(Default)]
pub(crate) struct ValueProfile {
    pub(crate) arguments: RefCell<Profiled<ArgumentKinds>>,
    pub(crate) result: Cell<Profiled<Kind>>,
}

impl ValueProfile {
    /// The one kind that this argument has had.
    pub(crate) fn argument_kind(&self, index: usize) -> Option<Kind> {
        let Profiled::Seen(kinds) = &*self.arguments.borrow() else { return None };
        *kinds.get(index)?
    }

    /// The one kind that the results have had.
    pub(crate) fn result_kind(&self) -> Option<Kind> {
        let Profiled::Seen(kind) = self.result.get() else { return None };
        Some(kind)
    }

    pub(crate) fn see_direct_call(&self, arguments: &[Word]) {
        let mut profile = self.arguments.borrow_mut();
        match &mut *profile {
            Profiled::Unseen => {
                *profile =
                    Profiled::Seen(arguments.iter().map(|value| Some(value.kind())).collect());
            }
            Profiled::Seen(kinds) if kinds.len() == arguments.len() => {
                for (kind, argument) in kinds.iter_mut().zip(arguments) {
                    kind.take_if(|kind| *kind != argument.kind());
                }
            }
            _ => *profile = Profiled::Ended,
        }
    }

    #[inline]
    pub(crate) fn see_indirect_call(&self) {
        if matches!(*self.arguments.borrow(), Profiled::Seen(_)) {
            self.arguments.replace(Profiled::Ended);
        }
    }

    pub(crate) fn see_result(&self, result: Word) {
        let seen = Profiled::Seen(result.kind());
        let fits = result != Word::NULL && [Profiled::Unseen, seen].contains(&self.result.get());
        self.result.set(if fits { seen } else { Profiled::Ended });
    }
}
