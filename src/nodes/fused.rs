//! A recipe in the form that the interpreter goes through: with its commonest steps decoded, and a load
//! fused with the guards around it.

use super::{Step, Temp, Test};
use crate::heap::{Kinds, ShapeId, Slot};

/// The numbers are temps, unless their names say otherwise.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fused {
    /// Any step, by its index.
    Step(u32),
    Kinds {
        of: u8,
        kinds: Kinds,
    },
    Int {
        of: u8,
    },
    Object {
        of: u8,
    },
    NotNull {
        of: u8,
    },
    Shape {
        of: u8,
        shape: ShapeId,
    },
    Cached {
        to: u8,
        index: u8,
    },
    /// Loads a cached value, and guards that `of` is the same.
    Pinned {
        to: u8,
        index: u8,
        of: u8,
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

/// Leaves out the constants that nothing uses.
pub(super) fn fuse(inputs: Temp, steps: &[Step], result: Temp) -> Box<[Fused]> {
    if inputs as usize + steps.len() > usize::from(u8::MAX) {
        return (0..steps.len() as u32).map(Fused::Step).collect();
    }
    let is_used =
        |temp: Temp| temp == result || steps.iter().any(|step| step.inputs().contains(&temp));
    let mut fused = Vec::with_capacity(steps.len());
    for (index, step) in (0..).zip(steps) {
        match step {
            Step::LastingFields(..) => {}
            Step::Cached(_) | Step::Immediate(_) if !is_used(inputs + index) => {}
            _ => fused.push(decode(step, (inputs + index) as u8).unwrap_or(Fused::Step(index))),
        }
        match fused[..] {
            [.., Fused::Cached { to, index }, Fused::Step(_)] => {
                if let Step::Guard(Test::Same, [of, cached], true) = *step
                    && cached == Temp::from(to)
                {
                    fused.truncate(fused.len() - 2);
                    fused.push(Fused::Pinned { to, index, of: of as u8 });
                }
            }
            [.., Fused::Step(load), Fused::NotNull { of: to }] => {
                if let Step::Field(of, slot) = steps[load as usize]
                    && inputs + load == Temp::from(to)
                {
                    fused.truncate(fused.len() - 2);
                    let of = of as u8;
                    let load = match fused.pop_if(
                        |it| matches!(it, Fused::Shape { of: guarded, .. } if *guarded == of),
                    ) {
                        Some(Fused::Shape { shape, .. }) => {
                            Fused::PresentField { to, of, slot, shape }
                        }
                        _ => Fused::PresentLastingField { to, of, slot },
                    };
                    fused.push(load);
                }
            }
            _ => {}
        }
    }
    fused.into()
}

fn decode(step: &Step, to: u8) -> Option<Fused> {
    let (test, of, outcome) = match *step {
        Step::Cached(index) => return Some(Fused::Cached { to, index: index as u8 }),
        Step::Guard(test, [of, _], outcome) => (test, of as u8, outcome),
        _ => return None,
    };
    Some(match (test, test.implied_kinds(outcome)) {
        (Test::Shape(shape), _) if outcome => Fused::Shape { of, shape },
        (Test::Kinds(_), Kinds::INT) => Fused::Int { of },
        (Test::Kinds(_), Kinds::OBJECT) => Fused::Object { of },
        // Only the result of a lookup can be the hole, and the guard against that comes first.
        (Test::Kinds(_), kinds) if kinds == Kinds::ANY - Kinds::NULL => Fused::NotNull { of },
        (Test::Kinds(_), kinds) => Fused::Kinds { of, kinds },
        _ => return None,
    })
}
