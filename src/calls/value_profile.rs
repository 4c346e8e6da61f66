//! The kinds of a target's arguments and results.
//!
//! The interpreter shows a profile the first calls of each site and the first results of each
//! `Return`, and no others, so that its fast paths stay free. Compiled code therefore checks what
//! it takes from a profile.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Assumption, Compiled};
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
    /// That the profile of the arguments stays as it is.
    pub(crate) same_arguments: Assumption,
    /// That the profile of the result stays as it is.
    pub(crate) same_result: Assumption,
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

    #[must_use = "the code must be invalidated"]
    pub(crate) fn see_direct_call(&self, arguments: &[Word]) -> Vec<Rc<Compiled>> {
        let mut profile = self.arguments.borrow_mut();
        let mut has_widened = false;
        match &mut *profile {
            Profiled::Unseen => {
                *profile = Profiled::Seen(arguments.iter().map(|it| Some(it.kind())).collect());
            }
            Profiled::Seen(kinds) if kinds.len() == arguments.len() => {
                for (kind, argument) in kinds.iter_mut().zip(arguments) {
                    has_widened |= kind.take_if(|kind| *kind != argument.kind()).is_some();
                }
            }
            Profiled::Seen(_) => (*profile, has_widened) = (Profiled::Ended, true),
            Profiled::Ended => {}
        }
        if has_widened { self.same_arguments.renew() } else { Vec::new() }
    }

    #[inline]
    pub(crate) fn has_argument_kinds(&self) -> bool {
        matches!(*self.arguments.borrow(), Profiled::Seen(_))
    }

    #[must_use = "the code must be invalidated"]
    pub(crate) fn end_arguments(&self) -> Vec<Rc<Compiled>> {
        self.arguments.replace(Profiled::Ended);
        self.same_arguments.renew()
    }

    #[must_use = "the code must be invalidated"]
    pub(crate) fn see_result(&self, result: Word) -> Vec<Rc<Compiled>> {
        let seen = Profiled::Seen(result.kind());
        if result != Word::NULL && [Profiled::Unseen, seen].contains(&self.result.get()) {
            self.result.set(seen);
            return Vec::new();
        }
        self.result.set(Profiled::Ended);
        self.same_result.renew()
    }
}
