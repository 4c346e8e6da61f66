//! Picks and orders the cases that an operation's code tries, and merges those that differ only in a shape,
//! or in whether they convert an integer to a float.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Activation, Builder};
use crate::calls::Case;
use crate::heap::{Kinds, ShapeSet, Slot, Word};
use crate::jit::ir::V;
use crate::nodes::{Calculation, Primitive, Recipe, Step, Temp, Test};

pub(super) struct Alternative {
    pub(super) case: Rc<Case>,
    /// The share of the operation's runs that it accepts.
    pub(super) share: f32,
    /// What it accepts in place of its case's one shape, if it stands for several cases.
    pub(super) shapes: Option<ShapeSet>,
    /// The same for its two operands, if it is arithmetic on floats.
    pub(super) numbers: Option<[Kinds; 2]>,
    /// What its operands are if it accepts them.
    pub(super) accepts: Known,
}

/// What guards have shown of an operation's first operands.
#[derive(Clone, Copy)]
pub(super) struct Known {
    kinds: [Kinds; 3],
    /// A test of shape or code that the first one passes.
    identity: Option<Test>,
}

impl Known {
    pub(super) const NOTHING: Self = Self { kinds: [Kinds::ALL; 3], identity: None };

    /// Only guards count that nothing with an effect comes before.
    fn accepted_by(recipe: &Recipe) -> Self {
        let steps = recipe.steps.iter().take_while(|step| step.is_repeatable());
        steps.fold(Self::NOTHING, |known, step| known.after(recipe, step, true))
    }

    /// The same once this step has passed, or declined.
    pub(super) fn after(mut self, recipe: &Recipe, step: &Step, passes: bool) -> Self {
        if let Step::Guard(test, [temp, _], outcome) = *step
            && temp < recipe.inputs
            && let Some(kinds) = self.kinds.get_mut(temp as usize)
        {
            *kinds = *kinds & test.implied_kinds(outcome == passes);
            if temp == 0 && outcome == passes && matches!(test, Test::Shape(_) | Test::Code(_)) {
                self.identity = Some(test);
            }
        }
        self
    }

    /// What holds if either does.
    pub(super) fn or(self, other: Self) -> Self {
        let kinds = std::array::from_fn(|index| self.kinds[index] | other.kinds[index]);
        Self { kinds, identity: self.identity.filter(|_| self.identity == other.identity) }
    }

    pub(super) fn kinds_of(&self, operand: usize) -> Kinds {
        self.kinds.get(operand).copied().unwrap_or(Kinds::ALL)
    }

    pub(super) fn without_identity(self) -> Self {
        Self { identity: None, ..self }
    }

    /// Whether some operand is a number and may be a float.
    fn has_float(&self) -> bool {
        self.kinds
            .iter()
            .any(|it| it.intersects(Kinds::FLOAT) && it.is_within(Kinds::FLOAT | Kinds::INT))
    }

    fn has_only_ints(&self) -> bool {
        self.kinds.contains(&Kinds::INT) && !self.has_float()
    }

    pub(super) fn excludes(&self, other: &Self) -> bool {
        self.kinds.iter().zip(other.kinds).any(|(own, other)| !own.intersects(other))
            || self.identity.zip(other.identity).is_some_and(|(own, other)| own != other)
    }
}

impl Alternative {
    /// The commoner comes first, but integers come before floats. Their test costs least, and a table of distances that
    /// starts as infinities has far more of them later than its profile says.
    fn goes_before(&self, other: &Self) -> bool {
        let is_cheaper = |a: &Self, b: &Self| a.accepts.has_only_ints() && b.accepts.has_float();
        is_cheaper(self, other) || self.share > other.share && !is_cheaper(other, self)
    }

    /// One of its case's steps, with a guard as wide as all the cases that it stands for.
    pub(super) fn widened(&self, step: &Step) -> Option<Step> {
        let Step::Guard(Test::Kinds(_), inputs @ [operand, _], true) = *step else { return None };
        Some(Step::Guard(Test::Kinds(self.numbers?[operand as usize]), inputs, true))
    }

    /// The kinds that it takes and its primitive, if it only converts two numbers for arithmetic on floats.
    fn on_floats(&self) -> Option<([Kinds; 2], Primitive)> {
        let recipe = &self.case.recipe;
        let Calculation { takes_ints, primitive } = recipe.calculation?;
        // A conversion that can decline needs its integer.
        let is_plain = recipe.inputs == 2
            && matches!(primitive, Primitive::Float(_) | Primitive::Math(_))
            && !recipe.steps.iter().any(|step| matches!(step, Step::ExactFloat(_)));
        let own = takes_ints.map(|is_int| if is_int { Kinds::INT } else { Kinds::FLOAT });
        is_plain.then_some((self.numbers.unwrap_or(own), primitive))
    }

    /// What it accepts together with `other`, if one case can stand for both.
    fn numbers_with(&self, other: &Self) -> Option<[Kinds; 2]> {
        let ((own, primitive), (others, other_primitive)) = (self.on_floats()?, other.on_floats()?);
        (primitive == other_primitive && (own[0] == others[0] || own[1] == others[1]))
            .then(|| [0, 1].map(|it| own[it] | others[it]))
    }

