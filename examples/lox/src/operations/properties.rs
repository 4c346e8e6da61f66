//! Fields, and methods as values.

use tuber::nodes::{
    Failure, Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term,
};
use tuber::{Error, Span};

use super::CACHE_LIMIT;
use crate::class::{Class, expect_binder, expect_instance};

pub(super) fn get() -> OperationBuilder {
    let method = Specialization::cached("method", CACHE_LIMIT, |miss| {
        let (class, instance) = (cached_method_holder(miss)?, miss.operand(0));
        bind_cached(miss, class, instance)
    });
    let any_method = Specialization::new("any method", |steps| {
        let (class, instance) = (any_method_holder(steps), steps.operand(0));
        bind_any(steps, class, instance)
    });
    Operation::builder(".", 1)
        .named()
        .with(Specialization::cached("field", CACHE_LIMIT, cached_field))
        .with(method)
        .with(Specialization::new("any field", any_field).megamorphic())
        .with(any_method.megamorphic())
        .fallback(|cx, failure| match Class::of(cx, failure.operands()[0]) {
            Some(_) => undefined_property(failure),
            None => not_an_instance(failure),
        })
}

pub(super) fn set() -> OperationBuilder {
    let field = Specialization::cached("field", CACHE_LIMIT, |miss| {
        let (instance, value, name) = (miss.operand(0), miss.operand(1), miss.name());
        cached_class(miss)?;
        miss.set_field(instance, name, value).map(|()| value)
    });
    let any_field = Specialization::new("any field", |steps| {
        let (instance, value, name) = (steps.operand(0), steps.operand(1), steps.name());
        expect_instance(steps, instance);
        steps.set_property(instance, name, value);
        value
    });
    Operation::builder(".=", 2)
        .named()
        .with(field)
        .with(any_field.megamorphic())
        .fallback(|_, _| Error::guest("Only instances have fields."))
}

// A `super` sees a second class only if its class declaration runs again.

pub(super) fn super_method() -> OperationBuilder {
    let one_class = Specialization::cached("one class", 1, |miss| {
        let (class, name) = (pinned_superclass(miss)?, miss.name());
        Some(miss.constant(class.method(miss.context(), miss.value(name)?)?))
    });
    let any_class = Specialization::new("any class", |steps| {
        let ([class], name) = (steps.expect_operands([Kinds::OBJECT]), steps.name());
        steps.property(class, name)
    });
    on_superclass(Operation::builder("super method", 1), one_class, any_class)
}

pub(super) fn bind_super() -> OperationBuilder {
    let one_class = Specialization::cached("one class", 1, |miss| {
        let (class, this) = (pinned_superclass(miss)?, miss.operand(1));
        bind_cached(miss, class, this)
    });
    let any_class = Specialization::new("any class", |steps| {
        let [class, this] = steps.expect_operands([Kinds::OBJECT, Kinds::ANY]);
        bind_any(steps, class, this)
    });
    on_superclass(Operation::builder("bind super", 2), one_class, any_class)
}

fn on_superclass(
    operation: OperationBuilder,
    one_class: Specialization,
    any_class: Specialization,
) -> OperationBuilder {
    operation
        .named()
        .with(one_class)
        .with(any_class.replaces("one class").exclude_from_reports())
        .fallback(|_, failure| undefined_property(failure))
}

fn pinned_superclass<'a>(miss: &mut Miss<'_, 'a>) -> Option<Class<'a>> {
    let class = miss.operand(0);
    miss.pin(class)?;
    miss.value(class).map(Class)
}

fn bind_cached<'a>(miss: &mut Miss<'_, 'a>, class: Class<'a>, this: Term) -> Option<Term> {
    let (cx, name) = (miss.context(), miss.name());
    let name = miss.value(name)?;
    let (binder, method) = (class.binder(cx, name)?, class.method(cx, name)?);
    let (binder, method) = (miss.constant(binder), miss.constant(method));
    miss.call(binder, &[method, this])
}

fn bind_any(steps: &mut Steps, class: Term, this: Term) -> Term {
    let name = steps.name();
    let (binder, method) = (expect_binder(steps, class, name), steps.property(class, name));
    steps.call_indirect(binder, &[method, this])
}

// What follows looks up the node's name in its first operand, which must be an instance: once for
// the shape at hand, and once for any.

fn cached_class<'a>(miss: &mut Miss<'_, 'a>) -> Option<Class<'a>> {
    let instance = miss.operand(0);
    let class = miss.class(instance)?;
    Class::cast(miss.context(), class)
}

pub(super) fn cached_field(miss: &mut Miss<'_, '_>) -> Option<Term> {
    let (instance, name) = (miss.operand(0), miss.name());
    cached_class(miss)?;
    miss.field(instance, name)
}

pub(super) fn any_field(steps: &mut Steps) -> Term {
    let (instance, name) = (steps.operand(0), steps.name());
    expect_instance(steps, instance);
    steps.property(instance, name)
}

/// The instance's class, if no field hides its method.
pub(super) fn cached_method_holder<'a>(miss: &mut Miss<'_, 'a>) -> Option<Class<'a>> {
    let (instance, name) = (miss.operand(0), miss.name());
    miss.lacks(instance, name)?;
    cached_class(miss)
}

pub(super) fn any_method_holder(steps: &mut Steps) -> Term {
    let (instance, name) = (steps.operand(0), steps.name());
    let class = expect_instance(steps, instance);
    steps.expect_no_property(instance, name);
    class
}

pub(super) fn undefined_property(failure: &Failure<'_, '_>) -> Error {
    at_name(failure, format!("Undefined property '{}'.", failure.name().unwrap_or_default()))
}

pub(super) fn not_an_instance(failure: &Failure<'_, '_>) -> Error {
    at_name(failure, "Only instances have properties.".to_owned())
}

/// The node's span starts at the name, but in a method call it goes on past the arguments.
fn at_name(failure: &Failure<'_, '_>, message: String) -> Error {
    let start = failure.location().span().start();
    Error::guest(message).at(failure.location().source().location(Span::new(start, start + 1)))
}
