//! What one turn of an elementwise loop computes.

use super::FloatOperator;

/// An expression on floats, in postfix order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::jit) struct Formula([Option<Term>; Formula::MAX_TERMS]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) enum Term {
    /// The next of the elements that a turn loads.
    Element,
    /// The next of the floats that are the same in each turn.
    Invariant,
    /// With `true` its second operand has come first.
    Operator(FloatOperator, bool),
}

impl Formula {
    pub(in crate::jit) const MAX_TERMS: usize = 15;
    /// The most results that may wait for their operator, each in a register.
    pub(in crate::jit) const MAX_DEPTH: usize = 4;

    /// `None` if that would make it too long or too deep.
    pub(in crate::jit) fn with(mut self, term: Term) -> Option<Self> {
        *self.0.iter_mut().find(|it| it.is_none())? = Some(term);
        let operators = self.terms().filter(|it| matches!(it, Term::Operator(..))).count();
        (self.terms().count() - 2 * operators <= Self::MAX_DEPTH).then_some(self)
    }

    pub(in crate::jit) fn terms(self) -> impl Iterator<Item = Term> {
        self.0.into_iter().flatten()
    }

    pub(in crate::jit) fn invariants(self) -> usize {
        self.terms().filter(|&term| term == Term::Invariant).count()
    }
}

impl std::fmt::Debug for Formula {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.terms()).finish()
    }
}
