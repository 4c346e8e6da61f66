//! Everything that Lox does to values.

mod calls;
mod classes;
mod operators;
mod properties;
mod system;

use std::sync::LazyLock;

use tuber::nodes::{Arithmetic, Comparison, Operation, OperationBuilder, Steps};

/// How many functions, classes or shapes one node tells apart.
const CACHE_LIMIT: usize = 8;

/// The comments give the operands. Those that mention a name take it from the node.
pub(crate) struct Operations {
    pub(crate) add: Operation,
    pub(crate) subtract: Operation,
    pub(crate) multiply: Operation,
    pub(crate) divide: Operation,
    pub(crate) less: Operation,
    pub(crate) less_or_equal: Operation,
    pub(crate) greater: Operation,
    pub(crate) greater_or_equal: Operation,
    pub(crate) equal: Operation,
    pub(crate) not_equal: Operation,
    pub(crate) negate: Operation,
    pub(crate) not: Operation,
    /// `callee(arguments)`
    pub(crate) call: Operation,
    /// A method, `this`, and the arguments.
    pub(crate) call_method: Operation,
    /// `instance.name(arguments)`
    pub(crate) invoke: Operation,
    /// `instance.name`
    pub(crate) get: Operation,
    /// `instance.name = value`
    pub(crate) set: Operation,
    /// The named method of a superclass.
    pub(crate) super_method: Operation,
    /// The named method of a superclass, bound to the second operand.
    pub(crate) bind_super: Operation,
    /// A class with this name and no methods.
    pub(crate) new_class: Operation,
    /// A class and its superclass; gives the class.
    pub(crate) inherit: Operation,
    /// A class, the named method and its binder; gives the class.
    pub(crate) define_method: Operation,
    pub(crate) print: Operation,
    pub(crate) clock: Operation,
}

pub(crate) static OPERATIONS: LazyLock<Operations> = LazyLock::new(|| Operations {
    add: build(operators::add()),
    subtract: build(operators::arithmetic("-", Arithmetic::Subtract)),
    multiply: build(operators::arithmetic("*", Arithmetic::Multiply)),
    divide: build(operators::arithmetic("/", Arithmetic::Divide)),
    less: build(operators::ordering("<", Comparison::Less)),
    less_or_equal: build(operators::ordering("<=", Comparison::LessOrEqual)),
    greater: build(operators::ordering(">", Comparison::Greater)),
    greater_or_equal: build(operators::ordering(">=", Comparison::GreaterOrEqual)),
    equal: build(operators::equality("==", |_, equal| equal)),
    not_equal: build(operators::equality("!=", Steps::not)),
    negate: build(operators::negate()),
    not: build(operators::not()),
    call: build(calls::call()),
    call_method: build(calls::call_method()),
    invoke: build(calls::invoke()),
    get: build(properties::get()),
    set: build(properties::set()),
    super_method: build(properties::super_method()),
    bind_super: build(properties::bind_super()),
    new_class: build(classes::new_class()),
    inherit: build(classes::inherit()),
    define_method: build(classes::define_method()),
    print: build(system::print()),
    clock: build(system::clock()),
});

fn build(operation: OperationBuilder) -> Operation {
    operation.report_polymorphism().build().expect("Lox's operations are well formed")
}
