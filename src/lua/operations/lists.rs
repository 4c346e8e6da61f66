//! Lists of values, and the table constructors that are made of them.

use tuber::Value;
use tuber::nodes::{Kinds, Operation, OperationBuilder, Specialization, Steps};

use super::cache::{CACHE_LIMIT, MAX_SPREAD, case};
use crate::lua::runtime::literals;

/// How many indices have an operation of their own.
pub(crate) const MAX_PICKED: usize = 32;

pub(super) fn pick_at(index: u16) -> OperationBuilder {
    Operation::builder(&format!("value {}", index + 1), 1).with(case(
        "any",
        [Kinds::ANY],
        move |steps, [list]| steps.pick(list, index),
    ))
}

pub(super) fn pick() -> OperationBuilder {
    Operation::builder("value", 2).with(case(
        "any",
        [Kinds::ANY, Kinds::INT],
        |steps, [list, index]| steps.pick_at(list, index),
    ))
}

pub(super) fn tuple() -> OperationBuilder {
    Operation::builder("values", 0)
        .variadic()
        .with(Specialization::new("any", |steps| steps.tuple(&steps.operands())))
}

pub(super) fn joined_list() -> OperationBuilder {
    let by_count = Specialization::cached("by count", CACHE_LIMIT, |miss| {
        let mut values = miss.operands();
        let list = values.pop()?;
        values.extend(miss.spread(list, MAX_SPREAD)?);
        Some(miss.tuple(&values))
    });
    let any = Specialization::new("any count", |steps| {
        let operands = steps.operands();
        let (first, rest) =
            (steps.tuple(&operands[..operands.len() - 1]), operands[operands.len() - 1]);
        steps.reading([first, rest], |cx, [first, rest]| {
            cx.joined_tuple(first.as_list(), rest.as_list())
        })
    });
    Operation::builder("values and more", 1).variadic().with(by_count).with(any)
}

pub(super) fn new_table() -> OperationBuilder {
    let any = Specialization::new("any", Steps::new_object);
    Operation::builder("{}", 0).uncached(Steps::new_object).with(any)
}

pub(super) fn new_sequence() -> OperationBuilder {
    Operation::builder("{values}", 1)
        .variadic()
        .with(Specialization::new("any", |steps| steps.new_sequence(&steps.operands())))
}

pub(super) fn new_sequence_of_list() -> OperationBuilder {
    let by_count = Specialization::cached("by count", CACHE_LIMIT, |miss| {
        let list = miss.operand(0);
        let values = miss.spread(list, MAX_PICKED as u16)?;
        Some(if values.is_empty() { miss.new_object() } else { miss.new_sequence(&values) })
    });
    let any = case("any count", [Kinds::ANY], |steps, list| {
        steps.reading(list, |cx, [list]| cx.new_sequence(list.as_list()))
    });
    Operation::builder("{list}", 1).with(by_count).with(any)
}

pub(super) fn append_list() -> OperationBuilder {
    Operation::builder("append", 3).with(case("any", [Kinds::ANY; 3], |steps, operands| {
        steps.writing(operands, |cx, [table, count, list]| {
            cx.set_elements(table, count.as_int().unwrap_or(0) as usize, list.as_list())
                .map(|()| Value::NULL)
        })
    }))
}

pub(super) fn fill() -> OperationBuilder {
    Operation::builder("fill", 4).with(case("any", [Kinds::ANY; 4], |steps, operands| {
        steps.writing(operands, literals::fill)
    }))
}
