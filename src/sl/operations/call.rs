//! Calls.

use tuber::nodes::{Kinds, Operation, OperationBuilder, Specialization};

use super::super::errors::undefined_function;
use super::CACHE_LIMIT;

pub(super) fn call() -> OperationBuilder {
    let direct = Specialization::cached("direct", CACHE_LIMIT, |miss| {
        let operands = miss.operands();
        let function = miss.pin(operands[0])?;
        miss.call(function, &operands[1..])
    });
    let indirect = Specialization::new("indirect", |steps| {
        let ([function], operands) = (steps.expect_operands([Kinds::FUNCTION]), steps.operands());
        steps.call_indirect(function, &operands[1..])
    });
    let method = Specialization::cached("host method", CACHE_LIMIT, |miss| {
        let operands = miss.operands();
        miss.call_host_method(operands[0], &operands[1..])
    });
    let any_method = Specialization::new("any host method", |steps| {
        steps.expect_operands([Kinds::FOREIGN]);
        steps.reentering(&steps.operands(), |caller, operands| {
            caller.scope(|cx| {
                let values =
                    operands.iter().map(|it| cx.value(it)).collect::<Result<Vec<_>, _>>()?;
                let result = cx.call_host_method(values[0], &values[1..])?;
                result.map(|it| cx.keep(it)).ok_or_else(|| undefined_function(cx, values[0]))
            })
        })
    });
    Operation::builder("call", 1)
        .variadic()
        .with(direct)
        .with(indirect.replaces("direct").megamorphic())
        .with(method)
        .with(any_method.megamorphic())
        .fallback(|cx, failure| undefined_function(cx, failure.operands()[0]))
}
