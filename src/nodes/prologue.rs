//! A recipe's leading guards, decoded once so that the interpreter checks them with no dispatch.

use smallvec::SmallVec;

use super::{Step, Temp, Test};
use crate::heap::{CodeRef, Kinds, Word};

#[derive(Clone, Debug, Default)]
pub(crate) struct Prologue {
    /// The input that must be the first cached value.
    pinned: Option<Temp>,
    /// The code that this value must have, as when a builtin is called.
    code: Option<CodeRef>,
    kinds: SmallVec<[(Temp, Kinds); 2]>,
    /// How many steps it stands for.
    pub(crate) length: usize,
}

impl Prologue {
    pub(super) fn of(inputs: Temp, steps: &[Step]) -> Self {
        let mut prologue = Self::default();
        if let [Step::Cached(0), Step::Guard(Test::Same, [input, cached], true), ..] = *steps
            && input < inputs
            && cached == inputs
        {
            (prologue.pinned, prologue.length) = (Some(input), 2);
            if let Some(&Step::Guard(Test::Code(code), [function, _], true)) = steps.get(2)
                && function == cached
            {
                (prologue.code, prologue.length) = (Some(code), 3);
            }
        }
        while let Some(&Step::Guard(test @ Test::Kinds(_), [temp, _], outcome)) =
            steps.get(prologue.length)
        {
            prologue.kinds.push((temp, test.implied_kinds(outcome)));
            prologue.length += 1;
        }
        prologue
    }

    /// Whether its guards pass. `temps` has the recipe's `inputs`, and gets the value of the one step
    /// that is no guard.
    #[inline(always)]
    pub(crate) fn accepts(
        &self,
        temps: &mut [Word],
        inputs: usize,
        cached: impl FnOnce() -> Word,
    ) -> bool {
        if let Some(input) = self.pinned {
            let cached = cached();
            if temps[input as usize] != cached
                || self.code.is_some_and(|code| !Test::Code(code).holds(cached, cached))
            {
                return false;
            }
            temps[inputs] = cached;
        }
        self.kinds
            .iter()
            .all(|&(temp, kinds)| Test::Kinds(kinds).holds(temps[temp as usize], Word::NULL))
    }
}
