//! A recipe in the form that the interpreter goes through.
//!
//! Most of a step's cost is the jump to its code. So the guards on the operands and the constants come first, in
//! fixed places, and a load is fused with the guards around it.

use super::{Step, Temp, Test};
use crate::arena::BitSet;
use crate::heap::{Kinds, ShapeId, Slot, Word};

/// How many operands have a place for their kinds.
pub(crate) const GUARDED_OPERANDS: usize = 4;

/// The numbers here and in [`Fused`] are temps, unless their names say otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Decoded {
    /// What the first operands must be.
    pub(crate) kinds: [Kinds; GUARDED_OPERANDS],
    /// Whether the first operand must be the first cached value.
    pub(crate) is_pinned: bool,
    pub(crate) immediates: [Option<(u8, Word)>; 2],
    /// Each with its index among the cached values.
    pub(crate) cached: [Option<(u8, u8)>; 2],
    pub(crate) fused: Box<[Fused]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fused {
    /// Takes any step, and guards what that gives.
    Step {
        index: u32,
        gives: Kinds,
    },
    Kinds {
        of: u8,
        kinds: Kinds,
    },
    Shape {
        of: u8,
        shape: ShapeId,
    },
    Classless {
        of: u8,
    },
    Same {
        of: [u8; 2],
        outcome: bool,
    },
    /// Guards the shape, loads the field, and guards that it is not null.
    PresentField {
        to: u8,
        of: u8,
        slot: Slot,
        shape: ShapeId,
    },
    /// The same for an object whose shape needs no guard.
    PresentLastingField {
        to: u8,
        of: u8,
        slot: Slot,
    },
}

impl Fused {
    fn step(index: u32) -> Self {
        Self::Step { index, gives: Kinds::ALL }
    }
}

impl Decoded {
    pub(super) fn of(inputs: Temp, steps: &[Step], result: Temp) -> Self {
        let decoded = Self {
            kinds: [Kinds::ALL; GUARDED_OPERANDS],
            is_pinned: false,
            immediates: [None; 2],
            cached: [None; 2],
            fused: Box::default(),
        };
        if inputs as usize + steps.len() > usize::from(u8::MAX) {
            return Self { fused: (0..steps.len() as u32).map(Fused::step).collect(), ..decoded };
        }
        let used = BitSet::new(inputs as usize + steps.len());
        let mut decoder = Decoder { inputs, steps, decoded, fused: Vec::new(), used };
        decoder.used.insert(result as usize);
        for index in 0..steps.len() {
            decoder.add(index);
        }
        decoder.finish()
    }

    /// Whether operands of these kinds, and any others after them, pass the guards on their kinds.
    pub(crate) fn accepts(&self, checked: &[Kinds]) -> bool {
        let checked = checked.iter().copied().chain(std::iter::repeat(Kinds::ALL));
        checked.zip(self.kinds).all(|(checked, wanted)| checked.is_within(wanted))
    }
}

struct Decoder<'d> {
    inputs: Temp,
    steps: &'d [Step],
    decoded: Decoded,
    fused: Vec<Fused>,
    /// The temps that something reads.
    used: BitSet,
}

