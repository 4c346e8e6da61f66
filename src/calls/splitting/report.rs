//! When a node that specializes reports polymorphism, and which operands it blames.

use std::rc::Rc;

use super::context::Facet;
use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::calls::{Body, Case};
use crate::heap::Word;
use crate::nodes::{NodeIndex, Step, Temp, Test};

pub(crate) struct Report {
    pub(super) body: Pinned<Body>,
    /// None for the root itself.
    pub(super) node: Option<NodeIndex>,
    /// None for a report by hand, which does not say.
    pub(super) culprits: Option<Vec<Culprit>>,
}

/// An operand that an earlier case declined, for something that a context would have fixed.
pub(super) struct Culprit {
    pub(super) operand: NodeIndex,
    pub(super) facet: Facet,
    /// Whether the case wanted a shape or a function's code, not just a kind.
    pub(super) is_typed: bool,
}

impl Report {
    pub(crate) fn by_hand(body: Pinned<Body>, node: Option<NodeIndex>) -> Self {
        Self { body, node, culprits: None }
    }
}

/// How polymorphic a node is at one moment.
pub(crate) struct Polymorphism {
    cases: Vec<Rc<Case>>,
    /// The active specializations that are not excluded, and above them a bit for the fallback.
    counted: u32,
    counted_cases: usize,
    replaced: u16,
    is_megamorphic: bool,
}

impl Polymorphism {
    pub(crate) fn of(body: &Body, pc: Pc) -> Self {
        let (state, cases) = (body.state(pc), body.cases(pc).to_vec());
        let specializations = &body.bytecode.operation(pc).0.specializations;
        let active = || cases.iter().map(|case| case.specialization());
        let counted = || active().filter(|&index| !specializations[index].is_excluded);
        let fallback = u32::from(state.has_fallen_back()) << u16::BITS;
        Self {
            counted: counted().fold(fallback, |set, index| set | 1 << index),
            counted_cases: counted().count(),
            replaced: state.replaced,
            is_megamorphic: active().any(|index| specializations[index].is_megamorphic),
            cases,
        }
    }

    /// The report that is due, now that the node has specialized from this state for `inputs`.
    pub(crate) fn report(self, body: Pinned<Body>, pc: Pc, inputs: &[Word]) -> Option<Report> {
        if self.counted == 0 && self.replaced == 0 {
            return None;
        }
        let (now, operation) = (Self::of(&body, pc), &body.bytecode.operation(pc).0);
        let has_grown = now.counted != self.counted
            || now.replaced != self.replaced
            || now.counted_cases > self.counted_cases;
        let is_due = operation.reports_polymorphism && !operation.is_excluded && has_grown
            || now.is_megamorphic && !self.is_megamorphic;
        is_due.then(|| {
            let node = body.bytecode.origins[pc];
            let operands: Vec<_> = body.bytecode.root.0.nodes.children(node).collect();
            let culprits = self.cases.iter().flat_map(|case| culprits(case, &operands, inputs));
            Report { body, node: Some(node), culprits: Some(culprits.collect()) }
        })
    }
}

fn culprits(case: &Case, operands: &[NodeIndex], inputs: &[Word]) -> impl Iterator<Item = Culprit> {
    let steps = &case.recipe.steps;
    let known = move |temp: Temp| match case.recipe.step(temp) {
        None => Some(inputs[temp as usize]),
        Some(step) => match *step {
            Step::Immediate(word) => Some(word),
            Step::Cached(index) => Some(case.cached[index].get()),
            _ => None,
        },
    };
    steps.iter().filter_map(move |step| {
        let &Step::Guard(test, [first, second], outcome) = step else { return None };
        let (operand, value) = (*operands.get(first as usize)?, inputs[first as usize]);
        let (facet, other) = (Facet::of(value), known(second)?);
        let is_typed = match test {
            Test::Kinds(_) => false,
            Test::Shape(_) | Test::Code(_) | Test::Parameters(_) => true,
            Test::Same if outcome && facet != Facet::of(other) => Facet::of(other).has_type_id(),
            _ => return None,
        };
        (test.holds(value, other) != outcome).then_some(Culprit { operand, facet, is_typed })
    })
}
