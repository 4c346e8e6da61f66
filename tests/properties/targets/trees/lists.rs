//! The operations on lists.

use tuber::nodes::{Arithmetic, Kinds, OperationBuilder, Specialization};

use super::super::syntax::ListOp;
use super::operations::{CACHE_LIMIT, call, case};

/// Longer lists take the general cases.
const MOST_SPREAD: u16 = 6;

pub(super) fn operation(op: ListOp, start: impl Fn(usize) -> OperationBuilder) -> OperationBuilder {
    match op {
        ListOp::Tuple => {
            start(0).variadic().with(case([], |steps, []| steps.tuple(&steps.operands())))
        }
        ListOp::Count => start(1).with(case([Kinds::ANY], |steps, [list]| steps.count(list))),
        // This takes the way that a computed index does.
        ListOp::Pick(index @ (1 | 3)) => start(1).with(case([Kinds::ANY], move |steps, [list]| {
            let count = steps.count(list);
            let [zero, index] =
                [steps.int_arithmetic(Arithmetic::Subtract, count, count), steps.int(index.into())];
            let index = steps.int_arithmetic(Arithmetic::Add, zero, index);
            steps.pick_at(list, index)
        })),
        ListOp::Pick(index) => {
            start(1).with(case([Kinds::ANY], move |steps, [list]| steps.pick(list, index)))
        }
        ListOp::Prepend => prepend(start(2)),
        ListOp::Call { spreads, has_one_result } => {
            let builder = if spreads { apply(start(2)) } else { call(start(1).variadic()) };
            with_results(builder, has_one_result)
        }
    }
}

pub(super) fn with_results(builder: OperationBuilder, has_one_result: bool) -> OperationBuilder {
    if has_one_result { builder.one_result() } else { builder }
}

fn prepend(builder: OperationBuilder) -> OperationBuilder {
    let by_count = Specialization::cached("by count", CACHE_LIMIT, |miss| {
        let [first, list] = [0, 1].map(|index| miss.operand(index));
        let values = [vec![first], miss.spread(list, MOST_SPREAD)?].concat();
        Some(miss.tuple(&values))
    });
    builder.with(by_count).with(case([Kinds::ANY; 2], |steps, operands| {
        steps.reading(operands, |cx, [first, list]| match list.as_tuple() {
            Some(rest) => cx.joined_tuple(&[first], rest),
            None => cx.tuple(&[first, list]),
        })
    }))
}

fn apply(builder: OperationBuilder) -> OperationBuilder {
    let by_count = Specialization::cached("by count", 2, |miss| {
        let [function, list] = [0, 1].map(|index| miss.operand(index));
        let arguments = miss.spread(list, MOST_SPREAD)?;
        miss.call(function, &arguments)
    });
    let general =
        case([Kinds::FUNCTION, Kinds::ANY], |steps, [function, list]| steps.apply(function, list));
    builder.with(by_count).with(general)
}