impl Decoder<'_> {
    fn step_of(&self, temp: Temp) -> Option<&Step> {
        self.steps.get(temp.checked_sub(self.inputs)? as usize)
    }

    fn add(&mut self, index: usize) {
        let step = &self.steps[index];
        match self.guard(step) {
            Some(guard)
                if self.steps[..index].iter().all(Step::can_be_skipped) && self.hoist(guard) => {}
            Some(guard) => self.push_guard(guard),
            None if matches!(step, Step::LastingFields(..)) => {}
            None => self.fused.push(Fused::step(index as u32)),
        }
    }

    fn guard(&self, step: &Step) -> Option<Fused> {
        let &Step::Guard(test, inputs, outcome) = step else { return None };
        let (test, inputs, outcome) = match (test, self.step_of(inputs[0])) {
            (Test::Truthy, Some(&Step::Test(test, inputs, gives))) => {
                (test, inputs, gives == outcome)
            }
            _ => (test, inputs, outcome),
        };
        let [of, other] = inputs.map(|temp| temp as u8);
        Some(match test {
            Test::Kinds(_) => Fused::Kinds { of, kinds: test.implied_kinds(outcome) },
            Test::Same => Fused::Same { of: [of, other], outcome },
            Test::Shape(shape) if outcome => Fused::Shape { of, shape },
            Test::Classless if outcome => Fused::Classless { of },
            _ => return None,
        })
    }

    /// Returns whether the guard has a fixed place.
    fn hoist(&mut self, guard: Fused) -> bool {
        match guard {
            Fused::Kinds { of, kinds }
                if usize::from(of) < GUARDED_OPERANDS.min(self.inputs as usize) =>
            {
                let wanted = &mut self.decoded.kinds[usize::from(of)];
                *wanted = *wanted & kinds;
            }
            Fused::Same { of: [0, other], outcome: true }
                if self.inputs > 0
                    && matches!(self.step_of(other.into()), Some(Step::Cached(0))) =>
            {
                self.decoded.is_pinned = true
            }
            _ => return false,
        }
        true
    }

    fn push_guard(&mut self, guard: Fused) {
        if let (Fused::Kinds { of: to, kinds }, Some(Fused::Step { index, gives })) =
            (guard, self.fused.last_mut())
            && self.inputs + *index == Temp::from(to)
        {
            *gives = *gives & kinds;
            // A field never holds the hole.
            if let Step::Field(of, slot) = self.steps[*index as usize]
                && *gives & Kinds::ANY == Kinds::ANY - Kinds::NULL
            {
                self.fuse_present_field(to, of as u8, slot);
            }
            return;
        }
        let reads = match guard {
            Fused::Same { of, .. } => of,
            Fused::Kinds { of, .. } | Fused::Shape { of, .. } | Fused::Classless { of } => [of; 2],
            _ => unreachable!("those are no plain guards"),
        };
        for temp in reads {
            self.used.insert(temp.into());
        }
        self.fused.push(guard);
    }

    /// Replaces the load that came last, and a guard of its object's shape before that.
    fn fuse_present_field(&mut self, to: u8, of: u8, slot: Slot) {
        self.fused.pop();
        self.used.insert(of.into());
        let is_its_shape =
            |it: &mut Fused| matches!(*it, Fused::Shape { of: guarded, .. } if guarded == of);
        let load = match self.fused.pop_if(is_its_shape) {
            Some(Fused::Shape { shape, .. }) => Fused::PresentField { to, of, slot, shape },
            _ => Fused::PresentLastingField { to, of, slot },
        };
        self.fused.push(load);
    }

    /// Leaves out the constants and tests that nothing reads, and gives other constants their places.
    fn finish(self) -> Decoded {
        let Self { inputs, steps, mut decoded, mut fused, mut used } = self;
        fused.reverse();
        fused.retain(|fused| {
            let &Fused::Step { index, gives } = fused else { return true };
            let (step, to) = (&steps[index as usize], (inputs + index) as u8);
            let is_spare = gives == Kinds::ALL
                && match *step {
                    Step::Cached(_) | Step::Immediate(_) | Step::Test(..)
                        if !used.contains(to.into()) =>
                    {
                        true
                    }
                    Step::Cached(index) => place(&mut decoded.cached, to, index.try_into().ok()),
                    Step::Immediate(word) => place(&mut decoded.immediates, to, Some(word)),
                    _ => false,
                };
            for &input in step.inputs().iter().filter(|_| !is_spare) {
                used.insert(input as usize);
            }
            !is_spare
        });
        Decoded { fused: fused.into_iter().rev().collect(), ..decoded }
    }
}

/// Returns whether there is a constant, and a free place for it.
fn place<T>(places: &mut [Option<(u8, T)>], to: u8, constant: Option<T>) -> bool {
    let free = places.iter_mut().find(|it| it.is_none());
    free.zip(constant).map(|(free, constant)| *free = Some((to, constant))).is_some()
}
