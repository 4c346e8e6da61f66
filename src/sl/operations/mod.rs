//! SL's operations.

mod call;
mod operators;
mod properties;

use std::sync::LazyLock;

use tuber::nodes::{Arithmetic, Comparison, Operation, OperationBuilder, Steps};

use call::call;
use operators::{add, arithmetic, equality, join, ordering, to_boolean};
use properties::{read_field, read_key, write_field, write_key};

/// How many functions or shapes one node tells apart.
pub(super) const CACHE_LIMIT: usize = 6;

pub(super) struct Operations {
    pub(super) add: Operation,
    /// For three operands, four, and so on.
    pub(super) joins: [Operation; 6],
    pub(super) subtract: Operation,
    pub(super) multiply: Operation,
    pub(super) divide: Operation,
    pub(super) less: Operation,
    pub(super) less_or_equal: Operation,
    pub(super) greater: Operation,
    pub(super) greater_or_equal: Operation,
    pub(super) equal: Operation,
    pub(super) not_equal: Operation,
    pub(super) to_boolean: Operation,
    pub(super) call: Operation,
    pub(super) read_field: Operation,
    pub(super) write_field: Operation,
    pub(super) read_key: Operation,
    pub(super) write_key: Operation,
}

pub(super) static OPERATIONS: LazyLock<Operations> = LazyLock::new(|| Operations {
    add: build(add()),
    joins: [join::<3>(), join::<4>(), join::<5>(), join::<6>(), join::<7>(), join::<8>()]
        .map(build),
    subtract: build(arithmetic("-", Arithmetic::Subtract)),
    multiply: build(arithmetic("*", Arithmetic::Multiply)),
    divide: build(arithmetic("/", Arithmetic::Divide)),
    less: build(ordering("<", "<", Comparison::Less)),
    less_or_equal: build(ordering("<=", "<=", Comparison::LessOrEqual)),
    // The reference evaluates these two as the negation of their opposite, and reports that.
    greater: build(ordering(">", "<=", Comparison::Greater)),
    greater_or_equal: build(ordering(">=", "<", Comparison::GreaterOrEqual)),
    equal: build(equality("==", |_, equal| equal)),
    not_equal: build(equality("!=", Steps::not)),
    to_boolean: build(to_boolean()),
    call: build(call()),
    read_field: build(read_field()),
    write_field: build(write_field()),
    read_key: build(read_key()),
    write_key: build(write_key()),
});

pub(super) fn build(operation: OperationBuilder) -> Operation {
    operation.report_polymorphism().build().expect("SL's operations are well formed")
}
