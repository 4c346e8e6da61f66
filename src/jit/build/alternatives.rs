//! Picks the cases that an operation's code tries, and merges those that differ only in a shape.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Activation, Builder};
use crate::calls::Case;
use crate::heap::{ShapeSet, Slot, Word};
use crate::nodes::{Step, Temp, Test};

pub(super) struct Alternative {
    pub(super) case: Rc<Case>,
    /// The share of the operation's runs that it accepts.
    pub(super) share: f32,
    /// What it accepts in place of its case's one shape, if it stands for several cases.
    pub(super) shapes: Option<ShapeSet>,
}

impl Builder<'_> {
    pub(super) fn alternatives(&self, activation: &Activation) -> SmallVec<[Alternative; 2]> {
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
                Some((shapes, it)) => (it.shapes, it.share) = (Some(shapes), it.share + share),
                None if case.is_stale() => {}
                None => {
                    alternatives.push(Alternative { case: Rc::clone(case), share, shapes: None })
                }
            }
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
