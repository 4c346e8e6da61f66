//! A specialization as data: the steps that the interpreter runs and the compiler translates.
//!
//! [`super::Steps`] makes a recipe and guarantees that:
//!
//! - a step's inputs have the kinds that it needs, by an earlier guard or by construction;
//! - no step can decline after one that changes something, so a recipe that declines, or a
//!   compiled guard that fails, leaves nothing to undo;
//! - a step that runs guest code is the last, and gives the result.

use super::chain::Chain;
use super::fused::Decoded;
use super::shared_recipes::Listing;
use super::{Calculation, Step, Temp, Test};
use crate::heap::{CodeRef, Word};
use crate::world::Retry;

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// How many operands there are, the name included.
    pub(crate) inputs: u32,
    pub(crate) steps: Vec<Step>,
    pub(crate) result: Temp,
    pub(crate) decoded: Decoded,
    /// How many steps come before the first that has an effect.
    pub(super) repeatable: u32,
    pub(crate) chain: Option<Chain>,
    pub(crate) calculation: Option<Calculation>,
    /// How many words evaluating it takes: its temps, and then the operands of a Rust function.
    pub(crate) width: usize,
    pub(super) _listing: Option<Listing>,
}

impl Recipe {
    pub(crate) fn new(inputs: u32, steps: Vec<Step>, result: Temp) -> Self {
        let operands = steps.iter().map(|step| step.inputs().len()).max().unwrap_or(0);
        let width = inputs as usize + steps.len() + operands;
        let chain = Chain::of(inputs, &steps, result);
        Self {
            inputs,
            chain,
            calculation: Calculation::of(inputs, &steps, result),
            decoded: Decoded::of(inputs, &steps, result),
            repeatable: steps.iter().take_while(|step| step.is_repeatable()).count() as u32,
            steps,
            result,
            width,
            _listing: None,
        }
    }

    /// About its memory.
    pub(crate) fn bytes(&self) -> usize {
        let inputs: usize = self.steps.iter().map(|step| size_of_val(step.inputs())).sum();
        let chain = self.chain.as_ref().map_or(0, |chain| size_of_val(&*chain.links));
        size_of::<Self>()
            + size_of_val(&*self.steps)
            + size_of_val(&*self.decoded.fused)
            + chain
            + inputs
    }

    /// The step that gives this temp, unless it is an input.
    pub(crate) fn step(&self, temp: Temp) -> Option<&Step> {
        self.steps.get(temp.checked_sub(self.inputs)? as usize)
    }

    /// Whether it is sure to decline these inputs, by the guards of kinds that it starts with.
    pub(crate) fn rules_out(&self, inputs: &[Word]) -> bool {
        let mut passes = self.steps.iter().map_while(|step| match *step {
            Step::Guard(test @ Test::Kinds(_), [input, _], outcome) => {
                Some(test.holds(*inputs.get(input as usize)?, Word::NULL) == outcome)
            }
            _ => None,
        });
        passes.any(|passes| !passes)
    }

    /// Whether the steps before `index` have had no effect, so that the case can start again there.
    pub(crate) fn can_restart_at(&self, index: usize) -> bool {
        index <= self.repeatable as usize
    }

    /// What follows if the heap limit refuses the step at `index`.
    #[inline]
    pub(crate) fn retry_at(&self, index: usize) -> Retry {
        match &self.steps[index] {
            Step::Native(native, _) => native.retry,
            _ if self.can_restart_at(index) => Retry::AfterCollection,
            _ => Retry::Never,
        }
    }

    /// Whether a step or the result needs this temp.
    pub(crate) fn uses(&self, temp: Temp) -> bool {
        self.result == temp || self.steps.iter().any(|step| step.inputs().contains(&temp))
    }

    /// The code that the recipe calls directly, if it does.
    pub(crate) fn direct_callee(&self) -> Option<CodeRef> {
        match self.steps.last()? {
            Step::Call(code, _) => *code,
            _ => None,
        }
    }
}
