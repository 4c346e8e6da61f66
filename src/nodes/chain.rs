//! A recipe that only follows fields from one object to the next, as the look-up of a method does, in a form
//! that needs no temps.

use super::{Step, Temp, Test};
use crate::heap::{Kinds, ShapeId, Slot, Word};

#[derive(Clone, Debug)]
pub(crate) struct Chain {
    /// The kinds of the operand and the index of a cached object, if it starts there and not at the operand.
    pub(crate) detour: Option<(Kinds, u8)>,
    pub(crate) links: Box<[Link]>,
    /// Otherwise it gives the value that it has reached.
    pub(crate) gives_null: bool,
}

/// What is checked of an object, and where the chain goes from there.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Link {
    /// The index of the cached value that it must be.
    pub(crate) pinned: Option<u8>,
    pub(crate) shape: Option<ShapeId>,
    pub(crate) field: Option<Slot>,
    /// Whether that field must be null, so that the chain stays here. Otherwise it must not be.
    pub(crate) is_null: bool,
}

impl Chain {
    pub(super) fn of(inputs: Temp, steps: &[Step], result: Temp) -> Option<Self> {
        let step_of = |temp: Temp| steps.get(temp.checked_sub(inputs)? as usize);
        let cached = |temp: Temp| match step_of(temp)? {
            &Step::Cached(index) => u8::try_from(index).ok(),
            _ => None,
        };
        let (mut links, mut link, mut object) = (Vec::new(), Link::default(), 0);
        let (mut kinds, mut detour, mut rest) = (None, None, (inputs..).zip(steps));
        // Once the object is pinned, that constant is another name for it.
        let mut alias = None;
        while let Some((temp, step)) = rest.next() {
            let is_object = |of: Temp| of == object || Some(of) == alias;

            match *step {
                Step::Cached(_) | Step::Immediate(_) => {}
                Step::Guard(Test::Kinds(wanted), [0, _], true) if temp == inputs => {
                    kinds = Some(wanted)
                }
                Step::Guard(Test::Shape(shape), [of, _], true) if is_object(of) => {
                    link.shape.replace(shape).is_none_or(|other| other == shape).then_some(())?
                }
                Step::Guard(Test::Same, [of, other], true)
                    if is_object(of) && link.pinned.is_none() =>
                {
                    (link.pinned, alias) = (Some(cached(other)?), Some(other))
                }
                Step::LastingFields(of, _) if is_object(of) => {}
                Step::LastingFields(of, _)
                    if links.is_empty()
                        && link.shape.is_none()
                        && alias.is_none()
                        && object == 0 =>
                {
                    (detour, object) = (Some((kinds.take()?, cached(of)?)), of)
                }
                Step::Field(of, slot) if is_object(of) => {
                    let &Step::Guard(Test::Kinds(wanted), [checked, _], true) = rest.next()?.1
                    else {
                        return None;
                    };
                    let is_null = wanted == Kinds::NULL;
                    (checked == temp && (is_null || wanted == Kinds::ANY - Kinds::NULL))
                        .then_some(())?;
                    links.push(Link { field: Some(slot), is_null, ..std::mem::take(&mut link) });
                    if !is_null {
                        (object, alias) = (temp, None);
                    }
                }
                _ => return None,
            }
        }
        links.extend((link.pinned.is_some() || link.shape.is_some()).then_some(link));
        let gives_null = matches!(step_of(result), Some(&Step::Immediate(Word::NULL)));
        (kinds.is_none() && !links.is_empty() && (gives_null || result == object)).then(|| Self {
            detour,
            links: links.into(),
            gives_null,
        })
    }
}
