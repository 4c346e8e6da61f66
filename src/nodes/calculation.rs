//! A recipe that only computes with one or two numbers, in a form that needs no temps.

use super::{Step, Temp, Test};
use crate::heap::{Arithmetic, Comparison, Kinds, Math};

/// With one operand, that is both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calculation {
    /// For each operand, whether it must be a small integer and not a float.
    pub(crate) takes_ints: [bool; 2],
    pub(crate) primitive: Primitive,
}

/// Those on floats convert their integers first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Primitive {
    Int(Arithmetic),
    Float(Arithmetic),
    Math(Math),
    /// With the outcome that counts as true.
    CompareInts(Comparison, bool),
    CompareFloats(Comparison, bool),
}

impl Calculation {
    pub(super) fn of(inputs: Temp, steps: &[Step], result: Temp) -> Option<Self> {
        let (last, earlier) = steps.split_last().filter(|_| (1..=2).contains(&inputs))?;
        let (guards, conversions) = earlier.split_at_checked(inputs as usize)?;
        let takes_int = |operand: Temp| match guards[operand as usize] {
            Step::Guard(Test::Kinds(kinds @ (Kinds::INT | Kinds::FLOAT)), [of, _], true) => {
                (of == operand).then_some(kinds == Kinds::INT)
            }
            _ => None,
        };
        let source = |temp: Temp| match temp.checked_sub(inputs).map(|it| &steps[it as usize]) {
            Some(&(Step::IntToFloat(int) | Step::ExactFloat(int))) => int,
            _ => temp,
        };
        let (primitive, used) = match *last {
            Step::Int(operation, used) => (Primitive::Int(operation), used),
            Step::Float(operation, used) => (Primitive::Float(operation), used),
            Step::Math(function, used) => (Primitive::Math(function), used),
            Step::Test(Test::Ints(it), used, outcome) => {
                (Primitive::CompareInts(it, outcome), used)
            }
            Step::Test(Test::Floats(it), used, outcome) => {
                (Primitive::CompareFloats(it, outcome), used)
            }
            _ => return None,
        };
        let is_on_ints = matches!(primitive, Primitive::Int(_) | Primitive::CompareInts(..));
        let is_plain = used.map(source) == [0, inputs - 1]
            && (conversions.is_empty() || !is_on_ints)
            && conversions.iter().all(|it| matches!(it, Step::IntToFloat(_) | Step::ExactFloat(_)))
            && result == inputs + earlier.len() as Temp;
        is_plain.then_some(Self { takes_ints: [takes_int(0)?, takes_int(inputs - 1)?], primitive })
    }
}