    /// Whether `other` is sure to decline what this one has declined at the step `index`: it comes to the same
    /// step, or to the opposite of a guard that has passed.
    pub(super) fn rules_out(&self, other: &Self, index: usize) -> bool {
        let is_same = |steps: &(&Step, &Step)| match *steps {
            (Step::Guard(a, of_a, is_a), Step::Guard(b, of_b, is_b))
            | (Step::Test(a, of_a, is_a), Step::Test(b, of_b, is_b)) => {
                (a, of_a, is_a) == (b, of_b, is_b)
            }
            (Step::Field(a, in_a), Step::Field(b, in_b)) => (a, in_a) == (b, in_b),
            (Step::Immediate(a), Step::Immediate(b)) => a == b,
            (&Step::Cached(a), &Step::Cached(b)) => self.case.cached[a] == other.case.cached[b],
            (Step::LastingFields(..), Step::LastingFields(..)) => true,
            _ => false,
        };
        if self.shapes.or(other.shapes).is_some() || self.numbers.or(other.numbers).is_some() {
            return false;
        }
        let (own, others) = (&self.case.recipe.steps, &other.case.recipe.steps);
        let common = own.iter().zip(others).take(index + 1).take_while(is_same).count();
        match (own.get(common), others.get(common)) {
            (Some(&Step::Guard(a, of_a, is_a)), Some(&Step::Guard(b, of_b, is_b)))
                if common < index && of_a == of_b =>
            {
                (a, is_a) == (b, !is_b) || !a.implied_kinds(is_a).intersects(b.implied_kinds(is_b))
            }
            _ => common > index,
        }
    }
}

impl Builder<'_> {
    pub(super) fn alternatives(
        &self,
        activation: &Activation,
        first_operand: Option<V>,
    ) -> SmallVec<[Alternative; 2]> {
        let (body, pc) = (activation.body, activation.pc);
        let mut alternatives = SmallVec::<[Alternative; 2]>::new();
        for (case, share) in body.cases(pc).iter().zip(activation.profile.shares(&body, pc)) {
            // A case may move ahead only of others that each accept one shape, since no two overlap.
            let access = alternatives.first().and_then(|_| self.field_access(case));
            let earlier = alternatives
                .iter_mut()
                .rev()
                .take_while(|it| self.field_access(&it.case).is_some());
            let merged =
                earlier.filter(|it| self.field_access(&it.case) == access).find_map(|it| {
                    Some((it.shapes.unwrap_or(ShapeSet::of(it.case.shape)).with(case.shape)?, it))
                });
            match merged {
                Some((shapes, it)) => {
                    (it.shapes, it.share) = (Some(shapes), it.share + share);
                    it.accepts = it.accepts.without_identity();
                }
                None if case.is_stale() => {}
                None => {
                    let (case, accepts) = (Rc::clone(case), Known::accepted_by(&case.recipe));
                    alternatives.push(Alternative {
                        case,
                        share,
                        shapes: None,
                        numbers: None,
                        accepts,
                    })
                }
            }
        }
        alternatives.retain(|it| match (first_operand, it.accepts.identity) {
            (Some(object), Some(Test::Shape(shape))) => !self.has_outgrown(object, shape),
            _ => true,
        });
        merge_numbers(&mut alternatives);
        // A case can move ahead of those that accept nothing that it does.
        for index in 1..alternatives.len() {
            let (earlier, moved) = (&alternatives[..index], &alternatives[index]);
            let passed = earlier
                .iter()
                .rev()
                .take_while(|it| moved.goes_before(it) && it.accepts.excludes(&moved.accepts));
            let place = index - passed.count();
            alternatives[place..=index].rotate_right(1);
        }

        alternatives
    }

    /// All that tells apart two cases that only guard a shape and access a field: its slot and
    /// key, what is stored, and the result.
    fn field_access(&self, case: &Case) -> Option<(Slot, Word, Option<Temp>, Temp)> {
        let (slot, stored) = match case.recipe.steps[..] {
            [Step::Guard(Test::Shape(_), [0, _], true), Step::Field(0, slot)] => (slot, None),
            [Step::Guard(Test::Shape(_), [0, _], true), Step::SetField([0, stored], slot)] => {
                (slot, Some(stored))
            }
            _ => return None,
        };
        Some((slot, self.heap.shapes.key_at(case.shape, slot)?, stored, case.recipe.result))
    }
}

/// Whether an operation goes from one of its cases to another so often that a branch would be mispredicted.
pub(super) fn is_erratic(cases: &[Rc<Case>]) -> bool {
    const MIN_STREAKS: u64 = 32;
    const MAX_MEAN_LENGTH: u64 = 6;
    let streaks: u64 = cases.iter().map(|it| u64::from(it.streaks.get())).sum();
    streaks >= MIN_STREAKS
        && streaks * MAX_MEAN_LENGTH >= cases.iter().map(|it| it.hits.get()).sum()
}

/// A sum that starts as the integer zero is common. Merged, its cases need no branch and no phi.
fn merge_numbers(alternatives: &mut SmallVec<[Alternative; 2]>) {
    for index in (1..alternatives.len()).rev() {
        let (earlier, moved) = (&alternatives[..index], &alternatives[index]);
        let mut passed = earlier
            .iter()
            .enumerate()
            .rev()
            .take_while(|(_, it)| it.accepts.excludes(&moved.accepts));
        let Some((place, numbers)) =
            passed.find_map(|(place, it)| Some((place, it.numbers_with(moved)?)))
        else {
            continue;
        };
        let (moved, it) = (alternatives.remove(index), &mut alternatives[place]);
        (it.numbers, it.share, it.accepts) =
            (Some(numbers), it.share + moved.share, it.accepts.or(moved.accepts));
    }
}
