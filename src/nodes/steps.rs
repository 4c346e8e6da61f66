//! Writes down a specialization, and verifies it on the way; see [`super::recipe`] for the rules.

mod calls;
mod numbers;
mod primitives;
mod sequences;
mod views;

use std::fmt;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::builder::builder_tag;
use super::shared_recipes::SharedRecipes;
use super::{Recipe, Step, Temp, Test};
use crate::heap::Kinds;
use crate::world::Retry;

/// Most recipes have no more.
const USUAL_STEPS: usize = 12;

/// A value in one specialization: an operand, or what a step gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub(super) temp: Temp,
    builder: u32,
}

/// The guards and primitives of a specialization, in order.
///
/// These methods run nothing: they record what the interpreter and the compiler will do. A step
/// that *declines* makes the node try its next specialization, so none may come after a step that
/// changes something. A primitive needs its inputs' kinds to be established first, with
/// [`Steps::expect`]. Breaking a rule is an error when the operation is built.
pub struct Steps {
    operand_count: usize,
    is_named: bool,
    steps: Vec<Step>,
    /// What is known of each temp.
    kinds: SmallVec<[Kinds; 24]>,
    pub(super) tag: u32,
    mistake: Option<String>,
}

impl Steps {
    pub(crate) fn new(operand_count: usize, is_named: bool) -> Self {
        let mut kinds = smallvec![Kinds::ANY; operand_count];
        kinds.extend(is_named.then_some(Kinds::STRING));
        Self {
            operand_count,
            is_named,
            steps: Vec::new(),
            kinds,
            tag: builder_tag(),
            mistake: None,
        }
    }

    /// The operand at `index`.
    pub fn operand(&mut self, index: usize) -> Term {
        if index < self.operand_count {
            return self.term(index);
        }
        self.refuse(format!("there is no operand {index}"))
    }

    /// All the operands.
    pub fn operands(&self) -> Vec<Term> {
        (0..self.operand_count).map(|index| self.term(index)).collect()
    }

    /// The node's name, as a string, in an operation that takes one.
    pub fn name(&mut self) -> Term {
        if self.is_named { self.term(self.operand_count) } else { self.refuse("there is no name") }
    }

    pub(super) fn guard(&mut self, test: Test, inputs: [Temp; 2], outcome: bool) {
        let is_repeated = |step: &Step| matches!(*step, Step::Guard(t, i, o) if (t, i, o) == (test, inputs, outcome));
        if !self.steps.iter().any(is_repeated) || self.steps.iter().any(Step::writes) {
            self.push(Step::Guard(test, inputs, outcome));
        }
    }

    pub(super) fn push(&mut self, step: Step) -> Term {
        if self.steps.last().is_some_and(Step::runs_guest_code) {
            self.note("a step comes after one that runs guest code");
        } else if step.can_decline() && self.steps.iter().any(Step::writes) {
            self.note("a step that can decline comes after one that changes something");
        } else if matches!(&step, Step::Native(native, _) if native.retry == Retry::AfterCollection)
            && !self.steps.iter().all(Step::is_repeatable)
        {
            self.note("`set_by_key` comes after a Rust function or a step that changes something");
        }
        if let Step::Guard(test, [input, _], outcome) = step {
            self.refine(input, test.implied_kinds(outcome));
        }
        self.kinds.push(step.result_kinds());
        if self.steps.is_empty() {
            self.steps.reserve(USUAL_STEPS);
        }
        self.steps.push(step);
        self.term(self.kinds.len() - 1)
    }

    pub(super) fn refine(&mut self, temp: Temp, kinds: Kinds) {
        self.kinds[temp as usize] = self.kinds[temp as usize] & kinds;
    }

    fn input_count(&self) -> usize {
        self.operand_count + usize::from(self.is_named)
    }

    fn step(&self, temp: Temp) -> Option<&Step> {
        self.steps.get((temp as usize).checked_sub(self.input_count())?)
    }

    fn term(&self, index: usize) -> Term {
        Term { temp: index as Temp, builder: self.tag }
    }

    pub(super) fn has_written(&self) -> bool {
        self.steps.iter().any(Step::writes)
    }

    pub(super) fn is_own(&self, term: Term) -> bool {
        term.builder == self.tag && (term.temp as usize) < self.kinds.len()
    }

    pub(super) fn temp(&mut self, term: Term) -> Temp {
        if self.is_own(term) {
            return term.temp;
        }
        self.refuse("a term comes from another specialization").temp
    }

    pub(super) fn temps<'t>(
        &mut self,
        terms: impl IntoIterator<Item = &'t Term>,
    ) -> smallvec::SmallVec<[Temp; 4]> {
        terms.into_iter().map(|&term| self.temp(term)).collect()
    }

    fn inputs<const N: usize>(&mut self, primitive: &str, needs: [(Term, Kinds); N]) -> [Temp; N] {
        needs.map(|(term, needed)| {
            let temp = self.temp(term);
            if !self.kinds[temp as usize].is_within(needed) {
                self.note(format!("`{primitive}` needs a guard that its input is {needed:?}"));
            }
            temp
        })
    }

    fn note(&mut self, mistake: impl Into<String>) {
        self.mistake.get_or_insert_with(|| mistake.into());
    }

    /// Notes a mistake, and gives a term to go on with.
    fn refuse(&mut self, mistake: impl Into<String>) -> Term {
        self.note(mistake);
        self.null()
    }

    /// `tag` is the one that these steps began with: a closure could have swapped them for others.
    pub(super) fn finish(
        mut self,
        result: Term,
        tag: u32,
        shared: &SharedRecipes,
    ) -> Result<Arc<Recipe>, String> {
        if tag != self.tag {
            self.note("the steps were swapped for another specialization's");
        }
        let result = self.temp(result);
        let is_last = result as usize + 1 == self.kinds.len();
        if self.steps.last().is_some_and(Step::runs_guest_code) && !is_last {
            self.note("a step that runs guest code must give the result");
        }
        let inputs = self.input_count() as u32;
        self.mistake.map_or_else(|| Ok(shared.get(inputs, self.steps, result)), Err)
    }
}

impl fmt::Debug for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Steps").field("operands", &self.operand_count).finish_non_exhaustive()
    }
}
