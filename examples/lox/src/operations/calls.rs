//! Calls of functions, classes and methods.

use tuber::Error;
use tuber::nodes::{
    Context, Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term, Value,
};

use super::CACHE_LIMIT;
use super::properties::{
    any_field, any_method_holder, cached_field, cached_method_holder, not_an_instance,
    undefined_property,
};
use crate::class::{Class, expect_class};

/// Where a call finds what it calls. The operands after the first are the arguments.
#[derive(Clone, Copy)]
struct Callee {
    cached: fn(&mut Miss<'_, '_>) -> Option<Term>,
    any: fn(&mut Steps) -> Term,
}

const OPERAND: Callee = Callee { cached: |miss| Some(miss.operand(0)), any: |it| it.operand(0) };
const FIELD: Callee = Callee { cached: cached_field, any: any_field };

pub(super) fn call() -> OperationBuilder {
    let operation = calling_functions(Operation::builder("call", 1).variadic(), OPERAND);
    calling_classes(operation, OPERAND)
        .fallback(|cx, failure| call_error(cx, failure.operands()[0], &failure.operands()[1..]))
}

pub(super) fn call_method() -> OperationBuilder {
    calling_functions(Operation::builder("call method", 2).variadic(), OPERAND)
        .fallback(|_, failure| method_error(failure.operands()[0], &failure.operands()[2..]))
}

/// Looks up a method and calls it in one step, so that no bound method is made.
pub(super) fn invoke() -> OperationBuilder {
    let method = Specialization::cached("method", CACHE_LIMIT, |miss| {
        let (class, name, operands) = (cached_method_holder(miss)?, miss.name(), miss.operands());
        let method = miss.constant(class.method(miss.context(), miss.value(name)?)?);
        call_directly(miss, method, &operands)
    });
    let any_method = Specialization::new("any method", |steps| {
        let (class, name, operands) = (any_method_holder(steps), steps.name(), steps.operands());
        let method = steps.property(class, name);
        call_indirectly(steps, method, &operands)
    });
    let operation = Operation::builder("invoke", 1).variadic().named();
    let operation = operation.with(method).with(any_method.megamorphic());
    calling_classes(calling_functions(operation, FIELD), FIELD).fallback(|cx, failure| {
        let (instance, arguments) = (failure.operands()[0], &failure.operands()[1..]);
        let Some(class) = Class::of(cx, instance) else { return not_an_instance(failure) };
        let name = cx.string(failure.name().unwrap_or_default()).unwrap_or(Value::NULL);
        match (cx.get(instance, name), class.method(cx, name)) {
            (Some(field), _) => call_error(cx, field, arguments),
            (None, Some(method)) => method_error(method, arguments),
            (None, None) => undefined_property(failure),
        }
    })
}

/// While a node sees one function, the compiler also knows the variables that it has captured.
/// After that the node tells functions apart by their code, which closures share.
fn calling_functions(operation: OperationBuilder, callee: Callee) -> OperationBuilder {
    let one_function = Specialization::cached("one function", 1, move |miss| {
        let (function, operands) = ((callee.cached)(miss)?, miss.operands());
        let function = miss.pin(function)?;
        call_directly(miss, function, &operands[1..])
    });
    let by_code = Specialization::cached("by code", CACHE_LIMIT, move |miss| {
        let (function, operands) = ((callee.cached)(miss)?, miss.operands());
        call_directly(miss, function, &operands[1..])
    });
    let any_function = Specialization::new("any function", move |steps| {
        let (function, operands) = ((callee.any)(steps), steps.operands());
        call_indirectly(steps, function, &operands[1..])
    });
    operation
        .with(one_function)
        .with(by_code.replaces("one function"))
        .with(any_function.replaces("by code").megamorphic())
}

/// An initializer returns `this`, so its result is the call's.
fn calling_classes(operation: OperationBuilder, callee: Callee) -> OperationBuilder {
    let class = Specialization::cached("class", CACHE_LIMIT, move |miss| {
        let (cx, term, mut arguments) = (miss.context(), (callee.cached)(miss)?, miss.operands());
        let class = Class::cast(cx, miss.value(term)?)?;
        miss.pin(term)?;
        arguments[0] = miss.new_instance(class.0)?;
        let Some(initializer) = class.initializer(cx) else {
            return (arguments.len() == 1).then_some(arguments[0]);
        };
        let initializer = miss.constant(initializer);
        call_directly(miss, initializer, &arguments)
    });
    let with_initializer = Specialization::new("any class with init", move |steps| {
        let (class, mut arguments) = ((callee.any)(steps), steps.operands());
        let initializer = expect_class(steps, class);
        steps.expect_parameters(initializer, arguments.len());
        arguments[0] = steps.reading([class], |cx, [class]| cx.new_instance(class));
        steps.call_indirect(initializer, &arguments)
    });
    let without_initializer = Specialization::new("any class without init", move |steps| {
        let (class, has_arguments) = ((callee.any)(steps), steps.operands().len() > 1);
        let (initializer, has_arguments) = (expect_class(steps, class), steps.bool(has_arguments));
        steps.expect(initializer, Kinds::NULL);
        steps.expect_false(has_arguments);
        steps.reading([class], |cx, [class]| cx.new_instance(class))
    });
    operation
        .with(class)
        .with(with_initializer.megamorphic())
        .with(without_initializer.megamorphic())
}

/// The guard on the function's code also settles its arity.
fn call_directly(miss: &mut Miss<'_, '_>, function: Term, arguments: &[Term]) -> Option<Term> {
    let fits = miss.value(function)?.parameter_count()? == arguments.len();
    fits.then(|| miss.call(function, arguments))?
}

fn call_indirectly(steps: &mut Steps, function: Term, arguments: &[Term]) -> Term {
    steps.expect_parameters(function, arguments.len());
    steps.call_indirect(function, arguments)
}

fn call_error<'a>(cx: &Context<'a>, callee: Value<'a>, arguments: &[Value<'a>]) -> Error {
    match (callee.parameter_count(), Class::cast(cx, callee).map(|it| it.initializer(cx))) {
        (Some(arity), _) => arity_error(arity, arguments),
        (_, Some(Some(initializer))) => method_error(initializer, arguments),
        (_, Some(None)) => arity_error(0, arguments),
        (None, None) => Error::guest("Can only call functions and classes."),
    }
}

fn method_error(method: Value<'_>, arguments: &[Value<'_>]) -> Error {
    arity_error(method.parameter_count().map_or(0, |with_this| with_this - 1), arguments)
}

fn arity_error(arity: usize, arguments: &[Value<'_>]) -> Error {
    Error::guest(format!("Expected {arity} arguments but got {}.", arguments.len()))
}
