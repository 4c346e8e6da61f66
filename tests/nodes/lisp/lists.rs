//! The Lisp's operations on lists. Those whose names end in `-1` have one result.

use tuber::nodes::{Kinds, Operation, OperationBuilder, Specialization};

use super::operations::only;

pub(super) fn all() -> Vec<OperationBuilder> {
    let direct = Specialization::cached("direct", 2, |miss| {
        let operands = miss.operands();
        miss.call(operands[0], &operands[1..])
    });
    vec![
        only("tuple", 0, |steps| steps.tuple(&steps.operands())).variadic(),
        only("tuple-1", 0, |steps| steps.tuple(&steps.operands())).variadic().one_result(),
        only("count", 1, |steps| {
            let list = steps.operand(0);
            steps.count(list)
        }),
        only("second", 1, |steps| {
            let list = steps.operand(0);
            steps.pick(list, 1)
        }),
        Operation::builder("call-1", 1).variadic().one_result().with(direct),
        only("through-rust-1", 1, |steps| {
            let function = steps.expect_operands([Kinds::FUNCTION]);
            steps.reentering(&function, |caller, values| caller.call(&values[0], &[]))
        })
        .one_result(),
        // A tuple of so many floats that each need a cell: the multiples of 1e300.
        only("floats", 1, |steps| {
            let count = steps.expect_operands([Kinds::INT]);
            steps.reading(count, |cx, [count]| {
                let last = count.as_int().unwrap();
                cx.tuple(&Vec::from_iter((1..=last).map(|it| cx.float(it as f64 * 1e300))))
            })
        }),
    ]
}
